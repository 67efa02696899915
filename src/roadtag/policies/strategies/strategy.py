"""Tell what kind of strategy a user has written, and make a policy of it."""

import hashlib
import inspect
from collections.abc import Callable, Mapping
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

from roadtag.engine.spec import EnvSpec
from roadtag.errors import PolicyError
from roadtag.kit.policy import Act, PolicyContext
from roadtag.policies.strategies.batched import join_batched, join_tactical
from roadtag.policies.strategies.gamms import GammsTeam
from roadtag.policies.strategies.runners import EachAgent, StrategyRunner, WholeTeam
from roadtag.policies.strategies.sources import Source
from roadtag.usercode.pickling import FrozenStrategy

_RUNNERS: dict[str, Any] = {"function": EachAgent, "team": WholeTeam, "gamms": GammsTeam}
_ARGUMENTS = {
    "function": ("agent", "memory", "random"),
    "batched": ("observations", "masks", "layout", "draws"),
    "tactical": ("team",),
    "gamms": ("names", "territory", "opposing_territory", "flags"),
}


class _Call(NamedTuple):
    """A call that will be made, and how its author should spell it."""

    function: Callable[..., Any]
    name: str
    arguments: tuple[str, ...]


class Strategy:
    """A user's Python as a policy.

    Attributes:
        kind: "function", "team", "gamms", "batched" or "tactical".
    """

    def __init__(
        self, label: str, origin: Source | FrozenStrategy, parameters: Mapping[str, Any]
    ) -> None:
        self.label, self._origin, self._parameters = label, origin, dict(parameters)
        self.kind = _kind_of(label, self.fresh())
        self.digest = hashlib.sha256(f"{origin.digest} {parameters}".encode()).hexdigest()

    @staticmethod
    def of(strategy: Any) -> "Strategy":
        """Take a function, a class, an object or a GAMMS module as it is now."""
        inner = strategy.func if isinstance(strategy, partial) else strategy
        label = getattr(inner, "__name__", type(inner).__name__)
        if isinstance(strategy, ModuleType):
            strategy = getattr(strategy, "mapper", strategy)
        _kind_of(label, strategy)
        return Strategy(label, FrozenStrategy(strategy, label), {})

    @property
    def plays_singly(self) -> bool:
        """Whether it gains nothing from a batch of games."""
        return self.kind in _RUNNERS

    def fresh(self) -> Any:
        """A copy that shares no state with any other."""
        copy = self._origin.fresh()
        if self._parameters and not callable(copy):
            raise PolicyError(f"{self.label} is an object, so it takes no parameters.")
        return partial(copy, **self._parameters) if self._parameters else copy

    def for_team(self, spec: EnvSpec, team: str) -> "Strategy":
        """Itself, or `PolicyError` if the game lacks what its kind is told."""
        if self.kind == "gamms" and not hasattr(spec.scenario.memory_class, "_territories"):
            raise PolicyError(
                f"{self.label} is a GAMMS module, which plays for territories and flags, and "
                f"{spec.name} has no territories."
            )
        return self

    def join(self, context: PolicyContext) -> Act:
        """Take charge of a team."""
        if self.kind in _RUNNERS:
            return StrategyRunner(context, partial(_RUNNERS[self.kind], self.fresh))
        return (join_tactical if self.kind == "tactical" else join_batched)(self.fresh, context)


def _kind_of(label: str, strategy: Any) -> str:
    """Also checks that it can be called as its kind will be."""
    inner = strategy.func if isinstance(strategy, partial) else strategy
    is_class = isinstance(inner, type)
    calls = [_Call(strategy, "__init__", ())] if is_class else []
    if hasattr(inner, "act"):
        kind = "team"
        methods = {"act": ("agents", "memory", "random"), "reset": ("memory", "random")}
        calls += [
            _Call(getattr(inner, name), name, ("self",) * is_class + arguments)
            for name, arguments in methods.items()
            if hasattr(inner, name)
        ]
    elif is_class or not callable(inner) or hasattr(inner, "state_dict"):
        raise PolicyError(
            f"{label} is not a strategy. Give a function, a class with act(), a GAMMS module with "
            "mapper(), or an SB3 model. For a torch network, write a file with export_policy()."
        )
    else:
        name = getattr(inner, "__name__", "__call__")
        kind = getattr(inner, "roadtag_kind", "gamms" if name == "mapper" else "function")
        calls.append(_Call(strategy, name, _ARGUMENTS[kind]))
    for call in calls:
        _check(label, call)
    return kind


def _check(label: str, call: _Call) -> None:
    try:
        inspect.signature(call.function).bind(*call.arguments)
    except (TypeError, ValueError) as error:
        raise PolicyError(
            f"{label} will be called as {call.name}({', '.join(call.arguments)}), but: "
            f"{error.__cause__ or error}."
        ) from None
