"""Play a batch of games between two policies, keeping track of whose turn it is."""

import copy
from collections.abc import Mapping, Sequence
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
from roadtag.evaluation.game_results import Forfeit
from roadtag.kit.policy import Policy
from roadtag.policies.mixtures import players_of
from roadtag.policies.player import Player
from roadtag.policies.strategies.strategy import Strategy
from roadtag.render import Replay

# Enough agents to make Python's overhead in a step negligible, and few enough to stay in cache.
_AGENTS_A_BATCH = 512


def batch_size(spec: EnvSpec) -> int:
    """How many games to play side by side."""
    return max(1, _AGENTS_A_BATCH // len(spec.agents))


class Match(NamedTuple):
    """A scenario on its maps, and the policy of each team."""

    spec: EnvSpec
    red: Policy
    blue: Policy | None = None

    @property
    def runs_users_code(self) -> bool:
        """Whether a policy, the game or one of its parts is a user's Python."""
        spec, sides = self.spec, zip(self[1:], self.spec.team_names, strict=False)
        players = (each for side, team in sides for each in players_of(side, spec, team))
        return any(isinstance(each, Strategy) for each in players) or any(
            not type(part).__module__.startswith("roadtag.") for part in spec.parts
        )


class Outcome(NamedTuple):
    """What playing a game decides. The first four fields are the last four of a `GameResult`.

    Attributes:
        replay: The content of the game's replay file, if that was asked for.
        files: The hash of each file that users' code read in the game's batch, by absolute path.
    """

    red_totals: dict[str, float]
    blue_totals: dict[str, float]
    forfeit: Forfeit | None = None
    microseconds: tuple[float, float] = (0.0, 0.0)
    replay: bytes | None = None
    files: Mapping[str, str] = {}


class Stopped(Exception):  # noqa: N818
    """The run is over, so this work is no longer wanted."""


def start_seeds(seed: int, count: int) -> list[int]:
    """Return the seed of each start in a run. A longer run begins with a shorter one's seeds."""
    # 53 bits: no two are alike even among a million, and JavaScript and R read them exactly.
    return list((np.random.SeedSequence(seed).generate_state(count, np.uint64) >> 11).tolist())


def seed_batches(spec: EnvSpec, seed: int, count: int) -> list[list[int]]:
    """Return `start_seeds`, cut into batches."""
    seeds, size = start_seeds(seed, count), batch_size(spec)
    return [seeds[first : first + size] for first in range(0, count, size)]


@lru_cache(maxsize=8)
def _in_use(spec: EnvSpec) -> EnvSpec:
    """Lookup tables are cached on this copy, so a run over many maps keeps only a few maps'."""
    return copy.copy(spec)


class Rollout:
    """A batch of games of one match, one for each seed.

    Args:
        recorded: The games to keep for `replay`.
        keeps_drawings: Whether those keep what the policies draw.
        turn: A one-item array that tells whom to blame for an error or a hang. `turn[0]` is
            1 + 2 * step + team while a policy works, and 0 otherwise.
    """

    def __init__(
        self,
        match: Match,
        seeds: Sequence[int],
        recorded: Sequence[int] = (),
        keeps_drawings: bool = True,
        turn: Any = None,
    ) -> None:
        turn = turn or [0]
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
        """Step the games that are still running. Return whether there were any."""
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
        """Return a recorded game so far. It is valid until that game's next step."""
        assert self._engine.recorder
        return Replay.of(self._engine.spec, self._engine.recorder.present(game))

    def finish(self, stop: Event | None = None) -> list[Outcome]:
        """Play all games to their end. Raises `Stopped` as soon as `stop` is set."""
        while self.step():
            if stop and stop.is_set():
                raise Stopped
        totals: list[list[dict[str, float]]] = [[], [{} for _ in self._engine.all_games]]
        microseconds = [0.0, 0.0]
        for side, player in enumerate(self._players):
            self._turn[0] = 1 + 2 * self._step + side  # Reading `replans` may run a user's code.
            totals[side] = _totals(self._engine, side, getattr(player.controller, "replans", None))
            decisions = max(1, self._timed_turns * len(player.agents))
            microseconds[side] = round(1e6 * self._seconds[side] / decisions, 3)
        self._turn[0] = 0
        if self._payoffs is not None:
            for red, payoff in zip(totals[0], self._payoffs, strict=True):
                red["payoff"] = plain_score(payoff)
        timing = microseconds[0], microseconds[1]
        return [Outcome(red, blue, None, timing) for red, blue in zip(*totals, strict=True)]


def _totals(engine: Engine, side: int, replans: Any) -> list[dict[str, float]]:
    return [
        {"points": plain_score(team["score"])}
        | dict(zip(engine.spec.events, team["event_counts"].tolist(), strict=False))
        | ({} if replans is None else {"replans": int(replans[game])})
        for game, team in enumerate(engine.world.state.teams[:, side])
    ]
