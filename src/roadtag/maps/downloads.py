"""Download roads through OSMnx."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import osmnx
import requests
import shapely

from roadtag.errors import MapError
from roadtag.maps import tags
from roadtag.maps.geography import LONLAT, crop_box
from roadtag.maps.osmnx_graphs import roads_of_graph
from roadtag.maps.raw_roads import OSM_CREDIT, RawRoads
from roadtag.maps.settings import MapSettings
from roadtag.maps.tag_values import ROAD_TAGS

MAX_DOWNLOAD_KM2 = 5_000
RETRY_WAITS = (30, 30, 60)
"""Seconds before each retry, unless the server says how long to wait."""
_LONGEST_WAIT, _CONNECT_SECONDS = 120, 10
_BUSY = (429, 504)
_log = logging.getLogger("roadtag")
_FILE_ROUTE = (
    "Save the area from openstreetmap.org/export, or an extract from download.geofabrik.de, "
    "and pass that file to load_map."
)


class _Responses:
    """A `requests` hook that sees each response before OSMnx does.

    By itself OSMnx retries for ever, takes part of an answer for the whole, and reads a motorway
    with no `oneway` tag as two-way.
    """

    def __init__(self) -> None:
        self.directions: dict[int, int] = {}
        """The direction of each way that was downloaded, by its id."""

    def __call__(self, response: requests.Response, **options: Any) -> requests.Response:
        response = _retried(response, options)
        response.raise_for_status()
        if not response.is_redirect and isinstance(answer := response.json(), dict):
            if "error" in (remark := answer.get("remark", "")):
                raise ValueError(f"Overpass reported {remark!r}. Try later, or a smaller area.")
            for element in answer.get("elements", []):
                if element["type"] == "way":
                    self.directions[element["id"]] = tags.direction(element.get("tags", {}).get)
        return response


def _retried(response: requests.Response, options: dict[str, Any]) -> requests.Response:
    for attempt, usual_wait in enumerate(RETRY_WAITS, 1):
        if response.status_code not in _BUSY:
            break
        asked = response.headers.get("Retry-After", "")
        wait = min(int(asked), _LONGEST_WAIT) if asked.isdecimal() else usual_wait
        notice = "The OpenStreetMap server is busy (HTTP %d). Retry %d of %d is in %d s."
        _log.warning(notice, response.status_code, attempt, len(RETRY_WAITS), wait)
        response.close()
        time.sleep(wait)
        response = response.connection.send(response.request, **options)
    return response


@contextmanager
def _osmnx_using(hook: _Responses) -> Iterator[None]:
    """Change OSMnx's global settings for one download."""
    before, seconds = dict(vars(osmnx.settings)), osmnx.settings.requests_timeout
    changes = {
        "requests_kwargs": before["requests_kwargs"] | {"hooks": {"response": hook}},
        "useful_tags_way": sorted({*before["useful_tags_way"], *ROAD_TAGS}),
        # It would leave a `cache` folder in the working directory; we cache the built map.
        "use_cache": False,
        # When offline, it would sleep for a minute, and ask a public DNS server for the address.
        "overpass_rate_limit": False,
        "doh_url_template": None,
        # Connecting gets a short limit of its own. The query itself still needs a single number.
        "requests_timeout": (_CONNECT_SECONDS, seconds),
        "overpass_settings": before["overpass_settings"].replace("{timeout}", str(seconds)),
    }
    vars(osmnx.settings).update(changes)
    try:
        yield
    finally:
        vars(osmnx.settings).update({key: before[key] for key in changes})


def download(place: str | None, name: str, settings: MapSettings) -> RawRoads:
    """Fetch the roads of the crop or, without one, of the named place."""
    responses = _Responses()
    try:
        with _osmnx_using(responses):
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
    except requests.ConnectionError as error:
        raise MapError(
            f"Cannot download {name!r}: the OpenStreetMap servers are out of reach "
            f"({type(error).__name__}). Are you offline? {_FILE_ROUTE}"
        ) from None
    except (requests.RequestException, ValueError, TypeError) as error:
        cause = str(error).rstrip(".")
        raise MapError(f"Cannot download roads for {name!r}: {cause}. {_FILE_ROUTE}") from None
    # OSMnx adds a reversed edge for each way that it takes for two-way.
    graph.remove_edges_from(
        [
            (source, target, key)
            for source, target, key, data in graph.edges(keys=True, data=True)
            if data["reversed"] and responses.directions[data["osmid"]] == tags.FORWARD
        ]
    )
    # It turns a way with oneway=-1 round and does not say so, which would swap its two limits.
    for *_, data in graph.edges(data=True):
        if data["oneway"] and responses.directions[data["osmid"]] == tags.BACKWARD:
            data["reversed"] = True
    # The server has applied the network's filter, on tags that the graph no longer has.
    return replace(roads_of_graph(graph, name, network=None), credit=OSM_CREDIT)


def _area(place: str | None, settings: MapSettings) -> shapely.Polygon | shapely.MultiPolygon:
    if box := crop_box(settings):
        return shapely.box(box.west, box.south, box.west + box.width, box.north)
    assert place is not None
    area: shapely.Polygon | shapely.MultiPolygon = osmnx.geocode_to_gdf(place).geometry.iloc[0]
    return area
