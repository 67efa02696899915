"""Cut streets into edges of about equal length, and number the nodes."""

from itertools import chain

import numpy as np

from roadtag.errors import MapError
from roadtag.maps import tags
from roadtag.maps.coverage import Coverage
from roadtag.maps.lines import Flags, Floats, Ints, Lines
from roadtag.maps.roadmap import MAX_NODES
from roadtag.maps.streets import Street


def space_nodes(streets: list[Street], resolution: float) -> tuple[Floats, Ints, Lines, Coverage]:
    """Cut each street into the whole number of equal pieces nearest to `resolution` long.

    Returns:
        The nodes' positions, the directed edges between them, each edge's shape, and the raw
        segments that the edges run along.
    """
    starts, ends, directions, polylines, courses, lengths = zip(*streets, strict=True)
    points = np.fromiter(chain.from_iterable(polylines), np.complex128)
    lines = Lines(points.view(np.float64).reshape(-1, 2), np.cumsum([0, *map(len, polylines)]))
    pieces = np.maximum(np.floor(np.array(lengths) / resolution + 0.5), 1).astype(np.int64)
    pieces[np.equal(starts, ends) & (pieces < 3)] = 3
    _, junctions = np.unique([starts, ends], return_inverse=True)
    num_nodes = int(junctions.max() + 1 + (pieces - 1).sum())
    if num_nodes > MAX_NODES:
        raise MapError(
            f"At resolution={resolution:g} this map has {num_nodes:,} nodes; the limit is "
            f"{MAX_NODES:,}. Raise the resolution, or crop the map."
        )

    street = np.repeat(np.arange(len(streets)), pieces - 1)
    rank = np.arange(len(street)) - np.repeat(np.cumsum(pieces - 1) - pieces, pieces - 1)
    points_with_cuts, cuts, line_ends = _cut(lines, street, rank / pieces[street])
    node_at = np.full(len(points_with_cuts), -1)
    node_at[line_ends] = junctions.reshape(2, -1)
    node_at[cuts] = np.arange(num_nodes - len(cuts), num_nodes)

    first = np.sort(np.concatenate([line_ends[0], cuts]))
    last = np.sort(np.concatenate([cuts, line_ends[1]]))
    ways = np.repeat(directions, pieces)
    forward, backward = ways != tags.BACKWARD, ways != tags.FORWARD
    tails = np.concatenate([first[forward], last[backward]])
    heads = np.concatenate([last[forward], first[backward]])

    xy = np.empty((num_nodes, 2))
    xy[node_at[node_at >= 0]] = points_with_cuts[node_at >= 0]
    order = _z_order(xy)
    edges = np.argsort(order)[np.column_stack([node_at[tails], node_at[heads]])]

    # A cut makes two steps of one. A street has one step fewer than it has points.
    steps = np.fromiter(chain.from_iterable(courses), np.int64)
    cut_steps = cuts - np.arange(len(cuts)) - street - 1
    steps = np.insert(steps, cut_steps, steps[cut_steps])
    metres = np.delete(np.hypot(*np.diff(points_with_cuts, axis=0).T), line_ends[1, :-1])
    coverage = _coverage(last - first, steps, metres, np.concatenate([forward, backward]))
    return xy[order], edges, Lines.between(points_with_cuts, tails, heads), coverage


def _coverage(counts: Ints, courses: Ints, metres: Floats, is_edge: Flags) -> Coverage:
    """Hand each piece's `counts` steps to its edges. `is_edge` lists pieces forward, then back."""
    piece = np.repeat(np.arange(len(is_edge)), np.tile(counts, 2))
    edges, kept = (np.cumsum(is_edge) - 1)[piece], is_edge[piece]
    return Coverage(edges[kept], np.append(courses, courses ^ 1)[kept], np.tile(metres, 2)[kept])


def _cut(lines: Lines, line: Ints, fraction: Floats) -> tuple[Floats, Ints, Ints]:
    """Insert a point at each fraction of a line. Also say where the cuts and line ends now are."""
    along = lines.odometer()
    ends = np.stack([lines.starts[:-1], lines.starts[1:] - 1])
    marks = along[ends[0, line]] * (1 - fraction) + along[ends[1, line]] * fraction
    cut_points = np.column_stack([np.interp(marks, along, axis) for axis in lines.points.T])
    before = np.clip(np.searchsorted(along, marks), ends[0, line] + 1, ends[1, line])
    points = np.insert(lines.points, before, cut_points, axis=0)
    return points, before + np.arange(len(before)), ends + np.searchsorted(before, ends, "right")


def _z_order(xy: Floats) -> Ints:
    """Order nodes along a space-filling curve, so that what an agent sees is close in memory."""
    cells = np.floor(xy - xy.min(axis=0)).astype(np.int64)
    key = np.zeros(len(xy), np.int64)
    for bit in range(int(cells.max()).bit_length()):
        key |= ((cells[:, 0] >> bit) & 1) << (2 * bit) | ((cells[:, 1] >> bit) & 1) << (2 * bit + 1)
    return np.lexsort((xy[:, 0], xy[:, 1], key))
