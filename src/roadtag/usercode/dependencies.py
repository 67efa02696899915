"""Find the files that a user's code depends on: those that it imports, and those that it reads."""

import dis
import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from importlib.machinery import PathFinder
from importlib.util import resolve_name, source_from_cache
from pathlib import Path
from types import CodeType
from typing import Any

from roadtag.files import cache_folder
from roadtag.usercode.local_modules import compiled, is_installed

_SYSTEM = "/dev/", "/etc/", "/proc/", "/sys/", "/usr/lib/", "/usr/share/"
_NUMBA_CACHE = ".nbi", ".nbc"
_opened: ContextVar[dict[str, bool] | None] = ContextVar("opened", default=None)
"""For each file that was opened, whether it was only ever read."""


@lru_cache(maxsize=1024)
def _imported_names(code: CodeType, package: str) -> list[str]:
    """List what the code imports, in its functions too. In `from a import b`, b may be a module."""
    names = []
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(ImportError):
                name = resolve_name("." * level.argval + step.argval, package)
                names += [name, *(f"{name}.{member}" for member in members.argval or ())]
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return names + [name for each in inner for name in _imported_names(each, package)]


def _files_of(name: str, path: Sequence[str]) -> Iterator[tuple[Path, str]]:
    """The user's files that importing a name would run, each with its package. None is run."""
    parts = name.split(".")
    for depth, part in enumerate(parts):
        spec = PathFinder.find_spec(part, path)
        if not spec or (spec.origin and is_installed(spec.origin)):
            return
        path = list(spec.submodule_search_locations or ())
        if spec.origin and spec.origin.endswith(".py"):
            yield Path(spec.origin), ".".join(parts[: depth + bool(path)])


def imported_files(code: CodeType, package: str, path: Sequence[str]) -> list[Path]:
    """The user's files that code imports, directly or not, at its top or inside a function."""
    found: dict[Path, None] = {}
    waiting = [(code, package)]
    for each in waiting:
        for name in dict.fromkeys(_imported_names(*each)):
            for file, parent in _files_of(name, path):
                if file not in found:
                    found[file] = None
                    with suppress(OSError, SyntaxError, ValueError):
                        waiting.append((compiled(file.read_bytes(), str(file)), parent))
    return list(found)


def file_digest(path: Path) -> str | None:
    """A hash of a file's content, or None if it is no readable file."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _note_opening(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and (opened := _opened.get()) is not None:
        with suppress(OSError, TypeError, ValueError):  # Such as for a file descriptor.
            name = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
            reads = not arguments[2] & (os.O_WRONLY | os.O_RDWR)
            if name.endswith(".pyc"):
                name, reads = source_from_cache(name), True
            opened[name] = reads and opened.get(name, True)


@cache
def _listen() -> None:
    """Install the audit hook, only once, since Python cannot remove one."""
    sys.addaudithook(_note_opening)


@contextmanager
def files_read() -> Iterator[dict[str, str]]:
    """Yields a dict that, after the block, has the hash of each user's file that was read in it.

    It sees what this thread opens through Python, and not what a C library opens by itself. A
    file that the block also writes is no input, so it is left out.
    """
    _listen()
    digests: dict[str, str] = {}
    opened: dict[str, bool] = {}
    outer = _opened.set(opened)
    try:
        yield digests
    finally:
        _opened.reset(outer)
    not_data = *_SYSTEM, f"{cache_folder().absolute()}{os.sep}"
    for name, only_read in opened.items():
        ignored = is_installed(name) or name.startswith(not_data) or name.endswith(_NUMBA_CACHE)
        if only_read and not ignored and (digest := file_digest(Path(name))):
            digests[name] = digest
