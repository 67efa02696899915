"""How fast SB3 collects from us, and what share of `roadtag train` the games take.

    python benchmarks/training.py

It needs the extra `dev`, for SuperSuit.
"""

import statistics
import tempfile
import time
from unittest.mock import patch

import numpy as np
import supersuit

import roadtag
from roadtag.training.envs import TrainingEnvs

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


def share_of_training() -> None:
    """With scripted opponents only, as past versions are calls of the network."""
    spent, real = [], TrainingEnvs.step

    def timed(envs, actions):
        start = time.perf_counter()
        step = real(envs, actions)
        spent.append(time.perf_counter() - start)
        return step

    with tempfile.TemporaryDirectory() as out, patch.object(TrainingEnvs, "step", timed):
        run = roadtag.train(out=out, minutes=1.5, self_play=0)
    print(f"\n`roadtag train`: {run.steps / run.seconds:,.0f} agent-steps/s. The games and their")
    print(f"scripted opponents take {sum(spent) / run.seconds:.1%} of the time.")


if __name__ == "__main__":
    print("| Games | `sb3_env`, samples/s | SuperSuit | Ratio |\n|---|---|---|---|")
    for count in (1, 8, 64, 256):
        compare_with_supersuit(count)
    share_of_training()
