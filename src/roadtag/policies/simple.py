"""The two policies that everything should beat."""

from roadtag.engine.jit import Kernel
from roadtag.engine.records import Array
from roadtag.engine.streams import below
from roadtag.engine.view import Act, Seat, TeamView
from roadtag.policies.common import Named, bound, follow_seed, new_streams


class Idle(Named):
    """Always stays."""

    name = "idle"

    def join(self, seat: Seat) -> Act:
        """Take charge of a team."""

        def stay(games: Array, actions: Array) -> None:
            actions[games] = 0

        return stay


class Random(Named):
    """Takes any legal action, staying included, with equal chance."""

    name = "random"

    def join(self, seat: Seat) -> Act:
        """Take charge of a team."""
        return bound(_wander, (seat.view,), new_streams(seat))


@Kernel
def _wander(view: TeamView, minds: Array, games: Array, actions: Array) -> None:
    for game in games:
        follow_seed(minds[game], view.step[game], view.token[game])
        first_node = view.atlas.maps[view.map[game]].first_node
        for number, agent in enumerate(view.agents[game]):
            exits = view.atlas.nodes[first_node + agent.node].exits * agent.alive
            actions[game, number] = below(minds[game], exits + 1)
