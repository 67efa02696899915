"""How often do the 95% intervals hold the truth, in simulated tournaments of known strengths?

python benchmarks/coverage.py
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from simulated import coverage

RUNS = 2000
# Ratings are left out where the model behind them does not hold.
CASES = [
    ("Equals", ([0, 0], 1, 100), {}),
    ("Equals, 30% draws", ([0, 0], 3, 30), {"draw_width": 0.62}),
    ("64% to 36%", ([100, 0], 1, 30), {}),
    ("90% to 10%", ([382, 0], 5, 20), {}),
    ("Maps that favour opposite sides", ([50, 0], 4, 50), {"map_effect": 1.5}),
    ("Many maps, few starts", ([100, 0], 20, 3), {}),
    ("Five policies, shared luck", ([200, 100, 0, -50, -250], 2, 25), {"luck": 0.6}),
]

if __name__ == "__main__":
    print("| Case | Maps x pairs | Win rate | Margin | Ratings | Called better |")
    print("|---|---|---|---|---|---|")
    for name, (elo, maps, starts), twist in CASES:
        shares = {key: f"{v:.1%}" for key, v in coverage(RUNS, elo, maps, starts, **twist).items()}
        if "map_effect" in twist:
            shares["rating"] = ""
        if elo[0] != elo[1]:
            shares["verdict"] = ""
        print(f"| {name} | {maps} x {starts} | {' | '.join(shares.values())} |", flush=True)
