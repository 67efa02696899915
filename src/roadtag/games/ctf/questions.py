"""What a strategy may ask of capture the flag, beyond what it may ask of any game."""

import math
from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from roadtag.games.ctf import sites
from roadtag.games.ctf.state import TeamInfo
from roadtag.kit import Array, Memory, PolicyContext, Situation, plain_numbers, points_of


class CtfMemory(Memory):
    """A strategy's `memory` in capture the flag. It has all that `Memory` has, and these.

    Attributes:
        flags: The nodes of the opposing flags.
        own_flags: The nodes of the team's own.
    """

    def __init__(self, context: PolicyContext, game: int) -> None:
        super().__init__(context, game)
        info: TeamInfo = context.info
        self.flags = tuple(info.opposing_flags[game]["node"].tolist())
        self.own_flags = tuple(info.own_flags[game]["node"].tolist())
        self._spotted.update(self.flags, self.own_flags)
        self._sites = info.sites[game, : self._city.num_nodes]
        self._memories = info.own_sites[game]
        self._facts = plain_numbers(self._sites["facts"])
        self._eighths = plain_numbers(self._sites["eighths_left"])

    def _tune_in(self, row: int) -> None:
        super()._tune_in(row)
        self._eighths = plain_numbers(self._memories[row]["eighths_left"])

    def ground(self, node: int) -> int:
        """Return 1 if the known `node` is the team's own ground, -1 if it is the opponents', and 0
        if it is neutral."""
        self._require(node)
        return sites.ground(SimpleNamespace(facts=self._facts[node]))

    def way_left(self, node: int) -> float:
        """Return the team's estimate of the steps from the known `node` to an opposing flag.

        It has one for each node that it has stood on or next to, and for all where roads are
        known. For any other node the result is infinite.
        """
        self._require(node)
        site = SimpleNamespace(eighths_left=self._eighths[node])
        return sites.way_left(site) if sites.is_estimated(site) else math.inf

    def _territories(self) -> list[set[int]]:
        """The nodes of the team's ground and of the opponents', which a GAMMS strategy is told."""
        grounds = sites.ground(sites.as_numbers(self._sites))
        owners = sites.OURS, sites.THEIRS
        return [set(np.flatnonzero(grounds == owner).tolist()) for owner in owners]


class CtfSituation(Situation):
    """What a tactical strategy may ask in capture the flag, besides all of `Situation`."""

    def _by_result(self, read: Callable[[Any], Any]) -> Array:
        nodes, legal = self._options
        found = self._context.info.sites[self._games[:, None, None], nodes]
        return np.where(legal, read(sites.as_numbers(found)), math.nan)

    @cached_property
    def ground(self) -> Array:
        """1 where a legal move leads to the team's ground, -1 to the opponents' and 0 to neutral,
        shape (games, agents, actions)."""
        return self._by_result(sites.ground)

    @cached_property
    def way_left(self) -> Array:
        """The team's estimate of the steps to an opposing flag from where each legal move leads,
        shape (games, agents, actions)."""
        return self._by_result(sites.way_left)

    @cached_property
    def flow(self) -> Array:
        """The exit that lowers `way_left` most, as a vector, shape (games, agents)."""
        best = np.nan_to_num(self.way_left[..., 1:], nan=math.inf).argmin(axis=-1, keepdims=True)
        return np.asarray(np.take_along_axis(self.results, 1 + best, -1)[..., 0] - self.position)

    @cached_property
    def flags(self) -> Array:
        """Where the opposing flags are, shape (games, opponents)."""
        return points_of(self._context.info.opposing_flags[self._games])

    @cached_property
    def own_flags(self) -> Array:
        """Where the team's flags are, shape (games, agents)."""
        return points_of(self._context.info.own_flags[self._games])

    @property
    def territory_radius(self) -> float:
        """The metres of ground round each flag."""
        return float(self._context.info.territory_radius)
