"""MAgent2's agent-steps a second through PettingZoo. Only `step` is timed."""

import json
import sys
import time

import numpy as np
from magent2.environments import battle_v4

seconds = json.load(sys.stdin)["seconds"]
env = battle_v4.parallel_env(map_size=20)
env.reset(seed=0)
random = np.random.default_rng(0)
num_actions = env.action_space(env.agents[0]).n
agent_steps, elapsed = 0, 0.0
while elapsed < seconds:
    if not env.agents:
        env.reset()
    choices = random.integers(num_actions, size=len(env.agents)).tolist()
    actions = dict(zip(env.agents, choices, strict=True))
    start = time.perf_counter()
    env.step(actions)
    elapsed += time.perf_counter() - start
    agent_steps += len(actions)
print(json.dumps(agent_steps / elapsed))
