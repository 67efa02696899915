"""Sense, and merge the readings into each team's memory."""

from roadtag.engine.arcs import in_arc, read_arc
from roadtag.engine.atlas import scene_of
from roadtag.engine.jit import Kernel, helper, routine
from roadtag.engine.nearest import keep_nearest
from roadtag.engine.records import NEVER, ArcTables, Array, Record, Scene, Scratch, World

AGENT_SLOTS = 4
OPPONENT, TEAMMATE = 0, 1


@helper
def knows(known: Array, move: int) -> bool:
    """Whether a team has sensed this edge or, for a stay, this node."""
    return bool((known[move >> 6] >> (move & 63)) & 1)


@helper
def stride(team: Record) -> float:
    """How many metres a step covers, going by the roads that the team has stood at."""
    return float(max(team.exit_centimetres, 1) / (100 * max(team.exits_met, 1)))


@helper
def _learn(team: Record, known: Array, word: int, bits: int) -> None:
    team.roads_learned += (bits & ~known[word]) != 0
    known[word] |= bits


@helper
def _learn_move(team: Record, known: Array, move: int) -> None:
    _learn(team, known, move >> 6, 1 << (move & 63))


@helper
def _sense_neighbours(scene: Scene, agent: Record, known: Array, visited_at: Array) -> None:
    if visited_at[agent.node] == NEVER:
        team, here = scene.teams[agent.team], scene.nodes[agent.node]
        team.exits_met += here.exits
        for move in range(here.stay, here.stay + here.exits + 1):
            team.exit_centimetres += round(scene.moves[move].length * 100)
            _learn_move(team, known, move)
            _learn_move(team, known, scene.nodes[scene.moves[move].target].stay)
    visited_at[agent.node] = scene.game.step


@helper
def sees(scene: Scene, sides: Array, agent: Record, other: Record) -> bool:
    """The agent-arc sensor's test."""
    arc, pose = sides[agent.team].agent_arc, scene.moves[agent.pose]
    in_game = agent.alive and other.alive
    return in_game and in_arc(arc, pose, other.node, other.x - agent.x, other.y - agent.y)


@routine
def _notice(scene: Scene, agent: Record, slots: Array, other: Record, sighting: Record) -> None:
    tier = TEAMMATE if other.team == agent.team else OPPONENT
    east, north = other.x - agent.x, other.y - agent.y
    agent.in_view = keep_nearest(slots, agent.in_view, tier, east, north, other.node, 0)
    if tier == OPPONENT:
        sighting.node, sighting.step = other.node, scene.game.step
        scene.teams[agent.team].last_sighting = scene.game.step


@helper
def _sort_west_to_east(agents: Array, by_x: Array) -> None:
    """An insertion sort, as the order barely changes in a step."""
    for position in range(1, len(by_x)):
        number = by_x[position]
        while position > 0 and agents[by_x[position - 1]].x > agents[number].x:
            by_x[position] = by_x[position - 1]
            position -= 1
        by_x[position] = number


@helper
def _sense_agents(scene: Scene, sides: Array, by_x: Array, slots: Array, sightings: Array) -> None:
    """Sweep from west to east, so that only agents within range of each other are compared."""
    agents = scene.agents
    reach = 0.0
    for side in sides:
        reach = max(reach, side.agent_arc.range * 1.000001)
    _sort_west_to_east(agents, by_x)
    for position in range(len(by_x)):
        west = by_x[position]
        for onward in range(position + 1, len(by_x)):
            east = by_x[onward]
            if agents[east].x - agents[west].x > reach:
                break
            if abs(agents[east].y - agents[west].y) > reach:
                continue
            for one, other in ((west, east), (east, west)):
                if sees(scene, sides, agents[one], agents[other]):
                    _notice(scene, agents[one], slots[one], agents[other], sightings[other])


@helper
def table_row(world: World, scene: Scene, agent: Record) -> int:
    """Where the arc tables describe this agent's pose."""
    first_move = world.atlas.maps[scene.game.map].first_move
    return int(world.sides[agent.team].first_pose + first_move + agent.pose)


@Kernel
def sense(world: World, tables: ArcTables, scratch: Scratch, games: Array) -> None:
    """Run all three sensors for every agent."""
    state = world.state
    for game in games:
        scene = scene_of(world, game)
        for agent in scene.agents:
            agent.in_view = 0
            if not agent.alive:
                continue
            team, known = scene.teams[agent.team], state.known[game, agent.team]
            _sense_neighbours(scene, agent, known, state.visited_at[game, agent.team])
            pose = tables.poses[table_row(world, scene, agent)]
            for index in range(pose.first, pose.last):
                _learn(team, known, tables.words[index].index, tables.words[index].bits)
            if pose.first < 0:
                arc = world.sides[agent.team].arc_map
                for index in range(read_arc(world.atlas, scene.game.map, arc, agent.pose, scratch)):
                    _learn_move(team, known, scratch.moves[index])
        _sense_agents(
            scene, world.sides, state.by_x[game], state.in_view[game], state.sightings[game]
        )


@Kernel
def read_sensors(world: World, scratch: Scratch, game: int, number: int, seen: Array) -> int:
    """One agent's exact readings: flag the agents that it sees, and run `read_arc`."""
    scene = scene_of(world, game)
    agent = scene.agents[number]
    for other in range(len(seen)):
        seen[other] = other != number and sees(scene, world.sides, agent, scene.agents[other])
    arc = world.sides[agent.team].arc_map
    return read_arc(world.atlas, scene.game.map, arc, agent.pose, scratch)
