"""`guard`: a baseline that assigns its defenders optimally. The other agents raid as in `astar`.

Every four steps, a minimum-cost assignment gives agents the posts at which they are expected to
gain more than by raiding. A post is the choke point of one of our flags, and its worth is the rate
of raids on that flag by the opponent model (threats.py). At every step, a second assignment matches
intruders with the agents that can cut them off. The policy uses no randomness.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from roadtag import kit
from roadtag.games.ctf.policies import threats
from roadtag.games.ctf.policies.astar import defence
from roadtag.games.ctf.policies.astar.act import follow_plans, update_team
from roadtag.games.ctf.policies.astar.policy import AStar
from roadtag.games.ctf.policies.astar.state import RAIDING, Params, TeamState, Workspace
from roadtag.games.ctf.sites import OURS, ground, way_left
from roadtag.games.ctf.state import FLAG_PLACE, TeamInfo
from roadtag.kit import Array, Kernel, KnownRoads, PolicyContext, TeamView, helper, routine
from roadtag.tactics.assignment import NOBODY, assign, new_ledger

_REVIEW_EVERY = 4
_HORIZON = 400
"""Guarding and raiding are compared over at most this many steps."""
_LONGEST_LANE = 2
"""A choke point is at most this many steps from its flag."""
_WORTH_A_CHASE = 100.0
"""More than any chase costs, so that as many intruders are met as can be."""


class _Workspace(NamedTuple):
    """`Guard`'s parameters, what it keeps for each game, and its working space."""

    vigilance: float
    travel: float
    loyalty: float
    their_raids: Array
    flag_stats: Array
    stations: Array
    own_raids: Array
    costs: Array
    ledger: Array
    chosen: Array


class Guard(kit.ScriptedPolicy):
    """Two minimum-cost assignments: of agents to choke points, and of agents to intruders.

    Attributes:
        vigilance: A guard is assumed to gain this many points for each raid aimed at its flag. With
            0, no agent guards.
        travel: Each straight-line step on the way to a post is charged as this many steps.
        loyalty: A guard values its present post this many times, so that it does not keep
            switching.
        reach: An intruder is intercepted if it can be cut off within this many steps. With 0, none
            is.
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
            np.zeros(games, threats.THEIR_RAIDS),
            np.zeros((games, agents), threats.FLAG_STATS),
            np.zeros((games, agents), FLAG_PLACE),
            np.zeros((games, agents), threats.OWN_RAIDS),
            np.empty((most, agents)),
            new_ledger(agents),
            np.empty(most, np.int64),
        )
        return AStar(reach=self.reach).planner(context, _choose_actions, work)


@helper
def _choke_point(roads: KnownRoads, flag: int) -> int:
    """Return the mouth of the dead end that a flag lies in, or else the flag itself.

    Further out, a guard sees more, and a tag sends the intruder back sooner.
    """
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
    costs, activity = work.costs[: len(team.agents)], threats.activity(work.their_raids[game])
    flag_stats, own_raids = work.flag_stats[game], work.own_raids[game]
    for number, agent in enumerate(team.agents):
        raiding = left * threats.own_rate(own_raids[number], way_left(roads.sites[agent.home]))
        for post, stats in enumerate(flag_stats):
            own = team.plans[number].post == post
            away = math.sqrt(kit.squared_distance(agent, team.own_flags[post])) / roads.step_length
            on_duty = left - work.travel * away * (0.3 if own else 1.0)
            gain = work.vigilance * activity * stats.threat * (work.loyalty if own else 1.0)
            costs[number, post] = raiding - gain * on_duty if gain > 0 else math.inf
    assign(costs, work.ledger, work.chosen)
    for stats in flag_stats:
        stats.guarded = False
    for number, plan in enumerate(team.plans):
        post = RAIDING if work.chosen[number] == NOBODY else work.chosen[number]
        if post != plan.post:
            plan.post, plan.length = post, 0
        if post != RAIDING:
            station, flag = work.stations[game, post], kit.as_int64(team.own_flags[post].node)
            flag_stats[post].guarded, station.node = True, _choke_point(roads, flag)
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
            intruder = defence.is_intruder(roads, team.step, track)
            for number, agent in enumerate(team.agents):
                costs[row, number] = math.inf
                wanted = work.chosen[row] == number if sending else intruder
                if not (wanted and defence.may_intercept(roads, params, agent, track)):
                    continue
                if length < 0:
                    length = defence.guess_route(roads, space, params, team, track, route)
                if length > age:
                    cost = defence.cut_off(roads, space, team, number, route[age:length], math.inf)
                    costs[row, number], plan = cost - _WORTH_A_CHASE, team.plans[number]
                    plan.chasing |= sending
                    # Pricing a chase overwrites the path, so an agent that is not sent replans.
                    plan.length *= sending or cost == math.inf
                    any_chase |= cost < math.inf
        if sending or not any_chase:
            return
        assign(costs, work.ledger, work.chosen)


@helper
def _update_model(view: TeamView, work: _Workspace, team: TeamState, game: int, anew: bool) -> None:
    threats.note_their_raids(work.their_raids[game], view, game, anew)
    for number, agent in enumerate(team.agents):
        raiding = team.plans[number].post == RAIDING
        threats.note_own_raid(work.own_raids[game, number], agent, raiding, anew)
        work.flag_stats[game, number].guarded &= not anew


@Kernel
def _choose_actions(
    view: TeamView,
    info: TeamInfo,
    params: Params,
    astar: Workspace,
    work: _Workspace,
    games: Array,
    actions: Array,
) -> None:
    for game in games:
        roads, team, anew = update_team(view, info, params, astar, game)
        _update_model(view, work, team, game, anew)
        if anew or team.step % _REVIEW_EVERY == 0:
            stats, own, theirs = work.flag_stats[game], team.own_flags, team.opposing_flags
            work.their_raids[game].pressure = threats.rate_threats(
                stats, own, theirs, roads.step_length, threats.RAID_WINDING
            )
            _post_guards(roads, work, team, game, min(view.max_cycles[game] - team.step, _HORIZON))
        _meet_intruders(roads, astar.space, params, work, team, astar.route)
        replans = follow_plans(roads, params, astar, team, work.stations[game], actions[game])
        astar.turns[game].replans += replans
