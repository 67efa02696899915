"""Load, build and generate road maps. Nothing here knows about games."""

from roadtag.maps.generators import city_map, grid_map
from roadtag.maps.loading import load_map
from roadtag.maps.road_classes import ROAD_CLASSES
from roadtag.maps.roadmap import RoadMap

__all__ = ["ROAD_CLASSES", "RoadMap", "city_map", "grid_map", "load_map"]
