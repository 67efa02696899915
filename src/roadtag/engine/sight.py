"""Which nodes buildings hide from each other. Sensors stand on nodes, so it is worked out once."""

import numpy as np

from roadtag.engine.jit import helper
from roadtag.engine.records import Array
from roadtag.errors import SettingsError
from roadtag.maps import RoadMap

MAX_PAIRS = 5_000_000
_PAIRS_AT_ONCE = 20_000


def hidden_nodes(city: RoadMap, reach: float) -> Array:
    """For each node, the sorted nodes within `reach` whose line to it touches a footprint. The
    first `num_nodes + 1` numbers say where each node's list begins."""
    pairs = _hidden_pairs(city, reach) if reach and len(city.buildings) else np.empty((0, 2), int)
    sources, targets = np.concatenate([pairs, pairs[:, ::-1]]).T
    order = np.lexsort((targets, sources))
    starts = np.searchsorted(sources[order], np.arange(city.num_nodes + 1)) + city.num_nodes + 1
    return np.concatenate([starts, targets[order]]).astype(np.int32)


def _hidden_pairs(city: RoadMap, reach: float) -> Array:
    import shapely
    from scipy.spatial import KDTree

    nodes, reach = KDTree(city.xy), min(reach * 1.000001, 1e12)
    if (count := (nodes.count_neighbors(nodes, reach) - city.num_nodes) // 2) > MAX_PAIRS:
        raise SettingsError(
            f"Line of sight over {reach:,.0f} m needs {count:,} lines on {city.name}; the limit is "
            f"{MAX_PAIRS:,}. Shorten the range, or crop the map."
        )
    outlines = city.buildings.take(np.flatnonzero(np.diff(city.buildings.starts) > 2))
    owners = np.repeat(np.arange(len(outlines)), np.diff(outlines.starts))
    footprints = shapely.STRtree(
        np.asarray(shapely.polygons(shapely.linearrings(outlines.points, indices=owners)))
    )
    pairs = nodes.query_pairs(reach, output_type="ndarray")
    hidden = np.zeros(len(pairs), np.bool_)
    for first in range(0, len(pairs), _PAIRS_AT_ONCE):
        lines = shapely.linestrings(city.xy[pairs[first : first + _PAIRS_AT_ONCE]])
        hidden[first + footprints.query(lines, "intersects")[0]] = True
    return pairs[hidden]


@helper
def is_hidden(hidden: Array, node: int, other: int) -> bool:
    """Look a pair up in one map's `hidden_nodes`."""
    low, high = hidden[node], hidden[node + 1]
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if hidden[middle] < other else (low, middle)
    return bool(low < hidden[node + 1] and hidden[low] == other)
