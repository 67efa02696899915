"""`scout`: the attacking baseline of siege.

Each attacker heads for the candidate flag of least cost. The cost is the steps to get there, plus
penalties if the candidate is unchecked, if teammates are already going to check it, or if defenders
are near it. Candidates that are known to be false are skipped. The attacker takes the move that
gets nearest to its target, with a penalty for the risk of a tag that fades as time runs out. Ties
are broken at random.
"""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from roadtag import kit
from roadtag.games.siege.state import DISCOVERED, FALSE, TeamInfo
from roadtag.kit import Array, Kernel, PolicyContext, Scratch, TeamView, helper

_UNCHECKED_COST, _CROWDING_COST, _GUARD_COST = 4.0, 3.0, 4.0
"""The steps added for a candidate being unchecked, for each teammate, and for each defender."""
_LAST_CHANCE = 12
"""Caution fades to nothing over this many steps, as the time to spare runs out."""


class Scout(kit.ScriptedPolicy):
    """Attackers spread over the candidate flags, and avoid defenders until time runs short.

    Attributes:
        caution: A move after which a defender is sure to tag the agent costs this many extra steps.
    """

    name = "scout"
    game = "siege"
    needs_shared_memory = True
    teams = ("red",)
    caution: Annotated[kit.Finite, Field(ge=0, le=1e6)] = 12.0

    def join(self, context: PolicyContext) -> kit.Act:
        spec, penalties = context.spec, np.empty(context.info.candidates.shape[1])
        own = self.caution, kit.new_rngs(context), spec.hops, spec.new_scratch(), penalties
        return kit.bind_policy(_choose_actions, (context.view, context.info), *own)


@helper
def _risk(
    view: TeamView, info: TeamInfo, hops: kit.Hops, scratch: Scratch, game: int, node: int
) -> float:
    """Return 0 if no defender can tag `node` next, or else 0.5 to 1 by how many of its moves do."""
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
def _choose_actions(
    view: TeamView,
    info: TeamInfo,
    caution: float,
    rngs: Array,
    hops: kit.Hops,
    scratch: Scratch,
    penalties: Array,
    games: Array,
    actions: Array,
) -> None:
    guarded_within = info.capture_hops + 2
    for game in games:
        kit.follow_seed(rngs[game], view.step[game], view.policy_seed[game])
        (nodes, moves), candidates = kit.roads_of(view.maps, view.map[game]), info.candidates[game]
        for number, node in enumerate(candidates):
            status = info.status[game, number]
            steps = kit.hops_to(hops, view.map[game], node, scratch)
            unchecked = status != DISCOVERED
            penalties[number] = math.inf if status == FALSE else _UNCHECKED_COST * unchecked
            for sighting in view.sightings[game]:
                if sighting.step == view.step[game]:
                    penalties[number] += _GUARD_COST * (steps[sighting.node] <= guarded_within)
        for number, agent in enumerate(view.agents[game]):
            actions[game, number], target, least = 0, 0, math.inf
            for index in range(len(candidates) * agent.alive):
                steps = kit.hops_to(hops, view.map[game], candidates[index], scratch)
                cost = penalties[index] + steps[agent.node]
                target, least = (index, cost) if cost < least else (target, least)
            if least == math.inf:
                continue
            penalties[target] += _CROWDING_COST * (info.status[game, target] != DISCOVERED)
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
