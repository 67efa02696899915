"""The A* policy, and its parameters."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from roadtag import kit
from roadtag.games.ctf.policies.astar.act import take_turn
from roadtag.games.ctf.policies.astar.state import PLAN_MEMBERS, POST, RAID, TRAP, Params, Workspace
from roadtag.games.ctf.policies.threats import TRACK
from roadtag.games.ctf.state import FLAG_PLACE
from roadtag.kit import Kernel, PolicyContext


class AStar(kit.ScriptedPolicy):
    """Online A* over the sensed roads, with interception and guards. It uses no randomness.

    Attributes:
        horizon: Plan at most this many steps ahead; None plans all the way.
        caution: What passing next to a known guard costs, in steps.
        detour: How much longer than a straight line unknown road is taken to be.
        memory: A passing opponent is avoided for this many steps after it was seen.
        reach: Intercept an intruder that can be cut off within this many steps; 0 never does.
        guarding: How much a guard is taken to gain for each capture aimed at its flag; with 0,
            nobody guards.
        respite: A flag that costs more tags than it yields captures is left alone for this many
            steps, and longer each time.
        grudge: The place of a tag or a standoff is avoided for this many steps.
    """

    name = "astar"
    game = "ctf"
    needs_shared_memory = True
    horizon: Annotated[kit.Whole, Field(ge=1, le=1_000_000)] | None = None
    caution: Annotated[kit.Finite, Field(ge=0, le=1e6)] = 25.0
    detour: Annotated[kit.Finite, Field(ge=1, le=100)] = 2.0
    memory: Annotated[kit.Whole, Field(ge=0, le=1_000_000)] = 3
    reach: Annotated[kit.Whole, Field(ge=0, le=kit.MAX_PATH)] = 3
    guarding: Annotated[kit.Finite, Field(ge=0)] = 2.5
    respite: Annotated[kit.Whole, Field(ge=0, le=1_000_000)] = 120
    grudge: Annotated[kit.Whole, Field(ge=0, le=1_000_000)] = 25

    def join(self, context: PolicyContext) -> kit.Planner:
        return self.planner(context, take_turn)

    def planner(self, context: PolicyContext, turn: Kernel, *more: Any) -> kit.Planner:
        """Play with a kernel that takes this policy's parameters and workspace, and then `more`."""
        planner, view = kit.Planner(context, **PLAN_MEMBERS), context.view
        games, agents = view.agents.shape
        work = Workspace(
            planner.turns,
            planner.plans,
            planner.paths,
            tracks=np.zeros(view.sightings.shape, TRACK),
            posts=np.zeros((games, agents), POST),
            raids=np.zeros(view.sightings.shape, RAID),
            traps=np.zeros((games, 2 * agents), TRAP),
            space=planner.workspace,
            route=np.empty(kit.MAX_PATH, np.uint32),
            targets=np.empty(view.sightings.shape[1], FLAG_PLACE),
        )
        params = Params(**self.model_dump() | {"horizon": self.horizon or -kit.NEVER})
        planner.act = kit.bind_policy(turn, (view, context.info), params, work, *more)
        return planner
