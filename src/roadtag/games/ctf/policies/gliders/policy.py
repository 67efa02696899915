"""`gliders`: its parameters, and tactics of your own."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from roadtag import kit
from roadtag.errors import PolicyError
from roadtag.games.ctf.policies import threats
from roadtag.games.ctf.policies.gliders import state
from roadtag.games.ctf.policies.gliders.act import take_turn
from roadtag.kit import Array, PolicyContext
from roadtag.tactics import repositioning
from roadtag.tactics.steering import MAX_VORONOI_POINTS

Amount = Annotated[kit.Finite, Field(ge=0, le=1e6)]
Tactic = Callable[[kit.Situation], Any]


class Gliders(kit.ScriptedPolicy):
    """Each agent follows a tactic, and takes the action that comes nearest to its own desirable
    state. It plans no routes and uses no randomness.

    Attributes:
        action_dependent: If false, all of an agent's actions share the best desirable state.
        voronoi: Look for Voronoi points within this many metres; 0 never does.
        repositioning: Opponents within this many metres push; with 0, none does.
        push: The usual steps by which a push of 1 moves a desirable state.
        modelling: Choose between holding and raiding by what the opponents do; if false, raid.
        vigilance: What holding is taken to gain for each raid aimed at the agent's flag.
    """

    name = "gliders"
    game = "ctf"
    needs_shared_memory = True
    action_dependent: bool = True
    voronoi: Amount = 400.0
    repositioning: Amount = 250.0
    push: Amount = 8.0
    modelling: bool = True
    vigilance: Amount = 0.8

    def join(self, context: PolicyContext) -> "Formation":
        return Formation(context, state.Params(**self.model_dump()))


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

    def __init__(self, context: PolicyContext, params: state.Params) -> None:
        view, actions = context.view, context.spec.layout.num_actions
        (games, agents), opponents = view.agents.shape, view.sightings.shape[1]
        self._work = state.Workspace(
            turns=np.zeros(games, kit.TURN),
            rivals=np.zeros(games, threats.RIVAL),
            watches=np.zeros((games, agents), threats.WATCH),
            raiders=np.zeros((games, agents), threats.RAIDER),
            players=np.zeros((games, agents), state.PLAYER),
            tracks=np.zeros((games, opponents), threats.TRACK),
            results=np.empty(actions, complex),
            desirable=np.empty(actions, complex),
            known=np.empty(opponents + 1, complex),
            flags=np.empty((2, state.MOST_FLAGS + 1), complex),
            points=np.empty(MAX_VORONOI_POINTS, complex),
        )
        self._act = kit.bind_policy(take_turn, (view, context.info), params, self._work)

    def __call__(self, games: Array, actions: Array) -> None:
        self._act(games, actions)

    def model(self, games: Any = slice(None)) -> Model:
        """As of its latest turn."""
        work, players = self._work, self._work.players[games]
        return Model(
            threats.activity(work.rivals[games].view(np.recarray)),
            np.take_along_axis(work.watches["threat"][games], players["flag"], axis=1),
            work.tracks["still"][games],
            np.array(state.TACTICS)[players["tactic"]],
        )


def gliders_with(*tactics: Tactic, **parameters: Any) -> Callable[[kit.Situation], Array]:
    """`gliders`, with tactics of your own ahead of its own.

    A tactic takes a `Situation`, whose `model` is set, and returns (games, agents, actions)
    desirable states. For an agent with nothing but NaN, the next tactic is asked.
    """
    if not all(map(callable, tactics)):
        raise PolicyError(f"A tactic is a function of a Situation (got {tactics!r:.80}).")
    policy = Gliders.parse(parameters, "Policy gliders")

    @kit.tactical
    def gliders(team: kit.Situation) -> Array:
        formation, actions = team.ask(policy)
        team.model = formation.model(team._games)
        known = np.where(team.ages <= 2, team.opponents, np.nan)[:, None, None]
        push = repositioning(team.results, known, policy.repositioning)
        shift = push * policy.push * team.speed[..., None]
        for tactic in reversed(tactics):
            desirable = team.by_action(tactic(team))
            applies = ~np.isnan(desirable + team.results).all(axis=-1)
            actions = np.where(applies, team.choose(desirable + shift), actions)
        return actions

    return gliders
