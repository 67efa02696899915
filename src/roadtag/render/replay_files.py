"""The `.replay` file: NumPy arrays and JSON in a zip archive, with no pickle and no code."""

import io
import json
import lzma
import secrets
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib.recfunctions import repack_fields

from roadtag.drawing import Layer
from roadtag.drawing.replay_data import ReplayData
from roadtag.engine.recorder import AGENT_STEP, TRAVEL_STEP
from roadtag.engine.records import Array
from roadtag.errors import ReplayError, too_new
from roadtag.files import StrPath
from roadtag.maps import RoadMap
from roadtag.maps.geography import LONLAT, project
from roadtag.maps.lines import Lines
from roadtag.maps.settings import from_header, to_header
from roadtag.render import draw_lists
from roadtag.render.layers import standard_layers
from roadtag.render.line_encoding import (
    EncodedLines,
    decode_lines,
    encode_lines,
    encode_streets,
    simplified,
)
from roadtag.render.renderer import Renderer
from roadtag.render.replay_checks import checked_teams, checked_travel, require_on_map
from roadtag.render.streets import streets_of
from roadtag.settings import as_json, checked

SUFFIX, VERSION = ".replay", 2
MAX_UNPACKED_BYTES = 2 * 2**30
_FORMAT = "roadtag-replay"
_FIELDS = tuple(AGENT_STEP.names or ())
_DAMAGE_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError),
    *(LookupError, TypeError, ValueError, AttributeError, OverflowError),
)


def _archive(members: Mapping[str, Array | bytes], method: int) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            # The entry has no date, so that one game always gives the same bytes.
            entry = zipfile.ZipInfo(name if isinstance(content, bytes) else f"{name}.npy")
            entry.compress_type = zipfile.ZIP_STORED if name.endswith(".npz") else method
            with archive.open(entry, "w") as member:
                if isinstance(content, bytes):
                    member.write(content)
                else:
                    np.save(member, content, allow_pickle=False)
    return file.getvalue()


def _open_archive(file: IO[bytes]) -> Any:
    arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
    assert arrays.zip is not None
    if sum(entry.file_size for entry in arrays.zip.infolist()) > MAX_UNPACKED_BYTES:
        raise ValueError("it unpacks to more than 2 GB")
    return arrays


def _byte_planes(values: Array) -> Array:
    """Split 8-byte numbers into all their first bytes, and so on, which compresses far better."""
    return np.ascontiguousarray(np.ascontiguousarray(values)[..., None].view(np.uint8).T)


def _from_byte_planes(planes: Array, kind: Any) -> Array:
    values: Array = np.ascontiguousarray(planes.T).view(kind)
    return values[..., 0]


def _zigzag(signed: Array) -> Array:
    """Map 0, -1, 1, -2 to 0, 1, 2, 3, so that small numbers have zeros in their upper bytes."""
    return _byte_planes(np.abs(signed).astype(np.int64) * 2 - (signed < 0))


def _from_zigzag(planes: Array) -> Array:
    folded = _from_byte_planes(planes, np.int64)
    return np.asarray((folded >> 1) ^ -(folded & 1))


def _against_reverse(values: Array, canonical: Array) -> Array:
    """XOR the float of each edge that is not canonical with that of its canonical edge.

    The two are mostly equal, which leaves zeros. Doing it again gives the floats back.
    """
    bits, is_own = values.view(np.int64), canonical == np.arange(len(canonical))
    return np.asarray(np.where(is_own, bits, bits ^ bits[canonical]).view(np.float64))


@lru_cache(maxsize=4)
def _map_bytes(city: RoadMap) -> bytes:
    """Only the shapes of streets and buildings are rounded, so the map plays the same."""
    shapes = encode_streets(city)
    unit, own = shapes.unit, streets_of(city).is_canonical
    lines = decode_lines(shapes)
    # A shape begins and ends at nodes, so only the bends between them are stored.
    whole, counts = np.rint(lines.points / unit).astype(np.int64), shapes.counts
    inner = np.ones(len(whole), np.bool_)
    inner[lines.starts[:-1]] = inner[lines.starts[1:] - 1] = False
    whole[lines.starts[:-1]] = np.rint(city.xy[city.edges[own, 0]] / unit)
    buildings = encode_lines(simplified(city.buildings, 2 * unit), 2 * unit)
    about = {"name": city.name, "credit": city.credit, "crs": city.crs, "unit": unit}
    numbers = {
        "exits": np.diff(city.first_edge),
        "targets": city.edges[:, 1] - city.edges[:, 0],
        "bends": counts - 2,
        "bend_steps": np.diff(whole, axis=0, prepend=[[0, 0]])[inner],
        "building_counts": buildings.counts,
        "building_steps": buildings.steps.T,
    }
    members: dict[str, Array | bytes] = {
        "about.json": json.dumps(about | to_header(city.built_with)).encode(),
        "xy": _byte_planes(city.xy),
        "own_shape": own,
        "road_classes": city.road_classes,
        "speed_limits": _byte_planes(city.speed_limits),
        "building_heights": _byte_planes(city.building_heights),
    }
    is_straight = len(city.shapes.points) == 2 * city.num_edges  # Then nothing has been rounded.
    if not (is_straight and np.array_equal(city.lengths, city.shapes.lengths())):
        members["lengths"] = _byte_planes(
            _against_reverse(city.lengths, streets_of(city).canonical)
        )
    return _archive(members | {name: _zigzag(n) for name, n in numbers.items()}, zipfile.ZIP_LZMA)


@lru_cache(maxsize=4)
def _map_from(content: bytes) -> RoadMap:
    arrays = _open_archive(io.BytesIO(content))
    about, xy = json.loads(arrays["about.json"]), _from_byte_planes(arrays["xy"], np.float64)
    unit, own, exits = float(about["unit"]), arrays["own_shape"], _from_zigzag(arrays["exits"])
    if sum(exits.tolist()) != len(own):
        raise ValueError("its edges do not add up")
    sources = np.repeat(np.arange(len(xy)), exits)
    edges = np.column_stack([sources, sources + _from_zigzag(arrays["targets"])])
    bends = decode_lines(
        EncodedLines(unit, _from_zigzag(arrays["bends"]), _from_zigzag(arrays["bend_steps"]).T)
    )
    counts, ends = np.diff(bends.starts), xy[edges[own]]
    # Each edge's bends count from its source node, and its two nodes are then put back round them.
    before = np.concatenate([[[0, 0]], bends.points])[bends.starts[:-1]]
    points = bends.points + np.repeat(np.rint(ends[:, 0] / unit) * unit - before, counts, axis=0)
    places = np.column_stack([bends.starts[:-1], bends.starts[1:]]).ravel()
    points = np.insert(points, places, ends.reshape(-1, 2), axis=0)
    starts = bends.starts + 2 * np.arange(len(bends.starts))
    # An edge with no shape of its own runs backwards along that of its reverse edge.
    canonical = np.where(own, np.arange(len(own)), RoadMap(xy, edges).reverse_edges)
    shape = (np.cumsum(own) - 1)[canonical]
    first, last = starts[shape], starts[shape + 1] - 1
    footprints = (_from_zigzag(arrays[f"building_{part}"]).T for part in ("counts", "steps"))
    crs = None if about["crs"] is None else str(about["crs"])
    lengths, limits, heights = (  # Version 1 has none of these, and no classes.
        _from_byte_planes(arrays[name], np.float64) if name in arrays else None
        for name in ("lengths", "speed_limits", "building_heights")
    )
    return RoadMap(
        xy,
        edges,
        None if lengths is None else _against_reverse(lengths, canonical),
        road_classes=arrays.get("road_classes"),
        speed_limits=limits,
        building_heights=heights,
        shapes=Lines.between(points, np.where(own, first, last), np.where(own, last, first)),
        buildings=decode_lines(EncodedLines(2 * unit, *footprints)),
        lonlat=project(xy, crs, LONLAT) if crs else None,
        crs=crs,
        name=str(about["name"]),
        credit=str(about["credit"]),
        built_with=from_header(about),
    )


def replay_bytes(replay: ReplayData, scene: Iterable[Layer] = ()) -> bytes:
    """Return the content of `replay`'s file, with any layers that a user added to its `scene`."""
    taken = {layer.name for layer in (*standard_layers(replay.team_specs), *replay.layers)}
    layers = [*replay.layers, *(layer for layer in scene if layer.name not in taken)]
    header = {
        "format": _FORMAT,
        "version": VERSION,
        "about": replay.about,
        "teams": replay.team_specs,
        "events": replay.event_names,
        "roads_known": replay.roads_known,
        "first_step": replay.first_step,
        "max_cycles": replay.max_cycles,
    }
    drawings = draw_lists.encode_layers(Renderer(replay), layers, range(replay.steps + 1))
    # Repacking drops the padding between fields, which holds whatever was in memory.
    state = {name: repack_fields(rows, recurse=True) for name, rows in replay.state.items()}
    members: dict[str, Array | bytes] = {
        "header.json": json.dumps(as_json(header)).encode(),
        "map.npz": _map_bytes(replay.map),
        "homes": replay.homes,
        "scores": replay.scores,
        # Stored agent by agent, because similar numbers side by side compress better.
        **{name: np.asfortranarray(replay.agent_steps[name]) for name in _FIELDS},
        **{f"state/{name}": rows for name, rows in state.items()},
        "drawings.json": json.dumps(drawings, separators=(",", ":")).encode(),
    }
    if replay.is_mixed:  # As whole records, since a position mostly repeats within one.
        members["travel"] = np.asfortranarray(repack_fields(replay.travel_steps))
    return _archive(members, zipfile.ZIP_DEFLATED)


def read_replay(path: StrPath) -> ReplayData:
    """Return the game in the file at `path`, or raise ReplayError. Nothing in it is trusted."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise ReplayError(f"There is no replay file at {path}.")
    try:
        with path.open("rb") as file:
            arrays = _open_archive(file)
            header = json.loads(arrays["header.json"])
            if header["format"] != _FORMAT:
                raise ValueError(f"its format is {header['format']!r}")
            if header["version"] > VERSION:
                raise ReplayError(too_new(path, "replay", header["version"], VERSION))
            return _replay_from(header, arrays)
    except ReplayError:
        raise
    except _DAMAGE_ERRORS as error:
        raise ReplayError(
            f"{path} is cut short, damaged or not a roadtag replay ({error!s:.200})."
        ) from None


def _replay_from(header: dict[str, Any], arrays: Any) -> ReplayData:
    teams = checked_teams(header["teams"], header["version"])
    city, agents = _map_from(arrays["map.npz"]), sum(team.size for team in teams)
    scores, homes = arrays["scores"].astype(np.float64), arrays["homes"].astype(np.int32)
    agent_steps = np.zeros((len(scores), agents), AGENT_STEP)
    for name in _FIELDS:
        if (values := arrays[name]).shape != agent_steps.shape:
            raise ValueError(f"{name} has the wrong shape")
        agent_steps[name] = values
    if not 1 <= len(teams) <= 2 or scores.shape[1:] != (len(teams),) or homes.shape != (agents,):
        raise ValueError("its teams do not add up")
    require_on_map(
        city, [homes, agent_steps["node"]], [agent_steps["facing"], agent_steps["walked"]]
    )
    travel_steps = np.zeros((len(scores), 0), TRAVEL_STEP)
    if "travel" in arrays or not all(team.is_plain for team in teams):
        travel_steps = checked_travel(arrays["travel"], len(scores), teams, city)
    about = dict(header["about"])
    about["players"] = checked("players", about["players"], dict[str, str])
    stored = json.loads(arrays["drawings.json"])
    layers, drawings = draw_lists.decode_layers(stored, city.num_edges, agents)
    return ReplayData(
        map=city,
        team_specs=teams,
        about=about,
        event_names=tuple(map(str, header["events"])),
        roads_known=bool(header["roads_known"]),
        first_step=int(header["first_step"]),
        max_cycles=int(header["max_cycles"]),
        homes=homes,
        agent_steps=agent_steps,
        travel_steps=travel_steps,
        scores=scores,
        state={key[6:]: arrays[key] for key in arrays if key.startswith("state/")},
        lineage=secrets.randbits(62),
        layers=layers,
        drawings=drawings,
    )
