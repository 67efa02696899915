"""What its drone and the range of its radio are worth to a trained team in `ctf-mixed`.

    python benchmarks/worth.py FOLDER MAP...

For each row, red's equipment is changed, and a copy of `ppo` goes on training with it against the
unchanged `ppo`. The runs are kept in FOLDER, and go on from there if they were stopped.
"""

import math
import sys
from pathlib import Path

import numpy as np

import roadtag

STEPS, GAMES_A_MAP = 8e6, 240
*GROUND, DRONE = roadtag.load_scenario("ctf-mixed").model_dump()["units"]["red"]
BLIND = DRONE | {"arc_map": {"range": 0}, "agent_arc": {"range": 0}}
ROWS = {
    "The preset": {},
    "A drone that only relays": {"units": {"red": [*GROUND, BLIND]}},
    "A fourth vehicle for the drone": {"units": {"red": [*GROUND, GROUND[0] | {"count": 1}]}},
    "A radio of 0 m": {"radio": {"red": 0}},
    "A radio of 300 m": {"radio": {"red": 300}},
    "A radio with no limit": {"radio": {"red": math.inf}},
}


def margins(policy, scenario, city) -> np.ndarray:
    """Red's lead in each game. Every row plays the same starts."""
    batch = roadtag.batch_env(
        scenario, map=city, num_envs=GAMES_A_MAP, seed=0, autoreset="off", observe=["action_mask"]
    )
    batch.reset()
    teams = roadtag.player(policy, batch, "red"), roadtag.player("ppo", batch, "blue")
    for _ in range(batch.max_cycles):
        step = batch.step(np.hstack([team.act_batch() for team in teams]))
    return step.scores[:, 0] - step.scores[:, 1]


def with_interval(values: np.ndarray) -> str:
    mean, half = values.mean(), 1.96 * values.std(ddof=1) / math.sqrt(len(values))
    return f"{mean:+.1f} ({mean - half:+.1f} to {mean + half:+.1f})"


def main(folder: str, *sources: str) -> None:
    cities, results = [roadtag.load_map(source) for source in sources], []
    print("| Red has | Its margin | Change from the preset |\n|---|---|---|")
    for number, (name, changes) in enumerate(ROWS.items()):
        scenario, out = roadtag.load_scenario("ctf-mixed", **changes), Path(folder, str(number))
        settings = {"start_from": "ppo", "side": "red", "opponents": "ppo", "self_play": 0}
        roadtag.train(
            scenario=scenario,
            maps="train",
            steps=STEPS,
            test_pairs=4,
            out=out,
            workers=1,
            **settings,
        )
        results.append(np.hstack([margins(out / "last.onnx", scenario, city) for city in cities]))
        change = with_interval(results[-1] - results[0]) if number else ""
        print(f"| {name} | {with_interval(results[-1])} | {change} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
