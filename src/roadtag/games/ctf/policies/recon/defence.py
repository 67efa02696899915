"""How a unit on the ground cuts an intruder off, and when it stays to guard a flag."""

import math

from roadtag import kit
from roadtag.games.ctf.policies.recon.raiding import ends_of
from roadtag.games.ctf.policies.recon.state import Member, Params
from roadtag.games.ctf.sites import OURS, THEIRS, ground
from roadtag.kit import Array, KnownRoads, Record, SearchSpace, helper, routine

_MAX_SIGHTING_AGE = 4
_EDGES_AHEAD = 12


@helper
def is_intruder(roads: KnownRoads, me: Member, number: int) -> bool:
    """Whether an opponent on the ground has just been seen on the move, off its own ground."""
    seen, unit = me.sightings[number], me.opposing_units[number]
    fresh = me.step - seen.step <= _MAX_SIGHTING_AGE and seen.since == seen.step
    return bool(fresh and not unit.altitude and ground(roads.sites[seen.node]) != THEIRS)


@routine
def guess_route(
    roads: KnownRoads, space: SearchSpace, me: Member, seen: Record, route: Array
) -> int:
    """Write an intruder's quickest way to one of our flags to `route`. Returns its length."""
    no_estimates = roads.sites.eighths_left[:0]
    how = kit.SearchParams(-kit.NEVER, 0.0, 1.5, me.legal[:0], no_estimates, 1.0)
    end = kit.search(roads, space, how, kit.as_int64(seen.node), me.own_flags)
    return kit.trace(roads, space, end, route[:_EDGES_AHEAD])


@helper
def _is_flag(flags: Array, node: int) -> bool:
    found = False
    for flag in flags:
        found |= flag.node == node
    return found


@routine
def cut_off(
    roads: KnownRoads,
    space: SearchSpace,
    params: Params,
    me: Member,
    seen: Record,
    route: Array,
    their_steps: Array,
) -> int:
    """Plan the way to the first place on an intruder's `route` that the unit can reach before it.

    Returns GO_ON or TURN_BACK, or 0 if there is no such place.
    """
    first = roads.moves[route[0]]
    # The intruder may be part of the way along its first edge already.
    ahead = math.sqrt(kit.squared_distance(seen, roads.nodes[first.target])) / (first.length + 1e-6)
    now = (min(ahead, 2.0) - 1) * their_steps[route[0]] - (me.step - seen.step)
    no_estimates, chosen, soonest = roads.sites.eighths_left[:0], 0, params.reach
    how = kit.SearchParams(_EDGES_AHEAD, 0.0, 1.0, me.legal[:0], no_estimates, 1.0)
    for action in (kit.GO_ON, kit.TURN_BACK):
        (start, steps), due = ends_of(roads, me, action), now
        if steps >= soonest:
            continue
        kit.search(roads, space, how, start, me.own_flags[:0])
        for move in route:
            node, due = kit.as_int64(roads.moves[move].target), due + their_steps[move]
            is_ours = ground(roads.sites[node]) == OURS
            # Meeting it head on will do, even on the last edge before the flag.
            in_time = steps + kit.cost_to(space, node) <= due - _is_flag(me.own_flags, node)
            if is_ours and in_time and due < soonest:
                chosen, soonest, me.plan.done, me.plan.expected = action, due, 0, start
                me.plan.length, back = (
                    kit.trace(roads, space, node, me.path),
                    roads.moves[move].reverse,
                )
                if _is_flag(me.own_flags, node) and back >= 0 and kit.knows(roads.known, back):
                    me.path[me.plan.length], me.plan.length = back, me.plan.length + 1
    return chosen
