"""Navigate's start, its movers, and what the agent knows of them."""

from roadtag import kit
from roadtag.games.navigate.state import Course
from roadtag.kit import Array, GameState, Inline, Kernel, Scratch, World, helper, routine

ARRIVAL = 1


@helper
def _among(nodes: Array, node: int) -> bool:
    found = False
    for each in nodes:
        found |= each == node
    return found


@helper
def _is_free(state: GameState, course: Course, game: int, node: int) -> bool:
    taken = node == state.agents[0].node or node == course.goal[game]
    return not (taken or _among(course.obstacles[game], node))


@routine
def _free_node(state: GameState, course: Course, game: int) -> int:
    while True:
        node = kit.randint(state.game, len(state.nodes))
        if _is_free(state, course, game, node):
            return node


@Kernel
def start(world: World, course: Course, scratch: Scratch, games: Array) -> None:
    """The agent, the goal and the obstacles all stand on different nodes."""
    for game in games:
        state, obstacles = kit.scene_of(world, game), course.obstacles[game]
        for number in range(len(obstacles)):
            obstacles[number] = course.believed[game, number] = kit.NOWHERE
        kit.start_at(state, state.agents[0], kit.randint(state.game, len(state.nodes)))
        course.goal[game] = kit.NOWHERE
        course.goal[game] = _free_node(state, course, game)
        for number in range(min(len(obstacles), len(state.nodes) - 2)):
            obstacles[number] = _free_node(state, course, game)


@helper
def _drifted(state: GameState, course: Course, game: int, node: int) -> int:
    """A random adjacent node that is free; or this one, if there is none."""
    here, chosen, options = state.nodes[node], node, 0
    for move in state.moves[here.stay + 1 : here.stay + 1 + here.exits]:
        if _is_free(state, course, game, move.target):
            options += 1
            chosen = kit.as_int64(move.target) if kit.randint(state.game, options) == 0 else chosen
    return chosen


@Kernel
def apply_rules(world: World, course: Course, scratch: Scratch, games: Array) -> None:
    """The agent arrives; or else one obstacle and then the goal may move."""
    for game in games:
        state, obstacles = kit.scene_of(world, game), course.obstacles[game]
        agent = state.agents[0]
        arrived = agent.on_node and agent.node == course.goal[game]
        if agent.flies:
            arrived = kit.is_over(state, 0, state.nodes[course.goal[game]])
        agent.credit = state.teams[0].points = arrived - course.step_cost
        if arrived:
            kit.emit(state, agent, ARRIVAL)
            kit.end(state)
        elif kit.uniform(state.game) < course.move_chance:
            number = kit.randint(state.game, len(obstacles))
            if len(obstacles) and obstacles[number] != kit.NOWHERE:
                obstacles[number] = _drifted(state, course, game, kit.as_int64(obstacles[number]))
            course.goal[game] = _drifted(state, course, game, kit.as_int64(course.goal[game]))


@helper
def _senses(state: GameState, course: Course, node: int) -> bool:
    """With the arc-map sensor, or the neighbour sensor."""
    agent, unit, adjacent = state.agents[0], course.units[0], False
    for action in range(kit.open_exits(state, agent) + 1):
        adjacent |= kit.destination(state, agent, action) == node
    return adjacent or kit.sees_node(state, course.skyline, unit.arc_map, agent, unit, node)


@Inline
def sense_obstacles(world: World, course: Course, scratch: Scratch, game: int) -> None:
    """Update where the agent believes the obstacles to be."""
    state, believed = kit.scene_of(world, game), course.believed[game]
    for number, node in enumerate(course.obstacles[game]):
        if course.obstacles_known or node == kit.NOWHERE or _senses(state, course, node):
            believed[number] = node
        elif believed[number] != kit.NOWHERE and _senses(state, course, believed[number]):
            believed[number] = kit.NOWHERE


@Inline
def bar_obstacles(world: World, course: Course, scratch: Scratch, game: int) -> None:
    """Mask the moves into an obstacle. The agent always senses one that is next to it."""
    state = kit.scene_of(world, game)
    agent = state.agents[0]
    for action in range(1, kit.open_exits(state, agent) * (not agent.flies) + 1):
        there = kit.destination(state, agent, action)
        course.legal[game, 0, action] &= not _among(course.believed[game], there)
