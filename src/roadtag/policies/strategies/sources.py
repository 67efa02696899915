"""A strategy in a file or a module. It is run anew for each copy, so no global outlives a game."""

import hashlib
import importlib.util
import linecache
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from roadtag.errors import PolicyError, unknown

MAX_BYTES = 10_000_000
_MODULE = "_roadtag_strategy"


class Source:
    """One name in a Python file, whose text is read once.

    Attributes:
        digest: A hash of the text, and of the modules beside it that it imports.
    """

    def __init__(self, path: Path, name: str | None, folder: Path, package: str = "") -> None:
        if not path.is_file():
            raise PolicyError(f"There is no strategy file at {path}.")
        if path.stat().st_size > MAX_BYTES:
            raise PolicyError(f"{path} is over 10 MB, the limit for a strategy's file.")
        self._path, self._text = str(path.absolute()), path.read_bytes()
        self._folder, self._package = folder.absolute(), package
        try:
            module, neighbours = self._run()
        except (Exception, SystemExit) as error:
            raise PolicyError(f"{path} fails as it is imported:\n{users_part(error)}") from None
        self.name = name or _only_name(path, module)
        if not hasattr(module, self.name):
            raise PolicyError(f"{path}: {unknown('name', self.name, _own_names(module))}")
        texts = [self.name.encode(), self._text, *(each.read_bytes() for each in neighbours)]
        self.digest = hashlib.sha256(b"\0".join(texts)).hexdigest()
        self._first = getattr(module, self.name)

    @staticmethod
    def of_module(module: str, name: str) -> "Source":
        """Look in the working directory first, as `python -m` does."""
        with _importing_from(Path.cwd()):
            try:
                spec = importlib.util.find_spec(module)
            except (ImportError, ValueError) as error:
                raise PolicyError(f"Cannot import {module}: {error}.") from None
        if spec is None or not (spec.origin or "").endswith(".py"):
            raise PolicyError(f"There is no Python module {module}, and no policy of that name.")
        return Source(Path(spec.origin or ""), name, Path.cwd(), spec.parent or "")

    def _run(self) -> tuple[ModuleType, list[Path]]:
        module = sys.modules[_MODULE] = ModuleType(_MODULE)  # dataclasses look it up there
        module.__file__, module.__package__ = self._path, self._package
        with _importing_from(self._folder) as neighbours:
            exec(_compiled(self._text, self._path), module.__dict__)
        return module, neighbours

    def fresh(self) -> Any:
        """A copy that shares no state with any other."""
        return self.__dict__.pop("_first", None) or getattr(self._run()[0], self.name)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key != "_first"}


@lru_cache(maxsize=64)
def _compiled(text: bytes, path: str) -> CodeType:
    linecache.checkcache(path)
    return compile(text, path, "exec", dont_inherit=True)


@contextmanager
def _importing_from(folder: Path) -> Iterator[list[Path]]:
    """Modules in the folder are forgotten afterwards, since they may hold state too, and since
    two authors may each have a `utils`. Yields a list that then holds their files."""
    before, files = set(sys.modules), list[Path]()
    sys.path.insert(0, str(folder))
    try:
        yield files
    finally:
        sys.path.remove(str(folder))
        for name in sorted(sys.modules.keys() - before):
            file, top = getattr(sys.modules[name], "__file__", None), name.partition(".")[0]
            if isinstance(file, str) and file.endswith(".py") and top != "roadtag":
                path = Path(file)
                if path == folder / f"{top}.py" or path.is_relative_to(folder / top):
                    files.append(path)
                    del sys.modules[name]


def _own_names(module: ModuleType) -> list[str]:
    return [
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == _MODULE and callable(value) and name[0] != "_"
    ]


def _only_name(path: Path, module: ModuleType) -> str:
    names = ["mapper"] if hasattr(module, "mapper") else _own_names(module)
    if len(names) != 1:
        listed = ", ".join(names) or "none"
        raise PolicyError(f"Name the strategy, as in {path}:NAME. Its functions are: {listed}.")
    return names[0]


def users_part(error: BaseException) -> str:
    """An error's traceback, from where it leaves roadtag."""
    frames, ours = error.__traceback__, str(Path(__file__).parents[2])
    while frames and frames.tb_frame.f_code.co_filename.startswith(ours):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
