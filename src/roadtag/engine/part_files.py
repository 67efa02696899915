"""Games and parts that a scenario names as `file.py:Class`."""

import pickle
import re
import uuid
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from roadtag.engine.jit import Kernel
from roadtag.engine.parts import Part
from roadtag.errors import GameError, unknown
from roadtag.usercode.dependencies import file_digest, files_read
from roadtag.usercode.loading import LoadedFile, read_source, user_traceback
from roadtag.usercode.pickling import fingerprint

_NAMED = re.compile(r"(?P<file>.*\.py)(?::(?P<name>\w+))?", re.I | re.DOTALL)


class Origin(NamedTuple):
    """Where a class came from."""

    path: str
    name: str
    text: bytes
    digest: str
    """A hash of the text, and of the user's modules that it imports."""
    files: dict[str, str]
    """The hash of each file that it read as it was imported, by absolute path."""

    def rebuild(self, state: Any) -> Part:
        """Unpickle an instance, by running the file's text in this process."""
        part: Part = object.__new__(getattr(_module(self.path, self.text), self.name))
        part.__setstate__(state)
        return part


def names_class(source: object) -> bool:
    """Whether it reads `file.py` or `file.py:Class`."""
    return isinstance(source, str | Path) and bool(_NAMED.fullmatch(str(source)))


_loaded: dict[tuple[str, bytes], tuple[LoadedFile, str, dict[str, str]]] = {}


def _module(path: str, text: bytes) -> ModuleType:
    """Run a file once, and again only if it, or a file that it imports or reads, has changed."""
    if held := _loaded.get((path, text)):
        loaded, digest, files = held
        same_data = all(file_digest(Path(name)) == each for name, each in files.items())
        if same_data and digest == fingerprint([text, *loaded.imported_texts()]):
            return loaded.module
    name = f"_roadtag_parts_{uuid.uuid4().hex}"
    # A worker may have the text without its folder.
    folder = Path(path).parent if Path(path).parent.is_dir() else Path.cwd()
    try:
        with files_read() as files:
            loaded = LoadedFile(path, text, name, folder)
    except (Exception, SystemExit) as error:
        raise GameError(f"{path} fails as it is imported:\n{user_traceback(error)}") from None
    digest = fingerprint([text, *loaded.imported_texts()])
    _loaded[path, text] = loaded, digest, files
    for key, kind in vars(loaded.module).items():
        if isinstance(kind, type) and issubclass(kind, Part) and kind.__module__ == name:
            kind.origin = Origin(path, key, text, digest, files)
    return loaded.module


def load_class(source: str | Path, wanted: Any) -> Any:
    """The named class, or the file's only one for which `wanted(class)` holds. It runs the file."""
    found = _NAMED.fullmatch(str(source))
    assert found
    path = Path(found["file"]).expanduser().absolute()
    members = vars(_module(str(path), read_source(path, "Python", GameError)))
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
    """Name a class as a scenario would. Results and replays get shared, so the folders of its file
    are left out unless `whole` is true."""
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
