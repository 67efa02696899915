"""Run a user's Python file: a strategy, a game or a part."""

import sys
import traceback
from pathlib import Path
from types import ModuleType

from roadtag.errors import RoadtagError
from roadtag.usercode.dependencies import imported_files
from roadtag.usercode.local_modules import ROADTAG, LocalModules, compiled, users_file

_MAX_BYTES = 10_000_000


def read_source(path: Path, kind: str, error: type[RoadtagError]) -> bytes:
    """Return a file's content. If it is missing or too large, raise `error` about a `kind` file."""
    if not path.is_file():
        raise error(f"There is no {kind} file at {path}.")
    if path.stat().st_size > _MAX_BYTES:
        raise error(f"{path} is over 10 MB, the limit for a {kind} file.")
    return path.read_bytes()


class LoadedFile:
    """One run of a user's file, with its own copies of the modules beside it.

    Args:
        path: The file's absolute path. A worker may have the text without the file.
        text: What to run.
        name: The module's name.
        folder: Where its imports look first.
        package: What its relative imports start from.

    Raises whatever the file raises.
    """

    def __init__(self, path: str, text: bytes, name: str, folder: Path, package: str = "") -> None:
        self._code, self._package = compiled(text, path), package
        self._local = local = LocalModules(folder)
        self.module = sys.modules[name] = ModuleType(name)  # Dataclasses look it up there.
        members = vars(self.module)
        members.update(__file__=path, __package__=package, __builtins__=local.builtins)
        with local.importing():
            exec(self._code, members)
        self._at_top = list(filter(None, map(users_file, local.modules.values())))

    def imported_texts(self) -> list[bytes]:
        """Return the current text of each user's module that it imports, or may import later."""
        named = imported_files(self._code, self._package, self._local.path)
        files = dict.fromkeys([*self._at_top, *named])
        return [file.read_bytes() for file in files if file.is_file()]


def user_traceback(error: BaseException) -> str:
    """Return an error's traceback, from the first frame that is not roadtag's."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(str(ROADTAG)):
        frames = frames.tb_next
    shown = traceback.TracebackException(type(error), error, frames)
    importer = str(Path(__file__).parent), "<frozen importlib"
    shown.stack[:] = [frame for frame in shown.stack if not frame.filename.startswith(importer)]
    return "".join(shown.format()).rstrip()
