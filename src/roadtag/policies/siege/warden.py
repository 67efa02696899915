"""The defender."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from roadtag.engine.atlas import roads_of
from roadtag.engine.hops import Hops, hops_to
from roadtag.engine.jit import Kernel, helper
from roadtag.engine.records import Array, Scratch
from roadtag.engine.view import Act, Seat, TeamView
from roadtag.games.siege.state import Briefing
from roadtag.policies.common import Named, bound, is_allowed
from roadtag.settings import Whole
from roadtag.tactics.assignment import NOBODY, assign, new_ledger

_IN_TIME, _A_POST, _TOO_LATE = -3e5, -2e5, -1e5
"""Costs before the hops, in the order in which jobs are filled."""


class _Desk(NamedTuple):
    memory: int
    hops: Hops
    costs: Array
    ledger: Array
    chosen: Array
    flags: Array
    """For each job, the flag that it protects."""


class Warden(Named):
    """A minimum-cost assignment gives each attacker in sight a defender who reaches its flag first,
    and each real flag a guard. A defender closes in only as far as it stays ahead.

    Attributes:
        memory: An attacker counts for this many steps after it was seen.
    """

    name = "warden"
    needs_shared_memory = True
    games = ("siege",)
    teams = ("blue",)
    memory: Annotated[Whole, Field(ge=0, le=1_000_000)] = 1

    def join(self, seat: Seat) -> Act:
        """Take charge of a team."""
        agents = seat.view.agents.shape[1]
        jobs = seat.view.sightings.shape[1] + seat.briefing.real.shape[1]
        room = (
            np.empty((agents, jobs)),
            new_ledger(jobs),
            np.empty(agents, np.int64),
            np.empty(jobs, np.int64),
        )
        desk = _Desk(self.memory, seat.plan.hops, *room)
        return bound(_defend, (seat.view, seat.briefing), desk, seat.plan.new_scratch())


@helper
def _nearest_flag(
    briefing: Briefing, desk: _Desk, scratch: Scratch, game: int, city: int, node: int
) -> int:
    chosen, least = -1, math.inf
    for number, flag in enumerate(briefing.candidates[game]):
        steps = hops_to(desk.hops, city, flag, scratch)[node]
        if briefing.real[game, number] and steps < least:
            chosen, least = flag, steps
    return chosen


@helper
def _price_jobs(
    view: TeamView, briefing: Briefing, desk: _Desk, scratch: Scratch, game: int
) -> None:
    sightings, city = view.sightings[game], view.map[game]
    for job in range(len(desk.flags)):
        chases = job < len(sightings)
        if chases:
            node = sightings[job].node + 0
            wanted = view.step[game] - sightings[job].step <= desk.memory
        else:
            node = briefing.candidates[game, job - len(sightings)] + 0
            wanted = briefing.real[game, job - len(sightings)] != 0
        desk.flags[job] = (
            _nearest_flag(briefing, desk, scratch, game, city, node) if wanted else node
        )
        to_flag = hops_to(desk.hops, city, desk.flags[job], scratch)
        for number, agent in enumerate(view.agents[game]):
            in_time = (
                to_flag[agent.node] + briefing.capture_hops <= to_flag[node] + briefing.tag_hops
            )
            cost = (_IN_TIME if in_time else _TOO_LATE) if chases else _A_POST
            cost += hops_to(desk.hops, city, node, scratch)[agent.node] if wanted else math.inf
            desk.costs[number, job] = cost if agent.alive else math.inf


@Kernel
def _defend(
    view: TeamView, briefing: Briefing, desk: _Desk, scratch: Scratch, games: Array, actions: Array
) -> None:
    for game in games:
        nodes, moves = roads_of(view.atlas, view.map[game])
        city = view.map[game]
        sightings = view.sightings[game]
        _price_jobs(view, briefing, desk, scratch, game)
        assign(desk.costs, desk.ledger, desk.chosen)
        for number, agent in enumerate(view.agents[game]):
            job, here, least = desk.chosen[number], nodes[agent.node], math.inf
            flag = (
                _nearest_flag(briefing, desk, scratch, game, city, agent.node)
                if job == NOBODY
                else desk.flags[job]
            )
            to_flag, actions[game, number] = hops_to(desk.hops, city, flag, scratch), 0
            for action in range((here.exits + 1) * agent.alive):
                there = moves[here.stay + action].target
                cost = 1.0 * to_flag[there]
                if 0 <= job < len(sightings):
                    apart = hops_to(desk.hops, city, there, scratch)[sightings[job].node]
                    behind = (
                        cost
                        + briefing.capture_hops
                        - briefing.tag_hops
                        - to_flag[sightings[job].node]
                        + 1
                    )
                    cost = max(apart - 1.0, 0.0) + 0.3 * cost + 3 * max(behind, 0.0)
                if cost < least and is_allowed(view.legal[game, number], action):
                    actions[game, number], least = action, cost
