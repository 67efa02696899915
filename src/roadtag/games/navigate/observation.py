"""What navigate adds to the observation. docs/games.md describes each feature."""

from roadtag import kit
from roadtag.games.navigate.state import Course
from roadtag.kit import AgentView, Array, GameState, Record, Slice, helper

_OBSTACLES_OBSERVED = 3
_HALF_WAY_HOPS = 10.0


def slices(moves: int) -> dict[str, Slice]:
    """`progress` is the steps by which a move nears the goal, if no obstacle is in the way."""
    return {
        "goal": Slice(1, ("east", "north", "hops"), _encode_goal),
        "obstacles": Slice(_OBSTACLES_OBSERVED, ("present", "east", "north"), _encode_obstacles),
        "approach": Slice(moves, ("progress", "blocked"), _encode_approach),
    }


@helper
def _encode_goal(view: AgentView, course: Course, out: Array) -> None:
    goal = course.goal[view.game]
    hops = kit.hops_to(course.hops, view.state.game.map, goal, view.scratch)
    kit.encode_offset(view.agent, view.state.nodes[goal], out[0], 0)
    out[0, 2] = kit.squashed(hops[view.agent.node], _HALF_WAY_HOPS)


@helper
def _encode_obstacles(view: AgentView, course: Course, out: Array) -> None:
    agent, nodes = view.agent, view.state.nodes
    nearest, filled = view.scratch.nearby[:_OBSTACLES_OBSERVED], 0
    for node in course.believed[view.game]:
        if node != kit.NOWHERE:
            east, north = nodes[node].x - agent.x, nodes[node].y - agent.y
            filled = kit.keep_nearest(nearest, filled, 0, east, north, node, 0)
    for slot in range(filled):
        out[slot, 0] = 1
        kit.encode_offset(agent, nodes[nearest[slot].node], out[slot], 1)


@helper
def _encode_approach(view: AgentView, course: Course, out: Array) -> None:
    goal = course.goal[view.game]
    hops = kit.hops_to(course.hops, view.state.game.map, goal, view.scratch)
    for action in range(1, len(view.options)):
        out[action, 0] = kit.progress_towards(view, view.options[action], hops, goal)
        out[action, 1] = not view.mask[action]


@helper
def _encode_node(
    state: GameState, course: Course, game: int, agent: Record, node: int, out: Array
) -> None:
    out[0] = node == course.goal[game]
    for obstacle in course.believed[game]:
        out[1] = max(out[1], obstacle == node)


NODE_FEATURES = kit.NodeFeatures(("goal", "obstacle"), _encode_node)
