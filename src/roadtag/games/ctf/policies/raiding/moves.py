"""How an agent gets to a flag, and how a raider gets past the guard."""

import math

from roadtag import kit
from roadtag.games.ctf.flag_distances import prepare_flag, steps_to_flag
from roadtag.games.ctf.policies.entries import within_a_step
from roadtag.games.ctf.policies.raiding import risks
from roadtag.games.ctf.policies.raiding.risks import chance_of_tag, mark_danger, risk_of
from roadtag.games.ctf.policies.raiding.state import NONE, Distances, Params, Team, is_near
from roadtag.games.ctf.sites import STEP
from roadtag.games.ctf.way_left import WINDING
from roadtag.kit import KnownRoads, SearchSpace, helper, routine

_DETOUR = 2.0
"""Unknown road is assumed to be this many times as long as a straight line, as in `astar`."""
_RETHINK_EVERY = 6
"""A path into unknown roads is kept for at least this many steps, as searching is slow."""
_LAST_STEPS = 7
"""A raider reacts to the moves of its target's guard only within this many steps of the flag."""
_LONG_WAIT = 40
"""A pinner that has waited for this many steps, with no capture to show, counts as held up."""


@routine
def _plan_path(
    roads: KnownRoads,
    space: SearchSpace,
    caution: float,
    team: Team,
    ways: Distances,
    number: int,
    flag: int,
) -> None:
    plan, goal = team.plans[number], ways.roads.flags[flag : flag + 1]
    prepare_flag(ways.tables, ways.roads, flag, ways.scratch)
    estimates = ways.tables.sites[:, flag]["eighths_left"]
    a_step = STEP * (1.0 if roads.complete else WINDING)
    how = kit.SearchParams(-kit.NEVER, caution, _DETOUR, team.legal[number], estimates, a_step)
    mark_danger(roads, team, space.danger, kit.as_int64(goal[0].node), 1.0)
    end = kit.search(roads, space, how, team.agents[number].node, goal)
    mark_danger(roads, team, space.danger, kit.as_int64(goal[0].node), 0.0)
    plan.done, plan.length = 0, kit.trace(roads, space, end, team.paths[number])
    plan.planned_at, plan.hopeful = team.step, end == kit.NOWHERE or not space.labels[end].goal


@routine
def _safest_move(roads: KnownRoads, team: Team, ways: Distances, number: int, flag: int) -> int:
    """Return the action with the least chance of a tag. Staying wins a tie, as it looks round."""
    here, best, least = roads.nodes[team.agents[number].node], 0, math.inf
    prepare_flag(ways.tables, ways.roads, flag, ways.scratch)
    for action in range(here.exits + 1):
        if action == 0 or kit.is_allowed(team.legal[number], action):
            node = kit.as_int64(roads.moves[here.stay + action].target)
            cost = 1000 * chance_of_tag(team.risks, risk_of(roads, team, number, node))
            if action == 0 and cost == 0:
                return 0
            cost += steps_to_flag(ways.tables, ways.roads, flag, node)
            if cost < least:
                best, least = action, cost
    return best


@routine
def _pins(roads: KnownRoads, params: Params, team: Team, number: int) -> bool:
    """Whether a pinner is in place, next to an entry that the guard has to block."""
    agent, plan = team.agents[number], team.plans[number]
    guard, flag = team.targets[plan.target].guard, team.opposing_flags[plan.target].node
    if within_a_step(roads, agent.node, flag):
        return False
    here, at_an_entry = roads.nodes[agent.node], False
    for move in range(here.stay + 1, here.stay + 1 + here.exits):
        entry = roads.moves[move].target
        at_an_entry |= guard in (flag, entry) and within_a_step(roads, entry, flag)
    harmless = chance_of_tag(team.risks, risks.RUSH) < params.daring
    asleep = guard == flag and (plan.waited >= risks.PAUSE or harmless)
    return at_an_entry and not asleep and chance_of_tag(team.risks, risks.WAIT) < params.daring


@helper
def travel(
    roads: KnownRoads, space: SearchSpace, params: Params, team: Team, ways: Distances, number: int
) -> int:
    """Return an agent's action on the way to its post or its target."""
    agent, plan, path = team.agents[number], team.plans[number], team.paths[number]
    raiding, target = plan.post == NONE, team.targets[plan.target]
    if raiding and target.pinner == number and _pins(roads, params, team, number):
        target.pair_delay += plan.waited > _LONG_WAIT and target.captures < 0.5
        plan.length = 0
        return 0

    flag = ways.first_opposing + plan.target if raiding else ways.first_own + plan.post
    near = raiding and is_near(roads, agent, team.opposing_flags[plan.target])
    kit.drop_if_barred(roads, agent, team.legal[number], plan, path)
    outdated = plan.hopeful and team.last_discovery > plan.planned_at
    outdated &= near or team.step >= plan.planned_at + _RETHINK_EVERY
    closing_in = near or (raiding and not plan.hopeful and plan.length - plan.done <= _LAST_STEPS)
    if plan.done >= plan.length or outdated or (closing_in and target.changed_at > plan.planned_at):
        _plan_path(roads, space, params.caution, team, ways, number, flag)
    stay = kit.as_int64(roads.nodes[agent.node].stay)
    move = kit.as_int64(path[plan.done]) if plan.done < plan.length else stay
    action, held_up = move - stay, near and target.guarded

    kind = risk_of(roads, team, number, kit.as_int64(roads.moves[move].target))
    if chance_of_tag(team.risks, kind) >= params.daring:
        action, held_up = _safest_move(roads, team, ways, number, flag), True
    if action == move - stay:
        plan.done += 1
    elif action != 0:
        plan.length = 0
    if raiding and held_up:
        target.lone_delay += target.raiders == 1
        target.pair_delay += (target.raiders > 1) / target.raiders
    return action
