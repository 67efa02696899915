"""Play a set of layouts to the end, noting whose turn it is."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from roadtag.engine.blueprint import Blueprint, actions_for
from roadtag.engine.engine import Engine
from roadtag.engine.game import Game as Rules
from roadtag.engine.layout import Layout
from roadtag.engine.records import RUNNING
from roadtag.engine.stepping import SOME_ENDED
from roadtag.engine.view import Policy, join_team
from roadtag.envs.parallel import plain_score
from roadtag.evaluation.games import COLOURS, Forfeit
from roadtag.maps import RoadMap
from roadtag.policies.strategies.sources import users_part

# Enough agents in a batch to drown Python's share of a step, and few enough to stay in cache.
_AGENTS_A_BATCH = 512


@dataclass(frozen=True, eq=False)
class Arena:
    """The rules, and the maps that each game draws from."""

    rules: Rules
    maps: tuple[RoadMap, ...]

    @property
    def layout(self) -> Layout:
        """The observation's slices."""
        return self.rules.layout(actions_for(self.maps))

    @property
    def batch_size(self) -> int:
        """How many games to play side by side."""
        return max(1, _AGENTS_A_BATCH // sum(team.size for team in self.rules.teams))


class Match(NamedTuple):
    """Who plays whom, and where."""

    arena: Arena
    red: Policy
    blue: Policy


class Outcome(NamedTuple):
    """The fields of a `Game` that playing it decides."""

    red_totals: dict[str, float]
    blue_totals: dict[str, float]
    forfeit: Forfeit | None = None
    microseconds: tuple[float, float] = (0.0, 0.0)


class Stopped(Exception):  # noqa: N818
    """The run is over, so this work is no longer wanted."""


def layout_seeds(seed: int, count: int) -> list[int]:
    """The seeds of a run's layouts. A longer run begins with a shorter one's."""
    # 53 bits: no two are alike even among a million, and JavaScript and R read them exactly.
    return list((np.random.SeedSequence(seed).generate_state(count, np.uint64) >> 11).tolist())


@lru_cache(maxsize=8)
def _blueprint(arena: Arena, games: int) -> Blueprint:
    return Blueprint(arena.rules, arena.maps, games)


def play(match: Match, seeds: Sequence[int], turn: Any, stop: Event | None = None) -> list[Outcome]:
    """Play one game a seed. `turn[0]` is 1 + 2 * step + side while a policy works, or else 0."""
    turn[0] = 0
    plan = _blueprint(match.arena, len(seeds))
    engine, running = Engine(plan), plan.all_games
    engine.reset(running, None, seeds)
    sides = []
    for side, policy in enumerate((match.red, match.blue)):
        turn[0] = 1 + side
        act = join_team(policy, engine, side, seed=0)
        sides.append((side, act, engine.actions[:, plan.members[side]]))
    status, clock = engine.world.state.games["status"], time.perf_counter
    step, timed_turns, seconds = 0, 0, [0.0, 0.0]
    while len(running):
        if stop and stop.is_set():
            raise Stopped
        for side, act, actions in sides:
            turn[0], start = 1 + 2 * step + side, clock()
            act(running, actions)
            # The first turn is set-up and compiling, so it is not timed.
            seconds[side] += clock() - start if step else 0
            engine.check_actions()
        turn[0], timed_turns, step = 0, timed_turns + len(running) * (step > 0), step + 1
        if engine.step(running, engine.scratch, None) & SOME_ENDED:
            running = running[status[running] == RUNNING]

    totals, microseconds = [], []
    for side, act, actions in sides:
        turn[0] = 1 + 2 * step + side
        totals.append(_totals(engine, side, getattr(act, "replans", None)))
        microseconds.append(round(1e6 * seconds[side] / max(1, timed_turns * len(actions[0])), 3))
    turn[0] = 0
    timing = microseconds[0], microseconds[1]
    return [Outcome(red, blue, None, timing) for red, blue in zip(*totals, strict=True)]


def _totals(engine: Engine, side: int, replans: Any) -> list[dict[str, float]]:
    return [
        {"points": plain_score(float(team["score"]))}
        | dict(zip(engine.blueprint.counts, team["tally"].tolist(), strict=False))
        | ({} if replans is None else {"replans": int(replans[game])})
        for game, team in enumerate(engine.world.state.teams[:, side])
    ]


def forfeit_at(turn: int, reason: Any, traceback: str) -> Forfeit:
    """The forfeit of whoever had this turn."""
    step, side = divmod(turn - 1, 2)
    return Forfeit(COLOURS[side], reason, step, traceback)


def attempt(
    match: Match, seeds: Sequence[int], turn: Any, stop: Event | None = None
) -> list[Outcome] | Forfeit:
    """`play`, but an error in a policy's turn is its forfeit."""
    try:
        return play(match, seeds, turn, stop)
    except (Exception, SystemExit) as error:
        if not turn[0]:
            raise
        return forfeit_at(turn[0], "error", users_part(error))
