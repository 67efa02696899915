"""How an agent gets to a flag, and how a raider gets past the guard."""

import math

from roadtag import kit
from roadtag.games.ctf.flag_distances import prepare_flag, steps_to_flag
from roadtag.games.ctf.policies.entries import within_a_step
from roadtag.games.ctf.policies.raiding.risks import RUSH, WAIT, chance_of_tag, risk_of
from roadtag.games.ctf.policies.raiding.state import NONE, Distances, Params, Team
from roadtag.games.ctf.policies.raiding.targets import is_near
from roadtag.games.ctf.sites import STEP
from roadtag.games.ctf.way_left import WINDING
from roadtag.kit import Array, KnownRoads, Record, SearchSpace, helper, routine

_DETOUR = 2.0
"""As in `astar`."""


@helper
def _danger_ahead(roads: KnownRoads, danger: Array, plan: Record, path: Array) -> float:
    total = 0.0
    for index in range(plan.done, plan.length):
        total += danger[roads.moves[path[index]].target]
    return total


@routine
def _next_move(
    roads: KnownRoads,
    space: SearchSpace,
    caution: float,
    team: Team,
    ways: Distances,
    number: int,
    flag: int,
) -> int:
    """Return the action that follows the agent's path to a flag, after planning anew if need be."""
    agent, plan, path = team.agents[number], team.plans[number], team.paths[number]
    kit.drop_if_barred(roads, agent, team.legal[number], plan, path)
    danger = _danger_ahead(roads, space.danger, plan, path)
    outdated = plan.hopeful and team.last_discovery > plan.planned_at
    if plan.done >= plan.length or outdated or danger > plan.danger + 1e-3:
        prepare_flag(ways.tables, ways.roads, flag, ways.scratch)
        estimates = ways.tables.sites[:, flag].eighths_left
        a_step = STEP * (1.0 if roads.complete else WINDING)
        how = kit.SearchParams(-kit.NEVER, caution, _DETOUR, team.legal[number], estimates, a_step)
        end = kit.search(roads, space, how, agent.node, ways.roads.flags[flag : flag + 1])
        plan.done, plan.length, plan.planned_at = 0, kit.trace(roads, space, end, path), team.step
        plan.hopeful = end == kit.NOWHERE or not space.labels[end].goal
        danger = _danger_ahead(roads, space.danger, plan, path)
    plan.danger = danger
    if plan.done >= plan.length:
        return 0
    return kit.as_int64(path[plan.done]) - kit.as_int64(roads.nodes[agent.node].stay)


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


@helper
def _is_at_an_entry(roads: KnownRoads, agent: Record, flag: int) -> bool:
    """Whether the agent stands next to an entry of the node `flag`, and not yet on one."""
    here, found = roads.nodes[agent.node], False
    for move in range(here.stay + 1, here.stay + 1 + here.exits):
        found |= within_a_step(roads, roads.moves[move].target, flag)
    return found and not within_a_step(roads, agent.node, flag)


@helper
def _pins(roads: KnownRoads, params: Params, team: Team, number: int) -> bool:
    """Whether the agent is a pinner that is in place, and should wait there."""
    agent, plan = team.agents[number], team.plans[number]
    target, flag = team.targets[plan.target], team.opposing_flags[plan.target]
    if target.pinner != number or not _is_at_an_entry(roads, agent, flag.node):
        return False
    asleep = target.guard == flag.node and (
        plan.waited >= 2 or chance_of_tag(team.risks, RUSH) < params.daring
    )
    return not asleep and (not params.adapts or chance_of_tag(team.risks, WAIT) < params.daring)


@routine
def travel(
    roads: KnownRoads, space: SearchSpace, params: Params, team: Team, ways: Distances, number: int
) -> int:
    """Return an agent's action on the way to its post or its target."""
    agent, plan = team.agents[number], team.plans[number]
    raiding, target = plan.post == NONE, team.targets[plan.target]
    flag = ways.first_opposing + plan.target if raiding else ways.first_own + plan.post
    stay, action, held_up = roads.nodes[agent.node].stay, 0, False
    if not (raiding and _pins(roads, params, team, number)):
        near = raiding and is_near(roads, agent, team.opposing_flags[plan.target])
        if near and target.guard_moved:
            plan.length = 0  # A shorter way may have opened.
        action = _next_move(roads, space, params.caution, team, ways, number, flag)
        kind = risk_of(roads, team, number, kit.as_int64(roads.moves[stay + action].target))
        if chance_of_tag(team.risks, kind) >= params.daring:
            action, plan.length = _safest_move(roads, team, ways, number, flag), 0
            held_up = True
        plan.done += 1
        held_up |= near and target.guarded
    elif plan.waited > 40:
        held_up = target.captures < 0.5
    if raiding and held_up:
        target.lone_delay += target.raiders == 1
        target.pair_delay += target.raiders > 1 and (target.pinner != number or plan.waited > 40)
    return action
