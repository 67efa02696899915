"""`shared-inventory` and `solo`."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from roadtag.engine.view import Act, Seat
from roadtag.games.forage.state import ACTIONS, KINDS
from roadtag.policies.common import TURN, Named, bound, new_streams
from roadtag.policies.forage import state
from roadtag.policies.forage.turn import take_turn
from roadtag.settings import Whole


class SharedInventory(Named):
    """The coordinator recruits helpers, gives each agent a strip of the map, and sums everyone's
    stones. When they cover the next level it calls the six together, with the fewest and nearest
    helpers who have the rest, and tells each what to drop.

    Attributes:
        interval: The steps between two rounds of asking.
    """

    name = "shared-inventory"
    games = ("forage",)
    sharing: ClassVar[bool] = True
    interval: Annotated[Whole, Field(ge=2, le=1_000_000)] = 10

    def join(self, seat: Seat) -> Act:
        """Take charge of a team."""
        plan, (games, agents) = seat.plan, seat.view.agents.shape
        kit = state.Kit(
            self.sharing,
            self.interval,
            plan.action_numbers[ACTIONS[0]],
            plan.action_numbers["say_0"],
            np.zeros(games, TURN),
            new_streams(seat),
            np.zeros((games, agents), state.MIND),
            np.zeros(games, state.CHAIR),
            np.zeros((games, agents), state.ENTRY),
            plan.hops,
            plan.new_scratch(),
            np.empty(KINDS, np.int64),
            np.empty(agents, np.int64),
        )
        radio = state.Radio._make(seat.state[name] for name in state.Radio._fields)
        return bound(take_turn, (seat.view, radio), kit)


class Solo(SharedInventory):
    """The same with no sum: an agent answers only once it carries a whole level's stones itself."""

    name = "solo"
    sharing = False
