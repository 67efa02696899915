"""Defenders by assignment; the rest raid as `astar`'s do."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from roadtag.engine.atlas import squared_distance
from roadtag.engine.jit import Kernel, helper, routine, widened
from roadtag.engine.records import Array
from roadtag.engine.sensing import knows
from roadtag.engine.view import Seat, TeamView
from roadtag.games.ctf.sites import OURS, ground, way_left
from roadtag.games.ctf.state import FLAG, Briefing
from roadtag.policies import threats
from roadtag.policies.astar import AStar, Planner
from roadtag.policies.astar.defence import cut_off, guess_route, is_intruder, may_intercept
from roadtag.policies.astar.state import RAIDING, Plans, Squad, Tuning
from roadtag.policies.astar.turn import follow_plans, open_turn
from roadtag.policies.common import Named
from roadtag.policies.search import Chart, Workspace
from roadtag.settings import Finite, Whole
from roadtag.tactics.assignment import NOBODY, assign, new_ledger

_REVIEW_EVERY = 4
_HORIZON = 400
_LONGEST_LANE = 2
_WORTH_A_CHASE = 100.0
"""More than any chase costs, so that as many intruders are met as can be."""


class _Desk(NamedTuple):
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


class Guard(Named):
    """Two minimum-cost assignments: of agents to choke points, and of agents to intruders.

    Attributes:
        vigilance: What a guard is taken to gain for each raid aimed at its flag; 0 posts none.
        travel: The steps that are counted for each straight-line step to a post.
        loyalty: A guard's own post counts this many times, so that it is not swapped lightly.
        reach: Intercept an intruder that can be cut off within this many steps; 0 never does.
    """

    name = "guard"
    needs_shared_memory = True
    vigilance: Annotated[Finite, Field(ge=0, le=1e6)] = 0.8
    travel: Annotated[Finite, Field(ge=0, le=1e6)] = 15.0
    loyalty: Annotated[Finite, Field(ge=1, le=1e6)] = 1.15
    reach: Annotated[Whole, Field(ge=0, le=96)] = 3

    def join(self, seat: Seat) -> Planner:
        """Take charge of a team."""
        games, agents = seat.view.agents.shape
        most = max(agents, seat.view.sightings.shape[1])
        desk = _Desk(
            self.vigilance,
            self.travel,
            self.loyalty,
            np.zeros(games, threats.RIVAL),
            np.zeros((games, agents), threats.WATCH),
            np.zeros((games, agents), FLAG),
            np.zeros((games, agents), threats.RAIDER),
            np.empty((most, agents)),
            new_ledger(agents),
            np.empty(most, np.int64),
        )
        return Planner(seat, AStar(reach=self.reach).tuning, _take_turn, desk)


@helper
def _choke_point(chart: Chart, flag: int) -> int:
    """The mouth of the lane that a flag lies at the end of; or else the flag, which is next to
    all its entries. Further out, a guard sees more, and a tag sends the intruder back sooner."""
    node, came_from = flag, flag
    for _ in range(_LONGEST_LANE):
        here, ways, onward = chart.nodes[node], 0, node
        for move in range(here.stay + 1, here.stay + 1 + here.exits):
            if knows(chart.known, move) and chart.moves[move].target != came_from:
                ways, onward = ways + 1, widened(chart.moves[move].target)
        stood_on = chart.complete or chart.sites[node].visited_at >= 0
        if ways != 1 or not stood_on or ground(chart.sites[onward]) != OURS:
            break
        node, came_from = onward, node
    return node


@routine
def _post_guards(chart: Chart, desk: _Desk, squad: Squad, game: int, left: int) -> None:
    """A post's cost is what raiding would bring in the `left` steps, less what guarding would."""
    costs, keen = desk.costs[: len(squad.agents)], threats.activity(desk.rivals[game])
    watches, raiders = desk.watches[game], desk.raiders[game]
    for number, agent in enumerate(squad.agents):
        raiding = left * threats.own_rate(raiders[number], way_left(chart.sites[agent.home]))
        for post, watch in enumerate(watches):
            own = squad.pilots[number].post == post
            away = math.sqrt(squared_distance(agent, squad.own_flags[post])) / chart.stride
            on_duty = left - desk.travel * away * (0.3 if own else 1.0)
            gain = desk.vigilance * keen * watch.threat * (desk.loyalty if own else 1.0)
            costs[number, post] = raiding - gain * on_duty if gain > 0 else math.inf
    assign(costs, desk.ledger, desk.chosen)
    for watch in watches:
        watch.guarded = False
    for number, pilot in enumerate(squad.pilots):
        post = RAIDING if desk.chosen[number] == NOBODY else desk.chosen[number]
        if post != pilot.post:
            pilot.post, pilot.length = post, 0
        if post != RAIDING:
            station, flag = desk.stations[game, post], widened(squad.own_flags[post].node)
            watches[post].guarded, station.node = True, _choke_point(chart, flag)
            station.x, station.y = chart.nodes[station.node].x, chart.nodes[station.node].y


@routine
def _meet_intruders(
    chart: Chart,
    space: Workspace,
    tuning: Tuning,
    desk: _Desk,
    squad: Squad,
    tracks: Array,
    route: Array,
) -> None:
    """The first pass prices every chase, and the second sends the agents that were chosen."""
    costs, any_chase = desk.costs[: len(tracks)], False
    for sending in (False, True):
        for row, track in enumerate(tracks):
            if sending and desk.chosen[row] == NOBODY:
                continue
            age = squad.step - track.step
            length = -1
            intruder = is_intruder(chart, squad.step, track)
            for number, agent in enumerate(squad.agents):
                costs[row, number] = math.inf
                wanted = desk.chosen[row] == number if sending else intruder
                if not (wanted and may_intercept(chart, tuning, agent, track)):
                    continue
                if length < 0:
                    length = guess_route(chart, space, tuning, squad, track, route)
                if length > age:
                    cost = cut_off(chart, space, squad, number, route[age:length], math.inf)
                    costs[row, number], pilot = cost - _WORTH_A_CHASE, squad.pilots[number]
                    pilot.chasing |= sending
                    pilot.length *= sending or cost == math.inf
                    any_chase |= cost < math.inf
        if sending or not any_chase:
            return
        assign(costs, desk.ledger, desk.chosen)


@helper
def _keep_accounts(view: TeamView, desk: _Desk, squad: Squad, game: int, anew: bool) -> None:
    threats.note_raids(desk.rivals[game], view, game, anew)
    for number, agent in enumerate(squad.agents):
        raiding = squad.pilots[number].post == RAIDING
        threats.note_own_raid(desk.raiders[game, number], agent, raiding, anew)
        desk.watches[game, number].guarded &= not anew


@Kernel
def _take_turn(
    view: TeamView,
    briefing: Briefing,
    tuning: Tuning,
    plans: Plans,
    space: Workspace,
    route: Array,
    targets: Array,
    desk: _Desk,
    games: Array,
    actions: Array,
) -> None:
    for game in games:
        chart, squad, anew = open_turn(view, briefing, tuning, plans, game)
        _keep_accounts(view, desk, squad, game, anew)
        watches, tracks = desk.watches[game], plans.tracks[game]
        if anew or squad.step % _REVIEW_EVERY == 0:
            own, opposing = squad.own_flags, squad.opposing_flags
            threats.rate_threats(desk.rivals[game], watches, own, opposing, chart.stride)
            _post_guards(
                chart, desk, squad, game, min(view.max_cycles[game] - squad.step, _HORIZON)
            )
        _meet_intruders(chart, space, tuning, desk, squad, tracks, route)
        last_discovery = view.record[game].last_discovery
        plans.minds[game].replans += follow_plans(
            chart,
            space,
            tuning,
            squad,
            tracks,
            desk.stations[game],
            targets,
            last_discovery,
            actions[game],
        )
