"""`astar`: the planning baseline of capture the flag.

Each raider runs A* to the nearest opposing flag, over the roads that its team has sensed. Unknown
roads are assumed to lead on to the flag, and nodes near recently seen opponents cost extra
(danger.py). A raider keeps its plan until new roads, new danger or a respawn spoil it (act.py). The
team avoids places and flags at which it keeps getting tagged (raid_history.py).

On defence, the team predicts each intruder's route, and sends the agent that can cut it off
soonest. Every eight steps it may post one raider as a guard, if that is expected to gain more than
its raids (defence.py). The policy uses no randomness.
"""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from roadtag import kit
from roadtag.games.ctf.policies.astar.act import choose_actions
from roadtag.games.ctf.policies.astar.state import PLAN_MEMBERS, POST, RAID, TRAP, Params, Workspace
from roadtag.games.ctf.policies.threats import TRACK
from roadtag.games.ctf.state import FLAG_PLACE
from roadtag.kit import Kernel, PolicyContext


class AStar(kit.ScriptedPolicy):
    """Online A* over the sensed roads, with interception and guards.

    Attributes:
        horizon: An agent plans at most this many steps ahead. With None, it plans all the way.
        caution: Passing next to a known guard costs this many extra steps.
        detour: Unknown road is assumed to be this many times as long as a straight line.
        memory: A moving opponent is avoided for this many steps after it was seen.
        reach: An intruder is intercepted if it can be cut off within this many steps. With 0, none
            is.
        guarding: A guard is assumed to gain this many points for each capture aimed at its flag.
            With 0, no agent guards.
        respite: A flag that costs more tags than it yields captures is left alone for this many
            steps, and for longer each time.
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
        return self.planner(context, choose_actions)

    def planner(self, context: PolicyContext, kernel: Kernel, *more: Any) -> kit.Planner:
        """Return a planner for `context` whose `kernel` takes astar's arguments and `more`."""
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
        planner.act = kit.bind_policy(kernel, (view, context.info), params, work, *more)
        return planner
