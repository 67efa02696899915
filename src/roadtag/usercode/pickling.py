"""Copy and hash a strategy that is given as an object. Each copy gets its own globals."""

import hashlib
import io
import pickle
import random
import sys
from contextlib import suppress
from functools import lru_cache, partial
from operator import attrgetter
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from roadtag.errors import PolicyError
from roadtag.usercode.dependencies import imported_files
from roadtag.usercode.local_modules import callers_path, compiled, users_file

_CACHED_FUNCTION = type(lru_cache(len))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # `from random import choice` must go on using the stream that each game seeds.
        for module, stream in ((random, "random.__self__"), (np.random, "rand.__self__")):
            if value is attrgetter(stream)(module):
                return attrgetter(stream), (module,)
        if isinstance(value, _CACHED_FUNCTION):
            return _cached, (value.__wrapped__, value.cache_parameters())
        reduced = super().reducer_override(value)
        # A class that is pickled by value reduces to six items.
        if isinstance(value, type) and getattr(reduced, "__len__", int)() == 6:
            # Given the same id, cloudpickle would hand every copy the same class.
            make, arguments, *rest = reduced
            return make, (*arguments[:-2], None, arguments[-1]), *rest
        return reduced


class _Fingerprinter(_Pickler):
    """Its bytes are the same in every process, and are only ever hashed."""

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, set | frozenset):
            return repr(sorted(map(repr, value)))
        return None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # A notebook's file names change with each kernel.
            return tuple, ((value.co_code, value.co_consts, value.co_names, *_imports(value)),)
        # What comes from another of the user's modules is pickled as a mere name.
        is_code = isinstance(value, type | FunctionType)
        module = sys.modules.get(value.__module__) if is_code else value
        if isinstance(module, ModuleType) and (file := users_file(module)) and file.is_file():
            copied = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
            if module.__name__ not in copied:
                text, package = file.read_bytes(), module.__package__ or ""
                with suppress(SyntaxError):  # It may have been edited since it was imported.
                    imports = _imports(compiled(text, str(file)), package)
                    return tuple, ((value.__name__, text, *imports),)
                return tuple, ((value.__name__, text),)
        return super().reducer_override(value)


def _imports(code: CodeType, package: str = "") -> list[bytes]:
    return [file.read_bytes() for file in imported_files(code, package, callers_path())]


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _dumped(kind: type[_Pickler], value: object) -> bytes:
    kind(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


def fingerprint(value: object) -> str:
    """A hash of some code, and of the data and the user's modules that it refers to."""
    return hashlib.sha256(_dumped(_Fingerprinter, value)).hexdigest()


class FrozenStrategy:
    """A pickle of the object as it is now. It is sent to workers, but never written to a file.

    Attributes:
        digest: Its `fingerprint`.
    """

    def __init__(self, strategy: Any, label: str) -> None:
        inner = strategy.func if isinstance(strategy, partial) else strategy
        name = getattr(inner, "__module__", None) or ""
        own = sys.modules.get(name) if name.partition(".")[0] != "roadtag" else None
        if own and name in cloudpickle.list_registry_pickle_by_value():
            own = None
        if own:
            cloudpickle.register_pickle_by_value(own)
        try:
            self._bytes = _dumped(_Pickler, strategy)
            self.digest = fingerprint(strategy)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise PolicyError(
                f"{label} cannot be copied for each game: {error}. Make that object inside the "
                "strategy, or name the strategy as file.py:name."
            ) from None
        finally:
            if own:
                cloudpickle.unregister_pickle_by_value(own)

    def fresh(self) -> Any:
        """A copy that shares no state with any other."""
        return pickle.loads(self._bytes)
