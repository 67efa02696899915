"""Import the modules that lie beside a user's file, or in folders that it adds to `sys.path`.

They may hold state, and two authors may each have a `utils`, so each run of a file imports its own.
"""

import builtins
import linecache
import sys
import sysconfig
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from threading import RLock
from types import CodeType, ModuleType
from typing import Any

ROADTAG = Path(__file__).parents[1]
_INSTALLED = {ROADTAG, *(Path(sysconfig.get_path(kind)) for kind in ("stdlib", "platstdlib"))}
_lock = RLock()


@lru_cache(maxsize=4096)
def is_installed(path: str | Path) -> bool:
    """Whether a file or a folder belongs to Python, to an installed package or to roadtag."""
    path = Path(path)
    in_packages = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return in_packages or not _INSTALLED.isdisjoint((path, *path.parents))


def users_file(module: ModuleType | None) -> Path | None:
    """The module's Python file, unless it is installed, or roadtag's."""
    file = getattr(module, "__dict__", {}).get("__file__")
    is_users = isinstance(file, str) and file.endswith(".py") and not is_installed(file)
    return Path(str(file)) if is_users else None


@lru_cache(maxsize=256)
def compiled(text: bytes, path: str) -> CodeType:
    """The code of a file's text."""
    linecache.checkcache(path)
    return compile(text, path, "exec", dont_inherit=True)


class _Added(str):
    """An entry of `sys.path` that a user's file added. It stays there for the libraries that the
    file calls, such as `torch.load`, but other users' files do not search it."""


def callers_path() -> list[str]:
    """`sys.path`, without what users' files have added."""
    return [entry for entry in sys.path if not isinstance(entry, _Added)]


class _Loader(SourceFileLoader):
    builtins: dict[str, Any]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = ModuleType(spec.name)
        vars(module)["__builtins__"] = self.builtins
        return module

    def get_code(self, fullname: str) -> CodeType:
        # A .pyc would miss an edit that keeps the size, within the same second.
        return compiled(self.get_data(self.path), self.path)


def _is_users(places: Iterable[str]) -> bool:
    """A package with no __init__.py may have parts in several places."""
    return not any(map(is_installed, places))


class LocalModules:
    """The modules of one run of a user's file. They are in `sys.modules` only during an import.

    Attributes:
        modules: Those imported so far, by name.
        path: What `sys.path` is for this file.
        builtins: The `__builtins__` of the file and of its modules. Their `import` statements go
            through it, so one inside a function finds the same modules as one at the top.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._callers = str(folder), Counter(callers_path())
        self.path = [self._folder, *callers_path()]
        self.modules: dict[str, ModuleType] = {}
        self.builtins = vars(builtins) | {"__import__": self._import}
        self._names: set[str] = set()
        self._results: dict[tuple[Any, ...], ModuleType] = {}
        self._folders: set[Path] = set()
        self._hidden: dict[str, ModuleType] | None = None

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Let imports find these modules, in place of any others of the same names."""
        with _lock:
            if self._hidden is not None:
                self._hide_namesakes(self._hidden)
                yield
                return
            # A function may have added to the path since the last import.
            newer = [entry for entry in callers_path() if entry not in self.path]
            self._callers.update(newer)
            outer, sys.path[:] = sys.path[:], newer + self.path
            self._hidden, self._folders = (hidden := _take_out(self._names)), set()
            sys.modules.update(self.modules)
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
            try:
                self._hide_namesakes(hidden)
                yield
            finally:
                sys.meta_path.remove(self)
                self.modules, self._hidden = _take_out(self._names), None
                sys.modules.update(hidden)
                self.path = sys.path[:]
                added = (entry for entry in self.path if entry not in (*outer, self._folder))
                sys.path[:] = outer + [e if is_installed(e) else _Added(e) for e in added]

    def _hide_namesakes(self, hidden: dict[str, ModuleType]) -> None:
        """Move aside the caller's modules that have the name of one in this file's folders."""
        own = (Path(entry).absolute() for entry in Counter(sys.path) - self._callers)
        for folder in {each for each in own if not is_installed(each)} - self._folders:
            self._folders.add(folder)
            listed = {each.name.removesuffix(".py") for each in folder.glob("*")}
            names = (listed & sys.modules.keys()) - self._names - {"__main__"}
            hidden |= _take_out({name for name in names if _shadows(folder, name)})

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        """Python's import system calls this for each module that is not in `sys.modules`."""
        top = name.partition(".")[0]
        if (path and top not in self._names) or not (spec := PathFinder.find_spec(name, path)):
            return None
        is_source = isinstance(spec.loader, SourceFileLoader)
        if not path:
            places = spec.submodule_search_locations or [str(spec.origin)]
            inside = any(Path(each).absolute().parent in self._folders for each in places)
            if not (inside and _is_users(places) and (is_source or not spec.origin)):
                return None
            self._names.add(name)
        if is_source:
            spec.loader = loader = _Loader(name, str(spec.origin))
            loader.builtins = self.builtins
        return spec

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        # An import inside a function runs at each call, so its result is kept.
        key = name, tuple(fromlist or ()), level, level and globals["__package__"]
        if (module := self._results.get(key)) is None:
            with self.importing():
                module = self._results[key] = __import__(name, globals, locals, fromlist, level)
        return module


def _shadows(folder: Path, name: str) -> bool:
    """Whether the folder has a module to take the place of the imported one of this name."""
    if users_file(module := sys.modules[name]):
        return (folder / f"{name}.py").is_file() or (folder / name / "__init__.py").is_file()
    members = getattr(module, "__dict__", {})
    places = list(members.get("__path__", ())) if members.get("__file__") is None else []
    return str(folder / name) in places and _is_users(places)


def _take_out(packages: set[str]) -> dict[str, ModuleType]:
    names = list(sys.modules) if packages & sys.modules.keys() else []
    held = sorted(name for name in names if name.partition(".")[0] in packages)
    return {name: sys.modules.pop(name) for name in held}
