"""`astar`: the baseline of navigate.

The agent runs A* to the goal round the obstacles that it knows of, and follows that shortest path.
It plans again whenever the goal or an obstacle has moved, and waits if there is no path. With a
horizon, it plans again at every step until the goal is within it. It uses no randomness.

A unit with a speed takes the quickest path, and plans only on nodes. A drone flies straight there.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
import pydantic

from roadtag import kit
from roadtag.games.navigate.state import TeamInfo
from roadtag.kit import Array, Kernel, PolicyContext, Record, TeamView, helper


class _Workspace(NamedTuple):
    horizon: int
    turns: Array
    plans: Array
    paths: Array
    planned_for: Array
    """(games, 1 + obstacles): where the goal and the obstacles were at the last plan."""
    longest_step: Array
    """(maps,): dividing distances by this many metres keeps the heuristic admissible."""
    steps: Array
    goal: Array


class AStar(kit.ScriptedPolicy):
    """Takes a shortest path round the known obstacles, and replans when anything has moved.

    Attributes:
        horizon: The agent plans at most this many steps ahead. With None, it plans all the way.
    """

    name = "astar"
    game = "navigate"
    plays_units = True
    horizon: Annotated[kit.Whole, pydantic.Field(ge=1, le=1_000_000)] | None = None

    def join(self, context: PolicyContext) -> kit.Planner:
        planner, maps = kit.Planner(context), context.view.maps
        (steps,) = kit.travel_times(context).steps
        longest = np.maximum.reduceat(maps.moves["length"] / steps, maps.info["first_move"])
        work = _Workspace(
            self.horizon or -kit.NEVER,
            planner.turns,
            planner.plans,
            planner.paths,
            planned_for=np.zeros(np.add(context.info.believed.shape, (0, 1)), np.int64),
            longest_step=np.maximum(longest, 1e-9).astype(float),
            steps=steps,
            goal=np.empty(1, kit.record(x="f8", y="f8", node="u4")),
        )
        views = context.view, context.units, context.info
        planner.act = kit.bind_policy(_choose_actions, views, work, planner.workspace)
        return planner


@helper
def _has_changed(goal: int, obstacles: Array, planned_for: Array) -> bool:
    """Return whether the goal or an obstacle has moved, and note where they are now."""
    changed = planned_for[0] != goal
    planned_for[0] = goal
    for number, node in enumerate(obstacles):
        changed |= planned_for[number + 1] != node
        planned_for[number + 1] = node
    return bool(changed)


@helper
def _mark_obstacles(obstacles: Array, cost: float, danger: Array) -> None:
    for node in obstacles:
        if node != kit.NOWHERE:
            danger[node] = cost


@helper
def _keep_going(agent: Record, unit: Record, legal: Array, goal: Record) -> int:
    """Between nodes it turns back only if an obstacle has moved to the node ahead."""
    if agent.flies:
        return kit.fly_towards(goal.x - agent.x, goal.y - agent.y, unit.speed, legal)
    return kit.GO_ON if legal[kit.GO_ON] else int(kit.TURN_BACK * legal[kit.TURN_BACK])


@Kernel
def _choose_actions(
    view: TeamView,
    units: kit.UnitView,
    info: TeamInfo,
    work: _Workspace,
    space: kit.SearchSpace,
    games: Array,
    actions: Array,
) -> None:
    for game in games:
        agent, plan, path = view.agents[game, 0], work.plans[game, 0], work.paths[game, 0]
        pace = work.longest_step[view.map[game]]
        roads = kit.roads_known_to(view, units, game, 0, work.steps, pace, view.visited_at[game])
        obstacles, legal, turn = info.believed[game], view.legal[game, 0], work.turns[game]
        anew = kit.begins_anew(turn, view.step[game], view.policy_seed[game])
        turn.replans *= not anew
        if not agent.on_node:
            plan.length *= not anew
            actions[game, 0] = _keep_going(
                agent, units.units[0], legal, roads.nodes[info.goal[game]]
            )
            continue
        stale = _has_changed(info.goal[game], obstacles, work.planned_for[game]) or anew
        if not stale:
            kit.drop_if_barred(roads, agent, legal, plan, path)
        # A plan that ends short of the goal is made again at every step, so its horizon recedes.
        if stale or plan.hopeful or plan.done >= plan.length or agent.node != plan.expected:
            goal, there = work.goal[0], roads.nodes[info.goal[game]]
            goal.node, goal.x, goal.y = info.goal[game], there.x, there.y
            _mark_obstacles(obstacles, math.inf, space.danger)
            params = kit.SearchParams(work.horizon, 1.0, 1.0, legal, path[:0], 1.0)
            end = kit.search(roads, space, params, agent.node, work.goal)
            _mark_obstacles(obstacles, 0.0, space.danger)
            plan.done, plan.length = 0, kit.trace(roads, space, end, path)
            plan.hopeful = end != goal.node
            turn.replans += 1
        actions[game, 0] = kit.advance(roads, agent, plan, path)
