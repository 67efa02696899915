"""Sense, and merge the readings into each team's memory."""

import math

import numpy as np

from roadtag.engine.cache_hints import prefetch
from roadtag.engine.jit import Kernel, as_index, as_int64, helper, inline_jit
from roadtag.engine.packed_maps import scene_of
from roadtag.engine.records import NEVER, Array, GameState, Record, Scratch, World
from roadtag.engine.rng import scrambled
from roadtag.engine.sensors.arc_tables import WORD_GROUP, ArcTables, first_row, read_untabulated
from roadtag.engine.sensors.arcs import in_arc, read_arc
from roadtag.engine.sensors.nearest import keep_nearest

AGENT_SLOTS = 4
OPPONENT, TEAMMATE = 0, 1
_WORTH_SORTING = 48
_USUAL_MOVES = 5


@helper
def knows(known: Array, move: int) -> bool:
    """Return whether a team's bit set `known` has the edge of this `move`. The move that stays on a
    node stands for that node."""
    return bool((known[move >> 6] >> (move & 63)) & 1)


@helper
def step_length(team: Record) -> float:
    """Return the mean metres of the edges that a team has met. `team` is its `TEAM` record."""
    return float(max(team.exit_centimetres, 1) / (100 * max(team.exits_met, 1)))


@helper
def node_hash(node: int) -> np.uint64:
    """Return the hash of a `node`. A team's `visited_hash` is the XOR of its visited nodes'."""
    return scrambled(np.uint64(node + 1))


@helper
def learn_move(known: Array, move: int) -> bool:
    """Add a node or an edge to a team's map. Returns whether it is new."""
    new = not knows(known, move)
    known[move >> 6] |= 1 << (move & 63)
    return new


@helper
def _learn_exits(state: GameState, team: Record, known: Array, here: Record) -> bool:
    learned = False
    team.exits_met += here.exits
    for move in range(here.stay, here.stay + here.exits + 1):
        team.exit_centimetres += as_int64(state.moves[move].length * 100)
        learned |= learn_move(known, move)
        learned |= learn_move(known, state.nodes[state.moves[move].target].stay)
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
def sees(state: GameState, specs: Array, agent: Record, other: Record) -> bool:
    """The agent-arc sensor's test."""
    arc, pose = specs[agent.team].agent_arc, state.moves[agent.pose]
    east, north = other.x - agent.x, other.y - agent.y
    in_game = agent.alive and other.alive
    return in_game and in_arc(arc, state.hidden, pose, other.node, east, north)


@helper
def _note_sighting(sighting: Record, node: int, step: int) -> None:
    if sighting.step != step:
        sighting.previous = as_int64(sighting.node) if sighting.step == step - 1 else -1
    if sighting.node != node or sighting.step == NEVER:
        sighting.since = step
    sighting.node, sighting.step = node, step


@helper
def _notice(state: GameState, agent: Record, slots: Array, number: int, sightings: Array) -> None:
    other, sighting = state.agents[number], sightings[number]
    tier = TEAMMATE if other.team == agent.team else OPPONENT
    east, north = other.x - agent.x, other.y - agent.y
    agent.in_view = keep_nearest(slots, agent.in_view, tier, east, north, other.node, number)
    if tier == OPPONENT:
        _note_sighting(sighting, other.node, state.game.step)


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
    state: GameState, specs: Array, by_x: Array, slots: Array, sightings: Array, places: Array
) -> None:
    """A crowd is swept from west to east, so that agents far apart are never compared."""
    agents = state.agents
    reach = max(specs[0].agent_arc.range, specs[len(specs) - 1].agent_arc.range)
    too_far_east = math.inf
    if len(agents) >= _WORTH_SORTING:
        _sort_west_to_east(agents, by_x)
        too_far_east = reach
    count = len(by_x)
    xs, ys = places[:count], places[count : 2 * count]
    for position in range(count):
        agent = agents[as_index(by_x[position])]
        xs[position], ys[position] = agent.x, agent.y
    for position in range(count):
        x, y = xs[position], ys[position]
        for later in range(position + 1, count):
            east, north = xs[as_index(later)] - x, ys[as_index(later)] - y
            if east > too_far_east:
                break
            if east * east + north * north <= reach * reach:
                first, second = as_index(by_x[position]), as_index(by_x[later])
                for one, other in ((first, second), (second, first)):
                    if sees(state, specs, agents[one], agents[other]):
                        _notice(state, agents[one], slots[one], other, sightings)


@inline_jit
def run_sensors(
    state: GameState, world: World, tables: ArcTables, scratch: Scratch, game: int
) -> None:
    """Run all three sensors for every agent of a game."""
    step = state.game.step
    for team, spec in enumerate(world.team_specs):
        known, visited_at, learned = world.state.known[game, team], state.visited_at[team], False
        poses = tables.poses[first_row(world, state, team) :]
        for agent in state.agents[spec.first : spec.first + spec.size]:
            agent.in_view = 0
            if not agent.alive:
                continue
            if visited_at[agent.node] == NEVER:
                state.teams[team].visited_hash ^= node_hash(agent.node)
                learned |= _learn_exits(state, state.teams[team], known, state.nodes[agent.node])
            visited_at[agent.node] = step
            if not spec.roads_known:
                learned |= _learn_arc(known, tables.words, poses[agent.pose])
        if learned:
            state.teams[team].last_discovery = step
    batch = world.state
    by_x, slots, sightings = batch.by_x[game], batch.in_view[game], batch.sightings[game]
    _sense_agents(state, world.team_specs, by_x, slots, sightings, scratch.distances)


@helper
def sense_untabulated(world: World, tables: ArcTables, scratch: Scratch, game: int) -> None:
    """Complete `run_sensors` where a very long range has left poses out of the tables."""
    state = scene_of(world, game)
    for agent in state.agents:
        known, learned = world.state.known[game, agent.team], False
        for index in range(read_untabulated(world, tables, scratch, state, agent)):
            learned |= learn_move(known, scratch.moves[index])
        if learned:
            state.teams[agent.team].last_discovery = state.game.step


@helper
def reveal(world: World, game: int, number: int) -> None:
    """Let the opponents of the agent with the index `number` know where it stands now, in the
    `world`'s game with the index `game`. An index that is no agent's raises IndexError."""
    if not 0 <= number < world.state.agents.shape[1]:
        raise IndexError("reveal() was given a number that is no agent's.")
    node, step = world.state.agents[game, number].node, world.state.games[game].step
    _note_sighting(world.state.sightings[game, number], node, step)


@helper
def prefetch_neighbours(state: GameState, agent: Record, by_node: Array) -> None:
    """Start loading the entries of the array `by_node` for the node of `agent` in the game `state`
    and for the nodes next to it. It changes no result."""
    here = state.nodes[agent.node]
    for action in range(_USUAL_MOVES):  # A loop of fixed length has no branch to mispredict.
        prefetch(by_node, state.moves[as_index(here.stay + min(action, here.exits))].target)


@helper
def fetch_ahead(
    state: GameState, known: Array, tables: ArcTables, start: int, agent: Record
) -> None:
    """Start loading what an agent of the next game will need. A batch is far larger than the
    processor's cache, and waiting for each piece in turn would take a third of a step."""
    prefetch_neighbours(state, agent, state.visited_at[agent.team])
    prefetch(known, state.nodes[agent.node].stay >> 6)
    prefetch(tables.words, tables.poses[start + agent.pose].first)
    prefetch(tables.features, (start + agent.pose) * tables.features.shape[1])


@Kernel
def read_agents(world: World, game: int, first: int, size: int, found: Array) -> int:
    """List some agents' nodes, then their poses, then each (seer, other, other's node)."""
    state, count = scene_of(world, game), 2 * size
    for member in range(size):
        agent = state.agents[first + member]
        found[member], found[size + member] = agent.node, agent.pose
        for number in range(len(state.agents) if agent.in_view else 0):
            other = state.agents[number]
            if number != first + member and sees(state, world.team_specs, agent, other):
                found[count], found[count + 1], found[count + 2] = member, number, other.node
                count += 3
    return count


@Kernel
def read_pose(world: World, scratch: Scratch, map_number: int, team: int, pose: int) -> int:
    """`read_arc`, with a team's arc-map sensor."""
    return read_arc(world.maps, map_number, world.team_specs[team].arc_map, pose, scratch)
