"""A team's view of a batch, and the protocol of the policies that read it."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from roadtag.engine.blueprint import Blueprint
from roadtag.engine.engine import Engine, Outputs
from roadtag.engine.game import Game
from roadtag.engine.layout import Layout
from roadtag.engine.readings import Sensors
from roadtag.engine.records import Array, Atlas
from roadtag.engine.tape import Sketch, Tape
from roadtag.errors import PolicyError

_Views = TypeVar("_Views", bound=tuple[Any, ...])


class TeamView(NamedTuple):
    """Read-only live views of what one team knows, each with a leading axis over games."""

    team: int
    roads_known: bool
    atlas: Atlas
    """Whole maps. Where roads are unknown, a policy follows only the moves in `known`."""
    step: Array
    max_cycles: Array
    map: Array
    token: Array
    scores: Array
    """Both teams'."""
    record: Array
    """The team's own score, tallies and counters."""
    agents: Array
    in_view: Array
    """The nearest few others that each agent sees; `detail` is the other's number."""
    sightings: Array
    """One for each opponent."""
    known: Array
    sites: Array
    legal: Array
    """(games, agents, actions). It has no actions if the game bars no move and adds no action."""


class Sketchbook:
    """Where a policy leaves drawings of its own. It is false unless a game is being recorded."""

    def __init__(self, tape: Tape | None, team: int) -> None:
        self._tape, self._team = tape, team

    def __bool__(self) -> bool:
        return self._tape is not None

    def wanted(self, games: Array) -> list[int]:
        """Those of these games that are recorded."""
        return self._tape.among(games) if self._tape else []

    def add(self, game: int, layer: str, sketch: Sketch) -> None:
        """Keep `sketch(canvas)` as this step's drawing in a layer."""
        if self._tape and game in self._tape.games:
            self._tape.sketch(game, self._team, layer, sketch)


class Seat(NamedTuple):
    """All that a policy gets when it takes charge of a team."""

    view: TeamView
    briefing: Any
    """What the game tells that team, as its own policies take it."""
    state: Mapping[str, Array]
    """The parts' fields that the team may read."""
    plan: Blueprint
    seed: int
    layout: Layout
    observe: Callable[[Array], Outputs]
    """The team's observations and masks in the given games."""
    sensors: Callable[[], Sensors]
    """The team's exact readings."""
    sketchbook: Sketchbook


Act = Callable[[Array, Array], None]
"""`act(games, actions)` fills those games' rows of the team's (games, agents) actions."""


class Policy(Protocol):
    """A way to play. It holds settings only, so one policy can play many teams at once."""

    @property
    def label(self) -> str:
        """Its name in results."""

    @property
    def digest(self) -> str:
        """A hash of all that decides how it plays."""

    def join(self, seat: Seat) -> Act:
        """Take charge of a team."""


def _read_only(views: _Views) -> _Views:
    members = [member.view() if isinstance(member, np.ndarray) else member for member in views]
    for member in members:
        if isinstance(member, np.ndarray):
            member.flags.writeable = False
    return type(views)(*members)


def for_team(policy: Any, game: Game, team: str) -> Policy | None:
    """What plays this team for a policy, or None if it plays only the other. A policy may have
    `games` and `teams`, to name those that it plays, or `by_team`, with a policy for each."""
    own: Policy = getattr(policy, "by_team", {}).get(team, policy)
    if game.name not in (games := getattr(own, "games", None) or [game.name]):
        raise PolicyError(f"{own.label} plays {' and '.join(games)}, not {game.name}.")
    if getattr(own, "needs_shared_memory", False) and not game.main.shared_memory:
        raise PolicyError(
            f"{own.label} acts on what the whole team has sensed, so it cannot play a game "
            "without shared_memory. Name another policy."
        )
    return own if team in getattr(own, "teams", [team]) else None


def join_team(policy: Policy, engine: Engine, team: int, seed: int) -> Act:
    """Give a policy its team's view, and nothing else."""
    plan, state = engine.blueprint, engine.world.state
    if not (own := for_team(policy, plan.game, plan.team_names[team])):
        raise PolicyError(f"{policy.label} does not play {plan.team_names[team]}.")
    known = engine.knowledge(team)
    opponents = plan.members[1 - team] if len(plan.members) == 2 else slice(0)
    view = TeamView(
        team=team,
        roads_known=plan.game.main.roads_known,
        atlas=_read_only(plan.atlas),
        step=state.games["step"],
        max_cycles=state.games["max_cycles"],
        map=state.games["map"],
        token=state.games["token"],
        scores=state.teams["score"],
        record=state.teams[:, team],
        agents=state.agents[:, plan.members[team]],
        in_view=state.in_view[:, plan.members[team]],
        sightings=state.sightings[:, opponents],
        known=state.known[:, team],
        sites=state.sites[:, team],
        legal=known.get("legal", np.empty((*engine.actions.shape, 0), np.bool_)),
    )
    outputs = cache(engine.blank_outputs)

    def observe(games: Array) -> Outputs:
        observations, masks = outputs()
        engine.observe(games, (observations, masks))
        return observations[games, plan.members[team]], masks[games, plan.members[team]]

    briefing = plan.game.main.briefing(known, team)
    sensors = cache(lambda: Sensors(engine, team, plan.members[team]))
    book = Sketchbook(engine.tape if engine.tape and engine.tape.sketching else None, team)
    return own.join(
        Seat(_read_only(view), briefing, known, plan, seed, plan.layout, observe, sensors, book)
    )
