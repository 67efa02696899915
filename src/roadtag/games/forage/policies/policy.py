"""`shared-inventory` and `solo`."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from roadtag.games.forage.policies import state
from roadtag.games.forage.policies.act import take_turn
from roadtag.games.forage.state import ACTIONS, KINDS
from roadtag.kit import TURN, Act, PolicyContext, ScriptedPolicy, Whole, bind_policy, new_rngs


class SharedInventory(ScriptedPolicy):
    """The coordinator recruits helpers, gives each agent a strip of the map, and sums everyone's
    stones. When they cover the next level it calls the six together, with the fewest and nearest
    helpers who have the rest, and tells each what to drop.

    Attributes:
        interval: The steps between two rounds of asking.
    """

    name = "shared-inventory"
    game = "forage"
    sharing: ClassVar[bool] = True
    interval: Annotated[Whole, Field(ge=2, le=1_000_000)] = 10

    def join(self, context: PolicyContext) -> Act:
        spec, (games, agents) = context.spec, context.view.agents.shape
        work = state.Workspace(
            self.sharing,
            self.interval,
            spec.action_numbers[ACTIONS[0]],
            spec.action_numbers["say_0"],
            np.zeros(games, TURN),
            new_rngs(context),
            np.zeros((games, agents), state.MEMORY),
            np.zeros(games, state.MEETING),
            np.zeros((games, agents), state.ENTRY),
            spec.hops,
            spec.new_scratch(),
            np.empty(KINDS, np.int64),
            np.empty(agents, np.int64),
        )
        radio = state.Radio._make(context.fields[name] for name in state.Radio._fields)
        return bind_policy(take_turn, (context.view, radio), work)


class Solo(SharedInventory):
    """The same with no sum: an agent answers only once it carries a whole level's stones itself."""

    name = "solo"
    sharing = False
