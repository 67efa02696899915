"""The information measures of every agent, and of every link between two agents."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from roadtag.analysis.games import GameData
from roadtag.analysis.information import EstimatorOptions, Measure, Series, Target, aligned
from roadtag.engine.records import Array
from roadtag.errors import SettingsError, unknown
from roadtag.settings import Finite, Whole

MAX_COUNTS = 10**12
"""The limit on links times moves times surrogates. It is about half an hour of one core."""
FIGURE = np.dtype([("bits", "f8"), ("raw_bits", "f8"), ("p_value", "f8"), ("samples", "i8")])


class Options(EstimatorOptions):
    """The numeric arguments of `analyse`, checked."""

    directions: Annotated[Whole, Field(ge=2, le=16)]
    level: Annotated[Finite, Field(gt=0, lt=1)]

    @model_validator(mode="after")
    def _level_can_be_reached(self) -> Self:
        if self.level * (self.surrogates + 1) < 1 - 1e-9:
            needed = np.ceil(1 / self.level) - 1
            raise ValueError(f"A level of {self.level:g} needs {needed:.0f} surrogates or more")
        return self


class Measures:
    """The attributes and the queries of `Analysis`. The output formats need only these."""

    def __init__(self, data: GameData, options: Options, given: Any) -> None:
        self.teams, self.contests, self.games_on = data.teams, data.contests, data.games_on
        self.agents = [agent for members in self.teams.values() for agent in members]
        self.moves = dict(zip(self.agents, data.moves, strict=True))
        self.control = dict(zip(self.teams, data.control.mean(axis=0).tolist(), strict=True))
        self.options, self.games = options, len(data.control)
        self.given = given if isinstance(given, str) else None
        self._third = None if given is None else self._series(given)
        size = len(self.agents)
        # The 20 allows for the work on each link besides its surrogates.
        if (counts := size**2 * data.moves[0].ages.size * (options.surrogates + 20)) > MAX_COUNTS:
            raise SettingsError(
                f"{size * (size - 1):,} links in {self.games:,} games need {counts:.0e} counts; "
                f"the limit is {MAX_COUNTS:.0e}. Take fewer games, agents or surrogates."
            )
        self.storage = np.array([self.storage_of(agent)[:4] for agent in self.agents], FIGURE)
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            self.transfer = np.array(list(pool.map(self._into, self.agents)), FIGURE).T

    def _series(self, process: Any) -> Series:
        if not isinstance(process, str):
            return aligned(Series.of(process), self.moves[self.agents[0]])
        if process not in self.moves:
            raise SettingsError(unknown("agent", process, self.agents))
        return self.moves[process]

    def _random(self, *agents: str) -> np.random.Generator:
        """Each estimate has its own stream, so it is the same whenever it is worked out."""
        numbers = (1 + self.agents.index(each) for each in agents)
        return np.random.default_rng([self.options.seed, *numbers])

    def storage_of(self, agent: str) -> Measure:
        """Return the active information storage of the named `agent`, with its local values."""
        return Target(self._series(agent), self.options, None).storage(self._random(agent))

    def transfer_of(self, source: str, target: str) -> Measure:
        """Return the transfer entropy from agent `source` to agent `target`, with local values."""
        predicted = Target(self._series(target), self.options, self._third)
        return predicted.transfer(self._series(source), self._random(source, target))

    def _into(self, agent: str) -> list[tuple[Any, ...]]:
        """The figures of every link into one agent. They share the work on its history."""
        target = Target(self.moves[agent], self.options, self._third)
        return [
            (np.nan, np.nan, np.nan, 0)
            if source in (agent, self.given)
            else target.transfer(moves, self._random(source, agent))[:4]
            for source, moves in self.moves.items()
        ]

    def _members(self, team: str) -> Array:
        if team not in self.teams:
            raise SettingsError(unknown("team", team, self.teams))
        return np.isin(self.agents, self.teams[team])

    def rigidity(self, team: str) -> float:
        """Return the mean active information storage of the agents of `team`, in bits a move."""
        return _mean(self.storage["bits"][self._members(team)])

    def responsiveness(self, team: str, to: str) -> float:
        """Return the mean transfer entropy from the agents of `to` to those of `team`, in bits."""
        return _mean(self.transfer["bits"][np.ix_(self._members(to), self._members(team))])

    @property
    def links(self) -> list[tuple[str, str, float]]:
        """Each (source, target, bits) whose p-value is at most `level`, strongest first."""
        flagged = np.argwhere(self.transfer["p_value"] <= self.options.level).tolist()
        names, bits = self.agents, self.transfer["bits"]
        found = [(names[s], names[t], bits.item(s, t)) for s, t in flagged]
        return sorted(found, key=lambda link: -link[2])


def _mean(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan
