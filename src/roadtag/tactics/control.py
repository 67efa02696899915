"""The Voronoi diagram of the roads: which team reaches each node first."""

import numpy as np
from numpy.typing import ArrayLike

from roadtag.engine.jit import Kernel
from roadtag.engine.records import Array
from roadtag.errors import MapError
from roadtag.maps import RoadMap

_OURS, _THEIRS = 1, 2


def field_control(
    city: RoadMap, ours: ArrayLike, theirs: ArrayLike, usable: ArrayLike | None = None
) -> Array:
    """Work out which team can reach each node first.

    Args:
        city: The map.
        ours: The nodes of our agents, shape (..., agents). -1 marks one that is out or not known.
        theirs: The nodes of the opponents, in the same form.
        usable: Which edges may be used, as bools of shape (..., edges). By default all may.

    Returns:
        A (..., nodes) int8 array, 1 where we arrive in fewer steps, -1 where they do, and 0 for a
        tie or a node that nobody reaches. Its mean is the field-control figure.

    Raises:
        MapError: An agent's node is not an integer, or is not on the map.
    """
    teams = [np.asarray(each) for each in (ours, theirs)]
    for nodes in teams:
        if nodes.size and (nodes.dtype.kind not in "iu" or nodes.max() >= city.num_nodes):
            raise MapError(f"Agents stand on the nodes 0 to {city.num_nodes - 1}, or -1 for none.")
    shape = np.broadcast_shapes(*(nodes.shape[:-1] for nodes in teams))
    edges = np.ones(city.num_edges, np.bool_) if usable is None else np.asarray(usable)

    def rows(values: Array, width: int, kind: type) -> Array:
        whole = np.broadcast_to(values, (*shape, width))
        return np.array(whole, kind, order="C").reshape(int(np.prod(shape)), width)

    starts = [rows(nodes, nodes.shape[-1], np.int64) for nodes in teams]
    owners = np.zeros((len(starts[0]), city.num_nodes), np.int8)
    work = np.empty((2, city.num_nodes), np.int64)
    _breadth_first(
        city.first_edge, city.edges, rows(edges, city.num_edges, np.bool_), *starts, work, owners
    )
    return ((owners & _OURS) - (owners >> 1)).reshape(*shape, -1)


@Kernel
def _breadth_first(
    first_edge: Array,
    edges: Array,
    usable: Array,
    ours: Array,
    theirs: Array,
    work: Array,
    owners: Array,
) -> None:
    """Search from both teams at once. A node gets the bit of each team that reaches it first."""
    queue, steps = work[0], work[1]
    for row in range(len(owners)):
        owner, count = owners[row], 0
        for bit, nodes in ((_OURS, ours[row]), (_THEIRS, theirs[row])):
            for node in nodes:
                if node >= 0:
                    if not owner[node]:
                        queue[count], steps[node], count = node, 0, count + 1
                    owner[node] |= bit
        done = 0
        while done < count:
            node, done = queue[done], done + 1
            for edge in range(first_edge[node], first_edge[node + 1]):
                target = edges[edge, 1]
                if usable[row, edge] and not owner[target]:
                    queue[count], steps[target], count = target, steps[node] + 1, count + 1
                    owner[target] = owner[node]
                elif usable[row, edge] and steps[target] == steps[node] + 1:
                    owner[target] |= owner[node]
