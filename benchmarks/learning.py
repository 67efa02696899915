"""How fast `roadtag train` learns: its rate beside an older release's, and one minute's strength.

    python benchmarks/learning.py OLD MAP...

OLD is a checkout of roadtag 0.2.0. Both trainers run with their defaults, and the maps are those
on which each one-minute policy meets `astar`.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from measure import in_new_process

import roadtag

SEEDS = range(5)
TRAIN = """
import roadtag
run = roadtag.train(out={out!r}, minutes=1, seed={seed}, test_pairs=2)
print(run.steps / run.seconds)
"""


def rate(out: str, seed: int, **environment) -> float:
    return in_new_process(TRAIN.format(out=out, seed=seed), **environment)[0]


def main(old: str, *sources: str) -> None:
    cities, ours, won = [roadtag.load_map(source) for source in sources], [], []
    with tempfile.TemporaryDirectory() as folder:
        theirs = rate(f"{folder}/old", 0, PYTHONPATH=Path(old, "src"))
        for seed in SEEDS:
            ours.append(rate(f"{folder}/{seed}", seed))
            policies = {"ours": f"{folder}/{seed}/best.onnx", "astar": "astar"}
            results = roadtag.evaluate(policies, maps=cities, games=100, workers=2)
            won.append(results.win_rate("ours"))
            print(f"Seed {seed}: {ours[-1]:,.0f} agent-steps/s, {won[-1]:.1%} of pairs", flush=True)
    speed = statistics.median(ours)
    print(f"Median: {speed:,.0f} agent-steps/s, {speed / theirs:.1f} times 0.2.0's {theirs:,.0f}.")
    print(f"Median pairs won against astar: {statistics.median(won):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
