"""Take in an arc-map reading that no table has, since it was made between nodes or in the air.

This is most of the work of a step with units. Loops of fixed length and arithmetic stand in for
branches, which the processor could not predict.
"""

import numpy as np

from roadtag.engine.jit import as_index, as_int64, helper
from roadtag.engine.packed_maps import squared_distance
from roadtag.engine.records import Array, GameState, Record, Scratch
from roadtag.engine.sensors.arcs import ARC_SLOTS, encode_slots
from roadtag.engine.sensors.nearest import keep_nearest
from roadtag.engine.sensors.sensing import learn_move

_USUAL_EXITS = 4
_RANKED = 32
"""A reading with more nodes than fit the slots is ranked, if it has no more than this."""
_LAST_KEY = 2**31 - 1


@helper
def _learn_bits(known: Array, first: int, bits: int) -> int:
    """Set the bits of a few moves from `first` on, which may span two words. Returns the new."""
    word, shift = first >> 6, first & 63
    following = as_index(min(word + 1, len(known) - 1))
    low, high = bits << shift, (bits >> 1) >> (63 - shift)
    new = low & ~known[word] | high & ~known[following]
    known[word] |= low
    known[following] |= high
    return int(new)


@helper
def learn_reading(
    state: GameState, known: Array, agent: Record, seen: Array, scratch: Scratch
) -> bool:
    """Add the nodes `seen` and the edges among them to a memory. Returns whether any is new.

    It leaves each node's number of such edges in `scratch.moves`.
    """
    marks, nodes, moves = scratch.marks, state.nodes, state.moves
    new = as_int64(learn_move(known, nodes[agent.node].stay))  # A drone knows the nearest node.
    for node in seen:
        marks[as_index(node)] = 1
    for index, node in enumerate(seen):
        stay, exits = as_index(nodes[as_index(node)].stay), as_index(nodes[as_index(node)].exits)
        bits, edges = 1, 0
        for action in range(1, _USUAL_EXITS + 1):
            # The next node's moves may be read too, and are then ignored.
            move = as_index(min(stay + action, len(moves) - 1))
            is_seen = marks[moves[move].target] & (action <= exits)
            bits, edges = bits | is_seen << action, edges + is_seen
        if exits > _USUAL_EXITS:
            for move in range(stay + _USUAL_EXITS + 1, stay + exits + 1):
                if marks[moves[move].target]:
                    new, edges = new | learn_move(known, move), edges + 1
        new |= _learn_bits(known, stay, bits)
        scratch.moves[index] = edges
    for node in seen:
        marks[as_index(node)] = 0
    return new != 0


@helper
def pass_on(state: GameState, own: Array, teams: Array, seen: Array) -> bool:
    """Copy the words of a memory that hold the nodes `seen` and their edges to the team's memory.
    Returns whether any of it is new."""
    new = 0
    for node in seen:
        here = state.nodes[as_index(node)]
        for word in range(here.stay >> 6, ((here.stay + here.exits) >> 6) + 1):
            new |= own[as_index(word)] & ~teams[as_index(word)]
            teams[as_index(word)] |= own[as_index(word)]
    return new != 0


@helper
def _rank(state: GameState, agent: Record, seen: Array, keys: Array, order: Array) -> None:
    """Order the nodes by their distance in whole square metres. No two keys are equal, so counting
    the lower ones gives each its place, and the processor compares many at once."""
    for index in range(_RANKED):
        keys[index] = _LAST_KEY
    for index, node in enumerate(seen):
        squared = min(
            squared_distance(agent, state.nodes[as_index(node)]), _LAST_KEY // _RANKED - 1
        )
        keys[index] = int(squared) * _RANKED + index
    for index in range(len(seen)):
        key, rank = keys[index], np.int32(0)
        for other in range(_RANKED):
            rank = np.int32(rank + (keys[other] < key))
        order[as_index(rank)] = index


@helper
def encode_reading(
    state: GameState, agent: Record, seen: Array, scratch: Scratch, features: Array
) -> None:
    """`encode_arc`, after `learn_reading`. Where nodes are ranked first, `keep_nearest` gets only
    the nearest few, and in order."""
    count, filled, slots = len(seen), 0, scratch.nearby
    is_ranked, spare = ARC_SLOTS < count <= _RANKED, scratch.distances.view(np.int32)
    if is_ranked:
        _rank(state, agent, seen, spare[:_RANKED], spare[_RANKED:])
    for rank in range(count):
        index = as_index(spare[_RANKED + rank] if is_ranked else rank)
        node = as_index(seen[index])
        east, north = state.nodes[node].x - agent.x, state.nodes[node].y - agent.y
        if (
            is_ranked
            and filled == ARC_SLOTS
            and spare[index] // _RANKED > slots[-1].squared_distance
        ):
            break
        if not (agent.on_node and node == agent.node):
            filled = keep_nearest(slots, filled, 0, east, north, node, scratch.moves[index])
    encode_slots(slots, filled, features)
