# The settings with which the shipped policy `ppo` was trained for ctf.
# docs/training.md explains each one. To train it again:
#   roadtag train configs/train-ctf.yaml --out runs/ctf
scenario: ctf
# Seven bundled maps, and twenty invented cities.
maps: [
  la-serena, las-companias, coquimbo, tierras-blancas, la-florida, nauru, kotka,
  "city:0", "city:1", "city:2", "city:3", "city:4", "city:5", "city:6", "city:7",
  "city:8", "city:9", "city:10", "city:11", "city:12", "city:13", "city:14", "city:15",
  "city:16", "city:17", "city:18", "city:19",
]
team_sizes: [3, 5, 10]  # These sizes are trained side by side.
opponents: {astar: 10, gliders: 3, guard: 3, potential: 1, flock: 1}  # Drawn by these weights.
self_play: 0.15  # The share of games against past versions of the network.
steps: 50e6  # The budget, in agent-steps.
early_share: 0.05  # The bonus for progress towards a flag fades out over this share of the budget.
gamma: 0.98  # The discount factor.
test_pairs: 200  # Pairs of games against each opponent, in the final test.
