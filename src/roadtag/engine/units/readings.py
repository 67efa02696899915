"""Take in an arc-map reading that no table has, since it was made between nodes or in the air.

This is most of the work of a step with units. Loops of fixed length and arithmetic stand in for
branches, which the processor could not predict.
"""

from roadtag.engine.jit import as_index, as_int64, helper
from roadtag.engine.packed_maps import squared_distance
from roadtag.engine.records import Array, GameState, Record, Scratch
from roadtag.engine.sensors.arcs import ARC_SLOTS, encode_slots
from roadtag.engine.sensors.nearest import keep_nearest
from roadtag.engine.sensors.sensing import learn_move

_USUAL_EXITS = 4
_WORTH_RANKING = 64
"""Ranking takes quadratic time, so more nodes than this are not ranked."""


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
def encode_reading(
    state: GameState, agent: Record, seen: Array, scratch: Scratch, features: Array
) -> None:
    """`encode_arc`, after `learn_reading`. Nodes are ranked first, so that `keep_nearest` gets
    only the nearest few, in order."""
    count, filled, squares = len(seen), 0, scratch.distances
    order = scratch.moves[count : count + count * (count <= _WORTH_RANKING)]
    for index in range(count):
        squares[index] = squared_distance(agent, state.nodes[as_index(seen[index])])
    for index in range(len(order)):
        rank = 0
        for other in range(count):
            is_tied = (squares[other] == squares[index]) & (other < index)
            rank += (squares[other] < squares[index]) | is_tied
        order[as_index(rank)] = index
    for rank in range(count):
        index = as_index(order[rank] if len(order) else rank)
        if (
            len(order)
            and filled == ARC_SLOTS
            and squares[index] > scratch.nearby[-1].squared_distance
        ):
            break
        node = as_index(seen[index])
        if not (agent.on_node and node == agent.node):
            east, north = state.nodes[node].x - agent.x, state.nodes[node].y - agent.y
            filled = keep_nearest(
                scratch.nearby, filled, 0, east, north, node, scratch.moves[index]
            )
    encode_slots(scratch.nearby, filled, features)
