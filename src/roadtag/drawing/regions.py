"""The ground that lies nearest to some points, as outlines to draw."""

import numpy as np

from roadtag.engine.records import Array
from roadtag.maps import RoadMap
from roadtag.maps.lines import Lines


def nearest_regions(city: RoadMap, points: Array, chosen: Array, radius: float) -> Lines:
    """Outline the ground that belongs to some points, such as a team's territory.

    A place belongs to them if it is within `radius` of a chosen point, and nearer to that point
    than to any point that is not chosen.

    Args:
        city: The map. The outlines end a little beyond its bounds.
        points: All the points, in metres, shape (points, 2).
        chosen: Whether each point is one of those to outline, as bools of shape (points,).
        radius: How far a point's ground reaches, in metres. It may be infinite.

    Returns:
        Closed rings, for `Canvas.polygons`.
    """
    import shapely

    margin = 0.05 * np.ptp(city.xy, axis=0).max() + 1e-6
    radius = min(radius, 2 * np.ptp(city.xy, axis=0).max())
    bounds = shapely.box(*city.xy.min(axis=0), *city.xy.max(axis=0))
    bounds = bounds.buffer(min(radius, 5 * margin) + margin)
    sites, site_of = np.unique(points, axis=0, return_inverse=True)
    own = np.setdiff1d(site_of[chosen], site_of[~chosen])
    cells = np.array([bounds])
    if len(sites) > 1:
        diagram = shapely.voronoi_polygons(
            shapely.multipoints(sites), extend_to=bounds, ordered=True
        )
        cells = shapely.make_valid(shapely.get_parts(diagram))
    discs = shapely.buffer(shapely.points(sites[own]), radius, quad_segs=16)
    # The buffer closes the hairline gaps between neighbouring cells.
    parts = shapely.buffer(shapely.intersection(cells[own], discs), margin * 1e-5)
    region = shapely.orient_polygons(shapely.union_all(parts).intersection(bounds))
    rings = shapely.get_rings(shapely.get_parts(region))
    return Lines.of([shapely.get_coordinates(ring) for ring in rings])
