"""Who guards which flag, and who intercepts whom."""

import math
from typing import Any

from roadtag import kit
from roadtag.games.ctf.policies.astar.state import RAIDING, Params, TeamState
from roadtag.games.ctf.policies.threats import rate_threats
from roadtag.games.ctf.sites import OURS, THEIRS, ground, way_left
from roadtag.kit import Array, KnownRoads, Record, helper, routine

_PATIENCE = 80
"""A guard that sees no intruder for this many steps goes back to raiding."""
_TRAVEL_COST = 6.0
"""Steps charged for each straight-line step to a post: roads wind, and the walk may be in vain."""
_MAX_SIGHTING_AGE = 2
_LONGEST_STEP = 1.8
"""The most that one step is taken to cover, in usual steps. It rules out hopeless chases."""


@kit.inline_jit
def no_estimates(roads: KnownRoads) -> Any:
    """Return an empty slice of the estimates. It has their type, so `search` compiles only once."""
    return roads.sites.eighths_left[:0]


@routine
def review_posts(
    roads: KnownRoads,
    params: Params,
    team: TeamState,
    posts: Array,
    their_rate: float,
    steps_left: int,
) -> None:
    """Recall idle guards, then post the raider whose guarding would gain most over its raids."""
    # Their scoring rate is shared among our flags, by how quickly each can be raided.
    total = rate_threats(posts, team.own_flags, team.opposing_flags, roads.step_length, 1.0)
    for post in posts:
        post.threat *= their_rate / total
    for plan in team.plans:
        if plan.post != RAIDING:
            posts[plan.post].closed_until = team.step + _PATIENCE
            if team.step - plan.useful_at > _PATIENCE:
                plan.post, plan.useful_at, plan.length = RAIDING, team.step, 0
    chosen, chosen_post, most = RAIDING, RAIDING, 1.0
    for number, agent in enumerate(team.agents):
        plan = team.plans[number]
        trip = max(plan.trip, way_left(roads.sites[agent.home]), (team.step - plan.useful_at) / 2)
        for index, post in enumerate(posts):
            if plan.post == RAIDING and post.threat > 0 and post.closed_until <= team.step:
                metres = math.sqrt(kit.squared_distance(agent, team.own_flags[index]))
                on_duty = steps_left - _TRAVEL_COST * metres / roads.step_length
                gain = params.guarding * post.threat * on_duty - steps_left / max(trip, 1.0)
                if gain > most:
                    chosen, chosen_post, most = number, index, gain
    if chosen != RAIDING:
        plan = team.plans[chosen]
        plan.post, plan.useful_at, plan.length = chosen_post, team.step, 0
        posts[chosen_post].closed_until = team.step + _PATIENCE


@helper
def is_intruder(roads: KnownRoads, step: int, track: Record) -> bool:
    """Whether an opponent has just been seen on the move, off its own ground."""
    fresh = step - track.step <= _MAX_SIGHTING_AGE and not track.still
    return bool(fresh and ground(roads.sites[track.node]) != THEIRS)


@helper
def may_intercept(roads: KnownRoads, params: Params, agent: Record, track: Record) -> bool:
    """Whether the agent is near enough to the intruder for a search to be worth its time."""
    apart = math.sqrt(kit.squared_distance(agent, roads.nodes[track.node])) / roads.step_length
    near = agent.alive and apart <= _LONGEST_STEP * params.reach
    return near and ground(roads.sites[agent.node]) != THEIRS


@routine
def guess_route(
    roads: KnownRoads,
    space: kit.SearchSpace,
    params: Params,
    team: TeamState,
    track: Record,
    route: Array,
) -> int:
    """Write the intruder's path to our nearest flag to `route`. Return its moves within reach."""
    all_legal = team.legal[0, :0]  # An empty row allows every move.
    guess = kit.SearchParams(len(route), 0.0, params.detour, all_legal, no_estimates(roads), 1.0)
    end = kit.search(roads, space, guess, track.node, team.own_flags)
    length = kit.trace(roads, space, end, route)
    if length and space.labels[roads.moves[route[length - 1]].target].goal:
        length -= 1  # At the flag itself it is too late.
    return int(min(length, params.reach + team.step - track.step))


@routine
def cut_off(
    roads: KnownRoads,
    space: kit.SearchSpace,
    team: TeamState,
    number: int,
    ahead: Array,
    limit: float,
) -> float:
    """Return an agent's cost of meeting an intruder that will make the moves `ahead`.

    If that is under `limit`, the agent's path is replaced by one to the meeting point. Otherwise
    `limit` is returned.
    """
    plan, least = team.plans[number], limit
    nearby = kit.SearchParams(len(ahead), 0.0, 1.0, team.legal[number], no_estimates(roads), 1.0)
    kit.search(roads, space, nearby, team.agents[number].node, team.own_flags[:0])
    for index in range(len(ahead)):
        node, due = roads.moves[ahead[index]].target, index + 1
        steps = kit.steps_to(space, node)
        # A guard's time is free, but it should stray little from its flag.
        cost = due if plan.post == RAIDING else 0.1 * steps
        if steps <= due and cost < least and ground(roads.sites[node]) == OURS:
            # By moving early, a guard would only show the intruder which way is clear.
            waits, least, plan.done = plan.post != RAIDING and steps < due, cost, 0
            plan.length = 0 if waits else kit.trace(roads, space, node, team.paths[number])
    return least


@routine
def intercept(
    roads: KnownRoads,
    space: kit.SearchSpace,
    params: Params,
    team: TeamState,
    track: Record,
    route: Array,
) -> None:
    """Send whoever can cut an intruder off soonest."""
    age, length = team.step - track.step, -1
    chosen, least = -1, math.inf
    for number, agent in enumerate(team.agents):
        plan = team.plans[number]
        if plan.chasing or not may_intercept(roads, params, agent, track):
            continue
        if plan.post != RAIDING:
            plan.useful_at = team.step
        if length < 0:
            length = guess_route(roads, space, params, team, track, route)
        if length <= age:
            return
        cost = cut_off(roads, space, team, number, route[age:length], least)
        if cost < least:
            if chosen >= 0:
                team.plans[chosen].length = 0
            chosen, least = number, cost
    if chosen >= 0:
        team.plans[chosen].chasing = True
