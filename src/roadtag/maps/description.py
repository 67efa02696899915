"""The figures that tell whether a map is good to play on."""

import numpy as np

from roadtag.maps.road_classes import ROAD_CLASSES
from roadtag.maps.roadmap import RoadMap

WHY_DROPPED = "outside the network or not connected both ways to the rest"


def describe_map(city: RoadMap) -> dict[str, str]:
    """Return a map's size, edge lengths and so on as text, by label."""
    two_way = city.reverse_edges >= 0
    road = np.where(two_way, city.lengths / 2, city.lengths)
    width, height = np.ptp(city.xy, axis=0) / 1000
    low, median, high = np.percentile(city.lengths, [5, 50, 95])
    exits = np.diff(city.first_edge)
    shares = np.bincount(city.road_classes, road) / (road.sum() or 1)
    commonest = [number for number in np.argsort(-shares)[:4] if shares[number] >= 0.005]
    return {
        "Nodes": f"{city.num_nodes:,}",
        "Edges": f"{city.num_edges:,} directed, {1 - two_way.mean():.0%} of them one-way",
        "Extent": f"{width:.1f} x {height:.1f} km",
        "Road": f"{road.sum() / 1000:,.1f} km",
        "Classes": ", ".join(f"{shares[n]:.0%} {ROAD_CLASSES[n]}" for n in commonest),
        "Dropped": f"{city.dropped:.1%} of the source's road, {WHY_DROPPED}",
        "Edge length": f"median {median:.0f} m, 90% from {low:.0f} to {high:.0f} m",
        "Exits": f"{exits.mean():.1f} a node, at most {exits.max()}",
        "Buildings": f"{len(city.buildings):,}",
        "Credit": city.credit or "none given",
    }
