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


@routine
def intercept(
    chart: Chart, space: Workspace, tuning: Tuning, squad: Squad, track: Record, route: Array
) -> None:
    """Guess the intruder's route to our nearest flag, and send whoever can cut it off soonest."""
    age, length = squad.step - track.step, -1
    chosen, least = -1, math.inf
    for number, agent in enumerate(squad.agents):
        pilot = squad.pilots[number]
        apart = math.sqrt(squared_distance(agent, chart.nodes[track.node])) / chart.stride
        if (
            pilot.chasing
            or apart > _LONGEST_STEP * tuning.reach
            or ground(chart.sites[agent.node]) == THEIRS
        ):
            continue
        if pilot.post != RAIDING:
            pilot.useful_at = squad.step
        if length < 0:
            guess = Quest(len(route), 0.0, tuning.detour, False)
            length = trace(
                chart, space, search(chart, space, guess, track.node, squad.own_flags), route
            )
            if length and space.labels[chart.moves[route[length - 1]].target].goal:
                length -= 1  # At the flag itself it is too late.
            length = min(length, tuning.reach + age)
        if length <= age:
            return
        search(chart, space, Quest(length - age, 0.0, 1.0, False), agent.node, squad.own_flags[:0])
        for index in range(age, length):
            node, due = chart.moves[route[index]].target, index + 1 - age
            steps = steps_to(space, node)
            # A guard's time is free, but it should stray little from its flag.
            cost = due if pilot.post == RAIDING else 0.1 * steps
            if steps <= due and cost < least and ground(chart.sites[node]) == OURS:
                if chosen >= 0:
                    squad.pilots[chosen].length = 0
                chosen, least = number, cost
                # By moving early, a guard would only show the intruder which way is clear.
                waits = pilot.post != RAIDING and steps < due
                pilot.done, pilot.length = (
                    0,
                    0 if waits else trace(chart, space, node, squad.paths[number]),
                )
    if chosen >= 0:
        squad.pilots[chosen].chasing = True
