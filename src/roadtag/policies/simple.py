"""The two policies that everything should beat."""

from roadtag.engine.jit import Kernel, helper
from roadtag.engine.records import Array, Record
from roadtag.engine.streams import below
from roadtag.engine.view import Act, Seat, TeamView
from roadtag.policies.common import Named, bound, follow_seed, new_streams


class Idle(Named):
    """Always stays."""

    name = "idle"
    games = None

    def join(self, seat: Seat) -> Act:
        """Take charge of a team."""

        def stay(games: Array, actions: Array) -> None:
            actions[games] = 0

        return stay


class Random(Named):
    """Takes any legal action, staying included, with equal chance."""

    name = "random"
    games = None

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
            if view.legal.shape[2]:
                actions[game, number] = _draw_legal(minds[game], view.legal[game, number])
            else:
                actions[game, number] = below(minds[game], exits + 1)


@helper
def _draw_legal(mind: Record, legal: Array) -> int:
    count = 0
    for allowed in legal:
        count += allowed
    left = below(mind, count)
    for action in range(len(legal)):
        left -= legal[action]
        if left < 0:
            return action
    return 0
