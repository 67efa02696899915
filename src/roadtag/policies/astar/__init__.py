"""The A* baseline: raiders who replan round danger, and guards who intercept."""

from roadtag.policies.astar.policy import AStar, Planner

__all__ = ["AStar", "Planner"]
