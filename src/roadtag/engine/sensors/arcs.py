"""The arc test that both arc sensors use, and the arc-map sensor's reading."""

import math

from roadtag.engine.jit import helper, routine
from roadtag.engine.packed_maps import nodes_around, roads_of
from roadtag.engine.records import Array, GameState, PackedMaps, Record, Scratch
from roadtag.engine.sensors.nearest import keep_nearest, squashed_offset
from roadtag.engine.sensors.sight import is_hidden

ARC_SLOTS = 8
_NEAR_THE_RIM = 1e-9
ARC_FEATURES = "present", "east", "north", "roads"
"""Of each node in the `arc_map` slice."""
ARC_WIDTH = len(ARC_FEATURES)
ARC_UNIT = 2**14
"""Tables hold features as 16-bit multiples of 1 / ARC_UNIT, so a pose's fit one cache line."""


@helper
def in_sector(arc: Record, pose: Record, is_here: bool, east: float, north: float) -> bool:
    """Whether a place lies within the range and the field of view. The agent's own always does."""
    squared = east * east + north * north
    if squared > arc.range * arc.range:
        return False
    if is_here or arc.half_fov >= math.pi or (pose.east == 0 and pose.north == 0):
        return True
    distance = math.sqrt(squared)
    margin: float = east * pose.east + north * pose.north - distance * arc.cosine
    if abs(margin) > _NEAR_THE_RIM * distance:
        return margin > 0
    # On the rim, as a grid's diagonals can be, rounding decides. It rounds as it does in GAMMS.
    turn = math.atan2(north, east) - math.atan2(pose.north, pose.east) + math.pi
    return bool(abs(turn % math.tau - math.pi) <= arc.half_fov)


@helper
def in_arc(arc: Record, hidden: Array, pose: Record, node: int, east: float, north: float) -> bool:
    """Whether an agent in this pose sees `node`, which lies `east` and `north` of it. `hidden` is
    its map's `hidden_nodes`."""
    near = in_sector(arc, pose, node == pose.target, east, north)
    return near and not (arc.line_of_sight and is_hidden(hidden, pose.target, node))


@routine
def read_arc(
    maps: PackedMaps, map_number: int, arc: Record, pose_number: int, scratch: Scratch
) -> int:
    """List the reading in `scratch.moves`: each node's stay, then its edges. Returns how many."""
    nodes, moves = roads_of(maps, map_number)
    pose = moves[pose_number]
    here = nodes[pose.target]
    seen, seen_count, hidden = scratch.nodes, 0, maps.hidden[maps.info[map_number].first_hidden :]
    for index in range(nodes_around(maps, map_number, here, arc.range, seen)):
        node = seen[index]
        if in_arc(arc, hidden, pose, node, nodes[node].x - here.x, nodes[node].y - here.y):
            seen[seen_count] = node
            seen_count += 1
    return list_reading(nodes, moves, seen_count, scratch)


@helper
def list_reading(nodes: Array, moves: Array, seen_count: int, scratch: Scratch) -> int:
    """List the first `seen_count` of `scratch.nodes` and their edges, as `read_arc` does."""
    seen, count = scratch.nodes, 0
    for index in range(seen_count):
        scratch.marks[seen[index]] = 1
    for index in range(seen_count):
        place = nodes[seen[index]]
        for move in range(place.stay, place.stay + place.exits + 1):
            scratch.moves[count] = move
            count += scratch.marks[moves[move].target]
    for index in range(seen_count):
        scratch.marks[seen[index]] = 0
    return count


@routine
def encode_arc(
    nodes: Array, moves: Array, here: int, reading: Array, slots: Array, features: Array
) -> None:
    """Describe the nodes of a reading that are nearest to `here`."""
    x, y = nodes[here].x, nodes[here].y
    filled, roads = 0, 0
    for index in range(len(reading) - 1, -1, -1):
        move = moves[reading[index]]
        if move.source != move.target:
            roads += 1
            continue
        if move.source != here:
            east, north = nodes[move.source].x - x, nodes[move.source].y - y
            filled = keep_nearest(slots[:ARC_SLOTS], filled, 0, east, north, move.source, roads)
        roads = 0
    encode_slots(slots, filled, features)


@helper
def encode_slots(slots: Array, filled: int, features: Array) -> None:
    """Write the features of the nearest nodes. A slot's `detail` is its number of edges in view."""
    for index in range(ARC_SLOTS * ARC_WIDTH):
        features[index] = 0
    for slot in range(filled):
        at, (east, north) = slot * ARC_WIDTH, squashed_offset(slots[slot])
        features[at] = ARC_UNIT
        features[at + 1] = east * ARC_UNIT
        features[at + 2] = north * ARC_UNIT
        features[at + 3] = min(slots[slot].detail, 8) * (ARC_UNIT // 8)


@helper
def in_sight(state: GameState, arc: Record, pose: int, node: int) -> bool:
    """Return whether the sensor `arc` sees `node` in the game `state`.

    `pose` is an agent's, or for a fixed sensor the `stay` of its node. A node or a pose that is
    not on the map raises IndexError.
    """
    if not (0 <= node < len(state.nodes) and 0 <= pose < len(state.moves)):
        raise IndexError("in_sight() was given a node or a pose that is not on the map.")
    move = state.moves[pose]
    here, there = state.nodes[move.target], state.nodes[node]
    return in_arc(arc, state.hidden, move, node, there.x - here.x, there.y - here.y)
