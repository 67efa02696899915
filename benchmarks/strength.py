"""The shipped policies against each other, 200 side-swapped pairs on each map.

python benchmarks/strength.py MAP [MAP ...]
"""

import sys

import roadtag

MATCHES = [
    ("ppo", "astar", "ctf", 5),
    ("ppo", "astar", "ctf", 3),
    ("ppo", "astar", "ctf", 10),
    ("ppo", "potential", "ctf", 5),
    ("ppo", "astar", "ctf-open", 5),
    ("ppo", "astar", "ctf-open", 3),
    ("ppo", "astar", "ctf-open", 10),
    ("ppo", "potential", "ctf-open", 5),
    ("astar", "potential", "ctf", 5),
    ("potential", "random", "ctf", 5),
]


def main(sources: list[str]) -> None:
    cities = [roadtag.load_map(source) for source in sources]
    print(f"| Pairs won | Game | {' | '.join(city.name for city in cities)} | All (95% interval) |")
    print("|---" * (len(cities) + 3) + "|")
    for policy, opponent, scenario, size in MATCHES:
        results = roadtag.evaluate(
            [policy, opponent], scenario, maps=cities, games=400, team_size=size, workers=2
        )
        rates = " | ".join(f"{results.win_rate(policy, opponent, m):.1%}" for m in results.maps)
        total = results.summary(policy, opponent)
        low, high = (f"{100 * end:.1f}" for end in total.interval)
        match = f"`{policy}` v `{opponent}` | `{scenario}` {size} v {size}"
        print(f"| {match} | {rates} | {total.win_rate:.1%} ({low}-{high}) |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["la-serena"])
