"""Navigate's start, its movers, and what the agent knows of them."""

from typing import NamedTuple

from roadtag import kit
from roadtag.kit import Array, Block, Hops, Kernel, Scene, Scratch, World, helper, routine

NOWHERE = -1
ARRIVAL = 1
_OBSTACLES_OBSERVED = 3
_HALF_WAY_HOPS = 10.0


class Course(NamedTuple):
    """What the game's kernels receive."""

    goal: Array
    obstacles: Array
    """(games, obstacles): nodes; NOWHERE for one that the map has no room for."""
    believed: Array
    """Where the agent last sensed each, unless it has since seen that node free."""
    legal: Array
    hops: Hops
    chance: float
    step_cost: float
    obstacles_known: bool
    at: int
    """Where its slices begin."""


def slices(moves: int) -> dict[str, Block]:
    """`progress` is the steps by which a move nears the goal, if no obstacle is in the way."""
    return {
        "goal": Block(1, ("east", "north", "hops")),
        "obstacles": Block(_OBSTACLES_OBSERVED, ("present", "east", "north")),
        "approach": Block(moves, ("progress", "blocked")),
    }


@helper
def _among(nodes: Array, node: int) -> bool:
    found = False
    for each in nodes:
        found |= each == node
    return found


@helper
def _is_free(scene: Scene, course: Course, game: int, node: int) -> bool:
    taken = node == scene.agents[0].node or node == course.goal[game]
    return not (taken or _among(course.obstacles[game], node))


@routine
def _free_node(scene: Scene, course: Course, game: int) -> int:
    while True:
        node = kit.below(scene.game, len(scene.nodes))
        if _is_free(scene, course, game, node):
            return node


@Kernel
def start(world: World, course: Course, scratch: Scratch, games: Array) -> None:
    """The agent, the goal and the obstacles all stand on different nodes."""
    for game in games:
        scene, obstacles = kit.scene_of(world, game), course.obstacles[game]
        for number in range(len(obstacles)):
            obstacles[number] = course.believed[game, number] = NOWHERE
        kit.start_at(scene, scene.agents[0], kit.below(scene.game, len(scene.nodes)))
        course.goal[game] = NOWHERE
        course.goal[game] = _free_node(scene, course, game)
        for number in range(min(len(obstacles), len(scene.nodes) - 2)):
            obstacles[number] = _free_node(scene, course, game)


@routine
def _drifted(scene: Scene, course: Course, game: int, node: int) -> int:
    """A random adjacent node that is free; or this one, if there is none."""
    here, chosen, options = scene.nodes[node], node, 0
    for move in scene.moves[here.stay + 1 : here.stay + 1 + here.exits]:
        if _is_free(scene, course, game, move.target):
            options += 1
            chosen = move.target + 0 if kit.below(scene.game, options) == 0 else chosen
    return chosen


@Kernel
def apply_rules(world: World, course: Course, scratch: Scratch, games: Array) -> None:
    """The agent arrives; or else one obstacle and then the goal may move."""
    for game in games:
        scene, obstacles = kit.scene_of(world, game), course.obstacles[game]
        agent = scene.agents[0]
        arrived = agent.node == course.goal[game]
        agent.credit = scene.teams[0].points = arrived - course.step_cost
        if arrived:
            kit.emit(scene, agent, ARRIVAL)
            kit.end(scene)
        elif kit.uniform(scene.game) < course.chance:
            number = kit.below(scene.game, len(obstacles))
            if len(obstacles) and obstacles[number] != NOWHERE:
                obstacles[number] = _drifted(scene, course, game, obstacles[number] + 0)
            course.goal[game] = _drifted(scene, course, game, course.goal[game] + 0)


@helper
def _senses(world: World, scene: Scene, node: int) -> bool:
    """With the arc-map sensor, or the neighbour sensor."""
    agent = scene.agents[0]
    here, adjacent = scene.nodes[agent.node], False
    for move in scene.moves[here.stay : here.stay + 1 + here.exits]:
        adjacent |= move.target == node
    return adjacent or kit.in_sight(scene, world.sides[0].arc_map, agent.pose, node)


@Kernel
def look_and_bar(world: World, course: Course, scratch: Scratch, games: Array) -> None:
    """Sense the obstacles, and mask the moves into them."""
    for game in games:
        scene, believed = kit.scene_of(world, game), course.believed[game]
        for number, node in enumerate(course.obstacles[game]):
            if course.obstacles_known or node == NOWHERE or _senses(world, scene, node):
                believed[number] = node
            elif believed[number] != NOWHERE and _senses(world, scene, believed[number]):
                believed[number] = NOWHERE
        here = scene.nodes[scene.agents[0].node]
        for action in range(1, here.exits + 1):
            course.legal[game, 0, action] &= not _among(
                believed, scene.moves[here.stay + action].target
            )


@Kernel
def observe(
    world: World, course: Course, scratch: Scratch, games: Array, observations: Array
) -> None:
    """Write the slices."""
    for turn, game in enumerate(games):
        kit.fetch_row(observations[games[min(turn + 4, len(games) - 1)], 0, course.at :])
        scene = kit.scene_of(world, game)
        row = observations[game, 0, course.at :]
        goal = course.goal[game]
        agent, steps = scene.agents[0], kit.hops_to(course.hops, scene.game.map, goal, scratch)
        kit.encode_offset(agent, scene.nodes[goal], row, 0)
        row[2] = kit.squashed(steps[agent.node], _HALF_WAY_HOPS)
        spots, filled = scratch.spots[:_OBSTACLES_OBSERVED], 0
        for node in course.believed[game]:
            if node != NOWHERE:
                place = scene.nodes[node]
                filled = kit.keep_nearest(
                    spots, filled, 0, place.x - agent.x, place.y - agent.y, node, 0
                )
        for slot in range(filled):
            row[3 + 3 * slot] = 1
            kit.encode_offset(agent, scene.nodes[spots[slot].node], row, 4 + 3 * slot)
        here = scene.nodes[agent.node]
        for action in range(1, here.exits + 1):
            at = 3 + 3 * _OBSTACLES_OBSERVED + 2 * action
            there = scene.moves[here.stay + action].target
            row[at] = max(1.0 * steps[agent.node] - steps[there], -1.0)
            row[at + 1] = not course.legal[game, 0, action]
