"""Where a drone flies. It knows the plans of only those teammates whom its radio reaches."""

import math

from roadtag import kit
from roadtag.games.ctf.policies.recon.state import NOBODY, RAIDING, Member, Params
from roadtag.games.ctf.way_left import nearest_of
from roadtag.kit import Array, Record, helper, routine

_ERRAND_STEPS = 60
"""A drone looks for one teammate, or follows one that needs no help, for this many steps."""
_WATCH_METRES = 300.0


@helper
def _point_towards(origin: Record, goal: Record, metres: float) -> tuple[float, float]:
    share = min(metres / (math.sqrt(kit.squared_distance(origin, goal)) + 1e-6), 1.0)
    return origin.x + share * (goal.x - origin.x), origin.y + share * (goal.y - origin.y)


@helper
def _need(plan: Record) -> int:
    """A raider that has yet to find its way gains most from a drone, and then a guard."""
    return 1 if plan.post != RAIDING else 2 * int(plan.hopeful)


@helper
def _choose_partner(me: Member, agents: Array, plans: Array) -> None:
    plan, best, most = me.plan, NOBODY, 0
    for number, other in enumerate(agents):
        if other.memory == me.agent.memory and other.alive and not other.flies:
            need = 2 * _need(plans[number]) + (number == plan.partner)
            best, most = (number, need) if need > max(most, 1) else (best, most)
    if best != NOBODY:
        plan.partner, plan.until = best, me.step + _ERRAND_STEPS // 4
    elif me.step >= plan.until:  # It takes what it knows to the next teammate's home.
        for _ in range(len(agents)):
            plan.partner, plan.until = (plan.partner + 1) % len(agents), me.step + _ERRAND_STEPS
            if not agents[plan.partner].flies:
                break


@routine
def choose_flight(nodes: Array, params: Params, me: Member, agents: Array, plans: Array) -> int:
    """Return a drone's action."""
    _choose_partner(me, agents, plans)
    partner, plan = agents[me.plan.partner], plans[me.plan.partner]
    x, y = nodes[partner.home].x, nodes[partner.home].y
    if me.agent.captures:
        flag = me.opposing_flags[nearest_of(me.agent, me.opposing_flags)[0]]
        x, y = flag.x, flag.y
    elif partner.memory == me.agent.memory and plan.post != RAIDING:
        post = me.own_flags[plan.post]
        raiders = me.opposing_flags[nearest_of(post, me.opposing_flags)[0]]
        x, y = _point_towards(post, raiders, min(_WATCH_METRES, 0.7 * me.unit.radio_range))
    elif partner.memory == me.agent.memory:
        lead = min(params.lead, 0.7 * me.unit.radio_range)
        x, y = _point_towards(partner, me.opposing_flags[plan.goal], lead)
    return kit.fly_towards(x - me.agent.x, y - me.agent.y, me.unit.speed, me.legal)
