"""The JSON format of results. A run's journal uses the same header and rows."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from roadtag.errors import ResultsError, too_new
from roadtag.evaluation.game_results import GameResult

VERSION = 2
FILE = "results.json"
MAX_BYTES = 2_000_000_000
_FORMAT = "roadtag-results"
_PARTS = {"settings": dict, "hashes": dict, "versions": dict, "files": dict, "mismatches": list}


@cache
def _adapter() -> TypeAdapter[list[GameResult]]:
    return TypeAdapter(list[GameResult])


def header(about: Mapping[str, Any]) -> dict[str, Any]:
    """Return what comes before the games in a file."""
    return {"format": _FORMAT, "version": VERSION, **about}


def as_rows(games: Sequence[GameResult]) -> Any:
    """Games as plain values."""
    return _adapter().dump_python(list(games), mode="json")


def games_from(rows: Any) -> list[GameResult]:
    """Checked games from plain values."""
    return _adapter().validate_python(rows)


def as_text(policies: Sequence[str], games: Sequence[GameResult], about: Mapping[str, Any]) -> str:
    """The whole file: an indented header, and one game a line."""
    head = json.dumps(header(about) | {"policies": policies}, indent=1).removesuffix("\n}")
    rows = ",\n  ".join(map(json.dumps, as_rows(games)))
    return f'{head},\n "games": [\n  {rows}\n ]\n}}\n'


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever is wrong with the content into one error."""
    try:
        yield
    except ResultsError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise ResultsError(
            f"{path} is cut short, damaged or not roadtag's results: {error!r:.300}"
        ) from None


def about_in(path: Path, values: Mapping[str, Any]) -> dict[str, Any]:
    """Check the header, and return the run's description."""
    if values["format"] != _FORMAT:
        raise ValueError(f"its format is {values['format']!r}")
    if values["version"] > VERSION:
        raise ResultsError(too_new(path, "results", values["version"], VERSION))
    return {part: kind(values[part]) for part, kind in _PARTS.items() if part in values}


def read(path: Path) -> tuple[tuple[str, ...], tuple[GameResult, ...], dict[str, Any]]:
    """The policies, the games and the description."""
    if not path.is_file():
        raise ResultsError(f"There is no {path}. If the run was stopped, start it again to go on.")
    if path.stat().st_size > MAX_BYTES:
        raise ResultsError(f"{path} is over 2 GB, the limit for results.")
    with reading(path):
        values = json.loads(path.read_bytes())
        about = about_in(path, values)
        return tuple(values["policies"]), tuple(games_from(values["games"])), about
