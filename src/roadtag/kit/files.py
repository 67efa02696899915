"""Games and parts that a scenario names as `file.py:Class`."""

import hashlib
import inspect
import re
import sys
import traceback
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from roadtag.engine.parts import Part
from roadtag.errors import GameError, unknown

_NAMED = re.compile(r"(?P<file>.*\.py)(?::(?P<name>\w+))?", re.I | re.DOTALL)
_MAX_BYTES = 10_000_000


class Origin(NamedTuple):
    """Where a class came from."""

    path: str
    name: str
    text: bytes

    def rebuild(self, state: Any) -> Part:
        """An instance, in whatever process this is."""
        part: Part = object.__new__(getattr(_module(self.path, self.text), self.name))
        part.__setstate__(state)
        return part


def names_class(source: object) -> bool:
    """Whether it reads `file.py` or `file.py:Class`."""
    return isinstance(source, str | Path) and bool(_NAMED.fullmatch(str(source)))


@lru_cache(maxsize=64)
def _module(path: str, text: bytes) -> ModuleType:
    name = f"_roadtag_parts_{hashlib.sha256(text + path.encode(errors='replace')).hexdigest()[:12]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    try:
        exec(compile(text, path, "exec", dont_inherit=True), module.__dict__)
    except (Exception, SystemExit) as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        shown = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
        raise GameError(f"{path} fails as it is imported:\n{shown}") from None
    for key, kind in vars(module).items():
        if isinstance(kind, type) and issubclass(kind, Part) and kind.__module__ == name:
            kind.origin = Origin(path, key, text)
    return module


def load_class(source: str | Path, wanted: Any) -> Any:
    """The named class, or the file's only one for which `wanted(class)` holds. It runs the file."""
    found = _NAMED.fullmatch(str(source))
    assert found
    path = Path(found["file"]).expanduser().absolute()
    if not path.is_file() or path.stat().st_size > _MAX_BYTES:
        raise GameError(f"There is no Python file of up to 10 MB at {path}.")
    members = vars(_module(str(path), path.read_bytes()))
    own = [
        key
        for key, kind in members.items()
        if isinstance(kind, type) and vars(kind).get("origin") and wanted(kind)
    ]
    if found["name"] in own or (not found["name"] and len(own) == 1):
        return members[found["name"] or own[0]]
    raise GameError(
        f"{path}: {unknown('class', found['name'] or '', own)} Write {path.name}:Class."
    )


def reference(kind: type, whole: bool = False) -> str:
    """What names a class. Results and replays are shared, so by default without its folders."""
    origin = vars(kind).get("origin")
    return (
        f"{origin.path if whole else Path(origin.path).name}:{origin.name}"
        if origin
        else kind.__name__
    )


@lru_cache(maxsize=64)
def code_digest(kind: type) -> str:
    """A hash of a user's class: of its file, or of its own source if that can be found."""
    text = origin.text if (origin := vars(kind).get("origin")) else b""
    with suppress(OSError, TypeError):
        text = text or inspect.getsource(kind).encode()
    return hashlib.sha256(text).hexdigest()
