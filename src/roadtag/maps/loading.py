"""`load_map`: work out what a source is, and build its map or fetch it from the cache."""

import hashlib
import logging
import os
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from roadtag.errors import MapError, unknown
from roadtag.files import StrPath, cache_folder, source_digest
from roadtag.maps import generators, map_files, storage
from roadtag.maps.bundled import BUNDLED, DEFAULT_MAP, SPLIT, bundled_path
from roadtag.maps.description import WHY_DROPPED
from roadtag.maps.pipeline import build_map
from roadtag.maps.roadmap import RoadMap
from roadtag.maps.settings import MapSettings, Network

if TYPE_CHECKING:
    import networkx as nx

MapSource: TypeAlias = "StrPath | RoadMap | nx.Graph[Any]"

_log = logging.getLogger("roadtag")
_NOTABLE_LOSS = 0.25


def load_map(
    source: "MapSource | None" = None,
    *,
    resolution: float | None = None,
    tolerance: float | None = None,
    bidirectional: bool | None = None,
    network: Network | None = None,
    centre: tuple[float, float] | None = None,
    radius: float | None = None,
    box: tuple[float, float, float, float] | None = None,
    cache: bool = True,
) -> RoadMap:
    """Build a playable map.

    The defaults below are for OpenStreetMap's roads. A graph that is not from OpenStreetMap keeps
    its nodes, their order and its edges, except for what the settings that you give ask for.

    Args:
        source: A bundled map's name; `grid`, `grid:COLUMNSxROWS` or `city:SEED`; a file (.osm,
            .osm.gz, .osm.bz2, .osm.pbf, .graphml, .roadmap); an OSMnx or networkx graph; or a
            place to download, such as "Krems, Austria". Without one, the crop is downloaded or,
            without a crop, the default map is loaded.
        resolution: Nodes stand about this many metres apart along the roads; 100 by default.
        tolerance: Junctions closer than this many metres along the road become one node; 30 by
            default.
        bidirectional: Make every road two-way, which is the default. If False, one-way streets
            are kept.
        network: Which ways count as roads, as in OSMnx: drive (the default), walk, bike or all.
            An OSMnx graph keeps all its roads unless this is given.
        centre: With `radius`, keep only the roads round this (longitude, latitude).
        radius: The radius of that circle, in metres.
        box: Keep only the roads in (west, south, east, north), in degrees.
        cache: Reuse the map built earlier from the same content and settings.

    Returns:
        The largest part of the roads in which every node can be reached from every other.

    Raises:
        MapError: The source cannot be read or holds no playable roads, or a setting cannot take
            effect on it, as when a finished map was built with another value.
        SettingsError: A setting is out of range.

    Example:
        >>> import roadtag
        >>> city = roadtag.load_map("helsinki", resolution=50)
        >>> city.xy.shape == (city.num_nodes, 2)
        True
        >>> roadtag.load_map("grid:4x3").routes.hops(0, 11)
        5
    """
    arguments = locals()  # Each field of MapSettings is an argument of the same name.
    given = {key: arguments[key] for key in MapSettings.model_fields if arguments[key] is not None}
    return resolve_map(source, MapSettings.parse(given), cache)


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
    """`load_map` with validated settings. Those in `model_fields_set` count as given."""
    if isinstance(source, RoadMap):
        return _finished(source, settings)
    if settings.network == "walk" and not settings.bidirectional:
        raise MapError(
            "Walkers ignore one-way streets, so bidirectional=False would change nothing with "
            "network='walk'. Give bidirectional=True, or choose another network."
        )
    if source is None and settings.crops:
        return _load_place(None, settings, cache)
    if source is None or isinstance(source, str):
        return _load_named(DEFAULT_MAP if source is None else source, settings, cache)
    if isinstance(source, os.PathLike):
        return _load_file(Path(source), settings, cache)
    import networkx as nx

    from roadtag.maps.graph_sources import map_from_graph

    if not isinstance(source, nx.Graph):
        raise MapError(f"A map is a name, a path, a RoadMap or a graph, not {source!r:.80}.")
    return _reported(map_from_graph(source, source.name or "graph", settings))


def _finished(city: RoadMap, settings: MapSettings) -> RoadMap:
    """A finished map is never built again, so each setting that is given must already hold."""
    given, built = settings.given, city.built_with
    if built is None or city.name.startswith("city:"):
        # Such a map keeps the one-way streets that it has, and an invented city has none.
        given.pop("bidirectional", None)
    held = dict(built or MapSettings())
    if wrong := [key for key in given if given[key] != held[key]]:
        asked, actual = (", ".join(f"{k}={each[k]!r}" for k in wrong) for each in (given, held))
        built_so = "" if built is None else f" that was built with {actual}"
        way_out = "leave that out" if built is None else f"give {actual} in map_settings"
        raise MapError(
            f"{city.name} is a finished map{built_so}, so {asked} cannot take effect. Give the "
            f"name or file that it came from, build it with load_map(source, {asked}), or "
            f"{way_out} to play on it as it is."
        )
    return city


def _load_named(text: str, settings: MapSettings, cache: bool) -> RoadMap:
    if text in SPLIT:
        raise MapError(f"{text} is a set of maps, and one is needed: {', '.join(SPLIT[text])}.")
    if text in BUNDLED:
        return _load_file(bundled_path(text), settings, cache)
    if text.partition(":")[0] in ("grid", "city"):
        return _finished(generators.generate(text, settings), settings)
    if names_file(text) or Path(text).is_file():
        return _load_file(Path(text), settings, cache)
    if meant := _meant_name(text):
        raise MapError(
            f"Unknown map {text!r}. Did you mean {meant!r}? "
            "To download a place, add a comma and its country."
        )
    if not text.strip():
        raise MapError(unknown("map", text, BUNDLED))
    return _load_place(text, settings, cache)


def _meant_name(text: str) -> str | None:
    """The bundled or generated map that a name misspells, so that it is not sent to a geocoder."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower().strip()
    if generated := re.fullmatch(r"(grid|city)[\W_]*(\d[\d x]*)?", plain):
        return f"{generated[1]}:{generated[2] or ''}".replace(" ", "").rstrip(":")
    close = get_close_matches(re.sub(r"[\W_]+", "-", plain), BUNDLED, n=1, cutoff=0.8)
    return close[0] if close and "," not in text else None


def _load_file(path: Path, settings: MapSettings, cache: bool) -> RoadMap:
    path = path.expanduser()
    file_format = map_files.file_format(path, settings)
    if file_format == "roadmap":
        return _finished(storage.open_map(path, RoadMap), settings)

    def build() -> RoadMap:
        if file_format != "graphml":
            from roadtag.maps.osm import read_osm

            return build_map(read_osm(path, file_format, settings), settings)
        from roadtag.maps.graph_sources import map_from_graph
        from roadtag.maps.osmnx_graphs import read_graphml

        return map_from_graph(read_graphml(path), map_files.stem(path), settings)

    if not cache:
        return _reported(build())
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    # For a graph, giving a setting's default value differs from leaving the setting out.
    given = list(settings.given) if file_format == "graphml" else []
    return _cached(f"file {path.name} {content} {given}", build, settings)


def _load_place(place: str | None, settings: MapSettings, cache: bool) -> RoadMap:
    def build() -> RoadMap:
        from roadtag.maps.downloads import download

        name = place or f"roads at {settings.centre or settings.box}"
        return build_map(download(place, name, settings), settings)

    return _cached(f"place {place}", build, settings) if cache else _reported(build())


def _cached(content: str, build: Callable[[], RoadMap], settings: MapSettings) -> RoadMap:
    """Return the cached map, or build it. It needs no lock, since each write is atomic."""
    key = hashlib.sha256(f"{content!r} {settings!r} {source_digest('maps')}".encode()).hexdigest()
    entry = cache_folder() / "maps" / f"{key[:32]}{storage.SUFFIX}"
    with suppress(OSError, MapError):
        return storage.open_map(entry, RoadMap)
    city = _reported(build())
    with suppress(OSError):
        city.save(entry)
    return city


def _reported(city: RoadMap) -> RoadMap:
    """Log how much of the source's road the map lacks."""
    level = logging.WARNING if city.dropped >= _NOTABLE_LOSS else logging.INFO
    _log.log(
        level, "%s: dropped %.1f%% of the road, %s.", city.name, 100 * city.dropped, WHY_DROPPED
    )
    return city
