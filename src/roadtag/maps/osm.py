"""Read the roads and buildings of an OpenStreetMap file."""

import bz2
import gzip
import re
import zlib
from collections.abc import Iterator
from functools import cached_property
from io import BufferedIOBase
from math import nan
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import osmium
from osmium.filter import IdFilter, KeyFilter
from osmium.geom import WKBFactory, use_nodes
from osmium.osm import NODE, RELATION, WAY, osm_entity_bits

from roadtag.errors import MapError
from roadtag.maps import footprints, tag_values, tags
from roadtag.maps.attributes import USUAL_HEIGHT_METRES
from roadtag.maps.footprints import Footprint
from roadtag.maps.geography import LONLAT, Box, crop_box, empty_crop_error
from roadtag.maps.lines import Floats, Lines
from roadtag.maps.map_files import stem
from roadtag.maps.raw_roads import MAX_ROAD_POINTS, OSM_CREDIT, RawRoads
from roadtag.maps.settings import MapSettings

_WKB_HEADER_DIGITS = 18
_OVERPASS_FAILURE = re.compile(rb"<remark>\s*(runtime error[^<]*)")
_DELETION = re.compile(rb"""action\s*=\s*["']delete["']""")
_OBJECT = re.compile(rb"""<(node|way|relation)(?=\s)[^<]*?\sid\s*=\s*["'](-?\d+)""")


def read_osm(path: Path, file_format: str, settings: MapSettings) -> RawRoads:
    """Read the ways of the chosen network that touch the crop, and the buildings there."""
    try:
        return _OsmFile(path, file_format).raw_roads(stem(path), settings)
    except MapError:
        raise
    except (RuntimeError, ValueError, EOFError, OSError, zlib.error) as error:
        raise MapError(
            f"{path} is cut short, damaged or not {file_format} data ({error}). "
            "Download or export it again."
        ) from None
    except osmium.InvalidLocationError as error:
        raise MapError(f"{path} has a bad coordinate ({error}). Correct it.") from None


def _open_xml(path: Path, file_format: str) -> BufferedIOBase:
    if file_format == "osm.gz":
        return gzip.open(path)
    return bz2.open(path) if file_format == "osm.bz2" else path.open("rb")


def _whole_tags(file: BufferedIOBase) -> Iterator[bytes]:
    """Read XML in chunks that never end inside a tag or its text."""
    rest = b""
    while chunk := file.read(1 << 22):
        whole, mark, tail = chunk.rpartition(b"<")
        yield rest + whole
        rest = mark + tail
    yield rest


def _deleted_objects(path: Path, file_format: str) -> dict[str, set[int]]:
    """Search for what osmium does not report: JOSM's deletions, and Overpass giving up."""
    deleted: dict[str, set[int]] = {"node": set(), "way": set(), "relation": set()}
    if file_format == "pbf":
        return deleted
    with _open_xml(path, file_format) as file:
        for text in _whole_tags(file):
            if failure := _OVERPASS_FAILURE.search(text):
                raise MapError(
                    f"{path} is incomplete: Overpass reported "
                    f"{failure[1].decode(errors='replace').strip()!r}. "
                    "Download a smaller area, or raise the query's timeout."
                )
            for action in _DELETION.finditer(text):
                if owner := _OBJECT.match(text, text.rfind(b"<", 0, action.start())):
                    deleted[owner[1].decode()].add(int(owner[2]))
    return deleted


def _touches(line: Floats, box: Box | None) -> bool:
    """A rough first crop. Ways are short, so plain Python beats NumPy here."""
    if box is None:
        return True
    west, south, width, north = box
    return any(south <= lat <= north and (lon - west) % 360 <= width for lon, lat in line.tolist())


class _Multipolygon(NamedTuple):
    """The ids of the ways that outline a building, and of those that outline its courtyards."""

    outer: list[int]
    inner: list[int]
    height: float | None


class _OsmFile:
    """Reads nodes and ways in separate passes, so that their order in the file does not matter."""

    def __init__(self, path: Path, file_format: str) -> None:
        self._path = path
        # An absolute path, since osmium hands a name like "http:..." to curl.
        self._file = osmium.io.File(path.absolute(), file_format)
        self._deleted = _deleted_objects(path, file_format)
        self._wkb = WKBFactory()
        self._locator = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
        self._locator.ignore_errors()
        with osmium.io.Reader(self._file, NODE) as reader:
            osmium.apply(reader, self._locator)

    def _objects(self, kinds: osm_entity_bits, *filters: Any) -> Iterator[Any]:
        with osmium.io.Reader(self._file, kinds) as reader:
            yield from osmium.OsmFileIterator(reader, *filters)

    @cached_property
    def _drawn(self) -> dict[int, tuple[float, float]]:
        """Nodes drawn in an editor have negative ids, which osmium's location table drops."""
        drawn = (node for node in self._objects(NODE) if node.id < 0)
        return {node.id: (node.lon, node.lat) for node in drawn if node.location.valid()}

    def _line(self, way: Any) -> Floats:
        """The way's points, NaN for each node that the file lacks."""
        if not self._deleted["node"]:
            try:  # WKB gives all points at once, with no Python object for each node.
                wkb = self._wkb.create_linestring(way.nodes, use_nodes.ALL)
                return np.frombuffer(bytes.fromhex(wkb[_WKB_HEADER_DIGITS:])).reshape(-1, 2)
            except (osmium.InvalidLocationError, RuntimeError):
                pass
        return np.array([self._point(node) for node in way.nodes]).reshape(-1, 2)

    def _point(self, node: Any) -> tuple[float, float]:
        if node.ref in self._deleted["node"]:
            return nan, nan
        if node.ref < 0:
            return self._drawn.get(node.ref, (nan, nan))
        return (node.lon, node.lat) if node.location.valid() else (nan, nan)

    def raw_roads(self, name: str, settings: MapSettings) -> RawRoads:
        roads, box = _Roads(self._path, settings), crop_box(settings)
        buildings: dict[int, Footprint] = {}
        passages: list[Floats] = []
        multipolygons: list[_Multipolygon] = []
        for item in self._objects(WAY | RELATION, KeyFilter("highway", "building"), self._locator):
            is_way = item.is_way()
            if not item.visible or item.id in self._deleted["way" if is_way else "relation"]:
                continue
            tag = item.tags.get
            if is_way and tags.in_network(tag, settings.network):
                roads.add(item, line := self._line(item))
                if tag("tunnel") == "building_passage" and _touches(line, box):
                    passages.append(line)
            elif not tags.blocks_sight(tag):
                continue
            elif is_way:
                ring = self._line(item)
                closed = len(ring) >= 4 and ring[0].tolist() == ring[-1].tolist()
                if closed and _touches(ring, box) and np.isfinite(ring).all():
                    buildings[item.id] = Footprint(ring, tag_values.building_height(tag))
            elif tag("type") == "multipolygon":
                outer = [m.ref for m in item.members if m.type + m.role in ("w", "wouter")]
                inner = [m.ref for m in item.members if m.type + m.role == "winner"]
                multipolygons.append(_Multipolygon(outer, inner, tag_values.building_height(tag)))
        # An outline that is tagged as a building too would fill its own courtyard.
        outlines = {way for each in multipolygons if each.inner for way in each.outer}
        whole = [building for way, building in buildings.items() if way not in outlines]
        whole += self._footprints(multipolygons, buildings)
        return roads.raw_roads(name, footprints.around_passages(whole, passages))

    def _footprints(
        self, multipolygons: list[_Multipolygon], buildings: dict[int, Footprint]
    ) -> Iterator[Footprint]:
        """The footprints of buildings that are drawn as several ways."""
        wanted = {way for each in multipolygons for way in each.outer + each.inner}
        wanted -= self._deleted["way"]
        if not wanted:
            return
        by_id = [IdFilter(wanted)] if min(wanted) > 0 else []
        lines = {
            way.id: self._line(way)
            for way in self._objects(WAY, *by_id, self._locator)
            if way.id in wanted
        }
        for each in multipolygons:
            outer, inner = ([lines[way] for way in ways if way in lines] for ways in each[:2])
            # The height is sometimes tagged on the outline instead.
            of_outlines = (buildings[way].height for way in each.outer if way in buildings)
            height = each.height or next(filter(None, of_outlines), None)
            for ring in footprints.around_courtyards(outer, inner):
                yield Footprint(ring, height)


class _Roads:
    """Collects the ways that touch the crop."""

    def __init__(self, path: Path, settings: MapSettings) -> None:
        self._path, self._settings = path, settings
        self._ways: dict[int, tuple[list[int], Floats, int, tuple[int, float, float]]] = {}
        self._points = 0
        self._left_out: list[tuple[float, float]] = []
        self._box = crop_box(settings)

    def add(self, way: Any, line: Floats) -> None:
        if len(line) < 2:
            return
        if not _touches(line, self._box):
            self._left_out.append((line[0, 0], line[0, 1]))
            return
        refs, tag = [node.ref for node in way.nodes], way.tags.get
        self._ways[way.id] = refs, line, tags.direction(tag), tag_values.class_and_limits(tag)
        self._points += len(line)
        if self._points > MAX_ROAD_POINTS:
            raise MapError(
                f"{self._path} has more than {MAX_ROAD_POINTS:,} road points, the limit. "
                "Crop it with centre and radius, or with box."
            )

    def raw_roads(self, name: str, buildings: list[Footprint]) -> RawRoads:
        if not self._ways and np.isfinite(self._left_out).any():
            raise empty_crop_error(name, np.array(self._left_out))
        if not self._ways:
            raise MapError(
                f"{self._path} has no roads of the {self._settings.network!r} network. Roads are "
                "ways with a highway tag, such as highway=residential; network='all' keeps paths."
            )
        ways = (self._ways[way] for way in sorted(self._ways))
        refs, lines, directions, values = zip(*ways, strict=True)
        packed = Lines.of(lines)
        if not np.isfinite(packed.points).any():
            raise MapError(
                f"{self._path} has roads but none of their nodes. "
                "End an Overpass query with `(._;>;); out;` to include them."
            )
        _, first, point = np.unique(np.concatenate(refs), return_index=True, return_inverse=True)
        tails = np.delete(np.arange(len(point)), packed.starts[1:] - 1)
        counts, table = np.diff(packed.starts) - 1, np.array(values)
        return RawRoads(
            name,
            points=packed.points[first],
            segments=np.column_stack([point[tails], point[tails + 1]]),
            directions=np.repeat(directions, counts),
            classes=table[:, [0, 0]].astype(np.uint8).repeat(counts, axis=0),
            limits=table[:, 1:].repeat(counts, axis=0),
            crs=LONLAT,
            buildings=Lines.of([ring for ring, _ in buildings]),
            heights=np.array([height or USUAL_HEIGHT_METRES for _, height in buildings]),
            credit=OSM_CREDIT,
        )
