"""Draw the streets of a city that does not exist."""

from typing import Any

import numpy as np
import shapely
from scipy.spatial import Delaunay

from roadtag.maps import tags
from roadtag.maps.lattices import in_spanning_tree, lattice_links
from roadtag.maps.lines import Floats, Ints
from roadtag.maps.raw_roads import RawRoads
from roadtag.maps.road_classes import CLASS_NUMBERS, usual_limits

Random = np.random.Generator


def invent_city(seed: int, size: float) -> RawRoads:
    """Main roads bound districts, each with a street pattern of its own."""
    random = np.random.default_rng(seed)
    town = shapely.box(0, 0, size, size)
    count = max(3, round((size / random.uniform(750, 1500)) ** 2))
    centres = shapely.multipoints(random.uniform(0, size, (count, 2)))
    cells = shapely.get_parts(shapely.voronoi_polygons(centres, extend_to=town))
    districts = shapely.intersection(cells, town)
    main_roads: Any = shapely.voronoi_polygons(centres, extend_to=town, only_edges=True)
    main_roads = shapely.intersection(main_roads, town)

    styles = [_blocks, _old_town, _suburb, None]
    shares = random.dirichlet([5, 2, 3, 1])
    patterns = [styles[index] for index in random.choice(len(styles), count, p=shares)]
    # Streets overshoot their district a little, so that they cross its main roads.
    streets: Any = shapely.GeometryCollection(
        [
            shapely.intersection(pattern(random, district), shapely.buffer(district, 2))
            for pattern, district in zip([_blocks, *patterns[1:]], districts, strict=True)
            if pattern is not None
        ]
    )
    if random.random() < 0.5:
        streets = shapely.difference(streets, _river(random, size))
    roads = shapely.segmentize(shapely.union_all([main_roads, streets], grid_size=0.01), 50)
    coordinates, line = shapely.get_coordinates(shapely.get_parts(roads), return_index=True)
    points, numbers = np.unique(coordinates, axis=0, return_inverse=True)
    segments = np.column_stack([numbers[:-1], numbers[1:]])[line[:-1] == line[1:]]
    directions = np.full(len(segments), tags.BOTH_WAYS)
    classes = np.column_stack([_classes(points[segments].mean(axis=1), main_roads)] * 2)
    points, limits = _bent(random, points), usual_limits(classes)
    return RawRoads(f"city:{seed}", points, segments, directions, classes, limits, crs=None)


def _classes(middles: Floats, main_roads: Any) -> Ints:
    """Tell main roads from side streets by the segments' middles, which rounding has shifted."""
    verges = shapely.buffer(main_roads, 0.02, quad_segs=1)
    on_main_road = shapely.contains_xy(verges, middles[:, 0], middles[:, 1])
    return np.where(on_main_road, CLASS_NUMBERS["primary"], CLASS_NUMBERS["residential"])


def _lattice(random: Random, district: Any, block: Floats, jitter: float) -> tuple[Floats, Ints]:
    """A turned lattice that covers the district, as points and the links between them."""
    west, south, east, north = district.bounds
    reach = np.hypot(east - west, north - south) / 2
    across, along = (np.arange(-reach - side, reach + 2 * side, side) for side in block)
    places = across[:, None] + 1j * along[None, :]
    shifts = random.uniform(-jitter, jitter, (2, *places.shape))
    places = places + shifts[0] * block[0] + 1j * shifts[1] * block[1]
    places = places * np.exp(1j * random.uniform(0, np.pi))
    places += complex(west + east, south + north) / 2
    return np.column_stack([places.real.ravel(), places.imag.ravel()]), lattice_links(*places.shape)


def _thinned(random: Random, points: Floats, links: Ints, weights: Floats, extra: float) -> Any:
    """Keep the minimum spanning tree through all points, and the share `extra` of other links."""
    kept = in_spanning_tree(links, weights) | (random.random(len(links)) < extra)
    lines: Any = shapely.linestrings(points[links[kept]])
    return shapely.multilinestrings(lines)


def _blocks(random: Random, district: Any) -> Any:
    block = random.uniform([60, 90], [130, 220])
    points, links = _lattice(random, district, block, jitter=0.02)
    return _thinned(random, points, links, random.random(len(links)), random.uniform(0.7, 1))


def _suburb(random: Random, district: Any) -> Any:
    points, links = _lattice(random, district, random.uniform([90, 110], [150, 220]), jitter=0.2)
    return _thinned(random, points, links, random.random(len(links)), random.uniform(0.05, 0.3))


def _old_town(random: Random, district: Any) -> Any:
    points, _ = _lattice(random, district, np.full(2, random.uniform(80, 130)), jitter=0.4)
    corners = Delaunay(points).simplices
    sides = np.concatenate([corners[:, :2], corners[:, 1:], corners[:, ::2]])
    links = np.unique(np.sort(sides, axis=1), axis=0)
    lengths = np.hypot(*(points[links[:, 0]] - points[links[:, 1]]).T)
    short = lengths < np.quantile(lengths, 0.7)
    return _thinned(random, points, links[short], lengths[short], random.uniform(0.3, 0.6))


def _river(random: Random, size: float) -> Any:
    """Return the area of a river. Streets are cut out of it, so only main roads bridge it."""
    along = np.linspace(-size, size, 60)
    meander = size * 0.08 * np.sin(along / size * random.uniform(4, 9) + random.uniform(0, 6))
    course = (along + 1j * meander) * np.exp(1j * random.uniform(0, np.pi))
    course += complex(*random.uniform(0.3 * size, 0.7 * size, 2))
    return shapely.buffer(shapely.linestrings(course.real, course.imag), random.uniform(50, 150))


def _bent(random: Random, points: Floats) -> Floats:
    """Bend the whole plan gently, as hills do."""
    waves = random.normal(0, 1 / 450, (2, 4))
    shifts = random.normal(0, random.uniform(0, 35), (4, 2))
    bent: Floats = points + np.sin(points @ waves + random.uniform(0, 2 * np.pi, 4)) @ shifts
    return bent
