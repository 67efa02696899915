"""The attacker."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from roadtag.engine.atlas import roads_of
from roadtag.engine.hops import Hops, hops_to
from roadtag.engine.jit import Kernel, helper
from roadtag.engine.records import Array, Scratch
from roadtag.engine.streams import uniform
from roadtag.engine.view import Act, Seat, TeamView
from roadtag.games.siege.state import DISCOVERED, FALSE, Briefing
from roadtag.policies.common import Named, bound, follow_seed, is_allowed, new_streams
from roadtag.settings import Finite

_UNCHECKED_COST, _CROWDING_COST, _GUARD_COST = 4.0, 3.0, 4.0
"""In hops."""
_LAST_CHANCE = 12


class Scout(Named):
    """Attackers spread over the candidates that may be real, prefer those with no defender near,
    and keep out of a defender's reach until time runs short.

    Attributes:
        caution: What a move costs, in hops, if a defender can then tag the agent for sure.
    """

    name = "scout"
    needs_shared_memory = True
    games = ("siege",)
    teams = ("red",)
    caution: Annotated[Finite, Field(ge=0, le=1e6)] = 12.0

    def join(self, seat: Seat) -> Act:
        """Take charge of a team."""
        room = seat.plan.hops, seat.plan.new_scratch(), np.empty(seat.briefing.candidates.shape[1])
        return bound(_attack, (seat.view, seat.briefing), self.caution, new_streams(seat), *room)


@helper
def _risk(
    view: TeamView, briefing: Briefing, hops: Hops, scratch: Scratch, game: int, node: int
) -> float:
    """The largest share of any one defender's moves that would tag an agent on this node."""
    (nodes, moves), most = roads_of(view.atlas, view.map[game]), 0.0
    for sighting in view.sightings[game]:
        if sighting.step != view.step[game]:
            continue
        if hops_to(hops, view.map[game], node, scratch)[sighting.node] > briefing.tag_hops + 2:
            continue
        there, tags = nodes[sighting.node], 0
        for move in moves[there.stay : there.stay + there.exits + 1]:
            tags += hops_to(hops, view.map[game], move.target, scratch)[node] <= briefing.tag_hops
        most = max(most, (1 + tags / (there.exits + 1)) / 2 if tags else 0.0)
    return most


@Kernel
def _attack(
    view: TeamView,
    briefing: Briefing,
    caution: float,
    minds: Array,
    hops: Hops,
    scratch: Scratch,
    extras: Array,
    games: Array,
    actions: Array,
) -> None:
    for game in games:
        follow_seed(minds[game], view.step[game], view.token[game])
        (nodes, moves), candidates = roads_of(view.atlas, view.map[game]), briefing.candidates[game]
        for number, node in enumerate(candidates):
            status = briefing.status[game, number]
            steps = hops_to(hops, view.map[game], node, scratch)
            extras[number] = (
                math.inf if status == FALSE else _UNCHECKED_COST * (status != DISCOVERED)
            )
            for sighting in view.sightings[game]:
                near = (
                    sighting.step == view.step[game]
                    and steps[sighting.node] <= briefing.capture_hops + 2
                )
                extras[number] += _GUARD_COST * near
        for number, agent in enumerate(view.agents[game]):
            actions[game, number], target, least = 0, 0, math.inf
            for index in range(len(candidates) * agent.alive):
                cost = (
                    extras[index]
                    + hops_to(hops, view.map[game], candidates[index], scratch)[agent.node]
                )
                target, least = (index, cost) if cost < least else (target, least)
            if least == math.inf:
                continue
            extras[target] += _CROWDING_COST * (briefing.status[game, target] != DISCOVERED)
            steps = hops_to(hops, view.map[game], candidates[target], scratch)
            here = nodes[agent.node]
            spare = view.max_cycles[game] - view.step[game] - steps[agent.node]
            fear, least = caution * min(max(spare / _LAST_CHANCE - 0.25, 0.0), 1.0), math.inf
            for action in range(here.exits + 1):
                there = moves[here.stay + action].target
                cost = steps[there] + fear * _risk(view, briefing, hops, scratch, game, there)
                cost += 0.9 * uniform(minds[game])
                if cost < least and is_allowed(view.legal[game, number], action):
                    actions[game, number], least = action, cost
