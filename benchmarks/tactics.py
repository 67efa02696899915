"""What a decision of each scripted policy costs beside `astar`'s, and how long analysis takes.

python benchmarks/tactics.py [MAP]
"""

import statistics
import sys
import time

import roadtag

POLICIES = "astar", "flock", "gliders", "guard"


def microseconds(policy: str, city, size: int) -> float:
    """Against `potential`, so that each meets the same opponent."""
    results = roadtag.evaluate(
        [policy, "potential"], maps=city, games=200 // size * 4, team_size=size
    )
    sides = (side for game in results.games for side in game.sides)
    return statistics.median(spent for name, _, spent in sides if name == policy)


def main(source: str = "la-serena") -> None:
    city = roadtag.load_map(source)
    print(f"| µs a decision | {' | '.join(POLICIES)} |\n|---{'|---' * len(POLICIES)}|")
    for size in (5, 50):
        row = " | ".join(f"{microseconds(policy, city, size):.2f}" for policy in POLICIES)
        print(f"| {size} v {size} | {row} |", flush=True)
    for games in (2, 100):  # The first compiles.
        start = time.perf_counter()
        roadtag.analyse("gliders", "astar", map=city, games=games)
    print(f"\n{games} games played and analysed: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
