"""JaxMARL's agent-steps a second: simple tag with 20 agents, under jit and vmap, on the CPU."""

import json
import sys
import time

import jax
from jaxmarl import make

job = json.load(sys.stdin)
games = job["games"]
env = make("MPE_simple_tag_v3", num_good_agents=10, num_adversaries=10)
keys = jax.random.split(jax.random.PRNGKey(0), games)
_, state = jax.vmap(env.reset)(keys)
step = jax.jit(jax.vmap(env.step))
choices = [
    {
        agent: jax.random.randint(jax.random.PRNGKey(100 * turn + number), (games,), 0, 5)
        for number, agent in enumerate(env.agents)
    }
    for turn in range(8)
]
for actions in choices:
    state = jax.block_until_ready(step(keys, state, actions))[1]
steps, start = 0, time.perf_counter()
while (elapsed := time.perf_counter() - start) < job["seconds"]:
    state = jax.block_until_ready(step(keys, state, choices[steps % len(choices)]))[1]
    steps += 1
print(json.dumps(steps * games * len(env.agents) / elapsed))
