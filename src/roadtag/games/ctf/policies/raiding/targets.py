"""Which opposing flags are guarded, what each has been yielding, and who raids which."""

import math

from roadtag import kit
from roadtag.games.ctf.flag_distances import guess, prepare_flag, steps_to_flag
from roadtag.games.ctf.policies.entries import within_a_step
from roadtag.games.ctf.policies.raiding.risks import note_trap
from roadtag.games.ctf.policies.raiding.state import NONE, Distances, Params, Team, is_near
from roadtag.games.ctf.state import Event
from roadtag.games.ctf.way_left import nearest_of
from roadtag.kit import KnownRoads, helper, routine

_LOYALTY = 1.1
"""An agent's present target counts this many times, so that it does not keep switching."""
_FADING = 1 / 200
_SHORTEST = 0.65
"""No way by road is taken to be shorter than this share of the straight-line guess."""


@routine
def note_raid_end(roads: KnownRoads, team: Team, number: int) -> None:
    """Learn from the capture, tag or standoff that has just sent an agent home."""
    agent = team.agents[number]
    node = kit.as_int64(roads.moves[agent.move].target)
    nearest = nearest_of(roads.nodes[node], team.opposing_flags)[0]
    target, flag = team.targets[nearest], team.opposing_flags[nearest]
    if kit.happened(agent, Event.CAPTURES.value):
        target.captures += 1
        target.lone_delay *= 0.5 if target.pinner == NONE else 1.0
        target.pair_delay *= 0.5
        return
    at_an_entry = within_a_step(roads, node, flag.node)
    if not at_an_entry:
        note_trap(team, node)
    if kit.happened(agent, Event.TIMES_TAGGED.value):
        # Wherever it happened, the tag is part of the price of raiding the agent's target.
        team.targets[team.plans[number].target].tags += 1
        if at_an_entry and not target.guarded:
            target.guarded, target.guard = True, flag.node


@helper
def watch_guards(roads: KnownRoads, team: Team) -> None:
    """A flag counts as guarded from when an opponent is seen standing there until one of our agents
    has looked round there and seen nobody."""
    for number, flag in enumerate(team.opposing_flags):
        target, least, node = team.targets[number], math.inf, kit.as_int64(flag.node)
        for seen in team.sightings[: len(team.sightings) * team.alert]:
            if seen.step == team.step and is_near(roads, roads.nodes[seen.node], flag):
                target.guarded |= seen.since < seen.step
                squared = kit.squared_distance(roads.nodes[seen.node], flag)
                if squared < least:
                    least, node = squared, kit.as_int64(seen.node)
        if target.guarded and target.guard != node:
            target.changed_at = team.step
        target.guard, target.guard_seen = node, least < math.inf
        if target.guarded and not target.guard_seen:
            for index, agent in enumerate(team.agents):
                if agent.alive and team.plans[index].waited > 0 and is_near(roads, agent, flag):
                    target.guarded, target.changed_at = False, team.step
        target.captures *= 1 - _FADING
        target.tags *= 1 - _FADING
        target.lone_delay *= 1 - _FADING
        target.pair_delay *= 1 - _FADING


@helper
def _points(steps: float, trip: float, delay: float, horizon: int) -> float:
    """The captures within the horizon, if the first takes `steps` and each later one `trip`."""
    spare = horizon - steps - delay
    return 1 + spare / (trip + delay) if spare >= 0 else 0.5 * horizon / (steps + delay)


@routine
def choose_target(params: Params, team: Team, ways: Distances, number: int, horizon: int) -> None:
    """Give an agent the flag at which it expects the most points within `horizon` steps."""
    agent, plan = team.agents[number], team.plans[number]
    node, home = kit.as_int64(agent.node), kit.as_int64(agent.home)
    chosen, most, count = 0, -math.inf, len(team.targets)
    for turn in range(count):
        # The present target comes first, since it rules out most of the others.
        index = (max(plan.target, 0) + turn) % count
        target, flag, own = team.targets[index], ways.first_opposing + index, index == plan.target
        partners = target.raiders - (own and plan.post == NONE)
        delay = target.pair_delay if partners else target.lone_delay
        delay = delay / params.patience + params.guard_cost * (target.guarded and not partners)
        gain = (target.captures - target.tags + 2) / (target.captures + target.tags + 2)
        gain = max(gain, 0.02) * (_LOYALTY if own else 1.0)
        steps = _SHORTEST * guess(ways.tables, ways.roads, flag, node)
        trip = _SHORTEST * guess(ways.tables, ways.roads, flag, home) + 1
        if gain * _points(steps, trip, delay, horizon) <= most:
            continue
        prepare_flag(ways.tables, ways.roads, flag, ways.scratch)
        steps = steps_to_flag(ways.tables, ways.roads, flag, node)
        trip = max(steps_to_flag(ways.tables, ways.roads, flag, home), 1.0)
        points = gain * _points(steps, trip, delay, horizon)
        if points > most:
            chosen, most = index, points
    if chosen != plan.target and plan.post == NONE:
        plan.length = 0
        team.targets[chosen].raiders += 1
        if plan.target != NONE:
            team.targets[plan.target].raiders -= 1
    plan.target, plan.worth = chosen, most / _LOYALTY


@helper
def form_pairs(roads: KnownRoads, team: Team) -> None:
    """Count each flag's raiders. Where a guard faces two or more, make one of them the pinner.

    A capture sends an agent home, so the pinner is the one whose home is furthest off.
    """
    for target in team.targets:
        target.raiders, target.pinner = 0, NONE
    for number, agent in enumerate(team.agents):
        plan = team.plans[number]
        if agent.alive and plan.post == NONE:
            target, flag = team.targets[plan.target], team.opposing_flags[plan.target]
            target.raiders += 1
            if target.guarded and is_near(roads, agent, flag):
                rival = team.agents[target.pinner if target.pinner != NONE else number]
                own = kit.squared_distance(roads.nodes[agent.home], flag)
                if own >= kit.squared_distance(roads.nodes[rival.home], flag):
                    target.pinner = number
    for target in team.targets:
        target.pinner = target.pinner if target.raiders > 1 else NONE
