"""The graph round each agent: the known nodes that are fewest hops away, as padded arrays."""

import hashlib
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from roadtag.engine.jit import Kernel, as_index, helper, routine
from roadtag.engine.movement import destination, is_harmless, open_exits
from roadtag.engine.observations.slices import encode_offset, freshness, recency, squashed
from roadtag.engine.packed_maps import scene_of
from roadtag.engine.records import NEVER, Array, GameState, PackedMaps, Record, Scratch, World
from roadtag.engine.scratch import clear
from roadtag.engine.sensors.recall import MEMORY_STEPS, sightings_of
from roadtag.engine.sensors.sensing import knows, learn_move
from roadtag.engine.sensors.visibility import read_map, sees

MAX_NODES = 4096
PADDING = -1
FEATURES = tuple("present east north hops unvisited recency opponent teammates home".split())
"""Those that every game's nodes have. docs/observations.md describes them."""
_OPPONENT, _TEAMMATES, _HOME = map(FEATURES.index, ("opponent", "teammates", "home"))
_GAMES_OWN = len(FEATURES)
_HALF_WAY_HOPS = 5.0


class Graphs(NamedTuple):
    """A graph for each agent, padded to one size. The first axes, `...`, are (games, agents)."""

    nodes: Array
    """int32, shape (..., nodes): the map's node in each slot, the agent's own first. -1 pads."""
    features: Array
    """float32 in [-1, 1], shape (..., nodes, features). Zeros pad."""
    edges: Array
    """int32, shape (..., edges, 2): the slots of each edge's source and target. -1 pads."""
    lengths: Array
    """float32, shape (..., edges): each edge's length along the road, in metres. Zeros pad."""
    actions: Array
    """int32, shape (..., actions): the slot that each move leads to. It is -1 for an exit that
    does not exist, and for an action that is no move."""


class NodeFeatures(NamedTuple):
    """What a game adds to each node of a graph."""

    names: tuple[str, ...]
    encode: Callable[[GameState, Any, int, Record, int, Array], None]
    """A helper that takes `(state, own, game, agent, node, out)`, and writes what the team of
    `agent` knows of `node` to `out`, which has a float for each name and starts as zeros."""


@helper
def no_features(
    state: GameState, own: Any, game: int, agent: Record, node: int, out: Array
) -> None:
    """The encoder of a game that adds none."""


@helper
def _slot_of(node: int, slots: Array, nodes: Array, count: int) -> int:
    """`slots` is never cleared, so an entry counts only if its slot holds that node."""
    slot = as_index(slots[node])
    return slot if slot < count and nodes[slot] == node else PADDING


@routine
def _read_alone(
    maps: PackedMaps, state: GameState, eyes: Any, number: int, scratch: Scratch
) -> None:
    """Set `scratch.distances` to the bit set of what one agent's sensors read now."""
    agent, known = state.agents[number], scratch.distances.view(state.known.dtype)
    for word in range(len(state.moves) // 64 + 1):
        known[word] = 0
    for move in scratch.moves[: read_map(maps, state, eyes[1], agent, eyes[0][number], scratch)]:
        learn_move(known, move)
    here = state.nodes[agent.node]
    for move in range(here.stay, here.stay + here.exits * (not agent.flies) + 1):
        learn_move(known, move)


@helper
def _search(
    state: GameState, known: Array, lengths: Array, agent: Record, scratch: Scratch, graph: Graphs
) -> int:
    """Fill the nodes and edges breadth first, and each node's hops in `scratch.moves`."""
    nodes, edges, slots, hops = graph.nodes, graph.edges, scratch.nodes, scratch.moves
    nodes[0], slots[agent.node], hops[0] = agent.node, 0, 0
    count, listed, source = 1, 0, 0
    while source < count * agent.alive:
        here = state.nodes[as_index(nodes[source])]
        for move in range(here.stay + 1, here.stay + here.exits + 1):
            if not knows(known, move):
                continue
            target = state.moves[move].target
            slot = _slot_of(target, slots, nodes, count)
            if slot < 0 and count < len(nodes):
                nodes[count], slots[target], hops[count] = target, count, hops[source] + 1
                slot, count = count, count + 1
            if slot >= 0 and listed < len(edges):
                edges[listed, 0], edges[listed, 1] = source, slot
                graph.lengths[listed], listed = lengths[move], listed + 1
        source += 1
    _pad(nodes[count:], PADDING)
    _pad(edges[listed:], PADDING)
    _pad(graph.lengths[listed:], 0)
    return count


@helper
def _pad(array: Array, value: int) -> None:
    values = array.flat
    for index in range(array.size):
        values[index] = value


@helper
def _mark_agents(
    state: GameState, eyes: Any, shared: bool, number: int, slots: Array, graph: Graphs, count: int
) -> None:
    """Without shared memory, an agent knows of only those whom it sees itself."""
    agent, features = state.agents[number], graph.features
    for index in range(len(state.agents) * agent.alive):
        other, seen = state.agents[index], sightings_of(state, agent.memory)[index]
        node, age, is_opponent = other.node, 0, other.team != agent.team
        is_told = shared and (is_opponent or other.memory == agent.memory)
        if index == number or (is_opponent and is_harmless(other)):
            continue
        if not (is_told or sees(state, eyes[0], eyes[1], number, index)):
            continue
        if is_opponent and shared:
            node, age = seen.node, state.game.step - seen.step
        slot = _slot_of(node, slots, graph.nodes, count)
        if age <= MEMORY_STEPS and slot >= 0:
            if is_opponent:
                features[slot, _OPPONENT] = max(features[slot, _OPPONENT], freshness(age))
            elif other.alive:  # This takes n / (n + 1) to the same for n + 1.
                features[slot, _TEAMMATES] = 1 / (2 - features[slot, _TEAMMATES])
    slot = _slot_of(agent.home, slots, graph.nodes, count)
    if slot >= 0:
        features[slot, _HOME] = 1


@cache
def graph_kernel(encode_node: Callable[..., None]) -> Kernel:
    """The kernel that builds graphs, with a game's encoder of node features inlined."""

    def build_graphs(
        world: World,
        own: Any,
        eyes: Any,
        road_lengths: Array,
        first_agent: int,
        scratch: Scratch,
        games: Array,
        graphs: Graphs,
    ) -> None:
        for game in games:
            state = scene_of(world, game)
            lengths = road_lengths[world.maps.info[state.game.map].first_move :]
            for row in range(graphs.nodes.shape[1]):
                number, at = first_agent + row, (game, row)
                agent = state.agents[number]
                spec, known = world.team_specs[agent.team], state.known[agent.memory]
                if not (spec.shared_memory or spec.roads_known):
                    _read_alone(world.maps, state, eyes, number, scratch)
                    known = scratch.distances.view(known.dtype)
                graph = Graphs(
                    graphs.nodes[at], graphs.features[at], graphs.edges[at], graphs.lengths[at],
                    graphs.actions[at],
                )  # fmt: skip
                count = _search(state, known, lengths, agent, scratch, graph)
                clear(graph.features)
                for slot in range(count):
                    node, out = as_index(graph.nodes[slot]), graph.features[slot]
                    out[0], out[3] = 1, squashed(scratch.moves[slot], _HALF_WAY_HOPS)
                    encode_offset(agent, state.nodes[node], out, 1)
                    if spec.shared_memory:
                        visited_at = state.visited_at[agent.memory, node]
                        out[4], out[5] = visited_at == NEVER, recency(state.game.step, visited_at)
                    encode_node(state, own, game, agent, node, out[_GAMES_OWN:])
                _mark_agents(state, eyes, spec.shared_memory, number, scratch.nodes, graph, count)
                _pad(graph.actions, PADDING)
                for action in range(open_exits(state, agent) + 1):
                    target = destination(state, agent, action)
                    graph.actions[action] = _slot_of(target, scratch.nodes, graph.nodes, count)

    # Both the cache and the linker tell kernels apart by name, so each build needs its own.
    name = f"{encode_node.__module__}.{encode_node.__qualname__}"
    build_graphs.__qualname__ = f"graphs_{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    return Kernel(build_graphs, [encode_node])
