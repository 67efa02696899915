"""`gliders`: its parameters, and tactics of your own."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from roadtag.engine.records import Array
from roadtag.engine.view import Seat
from roadtag.errors import PolicyError
from roadtag.policies import threats
from roadtag.policies.astar.state import TRACK
from roadtag.policies.common import TURN, Named, bound
from roadtag.policies.gliders import state
from roadtag.policies.gliders.turn import take_turn
from roadtag.policies.strategies.situated import Situation, tactical
from roadtag.settings import Finite
from roadtag.tactics import repositioning
from roadtag.tactics.steering import MAX_VORONOI_POINTS

Amount = Annotated[Finite, Field(ge=0, le=1e6)]
Tactic = Callable[[Situation], Any]


class Gliders(Named):
    """Each agent follows a tactic, and takes the action that comes nearest to its own desirable
    state. It plans no routes and uses no randomness.

    Attributes:
        action_dependent: If false, all of an agent's actions share the best desirable state.
        voronoi: Look for Voronoi points within this many metres; 0 never does.
        repositioning: Opponents within this many metres push; with 0, none does.
        push: The strides by which a push of 1 moves a desirable state.
        modelling: Choose between holding and raiding by what the opponents do; if false, raid.
        vigilance: What holding is taken to gain for each raid aimed at the agent's flag.
    """

    name = "gliders"
    needs_shared_memory = True
    action_dependent: bool = True
    voronoi: Amount = 400.0
    repositioning: Amount = 250.0
    push: Amount = 8.0
    modelling: bool = True
    vigilance: Amount = 0.8

    def join(self, seat: Seat) -> "Formation":
        """Take charge of a team."""
        return Formation(seat, state.Tuning(**self.model_dump()))


class Model(NamedTuple):
    """What `gliders` makes of this opponent."""

    activity: Array
    """(games,): 0 if it never raids, and about 1 if it always does."""
    threat: Array
    """(games, agents): the raids a step that each agent's home may expect at an activity of 1."""
    standing: Array
    """(games, opponents): whether each was standing still when it was last seen."""
    tactic: Array
    """(games, agents): the name of the tactic that it would use."""


class Formation:
    """`gliders` at play. `player.controller` is one."""

    def __init__(self, seat: Seat, tuning: state.Tuning) -> None:
        view, actions = seat.view, seat.layout.num_actions
        (games, agents), opponents = view.agents.shape, view.sightings.shape[1]
        self._bench = state.Bench._make(
            [
                np.zeros(games, TURN),
                np.zeros(games, threats.RIVAL),
                *(
                    np.zeros((games, agents), kind)
                    for kind in (threats.WATCH, threats.RAIDER, state.PLAYER)
                ),
                np.zeros((games, opponents), TRACK),
                *(
                    np.empty(size, complex)
                    for size in (
                        actions,
                        actions,
                        opponents + 1,
                        (2, state.MOST_FLAGS + 1),
                        MAX_VORONOI_POINTS,
                    )
                ),
            ]
        )
        self._act = bound(take_turn, (view, seat.briefing), tuning, self._bench)

    def __call__(self, games: Array, actions: Array) -> None:
        self._act(games, actions)

    def model(self, games: Any = slice(None)) -> Model:
        """As of its latest turn."""
        bench, players = self._bench, self._bench.players[games]
        return Model(
            threats.activity(bench.rivals[games].view(np.recarray)),
            np.take_along_axis(bench.watches["threat"][games], players["flag"], axis=1),
            bench.tracks["still"][games],
            np.array(state.TACTICS)[players["tactic"]],
        )


def gliders_with(*tactics: Tactic, **parameters: Any) -> Callable[[Situation], Array]:
    """`gliders`, with tactics of your own ahead of its own.

    A tactic takes a `Situation`, whose `model` is set, and returns (games, agents, actions)
    desirable states. For an agent with nothing but NaN, the next tactic is asked.
    """
    if not all(map(callable, tactics)):
        raise PolicyError(f"A tactic is a function of a Situation (got {tactics!r:.80}).")
    policy = Gliders.parse(parameters, "Policy gliders")

    @tactical
    def gliders(team: Situation) -> Array:
        formation, actions = team.ask(policy)
        team.model = formation.model(team._games)
        known = np.where(team.ages <= 2, team.opponents, np.nan)[:, None, None]
        push = repositioning(team.results, known, policy.repositioning)
        shift = push * policy.push * team.speed[..., None]
        for tactic in reversed(tactics):
            desirable = team._fitted(tactic(team), team.results.shape)
            applies = ~np.isnan(desirable + team.results).all(axis=-1)
            actions = np.where(applies, team.choose(desirable + shift), actions)
        return actions

    return gliders
