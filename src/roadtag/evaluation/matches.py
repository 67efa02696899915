"""Play a set of layouts to the end."""

from collections.abc import Sequence
from threading import Event

import numpy as np

from roadtag.engine.blueprint import Blueprint
from roadtag.engine.engine import Engine
from roadtag.engine.game import Game
from roadtag.engine.records import RUNNING
from roadtag.engine.stepping import SOME_ENDED
from roadtag.engine.view import Policy, join_team
from roadtag.envs.parallel import plain_score

# Enough agents in a batch to drown Python's share of a step, and few enough to stay in cache.
_AGENTS_A_BATCH = 512


def layout_seeds(seed: int, count: int) -> list[int]:
    """The seeds of a run's layouts. A longer run begins with a shorter one's."""
    return list(np.random.SeedSequence(seed).generate_state(count, np.uint32).tolist())


def batch_size(rules: Game, layouts: int) -> int:
    """How many games to play side by side."""
    return min(layouts, max(1, _AGENTS_A_BATCH // sum(team.size for team in rules.teams)))


def play(
    blueprint: Blueprint, sides: Sequence[Policy], seeds: Sequence[int], stop: Event
) -> list[list[dict[str, float]]]:
    """Play one game a seed, unless told to `stop`. Returns each team's points and counts."""
    engine = Engine(blueprint)
    running = blueprint.all_games[: len(seeds)]
    engine.reset(running, None, seeds)
    turns = [
        (join_team(policy, engine, team, seed=0), engine.actions[:, blueprint.members[team]])
        for team, policy in enumerate(sides)
    ]
    status = engine.world.state.games["status"]
    while len(running) and not stop.is_set():
        for act, actions in turns:
            act(running, actions)
        engine.check_actions()
        if engine.step(running, engine.scratch, None) & SOME_ENDED:
            running = running[status[running] == RUNNING]
    return [
        [
            {"points": plain_score(float(team["score"]))}
            | dict(zip(blueprint.counts, team["tally"].tolist(), strict=False))
            for team in teams
        ]
        for teams in engine.world.state.teams[: len(seeds)]
    ]
