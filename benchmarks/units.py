"""`ctf-mixed` beside `ctf`, and beside the nearest like scene in GAMMS.

    python benchmarks/units.py [MAP...]

All take turns for several rounds, and the table gives medians. Most of GAMMS's step goes on
finding the node nearest to each drone, so the last row gives it the drones for free.
"""

import math
import sys
from collections import defaultdict

from measure import as_gamms_job, ask_peer, batch_agent_steps_a_second, parallel_steps_a_second
from speed import print_ratios

import roadtag

ROUNDS, SECONDS, GAMES, READINGS = 5, 2.0, 1024, 500
SCOUTS, DRONES = {"red_3": 400, "blue_3": 400}, ("red_4", "blue_4")
CAMERA = {"sensor_range": math.hypot(250, 120), "fov": math.radians(120)}


def as_mixed_job(env) -> dict:
    """The env's graph and homes, with its scouts and drones."""
    job = as_gamms_job(env) | {"scouts": SCOUTS, "camera": CAMERA, "altitude": 120, "speed": 100}
    job["drones"] = {name: job["homes"].pop(name) for name in DRONES}
    return job


def readings_that_differ(env) -> str:
    """A drone flies at random, from a new start now and then. GAMMS's is put in the same places."""
    places, ours = [], []
    for number in range(READINGS):
        if number % 50 == 0 or not env.agents:
            env.reset(seed=number)
            red, blue = (roadtag.player("random", env, team) for team in ("red", "blue"))
        env.step(red.act() | blue.act())
        places.append(env.xy["red_4"])
        ours.append(sorted(env.sense("red_4").nodes))
    theirs = ask_peer("gamms", task="camera_readings", places=places, **as_mixed_job(env))
    different = sum(one != other for one, other in zip(ours, theirs, strict=True))
    return f"{different} of {len(ours)} readings differ; {sum(map(bool, ours))} hold nodes"


def compare(source: str) -> None:
    city = roadtag.load_map(source)
    env = roadtag.parallel_env("ctf-mixed", map=city)
    env.reset(seed=0)
    job, agents = as_mixed_job(env) | {"seconds": SECONDS}, len(env.possible_agents)
    mixed, ctf = (
        roadtag.batch_env(preset, map=city, num_envs=GAMES, seed=0, threads=2)
        for preset in ("ctf-mixed", "ctf")
    )

    for batch in (mixed, ctf):  # So that nothing is compiled while it is timed.
        batch_agent_steps_a_second(batch, 2)

    rates = defaultdict(list)
    for _ in range(ROUNDS):
        rates["ctf"].append(batch_agent_steps_a_second(ctf))
        rates["batch"].append(batch_agent_steps_a_second(mixed))
        rates["gamms"].append(ask_peer("gamms", task="mixed_rate", **job) * agents)
        rates["parallel"].append(parallel_steps_a_second(env, SECONDS) * agents)
        rates["ground"].append(
            ask_peer("gamms", task="mixed_rate", **job | {"drones": {}}) * agents
        )

    print(
        f"{city}\n\n| `ctf-mixed` | Agent-steps/s | Peer | Its rate | Ratio | Range over rounds |"
    )
    rows = [
        ("`batch_env`", "batch", "`ctf`'s batch", "ctf"),
        ("`batch_env`", "batch", "GAMMS", "gamms"),
        ("`parallel_env.step`", "parallel", "GAMMS", "gamms"),
        ("`parallel_env.step`", "parallel", "GAMMS without its drones", "ground"),
    ]
    print_ratios(rates, rows)
    print(f"\nA drone's camera beside GAMMS's: {readings_that_differ(env)}.\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["la-serena"]:
        compare(name)
