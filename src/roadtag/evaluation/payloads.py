"""Send maps and policies to other processes without packing or unpacking them twice."""

import pickle
from functools import cached_property, lru_cache
from importlib.metadata import version
from typing import Any, Generic, TypeVar

import cloudpickle

from roadtag.errors import RoadtagError
from roadtag.evaluation.input_hashes import CODE_HASH

_Content = TypeVar("_Content")
_VERSION = f"{version('roadtag')} ({CODE_HASH})"


class CachedPayload(Generic[_Content]):
    """Wraps an object that is sent to workers many times.

    It is pickled only once. A process that receives it again gets the same object as before, with
    the tables and the compiled code that the object has cached.
    """

    def __init__(self, content: _Content) -> None:
        self.content = content

    @cached_property
    def _bytes(self) -> bytes:
        return bytes(cloudpickle.dumps(self.content))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Received, (self._bytes, _VERSION)


class _Received(CachedPayload[Any]):
    """Unpickled only when the job uses it, since an error there reaches the user."""

    def __init__(self, packed: bytes, version: str) -> None:
        self._bytes, self._version = packed, version

    @cached_property
    def content(self) -> Any:
        if self._version != _VERSION:
            raise RoadtagError(
                f"A worker has roadtag {_VERSION}, but the run began with {self._version}. "
                "Install the same on every machine, and restart the workers."
            )
        return _opened(self._bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Received, (self._bytes, self._version)


_opened = lru_cache(maxsize=32)(pickle.loads)
