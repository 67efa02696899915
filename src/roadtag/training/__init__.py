"""Train a team with PPO. Every module but `recipe` needs the package's `train` extra."""
