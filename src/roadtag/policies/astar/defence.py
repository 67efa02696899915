"""Who guards which flag, and who intercepts whom."""

import math

from roadtag.engine.atlas import squared_distance
from roadtag.engine.jit import helper, routine
from roadtag.engine.records import Array, Record
from roadtag.games.ctf.memory import nearest_of
from roadtag.games.ctf.sites import OURS, THEIRS, ground, way_left
from roadtag.policies.astar.state import RAIDING, Squad, Tuning
from roadtag.policies.search import Chart, Quest, Workspace, search, steps_to, trace

_PATIENCE = 80
"""A guard that sees no intruder for this many steps goes back to raiding."""
_TRAVEL_COST = 6.0
"""Steps off duty for each straight-line step to a post: roads wind, and the walk may be in vain."""
_TRAIL_GOES_COLD = 2
_LONGEST_STEP = 1.8
"""In strides; further off than this a step, a defender is not worth a search."""


@helper
def _rate_threats(chart: Chart, squad: Squad, posts: Array, their_rate: float) -> None:
    """Share the opponents' scoring rate among our flags, by whose homes lie nearest to them."""
    total = 0.0
    for post in posts:
        post.threat = 0
    for home in squad.opposing_flags:
        nearest, metres = nearest_of(home, squad.own_flags)
        rate = 1 / (1 + metres / chart.stride)
        posts[nearest].threat += rate
        total += rate
    for post in posts:
        post.threat *= their_rate / total


@routine
def review_posts(
    chart: Chart, tuning: Tuning, squad: Squad, posts: Array, their_rate: float, steps_left: int
) -> None:
    """Recall idle guards, then post the raider whose guarding would gain most over its raids."""
    _rate_threats(chart, squad, posts, their_rate)
    for pilot in squad.pilots:
        if pilot.post != RAIDING:
            posts[pilot.post].closed_until = squad.step + _PATIENCE
            if squad.step - pilot.useful_at > _PATIENCE:
                pilot.post, pilot.useful_at, pilot.length = RAIDING, squad.step, 0
    chosen, chosen_post, most = RAIDING, RAIDING, 1.0
    for number, agent in enumerate(squad.agents):
        pilot = squad.pilots[number]
        trip = max(
            pilot.trip, way_left(chart.sites[agent.home]), (squad.step - pilot.useful_at) / 2
        )
        for index, post in enumerate(posts):
            if pilot.post == RAIDING and post.threat > 0 and post.closed_until <= squad.step:
                metres = math.sqrt(squared_distance(agent, squad.own_flags[index]))
                on_duty = steps_left - _TRAVEL_COST * metres / chart.stride
                gain = tuning.guarding * post.threat * on_duty - steps_left / max(trip, 1.0)
                if gain > most:
                    chosen, chosen_post, most = number, index, gain
    if chosen != RAIDING:
        pilot = squad.pilots[chosen]
        pilot.post, pilot.useful_at, pilot.length = chosen_post, squad.step, 0
        posts[chosen_post].closed_until = squad.step + _PATIENCE


@helper
def is_intruder(chart: Chart, step: int, track: Record) -> bool:
    """Whether an opponent has just been seen on the move, off its own ground."""
    fresh = step - track.step <= _TRAIL_GOES_COLD and not track.still
    return bool(fresh and ground(chart.sites[track.node]) != THEIRS)


@helper
def may_intercept(chart: Chart, tuning: Tuning, agent: Record, track: Record) -> bool:
    """Whether a search is worth its time."""
    apart = math.sqrt(squared_distance(agent, chart.nodes[track.node])) / chart.stride
    near = agent.alive and apart <= _LONGEST_STEP * tuning.reach
    return near and ground(chart.sites[agent.node]) != THEIRS


@routine
def guess_route(
    chart: Chart, space: Workspace, tuning: Tuning, squad: Squad, track: Record, route: Array
) -> int:
    """The intruder's way to our nearest flag. Returns how many of its moves can be cut off."""
    guess = Quest(len(route), 0.0, tuning.detour, False, squad.legal[0, :0])
    length = trace(chart, space, search(chart, space, guess, track.node, squad.own_flags), route)
    if length and space.labels[chart.moves[route[length - 1]].target].goal:
        length -= 1  # At the flag itself it is too late.
    return int(min(length, tuning.reach + squad.step - track.step))


@routine
def cut_off(
    chart: Chart, space: Workspace, squad: Squad, number: int, ahead: Array, limit: float
) -> float:
    """What it costs an agent to meet an intruder who will make the moves `ahead`. If that is under
    `limit`, the agent's path now leads there."""
    pilot, least = squad.pilots[number], limit
    search(
        chart,
        space,
        Quest(len(ahead), 0.0, 1.0, False, squad.legal[number]),
        squad.agents[number].node,
        squad.own_flags[:0],
    )
    for index in range(len(ahead)):
        node, due = chart.moves[ahead[index]].target, index + 1
        steps = steps_to(space, node)
        # A guard's time is free, but it should stray little from its flag.
        cost = due if pilot.post == RAIDING else 0.1 * steps
        if steps <= due and cost < least and ground(chart.sites[node]) == OURS:
            # By moving early, a guard would only show the intruder which way is clear.
            waits, least, pilot.done = pilot.post != RAIDING and steps < due, cost, 0
            pilot.length = 0 if waits else trace(chart, space, node, squad.paths[number])
    return least


@routine
def intercept(
    chart: Chart, space: Workspace, tuning: Tuning, squad: Squad, track: Record, route: Array
) -> None:
    """Send whoever can cut an intruder off soonest."""
    age, length = squad.step - track.step, -1
    chosen, least = -1, math.inf
    for number, agent in enumerate(squad.agents):
        pilot = squad.pilots[number]
        if pilot.chasing or not may_intercept(chart, tuning, agent, track):
            continue
        if pilot.post != RAIDING:
            pilot.useful_at = squad.step
        if length < 0:
            length = guess_route(chart, space, tuning, squad, track, route)
        if length <= age:
            return
        cost = cut_off(chart, space, squad, number, route[age:length], least)
        if cost < least:
            if chosen >= 0:
                squad.pilots[chosen].length = 0
            chosen, least = number, cost
    if chosen >= 0:
        squad.pilots[chosen].chasing = True
