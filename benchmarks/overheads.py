"""Start-up, memory and copying, at 10 v 10 on the default map. Memory is read on Linux only.

python benchmarks/overheads.py
"""

import tempfile
import time
import timeit

from measure import in_new_process

import roadtag

FIRST_STEP = """
import roadtag
env = roadtag.parallel_env(team_size=10)
env.reset()
env.step(dict.fromkeys(env.agents, 1))
"""
FIRST_GAMES = "import roadtag; roadtag.evaluate(['astar', 'potential'], games=2)"
LARGE_BATCH = """
import numpy as np, roadtag
batch = roadtag.batch_env(team_size=10, num_envs=4096, threads=2, max_cycles=20)
batch.reset()
for _ in range(45):
    step = batch.step(np.random.default_rng().integers(4, size=(4096, 20)))
"""
LONG_RUN = """
import numpy as np, roadtag
def megabytes():
    return next(int(x.split()[1]) for x in open("/proc/self/status") if "VmRSS" in x) / 1e3
batch = roadtag.batch_env(team_size=5, num_envs=1000, threads=2, seed=0)
env, random = roadtag.parallel_env(team_size=5), np.random.default_rng(0)
batch.reset()
for turn in range(10_001):
    batch.step(random.integers(4, size=(1000, 10)))
    for _ in range(30):
        env.step(dict.fromkeys(env.agents, turn % 3)) if env.agents else env.reset()
    if turn in (1000, 10_000):
        print(megabytes())
"""


def seconds_to_run(code: str, cache: str) -> float:
    start = time.perf_counter()
    in_new_process(code, ROADTAG_CACHE=cache)
    return time.perf_counter() - start


def main() -> None:
    for job, code in (("an env's first step", FIRST_STEP), ("two games of evaluate", FIRST_GAMES)):
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (seconds_to_run(code, cache) for _ in range(4))
        print(f"From launch to {job}: {first:.1f} s the first time, then {sorted(later)[1]:.2f} s")

    env = roadtag.parallel_env(team_size=10)
    env.reset(seed=0)
    print(f"Peak memory of a process with 4,096 games: {in_new_process(LARGE_BATCH)[0]:.0f} MB")
    early, late, _ = in_new_process(LONG_RUN)
    print(f"Memory after 1 million steps: {early:.1f} MB; after 10 million: {late:.1f} MB")
    names = {"env": env, "saved": env.save_state()}
    for call in (
        "save_state()",
        "restore_state(saved)",
        "copy()",
        "reset()",
        "sense('red_0')",
        "state()",
    ):
        best = min(timeit.repeat(f"env.{call}", globals=names, number=2000, repeat=5))
        print(f"env.{call}: {best / 2000 * 1e6:.1f} µs")


if __name__ == "__main__":
    main()
