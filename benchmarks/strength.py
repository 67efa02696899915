"""The shipped policies against each other and against outsiders, and what parts of `gliders` add.

    python benchmarks/strength.py TABLE MAP...

TABLE is `ppo`, `rivals`, `mixed`, `siege` or `gliders`. To meet another policy file too, such as an
earlier `ppo`, put it in the environment variable AGAINST, with {scenario} for the scenario's name.
"""

import os
import sys
from pathlib import Path

import roadtag

SCRIPTED = "adaptive pincer sentry astar guard gliders potential flock".split()
RIVALS = sorted(Path(__file__).with_name("rivals").glob("*.py"))
SCENARIOS = "ctf", "ctf-open"
SWITCHED_OFF = "modelling=false", "repositioning=0", "voronoi=0", "action_dependent=false"


def pooled(summary) -> str:
    low, high = summary.interval
    return f"{summary.win_rate:.1%} ({100 * low:.1f}-{100 * high:.1f})"


def play(cities, policy, opponent, scenario="ctf", games=120, **settings):
    sides = {"ours": policy, "theirs": opponent}
    return roadtag.evaluate(sides, scenario, maps=cities, games=games, workers=2, **settings)


def ppo_against(cities, rows, games) -> None:
    print("| `ppo` against | Game | Pairs won (95% interval) | Margin | In its worst city |")
    print("|---" * 5 + "|")
    for opponent, scenario, size in rows:
        results = play(cities, "ppo", opponent, scenario, games, team_size=size)
        worst = min(results.win_rate("ours", None, city.name) for city in cities)
        summary, name = results.summary("ours"), Path(opponent).name
        cells = f"`{name}`", f"`{scenario}` {size} v {size}", pooled(summary)
        print(f"| {' | '.join(cells)} | {summary.margin:+.1f} | {worst:.0%} |", flush=True)
        assert not results.forfeits


def ppo(cities) -> None:
    others = [*SCRIPTED, *filter(None, [os.environ.get("AGAINST")])]
    rows = [(each.format(scenario=name), name, 5) for name in SCENARIOS for each in others]
    ppo_against(cities, rows + [("adaptive", "ctf", size) for size in (3, 10)], 120)


def rivals(cities) -> None:
    ppo_against(cities, [(str(each), name, 5) for name in SCENARIOS for each in RIVALS], 40)


def mixed(cities) -> None:
    ppo_against(cities, [("recon", "ctf-mixed", 5)], 120)
    raider = Path(__file__).parent.parent / "policies" / "raider.py"
    summary = play(cities, "recon", str(raider), "ctf-mixed", games=40).summary("ours")
    print(f"`recon` against `{raider.name}`: {pooled(summary)}, {summary.margin:+.1f}")


def siege(cities) -> None:
    policies = {"ppo": "ppo", "scripts": "scout+warden", "random": "random"}
    results = roadtag.evaluate(policies, "siege", maps=cities, games=200, workers=2)
    for name in list(policies)[1:]:
        payoffs = (results.payoff(*sides).mean for sides in (("ppo", name), (name, "ppo")))
        won = pooled(results.summary("ppo", name))
        print(f"| `ppo` v {name} | {won} | {' | '.join(f'{each:+.2f}' for each in payoffs)} |")


def gliders(cities) -> None:
    print("| `gliders` with | Pairs won against `astar` | Margin | Against `gliders` | Margin |")
    print("|---" * 5 + "|")
    for off in ("", *SWITCHED_OFF):
        played = (play(cities, f"gliders:{off}", each, games=200) for each in ("astar", "gliders"))
        rows = [results.summary("ours") for results in played]
        cells = " | ".join(f"{pooled(row)} | {row.margin:+.1f}" for row in rows)
        print(f"| {f'`{off}`' if off else 'all parts'} | {cells} |", flush=True)


if __name__ == "__main__":
    table = {each.__name__: each for each in (ppo, rivals, mixed, siege, gliders)}[sys.argv[1]]
    table([roadtag.load_map(source) for source in sys.argv[2:]])
