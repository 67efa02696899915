"""Sense, and merge the readings into each team's memory."""

import math

from roadtag.engine.arc_tables import WORD_GROUP, first_row
from roadtag.engine.arcs import in_arc, read_arc
from roadtag.engine.atlas import scene_of
from roadtag.engine.cache_hints import prefetch
from roadtag.engine.jit import Kernel, helper, pasted, unsigned, widened
from roadtag.engine.nearest import keep_nearest
from roadtag.engine.records import NEVER, ArcTables, Array, Record, Scene, Scratch, World

AGENT_SLOTS = 4
OPPONENT, TEAMMATE = 0, 1
_WORTH_SORTING = 48
_USUAL_ACTIONS = 5


@helper
def knows(known: Array, move: int) -> bool:
    """Whether a team has sensed this edge or, for a stay, this node."""
    return bool((known[move >> 6] >> (move & 63)) & 1)


@helper
def stride(team: Record) -> float:
    """How many metres a step covers, going by the roads that the team has stood at."""
    return float(max(team.exit_centimetres, 1) / (100 * max(team.exits_met, 1)))


@helper
def learn_move(known: Array, move: int) -> bool:
    """Add a node or an edge to a team's map. Returns whether it is new."""
    new = not knows(known, move)
    known[move >> 6] |= 1 << (move & 63)
    return new


@helper
def _learn_exits(scene: Scene, team: Record, known: Array, here: Record) -> bool:
    learned = False
    team.exits_met += here.exits
    for move in range(here.stay, here.stay + here.exits + 1):
        team.exit_centimetres += widened(scene.moves[move].length * 100)
        learned |= learn_move(known, move)
        learned |= learn_move(known, scene.nodes[scene.moves[move].target].stay)
    return learned


@helper
def _learn_arc(known: Array, words: Array, pose: Record) -> bool:
    new_bits = 0
    for group in range(pose.first, pose.last, WORD_GROUP):
        for member in range(WORD_GROUP):
            word = words[group + member]
            new_bits |= word.bits & ~known[word.index]
            known[word.index] |= word.bits
    return new_bits != 0


@helper
def sees(scene: Scene, sides: Array, agent: Record, other: Record) -> bool:
    """The agent-arc sensor's test."""
    arc, pose = sides[agent.team].agent_arc, scene.moves[agent.pose]
    east, north = other.x - agent.x, other.y - agent.y
    in_game = agent.alive and other.alive
    return in_game and in_arc(arc, scene.hidden, pose, other.node, east, north)


@helper
def _notice(scene: Scene, agent: Record, slots: Array, number: int, sightings: Array) -> None:
    other, sighting = scene.agents[number], sightings[number]
    tier = TEAMMATE if other.team == agent.team else OPPONENT
    east, north = other.x - agent.x, other.y - agent.y
    agent.in_view = keep_nearest(slots, agent.in_view, tier, east, north, other.node, number)
    if tier == OPPONENT:
        sighting.node, sighting.step = other.node, scene.game.step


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
def _sense_agents(
    scene: Scene, sides: Array, by_x: Array, slots: Array, sightings: Array, places: Array
) -> None:
    """A crowd is swept from west to east, so that agents far apart are never compared."""
    agents = scene.agents
    reach = max(sides[0].agent_arc.range, sides[len(sides) - 1].agent_arc.range)
    too_far_east = math.inf
    if len(agents) >= _WORTH_SORTING:
        _sort_west_to_east(agents, by_x)
        too_far_east = reach
    count = len(by_x)
    xs, ys = places[:count], places[count : 2 * count]
    for position in range(count):
        agent = agents[unsigned(by_x[position])]
        xs[position], ys[position] = agent.x, agent.y
    for position in range(count):
        x, y = xs[position], ys[position]
        for later in range(position + 1, count):
            east, north = xs[unsigned(later)] - x, ys[unsigned(later)] - y
            if east > too_far_east:
                break
            if east * east + north * north <= reach * reach:
                first, second = unsigned(by_x[position]), unsigned(by_x[later])
                for one, other in ((first, second), (second, first)):
                    if sees(scene, sides, agents[one], agents[other]):
                        _notice(scene, agents[one], slots[one], other, sightings)


@pasted
def sense(scene: Scene, world: World, tables: ArcTables, scratch: Scratch, game: int) -> None:
    """Run all three sensors for every agent of a game."""
    state, step = world.state, scene.game.step
    for team, side in enumerate(world.sides):
        known, sites, learned = state.known[game, team], scene.sites[team], False
        poses = tables.poses[first_row(world, scene, team) :]
        for agent in scene.agents[side.first : side.first + side.size]:
            agent.in_view = 0
            if not agent.alive:
                continue
            if sites[agent.node].visited_at == NEVER:
                learned |= _learn_exits(scene, scene.teams[team], known, scene.nodes[agent.node])
            sites[agent.node].visited_at = step
            learned |= _learn_arc(known, tables.words, poses[agent.pose])
        if learned:
            scene.teams[team].last_discovery = step
    by_x, slots, sightings = state.by_x[game], state.in_view[game], state.sightings[game]
    _sense_agents(scene, world.sides, by_x, slots, sightings, scratch.distances)


@helper
def fetch_ahead(scene: Scene, known: Array, tables: ArcTables, start: int, agent: Record) -> None:
    """Start loading what an agent of the next game will need. A batch is far larger than the
    processor's cache, and waiting for each piece in turn would take a third of a step."""
    here, sites = scene.nodes[agent.node], scene.sites[agent.team]
    for action in range(_USUAL_ACTIONS):
        prefetch(sites, scene.moves[here.stay + min(action, here.exits)].target)
    prefetch(known, here.stay >> 6)
    prefetch(tables.words, tables.poses[start + agent.pose].first)
    prefetch(tables.features, (start + agent.pose) * tables.features.shape[1])


@Kernel
def read_agents(world: World, game: int, first: int, size: int, found: Array) -> int:
    """List some agents' nodes, then their poses, then each (seer, other, other's node)."""
    scene, count = scene_of(world, game), 2 * size
    for member in range(size):
        agent = scene.agents[first + member]
        found[member], found[size + member] = agent.node, agent.pose
        for number in range(len(scene.agents) if agent.in_view else 0):
            other = scene.agents[number]
            if number != first + member and sees(scene, world.sides, agent, other):
                found[count], found[count + 1], found[count + 2] = member, number, other.node
                count += 3
    return count


@Kernel
def read_pose(world: World, scratch: Scratch, map_number: int, team: int, pose: int) -> int:
    """`read_arc`, with a team's arc-map sensor."""
    return read_arc(world.atlas, map_number, world.sides[team].arc_map, pose, scratch)
