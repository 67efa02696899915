"""Defenders by assignment; the rest raid as `astar`'s do."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from roadtag import kit
from roadtag.games.ctf.policies import threats
from roadtag.games.ctf.policies.astar.act import follow_plans, open_turn
from roadtag.games.ctf.policies.astar.defence import (
    cut_off,
    guess_route,
    is_intruder,
    may_intercept,
)
from roadtag.games.ctf.policies.astar.policy import AStar
from roadtag.games.ctf.policies.astar.state import RAIDING, Params, TeamState, Workspace
from roadtag.games.ctf.sites import OURS, ground, way_left
from roadtag.games.ctf.state import FLAG_PLACE, TeamInfo
from roadtag.kit import Array, Kernel, KnownRoads, PolicyContext, TeamView, helper, routine
from roadtag.tactics.assignment import NOBODY, assign, new_ledger

_REVIEW_EVERY = 4
_HORIZON = 400
_LONGEST_LANE = 2
_WORTH_A_CHASE = 100.0
"""More than any chase costs, so that as many intruders are met as can be."""


class _Workspace(NamedTuple):
    """`Guard`'s parameters, what it keeps for each game, and its working space."""

    vigilance: float
    travel: float
    loyalty: float
    rivals: Array
    watches: Array
    stations: Array
    raiders: Array
    costs: Array
    ledger: Array
    chosen: Array


class Guard(kit.ScriptedPolicy):
    """Two minimum-cost assignments: of agents to choke points, and of agents to intruders.

    Attributes:
        vigilance: What a guard is taken to gain for each raid aimed at its flag; 0 posts none.
        travel: The steps that are counted for each straight-line step to a post.
        loyalty: A guard's own post counts this many times, so that it is not swapped lightly.
        reach: Intercept an intruder that can be cut off within this many steps; 0 never does.
    """

    name = "guard"
    game = "ctf"
    needs_shared_memory = True
    vigilance: Annotated[kit.Finite, Field(ge=0, le=1e6)] = 0.8
    travel: Annotated[kit.Finite, Field(ge=0, le=1e6)] = 15.0
    loyalty: Annotated[kit.Finite, Field(ge=1, le=1e6)] = 1.15
    reach: Annotated[kit.Whole, Field(ge=0, le=kit.MAX_PATH)] = 3

    def join(self, context: PolicyContext) -> kit.Planner:
        games, agents = context.view.agents.shape
        most = max(agents, context.view.sightings.shape[1])
        work = _Workspace(
            self.vigilance,
            self.travel,
            self.loyalty,
            np.zeros(games, threats.RIVAL),
            np.zeros((games, agents), threats.WATCH),
            np.zeros((games, agents), FLAG_PLACE),
            np.zeros((games, agents), threats.RAIDER),
            np.empty((most, agents)),
            new_ledger(agents),
            np.empty(most, np.int64),
        )
        return AStar(reach=self.reach).planner(context, _take_turn, work)


@helper
def _choke_point(roads: KnownRoads, flag: int) -> int:
    """The mouth of the lane that a flag lies at the end of; or else the flag, which is next to
    all its entries. Further out, a guard sees more, and a tag sends the intruder back sooner."""
    node, came_from = flag, flag
    for _ in range(_LONGEST_LANE):
        here, ways, onward = roads.nodes[node], 0, node
        for move in range(here.stay + 1, here.stay + 1 + here.exits):
            if kit.knows(roads.known, move) and roads.moves[move].target != came_from:
                ways, onward = ways + 1, kit.as_int64(roads.moves[move].target)
        stood_on = roads.complete or roads.visited_at[node] >= 0
        if ways != 1 or not stood_on or ground(roads.sites[onward]) != OURS:
            break
        node, came_from = onward, node
    return node


@routine
def _post_guards(
    roads: KnownRoads, work: _Workspace, team: TeamState, game: int, left: int
) -> None:
    """A post's cost is what raiding would bring in the `left` steps, less what guarding would."""
    costs, keen = work.costs[: len(team.agents)], threats.activity(work.rivals[game])
    watches, raiders = work.watches[game], work.raiders[game]
    for number, agent in enumerate(team.agents):
        raiding = left * threats.own_rate(raiders[number], way_left(roads.sites[agent.home]))
        for post, watch in enumerate(watches):
            own = team.plans[number].post == post
            away = math.sqrt(kit.squared_distance(agent, team.own_flags[post])) / roads.step_length
            on_duty = left - work.travel * away * (0.3 if own else 1.0)
            gain = work.vigilance * keen * watch.threat * (work.loyalty if own else 1.0)
            costs[number, post] = raiding - gain * on_duty if gain > 0 else math.inf
    assign(costs, work.ledger, work.chosen)
    for watch in watches:
        watch.guarded = False
    for number, plan in enumerate(team.plans):
        post = RAIDING if work.chosen[number] == NOBODY else work.chosen[number]
        if post != plan.post:
            plan.post, plan.length = post, 0
        if post != RAIDING:
            station, flag = work.stations[game, post], kit.as_int64(team.own_flags[post].node)
            watches[post].guarded, station.node = True, _choke_point(roads, flag)
            station.x, station.y = roads.nodes[station.node].x, roads.nodes[station.node].y


@routine
def _meet_intruders(
    roads: KnownRoads,
    space: kit.SearchSpace,
    params: Params,
    work: _Workspace,
    team: TeamState,
    route: Array,
) -> None:
    """The first pass prices every chase, and the second sends the agents that were chosen."""
    costs, any_chase = work.costs[: len(team.tracks)], False
    for sending in (False, True):
        for row, track in enumerate(team.tracks):
            if sending and work.chosen[row] == NOBODY:
                continue
            age = team.step - track.step
            length = -1
            intruder = is_intruder(roads, team.step, track)
            for number, agent in enumerate(team.agents):
                costs[row, number] = math.inf
                wanted = work.chosen[row] == number if sending else intruder
                if not (wanted and may_intercept(roads, params, agent, track)):
                    continue
                if length < 0:
                    length = guess_route(roads, space, params, team, track, route)
                if length > age:
                    cost = cut_off(roads, space, team, number, route[age:length], math.inf)
                    costs[row, number], plan = cost - _WORTH_A_CHASE, team.plans[number]
                    plan.chasing |= sending
                    plan.length *= sending or cost == math.inf
                    any_chase |= cost < math.inf
        if sending or not any_chase:
            return
        assign(costs, work.ledger, work.chosen)


@helper
def _keep_accounts(
    view: TeamView, work: _Workspace, team: TeamState, game: int, anew: bool
) -> None:
    threats.note_raids(work.rivals[game], view, game, anew)
    for number, agent in enumerate(team.agents):
        raiding = team.plans[number].post == RAIDING
        threats.note_own_raid(work.raiders[game, number], agent, raiding, anew)
        work.watches[game, number].guarded &= not anew


@Kernel
def _take_turn(
    view: TeamView,
    info: TeamInfo,
    params: Params,
    astar: Workspace,
    work: _Workspace,
    games: Array,
    actions: Array,
) -> None:
    for game in games:
        roads, team, anew = open_turn(view, info, params, astar, game)
        _keep_accounts(view, work, team, game, anew)
        if anew or team.step % _REVIEW_EVERY == 0:
            work.rivals[game].pressure = threats.rate_threats(
                work.watches[game],
                team.own_flags,
                team.opposing_flags,
                roads.step_length,
                threats.RAID_WINDING,
            )
            _post_guards(roads, work, team, game, min(view.max_cycles[game] - team.step, _HORIZON))
        _meet_intruders(roads, astar.space, params, work, team, astar.route)
        replans = follow_plans(roads, params, astar, team, work.stations[game], actions[game])
        astar.turns[game].replans += replans
