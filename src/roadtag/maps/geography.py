"""Longitude and latitude: projecting to metres, and cropping."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from roadtag.errors import MapError
from roadtag.maps.lines import Flags, Floats
from roadtag.maps.settings import MapSettings

if TYPE_CHECKING:
    from pyproj import Transformer

LONLAT = "EPSG:4326"
EARTH_RADIUS = 6_371_009.0


def local_crs(lonlat: Floats) -> str:
    """A projection in metres centred on these points, sound at any latitude and across 180°."""
    turns = (lonlat[:, 0] - lonlat[0, 0] + 180) % 360 - 180
    lon = (lonlat[0, 0] + (turns.min() + turns.max()) / 2 + 180) % 360 - 180
    lat = (lonlat[:, 1].min() + lonlat[:, 1].max()) / 2
    return f"+proj=stere +lat_0={lat:.3f} +lon_0={lon:.3f} +datum=WGS84 +units=m"


@lru_cache(maxsize=16)
def _transformer(source: str, target: str) -> "Transformer":
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(source, target, always_xy=True)
    except ProjError as error:
        raise MapError(f"The map's crs is not one that pyproj knows: {error}") from None


def in_metres(crs: str) -> bool:
    """Whether a coordinate system measures in metres."""
    system = _transformer(crs, LONLAT).source_crs
    return system is not None and system.axis_info[0].unit_name == "metre"


def project(points: Floats, source: str, target: str) -> Floats:
    """Transform (n, 2) points from one coordinate system to another."""
    x, y = _transformer(source, target).transform(points[:, :1], points[:, 1:])
    return np.column_stack([x, y]).astype(np.float64)


def metric_crs(points: Floats, crs: str) -> str:
    """Keep `crs` if it measures true metres at these points, or else choose one that does.

    Web Mercator, for one, calls its unit a metre, but doubles distances at 60° north.
    """
    local = local_crs(project(points, crs, LONLAT))
    given, true = (np.hypot(*(xy - xy[0]).T).sum() for xy in (points, project(points, crs, local)))
    return crs if math.isclose(given, true, rel_tol=0.01) else local


class Box(NamedTuple):
    """A box in degrees that may reach across 180°."""

    west: float
    south: float
    width: float
    north: float


def crop_box(settings: MapSettings) -> Box | None:
    """The smallest box round the crop, if there is one."""
    if settings.box is not None:
        west, south, east, north = settings.box
        return Box(west, south, east - west if east >= west else east - west + 360, north)
    if settings.centre is None or settings.radius is None:
        return None
    lon, lat = settings.centre
    reach = settings.radius / EARTH_RADIUS
    sine = math.sin(reach) / math.cos(math.radians(lat))
    half_width = math.degrees(math.asin(sine)) if sine < 1 else 180.0
    half_height = math.degrees(reach)
    return Box(lon - half_width, lat - half_height, 2 * half_width, lat + half_height)


def inside_crop(lonlat: Floats, settings: MapSettings) -> Flags:
    """Which points the crop keeps. NaN, a point without a location, is never kept."""
    lon, lat = lonlat.T
    kept: Flags = np.isfinite(lon)
    if box := crop_box(settings):
        west, south, width, north = box
        kept &= ((lon - west) % 360 <= width) & (south <= lat) & (lat <= north)
    if settings.centre is not None and settings.radius is not None:
        kept &= _metres_from(settings.centre, lonlat) <= settings.radius
    return kept


def _metres_from(centre: tuple[float, float], lonlat: Floats) -> Floats:
    lon0, lat0 = np.radians(centre)
    lon, lat = np.radians(lonlat).T
    haversine = np.sin((lat - lat0) / 2) ** 2
    haversine += np.cos(lat0) * np.cos(lat) * np.sin((lon - lon0) / 2) ** 2
    metres: Floats = 2 * EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(haversine, 1)))
    return metres


def describe_extent(lonlat: Floats) -> str:
    """Say where some points lie."""
    (west, south), (east, north) = np.nanmin(lonlat, axis=0), np.nanmax(lonlat, axis=0)
    return f"longitude {west:.4f} to {east:.4f}, latitude {south:.4f} to {north:.4f}"


def empty_crop_error(name: str, lonlat: Floats) -> MapError:
    """The error for a crop that holds none of the roads at `lonlat`."""
    return MapError(
        f"The crop holds no road of {name}, whose roads span {describe_extent(lonlat)}. "
        "Give centre as (lon, lat) with a radius in metres, or box as (west, south, east, north)."
    )
