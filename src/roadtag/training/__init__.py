"""PPO against scripted policies and past versions. All but `recipe` needs the extra `train`."""
