"""The modules that lie beside a strategy's file. They may hold state too, and two authors may each
have a `utils`, so each copy of a strategy imports its own."""

import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

_INSTALLED = tuple({sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")})


def users_file(module: ModuleType | None) -> Path | None:
    """The module's Python file, unless it is installed, or roadtag's."""
    file = getattr(module, "__dict__", {}).get("__file__")
    if module is None or not isinstance(file, str) or file.startswith(_INSTALLED):
        return None
    ours = module.__name__.partition(".")[0] == "roadtag"
    return Path(file) if file.endswith(".py") and not ours else None


def _lies_in(folder: Path, top: str) -> bool:
    module = sys.modules.get(top)
    if file := users_file(module):
        return file.absolute() in (folder / f"{top}.py", folder / top / "__init__.py")
    namespace = getattr(module, "__dict__", {})
    # A folder with no __init__.py has no file, and may have parts in several places.
    parts = list(namespace.get("__path__", ())) if namespace.get("__file__") is None else []
    return str(folder / top) in parts and not any(part.startswith(_INSTALLED) for part in parts)


def _take_out(folder: Path) -> dict[str, ModuleType]:
    names = {path.name.removesuffix(".py") for path in folder.iterdir()} & sys.modules.keys()
    tops = {top for top in names - {"__main__"} if _lies_in(folder, top)}
    held = [name for name in sys.modules if name.partition(".")[0] in tops] if tops else []
    return {name: sys.modules.pop(name) for name in sorted(held)}


@contextmanager
def importing_from(folder: Path) -> Iterator[list[Path]]:
    """Import the folder's modules anew, and forget them after. Yields a list that then holds
    their files."""
    files: list[Path] = []
    sys.path.insert(0, str(folder))
    callers = _take_out(folder)
    try:
        yield files
    finally:
        files += filter(None, map(users_file, _take_out(folder).values()))
        sys.modules.update(callers)
        sys.path.remove(str(folder))
