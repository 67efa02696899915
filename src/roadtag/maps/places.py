"""Download roads through OSMnx."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import osmnx
import requests
import shapely

from roadtag.errors import MapError
from roadtag.maps.geography import LONLAT, crop_box
from roadtag.maps.osmnx_graphs import survey_graph
from roadtag.maps.settings import MapSettings
from roadtag.maps.survey import OSM_CREDIT, Survey

MAX_DOWNLOAD_KM2 = 5_000
_FILE_ROUTE = (
    "Save the area from openstreetmap.org/export, or an extract from download.geofabrik.de, "
    "and pass that file to load_map."
)


@contextmanager
def _without_osmnx_cache() -> Iterator[None]:
    """OSMnx would leave a `cache` folder in the working directory; we cache the built map."""
    before, osmnx.settings.use_cache = osmnx.settings.use_cache, False
    try:
        yield
    finally:
        osmnx.settings.use_cache = before


def download(place: str | None, name: str, settings: MapSettings) -> Survey:
    """Fetch the roads of the crop or, without one, of the named place."""
    try:
        with _without_osmnx_cache():
            area = _area(place, settings)
            km2 = shapely.area(osmnx.projection.project_geometry(area, crs=LONLAT)[0]) / 1e6
            if km2 > MAX_DOWNLOAD_KM2:
                raise MapError(
                    f"{name} covers {km2:,.0f} km²; the limit for a download is "
                    f"{MAX_DOWNLOAD_KM2:,}. Give a centre and a smaller radius."
                )
            graph = osmnx.graph_from_polygon(
                area, network_type=settings.network, simplify=False, retain_all=True
            )
    except MapError:
        raise
    except (requests.ConnectionError, requests.Timeout) as error:
        raise MapError(
            f"Cannot download {name!r}: the OpenStreetMap servers are out of reach "
            f"({type(error).__name__}). Are you offline? {_FILE_ROUTE}"
        ) from None
    except (requests.RequestException, ValueError, TypeError) as error:
        raise MapError(f"Cannot download roads for {name!r}: {error} {_FILE_ROUTE}") from None
    # The server has applied the network's filter, on tags that the graph no longer has.
    return replace(survey_graph(graph, name, network=None), credit=OSM_CREDIT)


def _area(place: str | None, settings: MapSettings) -> shapely.Polygon | shapely.MultiPolygon:
    if box := crop_box(settings):
        return shapely.box(box.west, box.south, box.west + box.width, box.north)
    assert place is not None
    area: shapely.Polygon | shapely.MultiPolygon = osmnx.geocode_to_gdf(place).geometry.iloc[0]
    return area
