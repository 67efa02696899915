"""`analyse`: the measures of every agent and every link in some games."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from roadtag.analysis import samples
from roadtag.analysis.information import (
    MAX_HISTORY,
    SURROGATES,
    Measure,
    Series,
    Target,
    aligned,
    checked_options,
)
from roadtag.engine.records import Array
from roadtag.errors import SettingsError, unknown
from roadtag.files import StrPath, atomic_write
from roadtag.games.presets import ScenarioSource
from roadtag.settings import Finite, checked, whole_number

MAX_COUNTS = 10**12
"""Links times moves times surrogates: about half an hour of one core."""
FIGURE = np.dtype([("bits", "f8"), ("raw_bits", "f8"), ("p_value", "f8"), ("samples", "i8")])


class Analysis:
    """What `analyse` returns. Print it.

    Attributes:
        teams: Each player's agents, named after the player.
        agents: All of them, in the order of the arrays.
        moves: Each agent's `Series`: 0 stays, 1 goes east, and so on counter-clockwise.
        storage: (agents,) records of `bits`, `raw_bits`, `p_value` and `samples`.
        transfer: (sources, targets) such records; NaN from an agent to itself.
        control: Each team's mean share of the nodes, which it would reach first.
        contests: For each map and node, how often an agent came there with an opponent at most a
            step away.
    """

    def __init__(
        self,
        sample: samples.Sample,
        k: int,
        given: Any,
        lag: int,
        surrogates: int,
        seed: int,
        level: float,
    ) -> None:
        self.teams, self.contests, self.games_on = sample.teams, sample.contests, sample.games_on
        self.agents = [agent for members in self.teams.values() for agent in members]
        self.moves = dict(zip(self.agents, sample.moves, strict=True))
        self.control = dict(zip(self.teams, sample.control.mean(axis=0).tolist(), strict=True))
        self.k, self.lag, self.surrogates, self.seed, self.level = k, lag, surrogates, seed, level
        self.games, self.given = len(sample.control), given if isinstance(given, str) else None
        self._third = None if given is None else self._series(given)
        size = len(self.agents)
        if (counts := size * size * sample.moves[0].ages.size * (surrogates + 20)) > MAX_COUNTS:
            raise SettingsError(
                f"{size * (size - 1):,} links in {self.games:,} games need {counts:.0e} counts; "
                f"the limit is {MAX_COUNTS:.0e}. Take fewer games, agents or surrogates."
            )
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            self.storage = np.array(
                [each[:4] for each in map(self.storage_of, self.agents)], FIGURE
            )
            self.transfer = np.array(list(pool.map(self._into, self.agents)), FIGURE).T

    def _series(self, process: Any) -> Series:
        if not isinstance(process, str):
            return aligned(Series.of(process), self.moves[self.agents[0]])
        if process not in self.moves:
            raise SettingsError(unknown("agent", process, self.agents))
        return self.moves[process]

    def _random(self, *agents: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, *(1 + self.agents.index(each) for each in agents)])

    def storage_of(self, agent: str) -> Measure:
        """One agent's active information storage, with its local values."""
        return Target(self._series(agent), self.k).storage(self.surrogates, self._random(agent))

    def _target(self, agent: str) -> Target:
        return Target(self._series(agent), self.k, self._third, self.lag)

    def transfer_of(self, source: str, target: str) -> Measure:
        """The transfer entropy of one link, with its local values."""
        return self._link(source, target, self._target(target))

    def _link(self, source: str, agent: str, target: Target) -> Measure:
        series = self._series(source)
        return target.transfer(series, self.lag, self.surrogates, self._random(source, agent))

    def _into(self, agent: str) -> list[tuple[Any, ...]]:
        target, nothing = self._target(agent), (np.nan, np.nan, np.nan, 0)
        return [
            nothing if source in (agent, self.given) else self._link(source, agent, target)[:4]
            for source in self.agents
        ]

    def _members(self, team: str) -> Array:
        if team not in self.teams:
            raise SettingsError(unknown("team", team, self.teams))
        return np.isin(self.agents, self.teams[team])

    def rigidity(self, team: str) -> float:
        """The mean active information storage of a team's agents, in bits."""
        return _mean(self.storage["bits"][self._members(team)])

    def responsiveness(self, team: str, to: str) -> float:
        """The mean transfer entropy from the agents of `to` into those of `team`, in bits."""
        return _mean(self.transfer["bits"][np.ix_(self._members(to), self._members(team))])

    @property
    def links(self) -> list[tuple[str, str, float]]:
        """(source, target, bits) where the p-value is at most `level`, strongest first."""
        flagged = np.argwhere(self.transfer["p_value"] <= self.level).tolist()
        found = [
            (self.agents[s], self.agents[t], self.transfer["bits"].item(s, t)) for s, t in flagged
        ]
        return sorted(found, key=lambda link: -link[2])

    def save(self, path: StrPath) -> None:
        """Write the pictures as a .png, or every figure as a .csv."""
        from roadtag.analysis.outputs import writer_for

        content = writer_for(path)(self)
        with atomic_write(path) as file:
            file.write(content)

    def _repr_png_(self) -> bytes:
        from roadtag.analysis.outputs import as_png

        return as_png(self)

    def __repr__(self) -> str:
        from roadtag.analysis.outputs import as_text

        return as_text(self)


def _mean(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def analyse(
    *sources: Any,
    scenario: ScenarioSource | None = None,
    games: int | None = None,
    players: tuple[str, ...] | None = None,
    k: int = 2,
    given: Any = None,
    lag: int = 1,
    directions: int = 4,
    surrogates: int = SURROGATES,
    level: float = 0.01,
    seed: int = 0,
    **settings: Any,
) -> Analysis:
    """Measure how two teams behave, in replays or in a pairing that is played now.

    Args:
        *sources: Replays, their files or folders of them; or two policies.
        scenario: For a pairing; "ctf" by default.
        games: Likewise; 100 by default.
        players: Of replays with several pairings, the names of the one to take.
        k: How many of an agent's own moves count as its history.
        given: Condition each link on this agent's moves, or on (games, steps) symbols.
        lag: The steps from a source's move to the response.
        directions: A move is staying, or one of this many compass sectors.
        surrogates: For each estimate's bias and p-value.
        level: A link is flagged at this p-value or below; so is this share of unrelated ones.
        seed: For the layouts and the surrogates.
        **settings: For a pairing, override the scenario: `map`, `team_size` and so on.
    """
    surrogates, seed, lag = checked_options(surrogates, seed, lag)
    level = checked("level", level, Annotated[Finite, Field(gt=0, lt=1)])
    if level * (surrogates + 1) < 1 - 1e-9:
        raise SettingsError(
            f"A level of {level:g} needs {np.ceil(1 / level) - 1:.0f} surrogates or more."
        )
    k = whole_number("k", k, 1, MAX_HISTORY)
    directions = whole_number("directions", directions, 2, 16)
    if len(sources) == 1 and isinstance(sources[0], list | tuple):
        sources = tuple(sources[0])
    kinds = {samples.names_replays(source) for source in sources}
    if kinds == {True}:
        if settings or scenario or games:
            raise SettingsError("Replays have their own scenario and games, so give no settings.")
        replays = samples.opened(sources)
    elif kinds == {False} and len(sources) <= 2:
        games = whole_number("games", 100 if games is None else games, 1, samples.MAX_GAMES)
        replays = samples.played(sources, scenario or "ctf", games, seed, settings)
    else:
        raise SettingsError(
            f"Give replays, folders of them, or two policies (got {sources!r:.200})."
        )
    return Analysis(
        samples.read(replays, directions, players), k, given, lag, surrogates, seed, level
    )
