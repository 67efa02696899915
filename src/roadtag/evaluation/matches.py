"""Play a set of layouts to the end, noting whose turn it is."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from threading import Event
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from roadtag.engine.blueprint import Blueprint, actions_for
from roadtag.engine.engine import Engine
from roadtag.engine.game import Game as Rules
from roadtag.engine.layout import Layout
from roadtag.engine.records import RUNNING
from roadtag.engine.stepping import SOME_ENDED
from roadtag.engine.tape import Tape
from roadtag.engine.view import Policy, join_team
from roadtag.envs.parallel import plain_score
from roadtag.errors import SettingsError
from roadtag.evaluation.games import COLOURS, Forfeit
from roadtag.maps import RoadMap
from roadtag.policies.strategies import Strategy
from roadtag.render import Replay
from roadtag.render.replay_files import replay_bytes
from roadtag.usercode.dependencies import files_read
from roadtag.usercode.loading import users_part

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
    blue: Policy | None = None

    @property
    def runs_users_code(self) -> bool:
        """Whether a policy, the game or one of its parts is a user's Python."""
        sides = (each for side in self[1:] for each in getattr(side, "by_team", {0: side}).values())
        return any(isinstance(each, Strategy) for each in sides) or any(
            not type(part).__module__.startswith("roadtag.") for part in self.arena.rules.parts
        )


class Outcome(NamedTuple):
    """The fields of a `Game` that playing it decides."""

    red_totals: dict[str, float]
    blue_totals: dict[str, float]
    forfeit: Forfeit | None = None
    microseconds: tuple[float, float] = (0.0, 0.0)
    replay: bytes | None = None
    """The content of its file, if that was asked for. A `Game` has no such field."""
    files: Mapping[str, str] = {}
    """The hash of each file that users' code read in its batch, by absolute path."""


class Stopped(Exception):  # noqa: N818
    """The run is over, so this work is no longer wanted."""


def layout_seeds(seed: int, count: int) -> list[int]:
    """The seeds of a run's layouts. A longer run begins with a shorter one's."""
    # 53 bits: no two are alike even among a million, and JavaScript and R read them exactly.
    return list((np.random.SeedSequence(seed).generate_state(count, np.uint64) >> 11).tolist())


@lru_cache(maxsize=8)
def _blueprint(arena: Arena, games: int) -> Blueprint:
    return Blueprint(arena.rules, arena.maps, games)


class Bout:
    """One game for each seed, side by side.

    Args:
        turn: `turn[0]` is 1 + 2 * step + side while a policy works, or else 0.
        recorded: The games to keep for `replay`.
        sketching: Whether those keep what the policies draw.
    """

    def __init__(
        self,
        match: Match,
        seeds: Sequence[int],
        turn: Any,
        recorded: Sequence[int] = (),
        sketching: bool = True,
    ) -> None:
        turn[0] = 0
        plan = _blueprint(match.arena, len(seeds))
        if (given := 1 + (match.blue is not None)) != len(plan.members):
            wanted = "one policy" if given > 1 else "two policies, red's and blue's"
            raise SettingsError(f"{plan.game.name} takes {wanted}.")
        self._engine = engine = Engine(
            plan, tape=Tape(plan, recorded, sketching) if recorded else None
        )
        self._turn, self._running = turn, plan.all_games
        engine.reset(self._running, None, seeds)
        self._sides = []
        for side, policy in enumerate(filter(None, match[1:])):
            turn[0] = 1 + side
            act = join_team(policy, engine, side, seed=0)
            self._sides.append((side, act, engine.actions[:, plan.members[side]]))
            if engine.tape:
                engine.tape.name_player(plan.all_games, side, policy.label)
        self._payoffs = None if plan.game.even else np.zeros(len(seeds))
        self._step, self._timed_turns, self._seconds = 0, 0, [0.0, 0.0]

    def step(self) -> bool:
        """Returns whether there was a game left to step."""
        engine, running, step, turn = self._engine, self._running, self._step, self._turn
        if not len(running):
            return False
        for side, act, actions in self._sides:
            turn[0], start = 1 + 2 * step + side, perf_counter()
            act(running, actions)
            # The first turn is set-up and compiling, so it is not timed.
            self._seconds[side] += perf_counter() - start if step else 0
            engine.check_actions()
        turn[0], self._step = 0, step + 1
        self._timed_turns += len(running) * (step > 0)
        if engine.step(running, engine.scratch, None) & SOME_ENDED:
            self._running = running[engine.world.state.games["status"][running] == RUNNING]
        if self._payoffs is not None:
            self._payoffs[running] += engine.rewards[running, engine.blueprint.members[0]].mean(
                axis=1
            )
        if engine.tape:
            engine.tape.note(running)
        return True

    def replay(self, game: int) -> Replay:
        """A recorded game so far, good until its next step."""
        assert self._engine.tape
        return Replay.of(self._engine.blueprint, self._engine.tape.present(game))

    def outcomes(self) -> list[Outcome]:
        """Of the games as they stand."""
        totals, microseconds = [], []
        for side, act, actions in self._sides:
            self._turn[0] = 1 + 2 * self._step + side
            decisions = self._timed_turns * len(actions[0])
            totals.append(_totals(self._engine, side, getattr(act, "replans", None)))
            microseconds.append(round(1e6 * self._seconds[side] / max(1, decisions), 3))
        self._turn[0] = 0
        if len(totals) == 1:
            totals, microseconds = [*totals, [{} for _ in totals[0]]], [*microseconds, 0.0]
        if self._payoffs is not None:
            for red, payoff in zip(totals[0], self._payoffs, strict=True):
                red["payoff"] = plain_score(payoff)
        timing = microseconds[0], microseconds[1]
        return [Outcome(red, blue, None, timing) for red, blue in zip(*totals, strict=True)]


class Filming(NamedTuple):
    """The replays that are wanted of some games."""

    seeds: frozenset[int] = frozenset()
    players: Sequence[str] = ()


def play(
    match: Match,
    seeds: Sequence[int],
    turn: Any,
    stop: Event | None = None,
    filming: Filming = Filming(),  # noqa: B008
) -> list[Outcome]:
    """Play a `Bout` to its end."""
    recorded = [game for game, seed in enumerate(seeds) if seed in filming.seeds]
    bout = Bout(match, seeds, turn, recorded)
    while bout.step():
        if stop and stop.is_set():
            raise Stopped
    outcomes = bout.outcomes()
    for game in recorded:
        replay = bout.replay(game).played_by(filming.players)
        outcomes[game] = outcomes[game]._replace(replay=replay_bytes(replay))
    return outcomes


def _totals(engine: Engine, side: int, replans: Any) -> list[dict[str, float]]:
    return [
        {"points": plain_score(team["score"])}
        | dict(zip(engine.blueprint.counts, team["tally"].tolist(), strict=False))
        | ({} if replans is None else {"replans": int(replans[game])})
        for game, team in enumerate(engine.world.state.teams[:, side])
    ]


def forfeit_at(turn: int, reason: Any, traceback: str) -> Forfeit:
    """The forfeit of whoever had this turn."""
    step, side = divmod(turn - 1, 2)
    return Forfeit(COLOURS[side], reason, step, traceback)


def attempt(
    match: Match, seeds: Sequence[int], turn: Any, stop: Event | None, filming: Filming
) -> list[Outcome] | Forfeit:
    """`play`, but an error in a policy's turn is its forfeit, and the files read are noted."""
    try:
        with ExitStack() as stack:
            files = stack.enter_context(files_read()) if match.runs_users_code else {}
            outcomes = play(match, seeds, turn, stop, filming)
        return [outcome._replace(files=files) for outcome in outcomes]
    except (Exception, SystemExit) as error:
        if not turn[0]:
            raise
        return forfeit_at(turn[0], "error", users_part(error))
