"""A strategy in a file or a module. It is run anew for each copy, so no global outlives a game."""

import hashlib
import importlib.util
import linecache
import sys
import traceback
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from roadtag.errors import PolicyError, unknown
from roadtag.policies.strategies.streams import global_streams
from roadtag.usercode.neighbours import importing_from

MAX_BYTES = 10_000_000
_MODULE = "_roadtag_strategy"
_importing = ContextVar("importing", default=False)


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
        with importing_from(Path.cwd()):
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
        outer = _importing.set(True)
        try:
            with importing_from(self._folder) as neighbours, global_streams():
                exec(_compiled(self._text, self._path), module.__dict__)
        finally:
            _importing.reset(outer)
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


def require_not_importing() -> None:
    """A file that starts a run as it is imported would start one for each of its copies."""
    if _importing.get():
        raise PolicyError(
            "A strategy's file is run again for each game, so it cannot start a run at its top "
            'level. Put that under `if __name__ == "__main__":`.'
        )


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


def strategys_part(error: BaseException) -> str | None:
    """An error's traceback from where it enters a strategy's file, if it does."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__") != _MODULE:
        frames = frames.tb_next
    return users_part(error.with_traceback(frames)) if frames else None


def users_part(error: BaseException) -> str:
    """An error's traceback, from where it leaves roadtag."""
    frames, ours = error.__traceback__, str(Path(__file__).parents[2])
    while frames and frames.tb_frame.f_code.co_filename.startswith(ours):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
