# The recipe of the shipped `ppo` for ctf-open.
#   roadtag train configs/train-ctf-open.yaml --out runs/ctf-open
scenario: ctf-open
maps: [
  la-serena, las-companias, coquimbo, tierras-blancas, la-florida, nauru, kotka,
  "city:0", "city:1", "city:2", "city:3", "city:4", "city:5", "city:6", "city:7",
  "city:8", "city:9", "city:10", "city:11", "city:12", "city:13", "city:14", "city:15",
  "city:16", "city:17", "city:18", "city:19",
]
team_sizes: [3, 5, 10]
opponents: {astar: 10, gliders: 3, guard: 3, potential: 1, flock: 1}
self_play: 0.15
steps: 30e6
early_share: 0.08
gamma: 0.98
test_pairs: 200
