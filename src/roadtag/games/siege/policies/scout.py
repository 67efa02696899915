"""The attacker."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from roadtag import kit
from roadtag.games.siege.state import DISCOVERED, FALSE, TeamInfo
from roadtag.kit import Array, Kernel, PolicyContext, Scratch, TeamView, helper

_UNCHECKED_COST, _CROWDING_COST, _GUARD_COST = 4.0, 3.0, 4.0
"""In hops."""
_LAST_CHANCE = 12


class Scout(kit.ScriptedPolicy):
    """Attackers spread over the candidates that may be real, prefer those with no defender near,
    and keep out of a defender's reach until time runs short.

    Attributes:
        caution: What a move costs, in hops, if a defender can then tag the agent for sure.
    """

    name = "scout"
    game = "siege"
    needs_shared_memory = True
    teams = ("red",)
    caution: Annotated[kit.Finite, Field(ge=0, le=1e6)] = 12.0

    def join(self, context: PolicyContext) -> kit.Act:
        room = (
            context.spec.hops,
            context.spec.new_scratch(),
            np.empty(context.info.candidates.shape[1]),
        )
        return kit.bind_policy(
            _attack, (context.view, context.info), self.caution, kit.new_rngs(context), *room
        )


@helper
def _risk(
    view: TeamView, info: TeamInfo, hops: kit.Hops, scratch: Scratch, game: int, node: int
) -> float:
    """The largest share of any one defender's moves that would tag an agent on this node."""
    (nodes, moves), most = kit.roads_of(view.maps, view.map[game]), 0.0
    for sighting in view.sightings[game]:
        if sighting.step != view.step[game]:
            continue
        if kit.hops_to(hops, view.map[game], node, scratch)[sighting.node] > info.tag_hops + 2:
            continue
        there, tags = nodes[sighting.node], 0
        for move in moves[there.stay : there.stay + there.exits + 1]:
            tags += kit.hops_to(hops, view.map[game], move.target, scratch)[node] <= info.tag_hops
        most = max(most, (1 + tags / (there.exits + 1)) / 2 if tags else 0.0)
    return most


@Kernel
def _attack(
    view: TeamView,
    info: TeamInfo,
    caution: float,
    rngs: Array,
    hops: kit.Hops,
    scratch: Scratch,
    extras: Array,
    games: Array,
    actions: Array,
) -> None:
    for game in games:
        kit.follow_seed(rngs[game], view.step[game], view.policy_seed[game])
        (nodes, moves), candidates = kit.roads_of(view.maps, view.map[game]), info.candidates[game]
        for number, node in enumerate(candidates):
            status = info.status[game, number]
            steps = kit.hops_to(hops, view.map[game], node, scratch)
            extras[number] = (
                math.inf if status == FALSE else _UNCHECKED_COST * (status != DISCOVERED)
            )
            for sighting in view.sightings[game]:
                near = (
                    sighting.step == view.step[game]
                    and steps[sighting.node] <= info.capture_hops + 2
                )
                extras[number] += _GUARD_COST * near
        for number, agent in enumerate(view.agents[game]):
            actions[game, number], target, least = 0, 0, math.inf
            for index in range(len(candidates) * agent.alive):
                cost = (
                    extras[index]
                    + kit.hops_to(hops, view.map[game], candidates[index], scratch)[agent.node]
                )
                target, least = (index, cost) if cost < least else (target, least)
            if least == math.inf:
                continue
            extras[target] += _CROWDING_COST * (info.status[game, target] != DISCOVERED)
            steps = kit.hops_to(hops, view.map[game], candidates[target], scratch)
            here = nodes[agent.node]
            spare = view.max_cycles[game] - view.step[game] - steps[agent.node]
            fear, least = caution * min(max(spare / _LAST_CHANCE - 0.25, 0.0), 1.0), math.inf
            for action in range(here.exits + 1):
                there = moves[here.stay + action].target
                cost = steps[there] + fear * _risk(view, info, hops, scratch, game, there)
                cost += 0.9 * kit.uniform(rngs[game])
                if cost < least and kit.is_allowed(view.legal[game, number], action):
                    actions[game, number], least = action, cost
