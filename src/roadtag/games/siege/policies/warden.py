"""The defender."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from roadtag import kit
from roadtag.games.siege.state import TeamInfo
from roadtag.kit import Array, Kernel, PolicyContext, Scratch, TeamView, helper
from roadtag.tactics.assignment import NOBODY, assign, new_ledger

_IN_TIME, _A_POST, _TOO_LATE = -3e5, -2e5, -1e5
"""Costs before the hops, in the order in which jobs are filled."""


class _Workspace(NamedTuple):
    memory: int
    hops: kit.Hops
    costs: Array
    ledger: Array
    chosen: Array
    flags: Array
    """For each job, the flag that it protects."""


class Warden(kit.ScriptedPolicy):
    """A minimum-cost assignment gives each attacker in sight a defender who reaches its flag first,
    and each real flag a guard. A defender closes in only as far as it stays ahead.

    Attributes:
        memory: An attacker counts for this many steps after it was seen.
    """

    name = "warden"
    game = "siege"
    needs_shared_memory = True
    teams = ("blue",)
    memory: Annotated[kit.Whole, Field(ge=0, le=1_000_000)] = 1

    def join(self, context: PolicyContext) -> kit.Act:
        agents = context.view.agents.shape[1]
        jobs = context.view.sightings.shape[1] + context.info.real.shape[1]
        room = (
            np.empty((agents, jobs)),
            new_ledger(jobs),
            np.empty(agents, np.int64),
            np.empty(jobs, np.int64),
        )
        work = _Workspace(self.memory, context.spec.hops, *room)
        return kit.bind_policy(
            _defend, (context.view, context.info), work, context.spec.new_scratch()
        )


@helper
def _nearest_flag(
    info: TeamInfo, work: _Workspace, scratch: Scratch, game: int, city: int, node: int
) -> int:
    chosen, least = -1, math.inf
    for number, flag in enumerate(info.candidates[game]):
        steps = kit.hops_to(work.hops, city, flag, scratch)[node]
        if info.real[game, number] and steps < least:
            chosen, least = flag, steps
    return chosen


@helper
def _price_jobs(
    view: TeamView, info: TeamInfo, work: _Workspace, scratch: Scratch, game: int
) -> None:
    sightings, city = view.sightings[game], view.map[game]
    for job in range(len(work.flags)):
        chases = job < len(sightings)
        if chases:
            node = kit.as_int64(sightings[job].node)
            wanted = view.step[game] - sightings[job].step <= work.memory
        else:
            node = kit.as_int64(info.candidates[game, job - len(sightings)])
            wanted = info.real[game, job - len(sightings)] != 0
        work.flags[job] = _nearest_flag(info, work, scratch, game, city, node) if wanted else node
        to_flag = kit.hops_to(work.hops, city, work.flags[job], scratch)
        for number, agent in enumerate(view.agents[game]):
            in_time = to_flag[agent.node] + info.capture_hops <= to_flag[node] + info.tag_hops
            cost = (_IN_TIME if in_time else _TOO_LATE) if chases else _A_POST
            cost += kit.hops_to(work.hops, city, node, scratch)[agent.node] if wanted else math.inf
            work.costs[number, job] = cost if agent.alive else math.inf


@Kernel
def _defend(
    view: TeamView, info: TeamInfo, work: _Workspace, scratch: Scratch, games: Array, actions: Array
) -> None:
    for game in games:
        nodes, moves = kit.roads_of(view.maps, view.map[game])
        city = view.map[game]
        sightings = view.sightings[game]
        _price_jobs(view, info, work, scratch, game)
        assign(work.costs, work.ledger, work.chosen)
        for number, agent in enumerate(view.agents[game]):
            job, here, least = work.chosen[number], nodes[agent.node], math.inf
            flag = (
                _nearest_flag(info, work, scratch, game, city, agent.node)
                if job == NOBODY
                else work.flags[job]
            )
            to_flag, actions[game, number] = kit.hops_to(work.hops, city, flag, scratch), 0
            for action in range((here.exits + 1) * agent.alive):
                there = moves[here.stay + action].target
                cost = 1.0 * to_flag[there]
                if 0 <= job < len(sightings):
                    apart = kit.hops_to(work.hops, city, there, scratch)[sightings[job].node]
                    behind = (
                        cost + info.capture_hops - info.tag_hops - to_flag[sightings[job].node] + 1
                    )
                    cost = max(apart - 1.0, 0.0) + 0.3 * cost + 3 * max(behind, 0.0)
                if cost < least and kit.is_allowed(view.legal[game, number], action):
                    actions[game, number], least = action, cost
