"""The `.roadmap` file: NumPy arrays and a JSON header in a zip archive, with no pickle.

It holds the keyword arguments of `RoadMap`.
"""

import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from roadtag.errors import MapError, too_new
from roadtag.files import StrPath, atomic_write
from roadtag.maps.lines import Lines
from roadtag.maps.settings import from_header, to_header

SUFFIX = ".roadmap"
VERSION = 2
MAX_UNPACKED_BYTES = 4 * 2**30
_FORMAT = "roadtag-map"
# A file lacks those that are left to their defaults, and one of version 1 lacks them all.
_OPTIONAL_ARRAYS = "road_classes", "speed_limits", "building_heights"
_Map = TypeVar("_Map")


def save_map(arguments: Mapping[str, Any], path: StrPath) -> None:
    """Write a map's `arguments()` atomically."""
    if Path(path).suffix.lower() != SUFFIX:
        raise MapError(f"A saved map's name ends in {SUFFIX}, and {path} does not.")
    header = {"format": _FORMAT, "version": VERSION}
    header |= {key: arguments[key] for key in ("name", "credit", "crs", "dropped")}
    arrays = {key: arguments[key] for key in ("xy", "lonlat", "edges", "lengths")}
    arrays |= {key: arguments[key] for key in _OPTIONAL_ARRAYS if arguments[key] is not None}
    if arrays["lonlat"] is None:
        arrays["lonlat"] = np.empty((0, 2))
    for kind, lines in (("shape", arguments["shapes"]), ("building", arguments["buildings"])):
        arrays |= {f"{kind}_points": lines.points, f"{kind}_starts": lines.starts}
    text = json.dumps(header | to_header(arguments["built_with"]))
    with atomic_write(path) as file:
        np.savez(file, allow_pickle=False, header=text, **arrays)


def open_map(path: Path, make: Callable[..., _Map]) -> _Map:
    """Read a saved map. `make` is `RoadMap`, whose own checks also find a damaged file."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            assert arrays.zip is not None
            if sum(entry.file_size for entry in arrays.zip.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError("it unpacks to more than 4 GB")
            header = json.loads(arrays["header"].item())
            if header["format"] != _FORMAT:
                raise ValueError(f"its format is {header['format']!r}")
            if header["version"] > VERSION:
                raise MapError(too_new(path, "map", header["version"], VERSION))
            lonlat = arrays["lonlat"]
            return make(
                arrays["xy"],
                arrays["edges"],
                arrays["lengths"],
                shapes=Lines(arrays["shape_points"], arrays["shape_starts"]),
                buildings=Lines(arrays["building_points"], arrays["building_starts"]),
                lonlat=lonlat if len(lonlat) else None,
                crs=None if header["crs"] is None else str(header["crs"]),
                name=str(header["name"]),
                credit=str(header["credit"]),
                dropped=float(header["dropped"]),
                built_with=from_header(header),
                **{key: arrays[key] for key in _OPTIONAL_ARRAYS if key in arrays},
            )
    except MapError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise MapError(
            f"{path} is cut short, damaged or not a roadtag map ({error}). Build it again."
        ) from None
