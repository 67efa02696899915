"""Policies that are made of others: a weighted mixture, a mixed team, and a switch in mid-game."""

import hashlib
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from roadtag.engine.records import Array
from roadtag.engine.rng import scrambled
from roadtag.engine.spec import EnvSpec
from roadtag.engine.team_view import TeamView
from roadtag.errors import SettingsError
from roadtag.kit.policy import Act, Policy, PolicyContext, TeamPolicy, playing
from roadtag.settings import Finite, checked

Weight = Annotated[Finite, Field(ge=0)]


class Combination:
    """Hands each agent of each game to one of its members. A subclass says to which.

    Attributes:
        members: The policies that it is made of.
    """

    def __init__(self, members: Sequence[Policy], label: str, recipe: object = "") -> None:
        self.members, self.label = list(members), label
        facts = type(self).__name__, recipe, [each.digest for each in members]
        self.digest = hashlib.sha256(repr(facts).encode()).hexdigest()

    def choose(self, view: TeamView, games: Array, draws: Array) -> Array:
        """Return the member of each of the (games, agents), or of each of the (games, 1). `draws`
        has a uniform number for each game, which stays the same throughout it."""
        raise NotImplementedError

    def for_team(self, spec: EnvSpec, team: str) -> "Combination | None":
        """Return itself if every member plays the `team` in `spec`, or else None."""
        return self if all(each.for_team(spec, team) for each in self.members) else None

    def join(self, context: PolicyContext) -> Act:
        """Return the function that chooses actions for the team in `context`."""
        view = context.view
        # Each member gets a seed of its own, so that a mixture in a mixture draws anew.
        inner = context._replace(seed=(context.seed * 31 + 1) % 2**63)
        acts = [playing(each, context.spec, view.team).join(inner) for each in self.members]
        hashed: Any = scrambled  # It works on arrays too.
        salt = hashed(np.array([2 * context.seed + view.team + 1], np.uint64))
        proposed = np.zeros(view.agents.shape, np.int64)

        def act(games: Array, actions: Array) -> None:
            # The top 53 bits of a hash of the game's seed make a uniform float in [0, 1).
            draws = (hashed(view.policy_seed[games] ^ salt) >> 11) / 2**53
            chosen = self.choose(view, games, draws)
            for number in np.unique(chosen):
                mine = chosen == number
                own = games[rows := mine.any(axis=1)]
                acts[number](own, proposed)
                actions[own] = np.where(mine[rows], proposed[own], actions[own])

        return act


class Mixture(Combination):
    """Draws one of its members for each game, by their weights."""

    def __init__(self, weighted: Sequence[tuple[Policy, float]]) -> None:
        pairs = [(each, checked(f"The weight of {each.label}", w, Weight)) for each, w in weighted]
        label = "|".join(f"{w:g}*" * (w != 1) + each.label for each, w in pairs)
        if not (played := [pair for pair in pairs if pair[1]]):
            raise SettingsError("A mixture needs a policy with a weight above 0.")
        members, weights = zip(*played, strict=True)
        self._bounds = np.cumsum(weights)[:-1] / sum(weights)
        super().__init__(members, label, self._bounds.tolist())

    def choose(self, view: TeamView, games: Array, draws: Array) -> Array:
        return np.searchsorted(self._bounds, draws, side="right")[:, None]


class MixedTeam(Combination):
    """Its first member plays some agents, and its second the rest. Each game draws how many."""

    def choose(self, view: TeamView, games: Array, draws: Array) -> Array:
        agents = view.agents.shape[1]
        return np.asarray(1 * (np.arange(agents) > draws[:, None] * (agents - 1)))


class Switching(Combination):
    """Its first member starts, and its second takes over at a step that each game draws."""

    def choose(self, view: TeamView, games: Array, draws: Array) -> Array:
        return np.asarray(1 * (view.step[games] > draws * view.max_cycles[games]))[:, None]


def players_of(policy: Policy | None, spec: EnvSpec, team: str) -> list[TeamPolicy]:
    """Return all that may play the named `team` for a `policy`, with combinations taken apart."""
    own = policy.for_team(spec, team) if policy else None
    if isinstance(own, Combination):
        return [player for each in own.members for player in players_of(each, spec, team)]
    return [own] if own else []
