"""Play a set of layouts to the end, noting whose turn it is."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import lru_cache
from threading import Event
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from roadtag.engine.engine import Engine
from roadtag.engine.movement import SOME_ENDED
from roadtag.engine.recorder import Recorder
from roadtag.engine.records import RUNNING
from roadtag.engine.spec import EnvSpec
from roadtag.envs.parallel import plain_score
from roadtag.errors import SettingsError
from roadtag.evaluation.games import COLOURS, Forfeit
from roadtag.kit.policy import Policy
from roadtag.policies.player import Player
from roadtag.policies.strategies.strategy import Strategy
from roadtag.render import Replay
from roadtag.render.replay_files import replay_bytes
from roadtag.usercode.dependencies import files_read
from roadtag.usercode.loading import users_part

# Enough agents in a batch to drown Python's share of a step, and few enough to stay in cache.
_AGENTS_A_BATCH = 512


def batch_size(spec: EnvSpec) -> int:
    """How many games to play side by side."""
    return max(1, _AGENTS_A_BATCH // len(spec.agents))


class Match(NamedTuple):
    """Who plays whom, and where."""

    spec: EnvSpec
    red: Policy
    blue: Policy | None = None

    @property
    def runs_users_code(self) -> bool:
        """Whether a policy, the game or one of its parts is a user's Python."""
        spec, sides = self.spec, zip(self[1:], self.spec.team_names, strict=False)
        return any(
            side and isinstance(side.for_team(spec, team), Strategy) for side, team in sides
        ) or any(not type(part).__module__.startswith("roadtag.") for part in spec.parts)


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
def _in_use(spec: EnvSpec) -> EnvSpec:
    """A copy to build the tables on, so that a run over many maps keeps those of only a few."""
    return copy.copy(spec)


class Rollout:
    """One game for each seed, side by side.

    Args:
        turn: `turn[0]` is 1 + 2 * step + side while a policy works, or else 0.
        recorded: The games to keep for `replay`.
        keeps_drawings: Whether those keep what the policies draw.
    """

    def __init__(
        self,
        match: Match,
        seeds: Sequence[int],
        turn: Any,
        recorded: Sequence[int] = (),
        keeps_drawings: bool = True,
    ) -> None:
        turn[0] = 0
        spec, games = _in_use(match.spec), len(seeds)
        if (given := 1 + (match.blue is not None)) != len(spec.members):
            wanted = "one policy" if given > 1 else "two policies, red's and blue's"
            raise SettingsError(f"{spec.name} takes {wanted}.")
        recorder = Recorder(spec, games, recorded, keeps_drawings) if recorded else None
        self._engine = engine = Engine(spec, games, recorder=recorder)
        self._turn, self._running = turn, engine.all_games
        engine.reset(self._running, None, seeds)
        self._players = []
        for side, policy in enumerate(filter(None, match[1:])):
            turn[0] = 1 + side
            self._players.append(Player(policy, engine, side))
            if recorder:  # A picture of the start has the names too.
                recorder.name_player(engine.all_games, side, policy.label)
        self._payoffs = None if spec.scenario.is_even() else np.zeros(games)
        self._step, self._timed_turns, self._seconds = 0, 0, [0.0, 0.0]

    def step(self) -> bool:
        """Returns whether there was a game left to step."""
        engine, running, step, turn = self._engine, self._running, self._step, self._turn
        if not len(running):
            return False
        for side, player in enumerate(self._players):
            turn[0], start = 1 + 2 * step + side, perf_counter()
            player.take_turn(running)
            # The first turn is set-up and compiling, so it is not timed.
            self._seconds[side] += perf_counter() - start if step else 0
            engine.check_actions()
        turn[0], self._step = 0, step + 1
        self._timed_turns += len(running) * (step > 0)
        if engine.step(running, None) & SOME_ENDED:
            self._running = running[engine.world.state.games["status"][running] == RUNNING]
        if self._payoffs is not None:
            self._payoffs[running] += engine.rewards[running, engine.spec.members[0]].mean(axis=1)
        return True

    def replay(self, game: int) -> Replay:
        """A recorded game so far, good until its next step."""
        assert self._engine.recorder
        return Replay.of(self._engine.spec, self._engine.recorder.present(game))

    def outcomes(self) -> list[Outcome]:
        """Of the games as they stand."""
        totals, microseconds = [], []
        for side, player in enumerate(self._players):
            self._turn[0] = 1 + 2 * self._step + side
            decisions = self._timed_turns * len(player.agents)
            totals.append(_totals(self._engine, side, getattr(player.controller, "replans", None)))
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
    """Play a `Rollout` to its end."""
    recorded = [game for game, seed in enumerate(seeds) if seed in filming.seeds]
    rollout = Rollout(match, seeds, turn, recorded)
    while rollout.step():
        if stop and stop.is_set():
            raise Stopped
    outcomes = rollout.outcomes()
    for game in recorded:
        replay = rollout.replay(game).played_by(filming.players)
        outcomes[game] = outcomes[game]._replace(replay=replay_bytes(replay))
    return outcomes


def _totals(engine: Engine, side: int, replans: Any) -> list[dict[str, float]]:
    return [
        {"points": plain_score(team["score"])}
        | dict(zip(engine.spec.events, team["event_counts"].tolist(), strict=False))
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
