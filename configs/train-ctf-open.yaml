# The settings with which the shipped policy `ppo` was trained for ctf-open.
# docs/training.md explains each one. To train it again:
#   roadtag train configs/train-ctf-open.yaml --out runs/ctf-open
scenario: ctf-open
start_from: ../src/roadtag/games/ctf/networks/ctf.onnx  # The result of train-ctf.yaml.
maps: train
team_sizes: [5, 5, 5, 5, 3, 10]  # Two thirds of the agents play at 5 v 5.
steps: 70e6  # The budget, in agent-steps.

opponents: {
  adaptive: 4, sentry: 2, pincer: 2, astar: 2, guard: 1, gliders: 1, potential: 0.3, flock: 0.3,
}
focus: 4
variety: 0.3
live_self_play: 0.5
self_play: 0.08

bonuses: {}
early_bonuses: {}
reward_sharing: 0.7

learning_rate: 0.001
keep: 0.3
gamma: 0.985
gae_lambda: 0.9
entropy: 0.015
temperature: 0.8
test_pairs: 100
