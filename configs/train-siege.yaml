# The settings with which the shipped policy `ppo` was trained for siege.
# docs/training.md explains each one. To train it again:
#   roadtag train configs/train-siege.yaml --out runs/siege
scenario: siege
maps: train
steps: 40e6  # The budget, in agent-steps.
live_self_play: 0.3
variety: 0.3
early_share: 0.3
reward_sharing: 0.5
width: 48
keep: 0.3
gamma: 0.98
gae_lambda: 0.9
