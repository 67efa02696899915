"""What a policy is, what it is given, and what the scripted ones share."""

import hashlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from roadtag.engine.jit import SOURCE_HASH, Kernel, helper, strided_type_of, type_of
from roadtag.engine.observations.layout import Layout
from roadtag.engine.observations.observer import Observations
from roadtag.engine.recorder import Recorder
from roadtag.engine.records import Array, Record, record
from roadtag.engine.rng import scrambled, uniform
from roadtag.engine.sensors.readings import Sensors
from roadtag.engine.spec import EnvSpec
from roadtag.engine.team_view import TeamView, UnitView
from roadtag.errors import PolicyError
from roadtag.settings import Settings

Act = Callable[[Array, Array], None]
"""`act(games, actions)` fills those games' rows of the team's (games, agents) actions."""
Observe = Callable[[Array], tuple[Observations, Array]]
"""`observe(games)` gives the team's observations and masks in those games."""
_RNG = record(rng="u8", seed="u8", policy_seed="u8")
TURN = record(policy_seed="u8", step="i8")
"""What a policy keeps for each game, so that `begins_anew` can tell a new one."""


class PolicyContext(NamedTuple):
    """All that a policy gets when it takes charge of a team."""

    view: TeamView
    """What the team knows, as live arrays."""
    units: UnitView
    """What each agent is, and what it knows if the team has a radio."""
    info: Any
    """What the game tells this team; see `Scenario.team_info`."""
    fields: Mapping[str, Array]
    """The parts' fields that the team may read."""
    spec: EnvSpec
    """What is fixed about the env."""
    seed: int
    observer: Callable[[Layout], Observe]
    """Takes the layout that the policy reads, and gives what observes in it."""
    sensors: Callable[[], Sensors]
    """Gives the team's exact readings."""
    recorder: Recorder | None
    """Takes the policy's drawings, if anyone will see them."""


class TeamPolicy(Protocol):
    """A policy that is known to fit a team of a game."""

    def join(self, context: PolicyContext) -> Act:
        """Take charge of the team in `context`, and return what chooses its actions."""


class Policy(Protocol):
    """A way to play. It holds settings only, so one policy can play many teams at once."""

    @property
    def label(self) -> str:
        """Its name in results."""

    @property
    def digest(self) -> str:
        """A hash of all that decides how it plays."""

    def for_team(self, spec: EnvSpec, team: str) -> TeamPolicy | None:
        """Return what plays the named `team` in the env `spec`, or None if this policy plays only
        the other team. Raises `PolicyError` if it cannot play that game at all."""


class ScriptedPolicy(Settings):
    """A policy that is named by a word. Its annotated attributes are its parameters."""

    name: ClassVar[str]
    game: ClassVar[str | None] = None
    """The name of the game that it plays, or None for any."""
    teams: ClassVar[tuple[str, ...]] = "red", "blue"
    """The teams that it can play."""
    needs_shared_memory: ClassVar[bool] = False
    """Whether its agents act on what their teammates have sensed."""
    plays_units: ClassVar[bool] = False
    """Whether it can play a team that has a radio, or units that differ in more than sensors."""

    @property
    def label(self) -> str:
        """Its name, with any parameters that are not the defaults."""
        return self.label_as(self.name)

    @property
    def digest(self) -> str:
        """A hash of its parameters and of the policies' code."""
        return hashlib.sha256(f"{self!r} {SOURCE_HASH}".encode()).hexdigest()

    def label_as(self, name: str) -> str:
        """Return the label that it has under another `name`."""
        changed = self.model_dump(exclude_defaults=True)
        text = ",".join(f"{key}={value}".removesuffix(".0") for key, value in changed.items())
        return f"{name}:{text}" if text else name

    def for_team(self, spec: EnvSpec, team: str) -> TeamPolicy | None:
        """Return this policy if it plays the named `team` in the env `spec`, or else None."""
        if self.game not in (None, spec.name):
            raise PolicyError(f"{self.label} plays {self.game}, not {spec.name}.")
        if self.needs_shared_memory and not spec.scenario.shared_memory:
            raise PolicyError(
                f"{self.label} acts on what the whole team has sensed, so it cannot play a game "
                "without shared_memory. Name another policy."
            )
        if team in self.teams and not self.plays_units:
            require_plain(self.label, spec, team)
        return self if team in self.teams else None

    def join(self, context: PolicyContext) -> Act:
        """Take charge of the team in `context`, and return what chooses its actions."""
        raise NotImplementedError


def require_plain(label: str, spec: EnvSpec, team: str) -> None:
    """Raise `PolicyError` unless the named `team` has only plain agents, and no radio."""
    own = spec.teams[spec.team_names.index(team)]
    if not own.is_plain:
        does = "takes all agents to be alike, and every edge to be one step"
        does = "acts on all that its team knows" if own.radio else does
        other = spec.scenario.default_policy()
        advice = "random" if other == spec.scenario.baseline else other
        raise PolicyError(
            f"{label} {does}, so it cannot play {team} with these units or this radio. Use "
            f"{advice}, a trained network, or a strategy that is a function of one agent."
        )


def playing(policy: Policy, spec: EnvSpec, team: int) -> TeamPolicy:
    """What plays this team for a policy. Raises `PolicyError` if nothing does."""
    if not (own := policy.for_team(spec, spec.team_names[team])):
        raise PolicyError(f"{policy.label} does not play {spec.team_names[team]}.")
    return own


def new_rngs(context: PolicyContext) -> Array:
    """Return a random stream for each game of `context`. Call `follow_seed` on one at each turn."""
    rngs = np.zeros(len(context.view.step), _RNG)
    rngs["rng"] = rngs["seed"] = (2 * context.seed + context.view.team) % 2**64
    return rngs


@helper
def follow_seed(rng: Record, step: int, policy_seed: np.uint64) -> None:
    """At `step` 0, or on joining a game later, seed a policy's stream `rng` from the game's
    `policy_seed`, so that a seed gives the same game in any row of any batch."""
    if step == 0 or rng.policy_seed != policy_seed:
        rng.rng, rng.policy_seed = scrambled(policy_seed ^ scrambled(rng.seed)), policy_seed


@helper
def begins_anew(turn: Record, step: int, policy_seed: np.uint64) -> bool:
    """Note the game's `step` and `policy_seed` in a `TURN` record `turn`. Return whether what the
    policy has kept is another game's, as after a reset, a restored state or a missed turn."""
    anew = step != turn.step + 1 or policy_seed != turn.policy_seed
    turn.step, turn.policy_seed = step, policy_seed
    return bool(anew)


def bind_policy(kernel: Kernel, views: tuple[Any, ...], *own: Any) -> Act:
    """Make a policy's `Act` of a kernel.

    Args:
        kernel: It is called as `kernel(*views, *own, games, actions)`.
        views: Live views, such as `context.view` and `context.info`. They may have any strides.
        *own: The policy's parameters, memory and working space.

    Returns:
        The compiled kernel, with all but `games` and `actions` given.
    """
    games, actions = np.empty(1, np.int64), np.empty((1, 1), np.int64)
    signature = *map(strided_type_of, views), *map(type_of, own)
    entry = kernel.compiled(*signature, type_of(games), strided_type_of(actions))
    return partial(entry, *views, *own)


def new_draws(context: PolicyContext, count: int) -> Callable[[Array], Array]:
    """Return a function that gives (games, agents, `count`) uniform numbers for some games of
    `context`. They follow each game's seed."""
    games, agents = context.view.agents.shape
    draws, no_actions = np.empty((games, agents * count)), np.empty((1, 1), np.int64)
    fill = bind_policy(_draw, (context.view,), new_rngs(context), draws)

    def draw(games: Array) -> Array:
        fill(games, no_actions)
        return draws[games].reshape(-1, agents, count)

    return draw


@Kernel
def _draw(view: TeamView, rngs: Array, draws: Array, games: Array, actions: Array) -> None:
    for game in games:
        follow_seed(rngs[game], view.step[game], view.policy_seed[game])
        for index in range(draws.shape[1]):
            draws[game, index] = uniform(rngs[game])
