"""Sense, and merge the readings into each team's memory."""

import math
from typing import Any

import numpy as np

from roadtag.engine.cache_hints import prefetch
from roadtag.engine.jit import Kernel, as_index, as_int64, helper, inline_jit
from roadtag.engine.packed_maps import scene_of
from roadtag.engine.records import NEVER, Array, GameState, Record, Scratch, World
from roadtag.engine.rng import scrambled
from roadtag.engine.sensors.arc_tables import WORD_GROUP, ArcTables, first_row, read_untabulated
from roadtag.engine.sensors.arcs import read_arc
from roadtag.engine.sensors.nearest import keep_nearest
from roadtag.engine.sensors.recall import sightings_of
from roadtag.engine.sensors.visibility import sees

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
def learn_exits(state: GameState, known: Array, here: Record) -> bool:
    """Add the neighbour sensor's reading at the node `here`. Returns whether any of it is new."""
    learned = False
    for move in range(here.stay, here.stay + here.exits + 1):
        learned |= learn_move(known, move)
        learned |= learn_move(known, state.nodes[state.moves[move].target].stay)
    return learned


@helper
def visit(state: GameState, agent: Record) -> bool:
    """Tell an agent's team of the node that it stands on. Returns whether it learnt anything."""
    team, here, learned = state.teams[agent.team], state.nodes[agent.node], False
    if state.visited_at[agent.team, agent.node] == NEVER:
        team.visited_hash ^= node_hash(agent.node)
        team.exits_met += here.exits
        for move in range(here.stay, here.stay + here.exits + 1):
            team.exit_centimetres += as_int64(state.moves[move].length * 100)
        learned = learn_exits(state, state.known[agent.team], here)
    state.visited_at[agent.team, agent.node] = state.game.step
    return learned


@helper
def learn_arc(known: Array, words: Array, pose: Record) -> bool:
    """Add a reading from the tables. Returns whether any of it is new."""
    new_bits = 0
    for group in range(pose.first, pose.last, WORD_GROUP):
        for member in range(WORD_GROUP):
            word = words[group + member]
            new_bits |= word.bits & ~known[word.index]
            known[word.index] |= word.bits
    return new_bits != 0


@helper
def _note_sighting(sighting: Record, agent: Record, step: int) -> None:
    if sighting.step != step:
        sighting.previous = as_int64(sighting.node) if sighting.step == step - 1 else -1
    has_moved = (sighting.node != agent.node) | (sighting.x != agent.x) | (sighting.y != agent.y)
    if has_moved or sighting.step == NEVER:
        sighting.since = step
    sighting.x, sighting.y, sighting.node, sighting.step = agent.x, agent.y, agent.node, step


@helper
def _notice(state: GameState, agent: Record, slots: Array, number: int) -> None:
    other = state.agents[number]
    tier = TEAMMATE if other.team == agent.team else OPPONENT
    east, north = other.x - agent.x, other.y - agent.y
    agent.in_view = keep_nearest(slots, agent.in_view, tier, east, north, other.node, number)
    if tier == OPPONENT:
        _note_sighting(state.sightings[number], other, state.game.step)
        if agent.memory != agent.team:
            _note_sighting(sightings_of(state, agent.memory)[number], other, state.game.step)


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
def sense_agents(
    state: GameState, eyes: Any, reach: float, by_x: Array, slots: Array, places: Array
) -> None:
    """Run every agent-arc sensor. `eyes` holds the units and the skyline, as `sees` takes them.

    No sensor sees beyond `reach`. A crowd is swept from west to east, so that agents far apart are
    never compared.
    """
    agents = state.agents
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
                    if sees(state, eyes[0], eyes[1], one, other):
                        _notice(state, agents[one], slots[one], other)


@inline_jit
def run_sensors(
    state: GameState, world: World, tables: ArcTables, units: Array, scratch: Scratch, game: int
) -> None:
    """Run all three sensors for every agent of a game that has no units and no radio."""
    specs = world.team_specs
    for team, spec in enumerate(specs):
        poses, learned = tables.poses[first_row(world, state, team) :], False
        for agent in state.agents[spec.first : spec.first + spec.size]:
            agent.in_view = 0
            if agent.alive:
                learned |= visit(state, agent)
                if not spec.roads_known:
                    learned |= learn_arc(state.known[team], tables.words, poses[agent.pose])
        if learned:
            state.teams[team].last_discovery = state.game.step
    reach = max(specs[0].agent_arc.range, specs[len(specs) - 1].agent_arc.range)
    by_x, slots = world.state.by_x[game], world.state.in_view[game]
    sense_agents(state, (units, None), reach, by_x, slots, scratch.distances)


@helper
def sense_untabulated(world: World, own: Any, scratch: Scratch, game: int) -> None:
    """Complete `run_sensors` where a very long range has left poses out of the tables."""
    state = scene_of(world, game)
    for agent in state.agents:
        known, learned = world.state.known[game, agent.team], False
        for index in range(read_untabulated(world, own.poses, scratch, state, agent)):
            learned |= learn_move(known, scratch.moves[index])
        if learned:
            state.teams[agent.team].last_discovery = state.game.step


@helper
def reveal(world: World, game: int, number: int) -> None:
    """Let the opponents of the agent with the index `number` know where it stands now, in the
    `world`'s game with the index `game`. An index that is no agent's raises IndexError."""
    if not 0 <= number < world.state.agents.shape[1]:
        raise IndexError("reveal() was given a number that is no agent's.")
    agent, step = world.state.agents[game, number], world.state.games[game].step
    for at in range(number, world.state.sightings.shape[1], world.state.agents.shape[1]):
        _note_sighting(world.state.sightings[game, at], agent, step)  # In every memory.


@helper
def prefetch_neighbours(state: GameState, agent: Record, by_node: Array) -> None:
    """Start loading the entries of the array `by_node` for the node of `agent` in the game `state`
    and for the nodes next to it. It changes no result."""
    here = state.nodes[agent.node]
    for action in range(_USUAL_MOVES):  # A loop of fixed length has no branch to mispredict.
        prefetch(by_node, state.moves[as_index(here.stay + min(action, here.exits))].target)


@helper
def fetch_ahead(state: GameState, known: Array, tables: ArcTables, start: int, number: int) -> None:
    """Start loading what an agent of the next game will need. A batch is far larger than the
    processor's cache, and waiting for each piece in turn would take a third of a step."""
    agent = state.agents[number]
    prefetch_neighbours(state, agent, state.visited_at[agent.team])
    prefetch(known, state.nodes[agent.node].stay >> 6)
    prefetch(state.sightings, number)
    prefetch(tables.words, tables.poses[start + agent.pose].first)
    prefetch(tables.features, (start + agent.pose) * tables.features.shape[1])


@Kernel
def read_agents(world: World, eyes: Any, game: int, first: int, size: int, found: Array) -> int:
    """List some agents' nodes, then their poses, then each (seer, other, other's node)."""
    state, count = scene_of(world, game), 2 * size
    for member in range(size):
        agent = state.agents[first + member]
        found[member], found[size + member] = agent.node, agent.pose
        for number in range(len(state.agents) if agent.in_view else 0):
            other = state.agents[number]
            if number != first + member and sees(state, eyes[0], eyes[1], first + member, number):
                found[count], found[count + 1], found[count + 2] = member, number, other.node
                count += 3
    return count


@Kernel
def read_pose(world: World, scratch: Scratch, map_number: int, arcs: Array, pose: int) -> int:
    """`read_arc`, with the first of `arcs`."""
    return read_arc(world.maps, map_number, arcs[0], pose, scratch)
