"""Tell what kind of strategy a user has written, and make a policy of it."""

import hashlib
import inspect
from collections.abc import Mapping
from functools import partial
from types import ModuleType
from typing import Any

from roadtag.engine.spec import EnvSpec
from roadtag.errors import PolicyError, SettingsError
from roadtag.kit.policy import Act, PolicyContext, require_plain
from roadtag.policies.strategies.batched import join_batched, join_batched_class, join_tactical
from roadtag.policies.strategies.gamms import GammsTeam
from roadtag.policies.strategies.runners import EachAgent, StrategyRunner, WholeTeam
from roadtag.policies.strategies.sources import Source
from roadtag.usercode.pickling import FrozenStrategy

_RUNNERS: dict[str, Any] = {"function": EachAgent, "team": WholeTeam, "gamms": GammsTeam}
_METHODS = {
    "team": {"act": ("agents", "memory", "random"), "reset": ("memory", "random")},
    "batched class": {
        "act": ("observations", "masks", "layout", "draws", "state"),
        "reset": ("games", "agents"),
    },
}
_ARGUMENTS = {
    "function": ("agent", "memory", "random"),
    "batched": ("observations", "masks", "layout", "draws"),
    "tactical": ("team",),
    "gamms": ("names", "territory", "opposing_territory", "flags"),
}


class Strategy:
    """A policy made of a user's Python code.

    Args:
        label: Its name in results.
        origin: Gives fresh copies of the code.
        parameters: Keyword arguments for each copy.

    Attributes:
        kind: "function", "team", "gamms", "batched", "batched class" or "tactical".
    """

    def __init__(
        self, label: str, origin: Source | FrozenStrategy, parameters: Mapping[str, Any]
    ) -> None:
        self.label, self._origin, self._parameters = label, origin, dict(parameters)
        self.kind = _kind_of(label, example := self.fresh())
        marked = example.func if isinstance(example, partial) else example
        self._observes = getattr(marked, "roadtag_observes", (None, None))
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
        """Whether it is called for one game at a time, and so gains nothing from a batch."""
        return self.kind in _RUNNERS

    def fresh(self) -> Any:
        """A copy that shares no state with any other."""
        copy = self._origin.fresh()
        if self._parameters and not callable(copy):
            raise PolicyError(f"{self.label} is an object, so it takes no parameters.")
        return partial(copy, **self._parameters) if self._parameters else copy

    def for_team(self, spec: EnvSpec, team: str) -> "Strategy":
        """Return this policy for any `team`, or raise `PolicyError` if it cannot play `spec`."""
        if self.kind == "gamms" and not hasattr(spec.scenario.memory_class, "_territories"):
            raise PolicyError(
                f"{self.label} is a GAMMS module, which plays for territories and flags, and "
                f"{spec.name} has no territories."
            )
        has_radio = spec.teams[spec.team_names.index(team)].radio
        if self.kind in ("gamms", "tactical") or (self.kind == "team" and has_radio):
            require_plain(self.label, spec, team)
        try:
            spec.chosen_layout(*self._observes)
        except SettingsError as error:
            raise PolicyError(f"{self.label} cannot play {spec.name}: {error}") from None
        return self

    def join(self, context: PolicyContext) -> Act:
        """Return the function that chooses actions for the team in `context`."""
        if self.kind in _RUNNERS:
            return StrategyRunner(context, partial(_RUNNERS[self.kind], self.fresh))
        if self.kind == "tactical":
            return join_tactical(self.fresh, context)
        join = join_batched if self.kind == "batched" else join_batched_class
        return join(self.fresh(), context.spec.chosen_layout(*self._observes), context)


def _kind_of(label: str, strategy: Any) -> str:
    """Return the strategy's kind, after checking that it takes the arguments of that kind."""
    inner = strategy.func if isinstance(strategy, partial) else strategy
    is_class = isinstance(inner, type)
    if isinstance(inner, Mapping):
        raise PolicyError(
            "A dict is no policy. For weights, use roadtag.mixture({policy: weight})."
        )
    if hasattr(inner, "act"):
        if is_class:
            _check_call(label, strategy, "__init__", ())
        kind = "batched class" if hasattr(inner, "roadtag_observes") else "team"
        if kind != "team" and not hasattr(inner, "reset"):
            raise PolicyError(f"{label} needs reset(games, agents), which returns its first state.")
        for name, arguments in _METHODS[kind].items():
            if hasattr(inner, name):
                _check_call(label, getattr(inner, name), name, ("self",) * is_class + arguments)
        return kind
    if is_class or not callable(inner) or hasattr(inner, "state_dict"):
        raise PolicyError(
            f"{label} is not a strategy. Give a function, a class with act(), a GAMMS module with "
            "mapper(), or an SB3 model. For a torch network, write a file with export_policy()."
        )
    name = getattr(inner, "__name__", "__call__")
    kind = getattr(inner, "roadtag_kind", "gamms" if name == "mapper" else "function")
    _check_call(label, strategy, name, _ARGUMENTS[kind])
    return kind


def _check_call(label: str, function: Any, name: str, arguments: tuple[str, ...]) -> None:
    try:
        inspect.signature(function).bind(*arguments)
    except (TypeError, ValueError) as error:
        call, reason = f"{name}({', '.join(arguments)})", error.__cause__ or error
        hint = " One that reads observations needs @roadtag.batched." * ("memory" in arguments)
        raise PolicyError(f"{label} will be called as {call}, but: {reason}.{hint}") from None
