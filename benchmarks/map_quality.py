"""How faithful are built maps to the raw roads?

    python benchmarks/map_quality.py CITY.osm.pbf ...

For each file at the default settings: the share of edges 40 to 160 m long; the error of shortest
routes between random points against the raw network; and how far an edge strays from any road.
The raw network is the file's own segments, with no merging or spacing.
"""

import sys
from pathlib import Path

import numpy as np
import shapely
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

import roadtag
from roadtag.maps import map_files
from roadtag.maps.geography import project
from roadtag.maps.osm import read_osm
from roadtag.maps.routes import sparse_graph
from roadtag.maps.settings import MapSettings

SOURCES, TARGETS = 40, 50


def measure(path: Path) -> str:
    city = roadtag.load_map(path, cache=False)
    settings = MapSettings()
    raw = read_osm(path, map_files.file_format(path, settings), settings)
    xy = project(raw.points, raw.crs, city.crs)
    segments = np.unique(np.sort(raw.segments, axis=1), axis=0)
    segments = segments[np.isfinite(xy[segments]).all(axis=(1, 2))]
    lengths = np.hypot(*(xy[segments[:, 0]] - xy[segments[:, 1]]).T)
    roads = sparse_graph(len(xy), segments, lengths)

    # Random road points of the kept part, each matched to the nearest node of the built map.
    located = np.unique(segments)
    anchor = located[KDTree(xy[located]).query(city.xy[city.num_nodes // 2])[1]]
    kept = np.flatnonzero(np.isfinite(dijkstra(roads, directed=False, indices=anchor)))
    random = np.random.default_rng(0)
    errors = []
    for source in random.choice(kept, SOURCES):
        targets = random.choice(kept[kept != source], TARGETS)
        true = dijkstra(roads, directed=False, indices=source)[targets]
        built = city.routes.metres_from(city.nearest_node_xy(*xy[source]))
        errors.extend(built[[city.nearest_node_xy(*xy[t]) for t in targets]] / true - 1)

    points = city.shapes.points
    within_edge = np.delete(np.arange(len(points)), city.shapes.starts[1:] - 1)
    probes = shapely.points(
        np.vstack([points, (points[within_edge] + points[within_edge + 1]) / 2])
    )
    tree = shapely.STRtree(shapely.linestrings(xy[segments]))
    stray = tree.query_nearest(probes, return_distance=True, all_matches=False)[1].max()
    even = np.mean((city.lengths >= 40) & (city.lengths <= 160))
    return (
        f"| {city.name} | {city.num_nodes:,} | {even:.1%} | {np.median(np.abs(errors)):.1%} "
        f"| {stray:.0f} m | {city.dropped:.1%} |"
    )


if __name__ == "__main__":
    print(
        "| Map | Nodes | Edges of 40 to 160 m | Median route error | Furthest off road | Dropped |"
    )
    print("|---|---|---|---|---|---|")
    for name in sys.argv[1:]:
        print(measure(Path(name)), flush=True)
