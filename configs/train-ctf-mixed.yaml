# The settings with which the shipped policy `ppo` was trained for ctf-mixed.
# docs/training.md explains each one. To train it again:
#   roadtag train configs/train-ctf-mixed.yaml --out runs/ctf-mixed
scenario: ctf-mixed
maps: train
steps: 120e6  # The budget, in agent-steps.

# The population: the baseline, a bolder and a more watchful one, and the network itself.
opponents: {recon: 2, "recon:caution=10,berth=3,guarding=0": 1, "recon:guarding=2,patience=100": 1}
live_self_play: 0.5
self_play: 0.05

# The bonuses only get learning started. In the end, agents play for their team's score.
bonuses: {}
early_bonuses: {progress: 0.15, defences: 0.5, standoffs: 0.3}
early_share: 0.12
reward_sharing: 0.6

width: 48
learning_rate: 0.003
keep: 0.3
gamma: 0.99
gae_lambda: 0.92
entropy: 0.012
temperature: 0.7
test_pairs: 50
