# The settings with which the shipped policy `ppo` was trained for ctf.
# docs/training.md explains each one. To train it again:
#   roadtag train configs/train-ctf.yaml --out runs/ctf
scenario: ctf
maps: train
team_sizes: [5, 5, 5, 5, 3, 10]  # Two thirds of the agents play at 5 v 5.
steps: 400e6  # The budget, in agent-steps.

# The population. Scripts are drawn by these weights, and more often where the network loses.
opponents: {
  adaptive: 4, sentry: 2, pincer: 2, astar: 2, guard: 1, gliders: 1, potential: 0.3, flock: 0.3,
}
focus: 4
variety: 0.3
live_self_play: 0.5
self_play: 0.08
best_responses: 0.1

# The bonuses only get learning started. In the end, agents play for their team's score.
bonuses: {}
early_bonuses: {progress: 0.3, defences: 0.5, standoffs: 0.3}
early_share: 0.06
reward_sharing: 0.7

width: 48
learning_rate: 0.002
keep: 0.3
gamma: 0.985
gae_lambda: 0.9
entropy: 0.015
temperature: 0.8
test_pairs: 100
