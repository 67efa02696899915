"""The errors that bad input raises. Each message names the cause."""

from collections.abc import Iterable
from difflib import get_close_matches


class RoadtagError(Exception):
    """Base class of every error that roadtag raises on purpose."""


class SettingsError(RoadtagError, ValueError):
    """A setting, a name or an option is unknown or out of range."""


class MapError(RoadtagError, ValueError):
    """A map cannot be read, built or played on."""


class PolicyError(RoadtagError, ValueError):
    """A policy cannot be read, does not fit the game, or gives an invalid answer."""


class ResultsError(RoadtagError, ValueError):
    """Results cannot be read or written."""


class GameError(RoadtagError, ValueError):
    """A game or a part of your own cannot be loaded, or uses the engine wrongly."""


class ReplayError(RoadtagError, ValueError):
    """A replay file cannot be read."""


class ActionError(RoadtagError, ValueError):
    """An action is missing or outside the action space. The game is unchanged."""


class OrderError(RoadtagError, RuntimeError):
    """A call came at the wrong time, such as a step before a reset or from a second thread."""


class MissingExtraError(RoadtagError, ImportError):
    """This part of roadtag needs packages that are not installed."""


def too_new(path: object, kind: str, version: object, readable: int) -> str:
    """Return the message for a file that a later roadtag wrote."""
    return (
        f"{path} has {kind} format {version}, and this roadtag reads up to {readable}. "
        "Upgrade roadtag."
    )


def unknown(kind: str, name: object, choices: Iterable[str]) -> str:
    """Return the message for a name that is not among `choices`, with the closest one as a hint."""
    choices = list(choices)
    closest = get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {closest[0]!r}?" if closest else ""
    listed = ", ".join(choices[:20]) + (", ..." if len(choices) > 20 else "")
    return f"Unknown {kind} {name!r}.{hint} Choose from: {listed or 'none'}."
