"""Each game's batch beside ctf's, what line of sight costs, and how the baselines do.

python benchmarks/games.py [MAP WITH BUILDINGS]
"""

import statistics
import sys

import numpy as np
import shapely
from measure import batch_agent_steps_a_second

import roadtag

ROUNDS, AGENTS, STEPS = 3, 20_480, 200


def batch_of(preset: str, **settings):
    agents = len(roadtag.parallel_env(preset, **settings).possible_agents)
    return roadtag.batch_env(preset, num_envs=AGENTS // agents, seed=0, **settings)


def ratio(one, other) -> str:
    rates = [
        [batch_agent_steps_a_second(each, STEPS) for each in (one, other)] for _ in range(ROUNDS)
    ]
    rate, share = statistics.median(a for a, _ in rates), statistics.median(a / b for a, b in rates)
    return f"{rate / 1e6:.2f}M | {share:.2f}"


def readings_that_differ(city) -> str:
    """An agent stands on each node in turn, and looks all round."""
    arc = {"range": 450, "line_of_sight": True}
    env = roadtag.parallel_env(map=city, team_size=1, arc_map=arc)
    footprints = shapely.STRtree(
        [shapely.Polygon(city.buildings[n]) for n in range(len(city.buildings))]
    )
    lines = wrong = 0
    for node, place in enumerate(city.xy):
        env.reset(options={"homes": {"red_0": node}})
        seen = set(env.sense("red_0").nodes)
        for other in np.flatnonzero(np.hypot(*(city.xy - place).T) <= 450).tolist():
            line = shapely.LineString([place, city.xy[other]])
            clear = (
                other == node
                or not shapely.intersects(line, footprints.geometries[footprints.query(line)]).any()
            )
            lines, wrong = lines + 1, wrong + (clear != (other in seen))
    return f"{wrong} of {lines:,}"


def forage_row(policy: str, **settings) -> str:
    batch = roadtag.batch_env("forage", num_envs=200, seed=0, autoreset="off", **settings)
    batch.reset()
    team, steps, playing = roadtag.player(policy, batch, "red"), 0, np.ones(200, bool)
    while playing.any():
        step = batch.step(team.act_batch())
        steps, playing = steps + playing.mean(), ~(step.terminated | step.truncated)
    return f"{step.terminated.mean():.0%} in {steps:.0f}"


def main(source: str = "helsinki") -> None:
    print("| Game | Agent-steps/s | Over ctf's |\n|---|---|---|")
    ctf = batch_of("ctf")
    for preset in ("siege", "navigate", "forage"):
        print(f"| `{preset}` | {ratio(batch_of(preset), ctf)} |")
    city, blocked = roadtag.load_map(source), {"line_of_sight": True}
    print(
        f"\nLine of sight on {city.name}: {readings_that_differ(city)} lines differ from shapely's."
    )
    print(
        "`siege-sight` over `siege`:",
        ratio(*(batch_of(p, map=city) for p in ("siege-sight", "siege"))),
    )
    seeing = batch_of("ctf", map=city, arc_map=blocked, agent_arc=blocked)
    print("`ctf` with it over without:", ratio(seeing, batch_of("ctf", map=city)))
    print("\n| Games won, and mean steps | `shared-inventory` | `solo` |\n|---|---|---|")
    for settings in ({}, {"broadcast": {"loss": 0.2}}, {"density": 0.5}, {"map": "kotka"}):
        rows = (forage_row(policy, **settings) for policy in ("shared-inventory", "solo"))
        print(f"| {settings or 'The preset'} | {' | '.join(rows)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
