"""The `.roadmap` file: NumPy arrays and a JSON header in a zip archive, with no pickle."""

import json
import zipfile
import zlib
from pathlib import Path

import numpy as np

from roadtag.errors import MapError, too_new
from roadtag.files import StrPath, atomic_write
from roadtag.maps.lines import Lines
from roadtag.maps.roadmap import RoadMap
from roadtag.maps.settings import from_header, to_header

SUFFIX = ".roadmap"
VERSION = 1
MAX_UNPACKED_BYTES = 4 * 2**30
_FORMAT = "roadtag-map"


def save_map(city: RoadMap, path: StrPath) -> None:
    """Write the map atomically."""
    if Path(path).suffix.lower() != SUFFIX:
        raise MapError(f"A saved map's name ends in {SUFFIX}, and {path} does not.")
    header = {"format": _FORMAT, "version": VERSION}
    header |= {"name": city.name, "credit": city.credit, "crs": city.crs, "dropped": city.dropped}
    with atomic_write(path) as file:
        np.savez(
            file,
            allow_pickle=False,
            header=json.dumps(header | to_header(city.built_with)),
            xy=city.xy,
            lonlat=np.empty((0, 2)) if city.lonlat is None else city.lonlat,
            edges=city.edges,
            lengths=city.lengths,
            shape_points=city.shapes.points,
            shape_starts=city.shapes.starts,
            building_points=city.buildings.points,
            building_starts=city.buildings.starts,
        )


def open_map(path: Path) -> RoadMap:
    """Read a saved map, checking it like any other input."""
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
            return RoadMap(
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
            )
    except MapError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise MapError(
            f"{path} is cut short, damaged or not a roadtag map ({error}). Build it again."
        ) from None
