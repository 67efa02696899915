"""What the harness costs a Python strategy, beside GAMMS; and what a second worker gains.

    python benchmarks/harness.py [MAP]

Each rate is of a whole call of `evaluate`, with the start of its child processes.
"""

import statistics
import sys
import time

import numpy as np
from measure import HERE, as_gamms_job, ask_peer
from scipy.spatial.distance import cdist

import roadtag

ROUNDS, STEPS = 3, 500
STARTERS = HERE.parent / "policies"


def wander(agent, memory, random):
    """It moves, so that there is much to sense, and does next to nothing else."""
    return agent.neighbours[int(random.random() * len(agent.neighbours))]


def seconds(policies, **settings) -> float:
    start = time.perf_counter()
    results = roadtag.evaluate(policies, **settings)
    assert not results.forfeits, results
    return time.perf_counter() - start


def overhead(city) -> None:
    print("| Teams | µs a decision, with the game and the function |\n|---|---|")
    for size, games in ((1, 1000), (5, 400), (50, 40)):
        settings = {"maps": city, "team_size": size, "games": games}
        taken = statistics.median(seconds([wander, wander], **settings) for _ in range(ROUNDS))
        print(f"| {size} v {size} | {1e6 * taken / (games * STEPS * 2 * size):.1f} |", flush=True)


def beside_gamms(city, games: int = 100) -> None:
    file, env = str(STARTERS / "gamms_style.py"), roadtag.parallel_env(map=city, team_size=10)
    env.reset(seed=0)
    to_homes = cdist(city.xy, city.xy[list(env.homes.values())])
    owners = np.where(to_homes.min(axis=1) < 500, to_homes.argmin(axis=1) // 10, -1)
    job = as_gamms_job(env) | {"grounds": [np.flatnonzero(owners == n).tolist() for n in (0, 1)]}
    rates = [
        (
            games * STEPS / seconds([file, file], maps=city, team_size=10, games=games),
            ask_peer("gamms", task="strategy_rate", seconds=4, file=file, **job),
        )
        for _ in range(ROUNDS)
    ]
    ours, theirs = map(statistics.median, zip(*rates, strict=True))
    ratio = statistics.median(a / b for a, b in rates)
    print(f"\nGAMMS-style, 10 v 10: {ours:,.0f} steps/s; in GAMMS {theirs:.1f}; ratio {ratio:,.0f}")


def second_worker(city) -> None:
    print("\n| Pairing | Games | 1 worker | 2 workers | Ratio |\n|---|---|---|---|---|")
    for policies, games in (
        (["astar", "potential"], 6000),
        (["ppo", "astar"], 1600),
        ([STARTERS / "raider.py", "astar"], 800),
    ):
        times = [
            [seconds(policies, maps=city, games=games, workers=count) for count in (1, 2)]
            for _ in range(ROUNDS)
        ]
        one, two = map(statistics.median, zip(*times, strict=True))
        names = " v ".join(f"`{getattr(each, 'name', each)}`" for each in policies)
        ratio = statistics.median(a / b for a, b in times)
        print(f"| {names} | {games:,} | {one:.1f} s | {two:.1f} s | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    town = roadtag.load_map(sys.argv[1] if len(sys.argv) > 1 else "la-serena")
    seconds([wander, "ppo", "astar", "potential"], maps=town, games=2)  # compiles
    for measure in (overhead, beside_gamms, second_worker):
        measure(town)
