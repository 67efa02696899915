"""`recon`: the baseline for teams with speeds, drones and a radio.

Each agent decides alone, from what its own memory holds. A unit on the ground runs A* by travel
time to the nearest opposing flag, round the opponents that it knows of (raiding.py). It cuts off an
intruder if it can get in its way in time, and then guards that flag for a while (defence.py).

A drone flies ahead of a raider that has yet to find its way, to map the roads and show it the
guards. Otherwise it watches the approach to a guarded flag, or carries what it knows from one
teammate's home to the next (scouting.py). The policy uses no randomness.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from roadtag import kit
from roadtag.games.ctf.policies.recon.act import choose_actions
from roadtag.games.ctf.policies.recon.state import PLAN_MEMBERS, RAID, Params, Workspace
from roadtag.games.ctf.state import FLAG_PLACE


class Recon(kit.ScriptedPolicy):
    """A* by travel time for each unit on the ground, with drones that scout for them.

    Attributes:
        caution: A flag with a known guard counts as this many steps further off.
        berth: Passing next to a known guard costs this many extra steps.
        guarding: A guard is assumed to gain this many points for each raid on its flag. With 0, no
            unit guards.
        detour: Unknown road is assumed to be this many times as long as a straight line.
        reach: An intruder is cut off if that can be done within this many steps. With 0, none is.
        patience: A guard goes back to raiding after this many steps without an intruder.
        respite: A flag that costs a unit more tags than it yields captures is left alone for this
            many steps, and for longer each time.
        lead: A drone flies this many metres ahead of its raider, as far as the radio allows.
    """

    name = "recon"
    game = "ctf"
    needs_shared_memory = True
    plays_units = True
    caution: Annotated[kit.Finite, Field(ge=0, le=1e6)] = 60.0
    berth: Annotated[kit.Finite, Field(ge=0, le=1e6)] = 20.0
    guarding: Annotated[kit.Finite, Field(ge=0)] = 0.7
    detour: Annotated[kit.Finite, Field(ge=1, le=100)] = 2.0
    reach: Annotated[kit.Finite, Field(ge=0, le=1000)] = 10.0
    patience: Annotated[kit.Whole, Field(ge=0, le=1_000_000)] = 35
    respite: Annotated[kit.Whole, Field(ge=0, le=1_000_000)] = 150
    lead: Annotated[kit.Finite, Field(ge=0)] = 400.0

    def join(self, context: kit.PolicyContext) -> kit.Planner:
        planner, view = kit.Planner(context, **PLAN_MEMBERS), context.view
        opponents = view.sightings.shape[1]
        work = Workspace(
            planner.turns,
            planner.plans,
            planner.paths,
            raids=np.zeros((*view.agents.shape, opponents), RAID),
            ours=kit.travel_times(context),
            theirs=kit.travel_times(context, opponents=True),
            space=planner.workspace,
            route=np.empty(kit.MAX_PATH, np.uint32),
            goals=np.empty(opponents + 1, FLAG_PLACE),
        )
        views = view, context.units, context.info
        planner.act = kit.bind_policy(choose_actions, views, Params(**self.model_dump()), work)
        return planner
