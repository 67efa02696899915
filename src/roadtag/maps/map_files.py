"""Tell what kind of map a file holds, and refuse early what cannot be one."""

from pathlib import Path
from typing import NamedTuple

from roadtag.errors import MapError
from roadtag.maps import storage
from roadtag.maps.settings import MapSettings


class FileKind(NamedTuple):
    """A format, and the largest file of it that is read whole."""

    format: str
    max_megabytes: int


KINDS = {
    ".pbf": FileKind("pbf", 200),
    ".gz": FileKind("osm.gz", 400),
    ".bz2": FileKind("osm.bz2", 300),
    ".osm": FileKind("osm", 4000),
    ".xml": FileKind("osm", 4000),
    ".graphml": FileKind("graphml", 1000),
    storage.SUFFIX: FileKind("roadmap", 4000),
}
# Cropping an OSM file happens as it is read, so a much larger one fits in memory.
CROP_ALLOWANCE = 10


def stem(path: Path) -> str:
    """The file's name without its map endings: `monaco` for monaco.osm.pbf."""
    while path.suffix.lower() in KINDS:
        path = path.with_suffix("")
    return path.name


def file_format(path: Path, settings: MapSettings) -> str:
    """Return a map file's format, after checking its name, its size and its first bytes."""
    try:
        with path.open("rb") as file:
            opening = file.read(1024).lower()
    except OSError as error:
        raise MapError(f"Cannot read the map file {path}: {error.strerror}.") from None
    if not opening.strip():
        raise MapError(f"{path} is empty. Download or export it again.")
    if b"<html" in opening or b"<!doctype html" in opening:
        raise MapError(
            f"{path} is an HTML page, not map data: probably the server's error message. "
            "Open it in a browser to see why, then download the map again."
        )
    if path.suffix.lower() not in KINDS:
        raise MapError(
            f"Cannot tell what {path} holds. A map file's name ends in .osm, .osm.gz, .osm.bz2, "
            f".osm.pbf, .graphml or {storage.SUFFIX}; rename it, or convert it."
        )
    kind = KINDS[path.suffix.lower()]
    streamed = kind.format not in ("graphml", "roadmap")
    limit = kind.max_megabytes * (CROP_ALLOWANCE if streamed and settings.crops else 1)
    if (megabytes := path.stat().st_size / 1e6) > limit:
        way_out = "Use a smaller extract"
        if streamed and megabytes <= kind.max_megabytes * CROP_ALLOWANCE:
            way_out = "Crop it with centre and radius, or with box"
        raise MapError(f"{path} has {megabytes:,.0f} MB; the limit is {limit:,} MB. {way_out}.")
    return kind.format
