"""`warden`: the defending baseline of siege.

At every step, a minimum-cost assignment gives the defenders their jobs. First, each attacker in
sight gets a defender that can reach the attacker's nearest real flag in time. Next, each real flag
gets a guard, and then the remaining attackers are chased. A chaser closes in only as far as it
stays ahead in the race to the flag. A defender with no job goes to the nearest real flag. The
policy uses no randomness.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from roadtag import kit
from roadtag.games.siege.state import TeamInfo
from roadtag.kit import Array, Kernel, PolicyContext, Scratch, TeamView, helper
from roadtag.tactics.assignment import NOBODY, assign, new_ledger

_IN_TIME, _A_POST, _TOO_LATE = -3e5, -2e5, -1e5
"""Base costs, which rank the jobs: a chase in time, then a flag to guard, then a late chase."""


class _Workspace(NamedTuple):
    memory: int
    hops: kit.Hops
    costs: Array
    ledger: Array
    chosen: Array
    flags: Array
    """For each job, the flag that it protects."""


class Warden(kit.ScriptedPolicy):
    """Defenders are assigned to attackers and to real flags at the least total cost.

    Attributes:
        memory: An attacker is chased for this many steps after it was seen.
    """

    name = "warden"
    game = "siege"
    needs_shared_memory = True
    teams = ("blue",)
    memory: Annotated[kit.Whole, Field(ge=0, le=1_000_000)] = 1

    def join(self, context: PolicyContext) -> kit.Act:
        agents = context.view.agents.shape[1]
        jobs = context.view.sightings.shape[1] + context.info.real.shape[1]
        costs, chosen = np.empty((agents, jobs)), np.empty(agents, np.int64)
        flags, spec = np.empty(jobs, np.int64), context.spec
        work = _Workspace(self.memory, spec.hops, costs, new_ledger(jobs), chosen, flags)
        views = context.view, context.info
        return kit.bind_policy(_choose_actions, views, work, spec.new_scratch())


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
    """Fill in each defender's cost for each job: one job for each attacker, then each candidate."""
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
def _choose_actions(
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
            if job == NOBODY:
                flag = _nearest_flag(info, work, scratch, game, city, agent.node)
            else:
                flag = work.flags[job]
            to_flag, actions[game, number] = kit.hops_to(work.hops, city, flag, scratch), 0
            for action in range((here.exits + 1) * agent.alive):
                there = moves[here.stay + action].target
                cost = float(to_flag[there])
                if 0 <= job < len(sightings):
                    apart = kit.hops_to(work.hops, city, there, scratch)[sightings[job].node]
                    attacker = to_flag[sightings[job].node]
                    behind = cost + info.capture_hops - info.tag_hops - attacker + 1
                    cost = max(apart - 1.0, 0.0) + 0.3 * cost + 3 * max(behind, 0.0)
                if cost < least and kit.is_allowed(view.legal[game, number], action):
                    actions[game, number], least = action, cost
