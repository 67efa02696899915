"""One turn of the A* policy in navigate."""

import math

from roadtag.engine.jit import Kernel, helper
from roadtag.engine.records import Array
from roadtag.engine.view import TeamView
from roadtag.games.navigate.game import Briefing
from roadtag.policies.astar.state import Plans, Tuning
from roadtag.policies.astar.turn import advance, drop_if_barred
from roadtag.policies.common import begins_anew
from roadtag.policies.search import NOWHERE, Quest, Workspace, chart_of, search, trace


@helper
def _has_changed(goal: int, obstacles: Array, planned_for: Array) -> bool:
    changed = planned_for[0] != goal
    planned_for[0] = goal
    for number, node in enumerate(obstacles):
        changed |= planned_for[number + 1] != node
        planned_for[number + 1] = node
    return bool(changed)


@helper
def _paint(obstacles: Array, cost: float, danger: Array) -> None:
    for node in obstacles:
        if node != NOWHERE:
            danger[node] = cost


@Kernel
def navigate(
    view: TeamView,
    briefing: Briefing,
    tuning: Tuning,
    plans: Plans,
    space: Workspace,
    route: Array,
    targets: Array,
    longest: Array,
    planned_for: Array,
    games: Array,
    actions: Array,
) -> None:
    """Plan again when the goal or an obstacle has moved; and at every step if the plan ends short
    of the goal, so that its horizon recedes. Guesses by the `longest` edge keep it shortest."""
    for game in games:
        agent, pilot, path = view.agents[game, 0], plans.pilots[game, 0], plans.paths[game, 0]
        chart, obstacles = chart_of(view, game, longest[view.map[game]]), briefing.obstacles[game]
        anew = begins_anew(plans.minds[game], view.step[game], view.token[game])
        plans.minds[game].replans *= not anew
        spoilt = _has_changed(briefing.goal[game], obstacles, planned_for[game]) or anew
        if not spoilt:
            drop_if_barred(chart, agent, view.legal[game, 0], pilot, path)
        if spoilt or pilot.hopeful or pilot.done >= pilot.length or agent.node != pilot.expected:
            goal, place = targets[0], chart.nodes[briefing.goal[game]]
            goal.node, goal.x, goal.y = briefing.goal[game], place.x, place.y
            _paint(obstacles, math.inf, space.danger)
            end = search(
                chart,
                space,
                Quest(tuning.horizon, 1.0, tuning.detour, False, view.legal[game, 0]),
                agent.node,
                targets[:1],
            )
            _paint(obstacles, 0.0, space.danger)
            pilot.done, pilot.length = 0, trace(chart, space, end, path)
            pilot.hopeful = end != goal.node
            plans.minds[game].replans += 1
        actions[game, 0] = advance(chart, agent, pilot, path)
