"""Games and parts that a scenario names as `file.py:Class`."""

import pickle
import re
import sys
import traceback
import uuid
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from roadtag.engine.jit import Kernel
from roadtag.engine.parts import Part
from roadtag.errors import GameError, unknown
from roadtag.usercode.neighbours import importing_from
from roadtag.usercode.snapshots import fingerprint

_NAMED = re.compile(r"(?P<file>.*\.py)(?::(?P<name>\w+))?", re.I | re.DOTALL)
_MAX_BYTES = 10_000_000


class Origin(NamedTuple):
    """Where a class came from."""

    path: str
    name: str
    text: bytes
    digest: str
    """Of the text, and of the modules beside it that it imports."""

    def rebuild(self, state: Any) -> Part:
        """An instance, in whatever process this is."""
        part: Part = object.__new__(getattr(_module(self.path, self.text), self.name))
        part.__setstate__(state)
        return part


def names_class(source: object) -> bool:
    """Whether it reads `file.py` or `file.py:Class`."""
    return isinstance(source, str | Path) and bool(_NAMED.fullmatch(str(source)))


_loaded: dict[tuple[str, bytes], tuple[ModuleType, list[Path], str]] = {}


def _digest(text: bytes, neighbours: list[Path]) -> str:
    return fingerprint([text, *(each.read_bytes() for each in neighbours if each.is_file())])


def _module(path: str, text: bytes) -> ModuleType:
    """It is run once, and again only if it or a module beside it has been edited."""
    if (held := _loaded.get((path, text))) and held[2] == _digest(text, held[1]):
        return held[0]
    name = f"_roadtag_parts_{uuid.uuid4().hex}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    try:
        # A worker may have the text without its folder.
        with importing_from(folder if (folder := Path(path).parent).is_dir() else Path()) as beside:
            exec(compile(text, path, "exec", dont_inherit=True), module.__dict__)
    except (Exception, SystemExit) as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        shown = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
        raise GameError(f"{path} fails as it is imported:\n{shown}") from None
    _loaded[path, text] = module, beside, (digest := _digest(text, beside))
    for key, kind in vars(module).items():
        if isinstance(kind, type) and issubclass(kind, Part) and kind.__module__ == name:
            kind.origin = Origin(path, key, text, digest)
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


def code_digest(kind: type) -> str:
    """A hash of a user's class: of its file, or of its members and the globals that they use."""
    if origin := vars(kind).get("origin"):
        return str(origin.digest)
    bases = (base for base in kind.__mro__ if issubclass(base, Part))
    members = [
        (name, member)
        for base in bases
        if not base.__module__.startswith("roadtag.")
        for name, member in vars(base).items()
        if isinstance(member, FunctionType | Kernel) or not name.startswith(("_", "model_"))
    ]
    try:
        return fingerprint(members)
    except (pickle.PicklingError, TypeError, AttributeError):
        return uuid.uuid4().hex  # What cannot be compared is never taken to be the same.
