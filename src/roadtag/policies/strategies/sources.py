"""A strategy in a file or a module. It is run anew for each copy, so no global outlives a game."""

import hashlib
import importlib.util
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType
from typing import Any

from roadtag.errors import PolicyError, unknown
from roadtag.policies.strategies.streams import global_streams
from roadtag.usercode.loading import LoadedFile, read_source, user_traceback
from roadtag.usercode.local_modules import LocalModules

_MODULE = "_roadtag_strategy"
_importing = ContextVar("importing", default=False)


class Source:
    """One name in a Python file, whose text is read once.

    Attributes:
        digest: A hash of the text, and of the user's modules that it imports.
    """

    def __init__(self, path: Path, name: str | None, folder: Path, package: str = "") -> None:
        self._path, self._text = str(path.absolute()), read_source(path, "strategy", PolicyError)
        self._folder, self._package = folder.absolute(), package
        try:
            loaded = self._run()
        except (Exception, SystemExit) as error:
            raise PolicyError(f"{path} fails as it is imported:\n{user_traceback(error)}") from None
        module = loaded.module
        self.name = name or _only_name(path, module)
        if not hasattr(module, self.name):
            raise PolicyError(f"{path}: {unknown('name', self.name, _own_names(module))}")
        texts = [self.name.encode(), self._text, *loaded.imported_texts()]
        self.digest = hashlib.sha256(b"\0".join(texts)).hexdigest()
        self._first = getattr(module, self.name)

    @staticmethod
    def of_module(module: str, name: str) -> "Source":
        """Look in the working directory first, as `python -m` does."""
        with LocalModules(Path.cwd()).importing():
            try:
                spec = importlib.util.find_spec(module)
            except (ImportError, ValueError) as error:
                raise PolicyError(f"Cannot import {module}: {error}.") from None
        if spec is None or not (spec.origin or "").endswith(".py"):
            raise PolicyError(f"There is no Python module {module}, and no policy of that name.")
        return Source(Path(spec.origin or ""), name, Path.cwd(), spec.parent or "")

    def _run(self) -> LoadedFile:
        outer = _importing.set(True)
        try:
            with global_streams():
                return LoadedFile(self._path, self._text, _MODULE, self._folder, self._package)
        finally:
            _importing.reset(outer)

    def fresh(self) -> Any:
        """A copy that shares no state with any other."""
        return self.__dict__.pop("_first", None) or getattr(self._run().module, self.name)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key != "_first"}


def require_not_importing() -> None:
    """Raise `PolicyError` while a strategy's file is imported, or each copy would start a run."""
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


def strategy_traceback(error: BaseException) -> str | None:
    """Return the traceback of `error` from where it enters a strategy's file, or else None."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__") != _MODULE:
        frames = frames.tb_next
    return user_traceback(error.with_traceback(frames)) if frames else None
