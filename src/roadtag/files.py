"""Atomic writes, locks and the cache folder."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from roadtag.errors import SettingsError

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete."""
    path = Path(path).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Make a run's folder, and keep other runs out of it. A killed process releases the lock."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise SettingsError(f"Another run is using {folder}. Choose another --out.") from None
    with lock:
        yield


def cache_folder() -> Path:
    """Where built maps and compiled kernels are kept: `ROADTAG_CACHE`, or the user's cache."""
    return Path(os.environ.get("ROADTAG_CACHE") or user_cache_path("roadtag")).expanduser()


@cache
def source_digest(*packages: str) -> str:
    """Hash the source of these subpackages, so that editing them invalidates what they cached."""
    digest = hashlib.sha256()
    for package in packages:
        for path in sorted((Path(__file__).parent / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
