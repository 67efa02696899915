"""How fast SB3 collects from us.

    python benchmarks/training.py

It needs the extra `dev`, for SuperSuit.
"""

import statistics
import time

import numpy as np
import supersuit

import roadtag

ROUNDS = 5


def samples_a_second(env, steps: int = 500) -> float:
    """One whole game in every slot. Both sides get the same moves, some of them masked."""
    actions = np.random.default_rng(0).integers(4, size=(steps, env.num_envs))
    env.reset()
    start = time.perf_counter()
    for each in actions:
        env.step(each)
    return actions.size / (time.perf_counter() - start)


def compare_with_supersuit(games: int) -> None:
    ours = roadtag.sb3_env(opponent="self", num_games=games)
    agents = supersuit.pettingzoo_env_to_vec_env_v1(roadtag.parallel_env())
    theirs = supersuit.concat_vec_envs_v1(agents, games, base_class="stable_baselines3")
    rates = [(samples_a_second(ours), samples_a_second(theirs)) for _ in range(ROUNDS)]
    own, other = map(statistics.median, zip(*rates, strict=True))
    ratio = statistics.median(a / b for a, b in rates)
    print(f"| {games} | {own:,.0f} | {other:,.0f} | {ratio:.1f} |")


if __name__ == "__main__":
    print("| Games | `sb3_env`, samples/s | SuperSuit | Ratio |\n|---|---|---|---|")
    for count in (1, 8, 64, 256):
        compare_with_supersuit(count)
