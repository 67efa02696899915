"""The shipped policies against each other, and what each part of `gliders` adds.

python benchmarks/strength.py MAP...
"""

import sys

import roadtag

GAMES = 200
SCRIPTED = "astar", "gliders", "guard", "potential", "flock", "random", "idle"
ROWS = [
    *(("ppo", opponent, scenario, 5) for scenario in ("ctf", "ctf-open") for opponent in SCRIPTED),
    *(("ppo", "astar", "ctf", size) for size in (3, 10)),
    *(
        (policy, opponent, "ctf", 5)
        for policy in SCRIPTED[1:3]
        for opponent in ("astar", "potential")
    ),
    ("astar", "potential", "ctf", 5),
    ("flock", "potential", "ctf", 5),
    ("potential", "random", "ctf", 5),
]
SWITCHED_OFF = "modelling=false", "repositioning=0", "voronoi=0", "action_dependent=false"


def pooled(summary) -> str:
    low, high = summary.interval
    return f"{summary.win_rate:.1%} ({100 * low:.1f}-{100 * high:.1f})"


def main(*sources: str) -> None:
    cities = [roadtag.load_map(source) for source in sources]

    def play(policy: str, opponent: str, scenario: str = "ctf", size: int = 5):
        sides = {"ours": policy, "theirs": opponent}
        return roadtag.evaluate(
            sides, scenario, maps=cities, games=GAMES, team_size=size, workers=2
        )

    print(f"| Pairs won | Game | {' | '.join(city.name for city in cities)} | All (95% interval) |")
    print("|---" * (len(cities) + 3) + "|")
    for policy, opponent, scenario, size in ROWS:
        results = play(policy, opponent, scenario, size)
        cells = [f"{results.win_rate('ours', None, city.name):.1%}" for city in cities]
        cells = [f"`{policy}` v `{opponent}`", f"`{scenario}` {size} v {size}", *cells]
        print(f"| {' | '.join(cells)} | {pooled(results.summary('ours'))} |", flush=True)
    print("\n| `gliders` with | Pairs won against `astar` | Margin | Against `gliders` | Margin |")
    print("|---" * 5 + "|")
    for off in ("", *SWITCHED_OFF):
        rows = (
            play(f"gliders:{off}", opponent).summary("ours") for opponent in ("astar", "gliders")
        )
        cells = " | ".join(f"{pooled(row)} | {row.margin:+.1f}" for row in rows)
        print(f"| {f'`{off}`' if off else 'all parts'} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
