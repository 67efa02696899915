"""`shared-inventory` and `solo`: the baselines of forage.

Agent 0 is the coordinator. It recruits helpers, gives each agent a strip of the map to sweep for
stones, and asks at intervals what everyone carries. When the stones cover the next level, it calls
a meeting of the six agents who can level up, with the fewest and nearest helpers who carry the
rest, and tells each what to drop. Once the six and the stones are together, it starts the ritual.
Agents share information only through the game's messages.

`solo` is the ablation without pooling: an agent reports only when it alone carries all the stones
for a level.
"""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from roadtag.games.forage.policies import state
from roadtag.games.forage.policies.act import choose_actions
from roadtag.games.forage.state import ACTIONS, KINDS
from roadtag.kit import TURN, Act, PolicyContext, ScriptedPolicy, Whole, bind_policy, new_rngs


class SharedInventory(ScriptedPolicy):
    """A coordinator adds up everyone's stones, and calls a meeting once they cover a level.

    Attributes:
        interval: The coordinator asks for everyone's stones once in this many steps.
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
        return bind_policy(choose_actions, (context.view, radio), work)


class Solo(SharedInventory):
    """`shared-inventory` without pooling: one agent must carry all the stones for a level."""

    name = "solo"
    sharing = False
