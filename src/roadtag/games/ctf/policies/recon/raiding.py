"""How a unit on the ground chooses a flag, and finds the quickest safe way to it."""

import math

from roadtag import kit
from roadtag.games.ctf.policies.astar.danger import mark_reach
from roadtag.games.ctf.policies.recon.state import Member, Params
from roadtag.games.ctf.state import GOING_HOME, Event
from roadtag.games.ctf.way_left import USUAL_STEP_LENGTH
from roadtag.kit import Array, KnownRoads, Record, SearchSpace, helper, routine

_GUARD_MEMORY, _PASSER_MEMORY, _TRAP_MEMORY = 150, 6, 100
_PASSING_RISK, _TRAP_RISK = 0.6, 0.2
_GUARDS_WITHIN = 200.0
_NEARBY = 450.0
"""An opponent within this many metres makes a unit think again at every step."""


@helper
def pace_of(unit: Record) -> float:
    """The metres of a unit's usual step. An edge takes at least one."""
    return float(min(unit.speed, USUAL_STEP_LENGTH))


@helper
def note_raid_end(me: Member, params: Params) -> None:
    """Learn from having been sent home."""
    if not me.agent.events & GOING_HOME:
        return
    raid, me.plan.length = me.raids[me.plan.goal], 0
    if kit.happened(me.agent, Event.CAPTURES.value):
        raid.strikes = max(raid.strikes - 1, 0)
        return
    me.plan.trap, me.plan.trapped_at = me.plan.expected, me.step
    if kit.happened(me.agent, Event.TIMES_TAGGED.value):
        raid.strikes += 1
        raid.closed_until = me.step + params.respite * (raid.strikes - 1)


@routine
def mark_danger(roads: KnownRoads, me: Member, danger: Array, scale: float) -> bool:
    """Write the costs near opponents who can tag into `danger` with `scale` 1, or erase them again
    with `scale` 0. Returns whether any such opponent is near."""
    is_near = False
    for number, seen in enumerate(me.sightings):
        age, waits = me.step - seen.step, is_guard(me, number)
        if waits or (me.opposing_units[number].tags and age <= _PASSER_MEMORY):
            risk = 1.0 if waits else _PASSING_RISK / (1 + age / 2)
            mark_reach(roads, seen.node, scale * risk, danger)
            is_near |= age <= _PASSER_MEMORY and kit.squared_distance(me.agent, seen) < _NEARBY**2
    if me.step - me.plan.trapped_at < _TRAP_MEMORY:
        danger[me.plan.trap] = scale * (danger[me.plan.trap] + _TRAP_RISK)
    return is_near


@helper
def is_guard(me: Member, number: int) -> bool:
    """Whether an opponent who can tag was last seen waiting, and not too long ago."""
    seen = me.sightings[number]
    waits = seen.since < seen.step and me.step - seen.step <= _GUARD_MEMORY
    return bool(waits and me.opposing_units[number].tags)


@routine
def open_flags(me: Member, params: Params, pace: float, goals: Array) -> int:
    """Copy the flags that are worth raiding to `goals`, and return how many there are.

    A guard or recent tags count against a flag as extra steps. It is worth raiding if they are no
    more than those against the best flag.
    """
    least, its_risk, count = math.inf, 0.0, 0
    for is_choosing in (True, False):
        for index, flag in enumerate(me.opposing_flags):
            risk = params.caution * (me.raids[index].closed_until > me.step)
            for number, seen in enumerate(me.sightings):
                is_near = kit.squared_distance(seen, flag) < _GUARDS_WITHIN**2
                risk += params.caution * (is_near and is_guard(me, number))
            steps = params.detour * math.sqrt(kit.squared_distance(me.agent, flag)) / pace
            if is_choosing and steps + risk < least:
                least, its_risk = steps + risk, risk
            goals[count] = flag
            count += not is_choosing and risk <= its_risk
    return count


@helper
def ends_of(roads: KnownRoads, me: Member, action: int) -> tuple[int, float]:
    """The node at which a unit next has a choice after GO_ON or TURN_BACK, and its steps to it."""
    if me.agent.on_node:
        return kit.as_int64(me.agent.node), 0.0 if action == kit.GO_ON else math.inf
    road, steps = roads.moves[me.agent.pose], roads.steps[me.agent.pose]
    if action == kit.GO_ON:
        return kit.as_int64(road.target), (1 - me.behind) * steps if me.legal[action] else math.inf
    return kit.as_int64(road.source), me.behind * steps if me.legal[action] else math.inf


@routine
def search_from(
    roads: KnownRoads, space: SearchSpace, how: kit.SearchParams, start: int, goals: Array
) -> tuple[int, float]:
    """Return where the best plan from a node ends, and its cost with a guess at the rest."""
    end = kit.search(roads, space, how, start, goals)
    if end == kit.NOWHERE:
        return end, math.inf
    return end, kit.cost_to(space, end) + how.detour * space.labels[end].estimate


@routine
def plan_route(
    roads: KnownRoads, space: SearchSpace, params: Params, me: Member, goals: Array
) -> int:
    """Plan the way to the nearest of `goals`. Between nodes, returns GO_ON or TURN_BACK."""
    plan, chosen, least = me.plan, 0, math.inf
    legal, no_estimates = me.legal[: len(me.legal) * me.agent.on_node], roads.sites.eighths_left[:0]
    how = kit.SearchParams(-kit.NEVER, params.berth, params.detour, legal, no_estimates, 1.0)
    plan.done = plan.length = 0
    for action in (kit.GO_ON, kit.TURN_BACK):
        start, steps = ends_of(roads, me, action)
        # Turning back must gain something, or a unit would dither.
        steps += params.berth * space.danger[start] * (not me.agent.on_node) + action - kit.GO_ON
        if steps < least:
            end, cost = search_from(roads, space, how, start, goals)
            if steps + cost < least:
                chosen, least, plan.expected = action, steps + cost, start
                plan.length = kit.trace(roads, space, end, me.path)
                plan.hopeful = not space.labels[end].goal
    return chosen
