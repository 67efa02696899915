"""`load_map`: work out what a source is, and build its map or fetch it from the cache."""

import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from roadtag.errors import MapError, unknown
from roadtag.files import StrPath, cache_folder, source_digest
from roadtag.maps import generators, map_files, storage
from roadtag.maps.bundled import BUNDLED, DEFAULT_MAP, bundled_path
from roadtag.maps.pipeline import build_map
from roadtag.maps.roadmap import RoadMap
from roadtag.maps.settings import MapSettings, Network
from roadtag.maps.survey import Survey

if TYPE_CHECKING:
    import networkx as nx

MapSource: TypeAlias = "StrPath | RoadMap | nx.Graph[Any]"

_log = logging.getLogger("roadtag")
_NOTABLE_LOSS = 0.25


def load_map(
    source: "MapSource | None" = None,
    *,
    resolution: float = 100.0,
    tolerance: float = 30.0,
    bidirectional: bool = True,
    network: Network = "drive",
    centre: tuple[float, float] | None = None,
    radius: float | None = None,
    box: tuple[float, float, float, float] | None = None,
    cache: bool = True,
) -> RoadMap:
    """Build a playable map.

    Args:
        source: A bundled map's name; `grid`, `grid:COLUMNSxROWS` or `city:SEED`; a file (.osm,
            .osm.gz, .osm.bz2, .osm.pbf, .graphml, .roadmap); an OSMnx or networkx graph; or a
            place to download, such as "Krems, Austria". Without one, the crop is downloaded or,
            without a crop, the default map is loaded.
        resolution: Nodes stand about this many metres apart along the roads.
        tolerance: Junctions closer than this many metres along the road become one node.
        bidirectional: Make every road two-way. If False, one-way streets are kept.
        network: Which ways count as roads, as in OSMnx: drive, walk, bike or all.
        centre: With `radius`, keep only the roads round this (longitude, latitude).
        radius: In metres.
        box: Keep only the roads in (west, south, east, north), in degrees.
        cache: Reuse the map built earlier from the same content and settings.

    Raises:
        MapError: The source cannot be read, or holds no playable roads.
        SettingsError: A setting is out of range.
    """
    settings = MapSettings.parse(
        {
            "resolution": resolution,
            "tolerance": tolerance,
            "bidirectional": bidirectional,
            "network": network,
            "centre": centre,
            "radius": radius,
            "box": box,
        }
    )
    if is_finished(source) and settings != MapSettings():
        raise MapError(
            f"{source} is a finished map, so settings and crops do not apply to it. "
            "Drop them, or load the file that it was built from."
        )
    return resolve_map(source, settings, cache)


def is_finished(source: object) -> bool:
    """Whether a source is already a map, which the pipeline does not touch."""
    if isinstance(source, str) and generators.names_grid(source):
        return True
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() == storage.SUFFIX
    return isinstance(source, RoadMap)


def names_file(text: str) -> bool:
    """Whether a string is meant as a path, so that a typo is never sent off as a place name."""
    suffix = Path(text).suffix.lower()
    return (
        suffix in map_files.KINDS
        or (suffix[1:].isalnum() and "," not in text)
        or text.startswith((".", "~", "/"))
        or "\\" in text
        or ("/" in text and "," not in text)
    )


def resolve_map(source: "MapSource | None", settings: MapSettings, cache: bool = True) -> RoadMap:
    """`load_map` with validated settings, which a finished map ignores."""
    if isinstance(source, RoadMap):
        return source
    if source is None and settings.crops:
        return _load_place(None, settings, cache)
    if source is None or isinstance(source, str):
        return _load_named(DEFAULT_MAP if source is None else source, settings, cache)
    if isinstance(source, os.PathLike):
        return _load_file(Path(source), settings, cache)
    import networkx as nx

    from roadtag.maps.osmnx_graphs import survey_graph

    if not isinstance(source, nx.Graph):
        raise MapError(f"A map is a name, a path, a RoadMap or a graph, not {source!r:.80}.")
    return _built(survey_graph(source, source.name or "graph", settings.network), settings)


def _load_named(text: str, settings: MapSettings, cache: bool) -> RoadMap:
    if text in BUNDLED:
        return _load_file(bundled_path(text), settings, cache)
    if generators.names_grid(text) or generators.names_city(text):
        return generators.generate(text, settings)
    if names_file(text) or Path(text).is_file():
        return _load_file(Path(text), settings, cache)
    looks_bundled = text.islower() and get_close_matches(text, BUNDLED, cutoff=0.8)
    if looks_bundled or not text.strip():
        raise MapError(f"{unknown('map', text, BUNDLED)} To download a place, add its country.")
    return _load_place(text, settings, cache)


def _load_file(path: Path, settings: MapSettings, cache: bool) -> RoadMap:
    path = path.expanduser()
    file_format = map_files.file_format(path, settings)
    if file_format == "roadmap":
        return storage.open_map(path)

    def read() -> Survey:
        return map_files.read_survey(path, file_format, settings)

    if not cache:
        return _built(read(), settings)
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    return _cached(f"file {path.name} {content}", read, settings)


def _load_place(place: str | None, settings: MapSettings, cache: bool) -> RoadMap:
    def read() -> Survey:
        from roadtag.maps.places import download

        return download(place, place or f"roads at {settings.centre or settings.box}", settings)

    return _cached(f"place {place}", read, settings) if cache else _built(read(), settings)


def _cached(content: str, read: Callable[[], Survey], settings: MapSettings) -> RoadMap:
    """Two processes that miss at once both build, and each swaps in the same whole file."""
    key = hashlib.sha256(f"{content!r} {settings!r} {source_digest('maps')}".encode()).hexdigest()
    entry = cache_folder() / "maps" / f"{key[:32]}{storage.SUFFIX}"
    with suppress(OSError, MapError):
        return storage.open_map(entry)
    city = _built(read(), settings)
    with suppress(OSError):
        city.save(entry)
    return city


def _built(survey: Survey, settings: MapSettings) -> RoadMap:
    city = build_map(survey, settings)
    _log.log(
        logging.WARNING if city.dropped >= _NOTABLE_LOSS else logging.INFO,
        "%s: dropped %.1f%% of the road length, which is not connected both ways to the rest.",
        city.name,
        100 * city.dropped,
    )
    return city
