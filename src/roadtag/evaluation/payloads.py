"""Send maps and policies to other processes without packing or unpacking them twice."""

import pickle
from functools import cached_property, lru_cache
from importlib.metadata import version
from typing import Any, Generic, TypeVar

import cloudpickle

from roadtag.errors import RoadtagError
from roadtag.evaluation.inputs import CODE_HASH

_Content = TypeVar("_Content")
_EDITION = f"{version('roadtag')} ({CODE_HASH})"


class CachedPayload(Generic[_Content]):
    """A process that receives the same parcel again gets the same object, with its caches."""

    def __init__(self, content: _Content) -> None:
        self.content = content

    @cached_property
    def _bytes(self) -> bytes:
        return bytes(cloudpickle.dumps(self.content))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Received, (self._bytes, _EDITION)


class _Received(CachedPayload[Any]):
    """Opened in the job, where an error reaches the user, and not while a worker reads its mail."""

    def __init__(self, packed: bytes, edition: str) -> None:
        self._bytes, self._edition = packed, edition

    @cached_property
    def content(self) -> Any:
        if self._edition != _EDITION:
            raise RoadtagError(
                f"A worker has roadtag {_EDITION}, but the run began with {self._edition}. "
                "Install the same on every machine, and restart the workers."
            )
        return _opened(self._bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Received, (self._bytes, self._edition)


_opened = lru_cache(maxsize=32)(pickle.loads)
