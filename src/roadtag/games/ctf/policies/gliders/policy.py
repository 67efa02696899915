"""`gliders`: a reactive baseline after the RoboCup team Gliders2016. It plans no routes.

At every step each agent picks one of four tactics. It presses an intruder that it can tag, or holds
its home if the opponent model says that this pays. Otherwise it glides towards a Voronoi point
between nearby opponents, or raids along the shortest known way. The tactic gives each action a
desirable state, which is a point on the map, and nearby opponents push an attacker's points away.
The agent takes the action that ends nearest to its own point. The policy uses no randomness.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from roadtag import kit
from roadtag.errors import PolicyError
from roadtag.games.ctf.policies import threats
from roadtag.games.ctf.policies.gliders import state
from roadtag.games.ctf.policies.gliders.act import choose_actions
from roadtag.kit import Array, PolicyContext
from roadtag.tactics import repositioning
from roadtag.tactics.steering import MAX_VORONOI_POINTS

Amount = Annotated[kit.Finite, Field(ge=0, le=1e6)]
Tactic = Callable[[kit.Situation], Any]


class Gliders(kit.ScriptedPolicy):
    """Each agent follows a tactic, and takes the action nearest to its own desirable state.

    Attributes:
        action_dependent: Whether each action has its own desirable state. If false, all of an
            agent's actions share the best one.
        voronoi: An agent looks for Voronoi points within this many metres. With 0, it never glides.
        repositioning: Opponents within this many metres push desirable states away. With 0, none
            does.
        push: A push of full strength moves a desirable state by this many usual steps.
        modelling: Whether agents choose between holding and raiding by what the opponents do. If
            false, they never hold.
        vigilance: Holding is assumed to gain this many points for each raid aimed at the agent's
            flag.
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

    def join(self, context: PolicyContext) -> "GlidersController":
        return GlidersController(context, state.Params(**self.model_dump()))


class Model(NamedTuple):
    """What `gliders` has inferred about its opponents."""

    activity: Array
    """(games,): 0 if it never raids, and about 1 if it always does."""
    threat: Array
    """(games, agents): the raids a step that each agent's home may expect at an activity of 1."""
    standing: Array
    """(games, opponents): whether each was standing still when it was last seen."""
    tactic: Array
    """(games, agents): the name of the tactic that it would use."""


class GlidersController:
    """The state of `gliders` while it plays, which is its `player.controller`."""

    def __init__(self, context: PolicyContext, params: state.Params) -> None:
        view, actions = context.view, context.spec.layout.num_actions
        (games, agents), opponents = view.agents.shape, view.sightings.shape[1]
        self._work = state.Workspace(
            turns=np.zeros(games, kit.TURN),
            their_raids=np.zeros(games, threats.THEIR_RAIDS),
            flag_stats=np.zeros((games, agents), threats.FLAG_STATS),
            own_raids=np.zeros((games, agents), threats.OWN_RAIDS),
            states=np.zeros((games, agents), state.AGENT_STATE),
            tracks=np.zeros((games, opponents), threats.TRACK),
            results=np.empty(actions, complex),
            desirable=np.empty(actions, complex),
            known=np.empty(opponents + 1, complex),
            flags=np.empty((2, state.MOST_FLAGS + 1), complex),
            points=np.empty(MAX_VORONOI_POINTS, complex),
        )
        self._act = kit.bind_policy(choose_actions, (view, context.info), params, self._work)

    def __call__(self, games: Array, actions: Array) -> None:
        self._act(games, actions)

    def model(self, games: Any = slice(None)) -> Model:
        """Return the opponent model of the given `games`, as of the latest step."""
        work, states = self._work, self._work.states[games]
        return Model(
            threats.activity(work.their_raids[games].view(np.recarray)),
            np.take_along_axis(work.flag_stats["threat"][games], states["flag"], axis=1),
            work.tracks["still"][games],
            np.array(state.TACTICS)[states["tactic"]],
        )


def gliders_with(*tactics: Tactic, **parameters: Any) -> Callable[[kit.Situation], Array]:
    """Make a version of `gliders` that tries tactics of your own before its usual ones.

    Args:
        *tactics: Functions that take a `Situation`, whose `model` is set, and return each action's
            desirable state as complex metres, shape (games, agents, actions). For an agent that
            gets only NaN, the next tactic is tried.
        **parameters: Those of `gliders`, such as `vigilance`.

    Returns:
        A `tactical` strategy, which is accepted wherever a policy is.

    Raises:
        PolicyError: A tactic is not a function.
        SettingsError: A parameter is unknown or out of range.
    """
    if not all(map(callable, tactics)):
        raise PolicyError(f"A tactic is a function of a Situation (got {tactics!r:.80}).")
    policy = Gliders.parse(parameters, "Policy gliders")

    @kit.tactical
    def gliders(team: kit.Situation) -> Array:
        controller, actions = team.ask(policy)
        team.model = controller.model(team._games)
        known = np.where(team.ages <= 2, team.opponents, np.nan)[:, None, None]
        push = repositioning(team.results, known, policy.repositioning)
        shift = push * policy.push * team.speed[..., None]
        for tactic in reversed(tactics):
            desirable = team.by_action(tactic(team))
            applies = ~np.isnan(desirable + team.results).all(axis=-1)
            actions = np.where(applies, team.choose(desirable + shift), actions)
        return actions

    return gliders
