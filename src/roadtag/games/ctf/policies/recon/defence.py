"""How a unit on the ground cuts an intruder off, and when it stays to guard a flag."""

import math

from roadtag import kit
from roadtag.games.ctf.policies.recon.raiding import ends_of, pace_of
from roadtag.games.ctf.policies.recon.state import Member, Params
from roadtag.games.ctf.sites import OURS, THEIRS, ground
from roadtag.games.ctf.way_left import nearest_of
from roadtag.kit import Array, KnownRoads, Record, SearchSpace, helper, routine

_MAX_SIGHTING_AGE = 4
_EDGES_AHEAD = 12
_NEAR_THE_FLAG = 500.0


@helper
def is_intruder(roads: KnownRoads, params: Params, me: Member, number: int) -> bool:
    """Whether an opponent on the ground has just been seen nearby, moving off its own ground."""
    seen, unit = me.sightings[number], me.opposing_units[number]
    fresh = me.step - seen.step <= _MAX_SIGHTING_AGE and seen.since == seen.step
    within = params.reach * (pace_of(me.unit) + pace_of(unit))
    near = kit.squared_distance(me.agent, seen) < within * within
    return bool(fresh and near and not unit.altitude and ground(roads.sites[seen.node]) != THEIRS)


@helper
def _raid_rate(unit: Record, place: Record, flags: Array) -> float:
    return pace_of(unit) / (nearest_of(place, flags)[1] + 1)


@routine
def take_post(me: Member, params: Params, intruder: int, agents: Array, plans: Array) -> None:
    """Raiders come again. So a unit that finds one near a flag stays there, unless a teammate does
    or its own raids pay better."""
    post, metres = nearest_of(me.sightings[intruder], me.own_flags)
    ours, theirs = (
        0.0,
        _raid_rate(me.opposing_units[intruder], me.own_flags[post], me.opposing_flags),
    )
    for flag in me.own_flags:
        if flag.node == me.agent.home:
            ours = _raid_rate(me.unit, flag, me.opposing_flags)
    is_free = metres < _NEAR_THE_FLAG and params.guarding * theirs > ours
    is_free &= kit.squared_distance(me.agent, me.own_flags[post]) < (2 * _NEAR_THE_FLAG) ** 2
    for number, other in enumerate(agents):
        is_free &= other.memory != me.agent.memory or plans[number].post != post
    if is_free or me.plan.post == post:
        me.plan.length *= me.plan.post == post
        me.plan.post, me.plan.until = post, me.step + params.patience


@helper
def _guess_route(
    roads: KnownRoads, space: SearchSpace, me: Member, intruder: int, steps: Array, route: Array
) -> int:
    """Write an intruder's quickest way to one of our flags to `route`. Returns its length."""
    pace, start = pace_of(me.opposing_units[intruder]), kit.as_int64(me.sightings[intruder].node)
    theirs = KnownRoads(
        roads.nodes,
        roads.moves,
        roads.known,
        roads.visited_at,
        roads.sites,
        roads.complete,
        pace,
        steps,
    )
    how = kit.SearchParams(-kit.NEVER, 0.0, 1.5, me.legal[:0], roads.sites.eighths_left[:0], 1.0)
    end = kit.search(theirs, space, how, start, me.own_flags)
    return kit.trace(theirs, space, end, route[:_EDGES_AHEAD])


@helper
def _is_flag(flags: Array, node: int) -> bool:
    found = False
    for flag in flags:
        found |= flag.node == node
    return found


@routine
def intercept(
    roads: KnownRoads,
    space: SearchSpace,
    params: Params,
    me: Member,
    intruder: int,
    their_steps: Array,
    route: Array,
) -> int:
    """Plan the way to the first place on an intruder's route that the unit can reach before it.

    Returns GO_ON or TURN_BACK, or 0 if there is no such place.
    """
    seen = me.sightings[intruder]
    route = route[: _guess_route(roads, space, me, intruder, their_steps, route)]
    if not len(route):
        return 0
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
                me.plan.length = kit.trace(roads, space, node, me.path)
                back = roads.moves[move].reverse
                if _is_flag(me.own_flags, node) and back >= 0 and kit.knows(roads.known, back):
                    me.path[me.plan.length], me.plan.length = back, me.plan.length + 1
    return chosen
