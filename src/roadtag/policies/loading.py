"""Load a policy from its name, a file or a Python object."""

import ast
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roadtag.errors import SettingsError, unknown
from roadtag.games import GAMES
from roadtag.kit.policy import Policy, ScriptedPolicy
from roadtag.policies.dispatch import ByGame, ByTeam
from roadtag.policies.learned import Learned
from roadtag.policies.mixtures import Combination, Mixture
from roadtag.policies.onnx_files import read_policy_file
from roadtag.policies.ppo import NetworkParameters, Ppo
from roadtag.policies.simple import Idle, Random
from roadtag.policies.strategies.sources import Source
from roadtag.policies.strategies.strategy import Strategy

PolicySource = Any
"""A name, a path, a strategy, an SB3 model or a policy. docs/strategies.md has them all."""
_KINDS = *(kind for game in GAMES for kind in game.POLICIES), Ppo, Random, Idle
POLICIES = {kind.name: [each for each in _KINDS if each.name == kind.name] for kind in _KINDS}
"""The classes of the shipped policies, by name."""
_PARAMETERS = r"(?::(?P<parameters>.*))?"
# The file ends at the first ending that fits, since a parameter may name a file too.
_FILE = re.compile(
    rf"(?P<file>.*?\.(?P<ending>onnx|py))(?::(?P<name>\w+))?{_PARAMETERS}", re.I | re.DOTALL
)
_MODULE = re.compile(rf"(?P<module>\w[\w.]*(?<!\.py)(?<!\.onnx)):(?P<name>\w+){_PARAMETERS}", re.I)


def load_policy(source: PolicySource) -> Policy:
    """Load a policy.

    Args:
        source: A name such as `astar` or `astar:horizon=12`, a policy file such as `best.onnx`, or
            a strategy such as `mine.py:raid` or `mine:raid`. Two of these joined by `+` play red
            and blue, and `3*astar|sentry` is a weighted mixture. It may also be a function, a
            class, an object, a GAMMS module, an SB3 model, or a policy that is already loaded.

    Returns:
        The policy. It holds no state of any game, so it can play many teams at once.

    Raises:
        SettingsError: The name or a parameter is unknown, or a parameter is out of range.
        PolicyError: The file cannot be loaded, or the object is not a strategy.
    """
    if isinstance(source, ScriptedPolicy | ByGame | ByTeam | Learned | Strategy | Combination):
        return source
    if isinstance(source, str | os.PathLike):
        return _from_name(os.fspath(source))
    if hasattr(source, "get_vec_normalize_env") and not isinstance(source, type):
        from roadtag.policies.export import sb3_policy

        return sb3_policy(source)
    return Strategy.of(source)


def mixture(weights: Mapping[PolicySource, float]) -> Policy:
    """Make a policy that draws one of several for each game, and lets it play the whole game.

    Args:
        weights: Each policy's weight. Weights need not add up to 1, and some may be 0.

    Returns:
        A policy, which is accepted wherever one is. Its draw follows the game's seed. Where only
        text will do, write the same as `3*astar|1*sentry`.

    Raises:
        SettingsError: A weight is negative, or all are 0.

    Example:
        >>> import roadtag
        >>> roadtag.mixture({"astar": 0.75, "guard": 0.25, "idle": 0}).label
        '0.75*astar|0.25*guard|0*idle'
    """
    if not isinstance(weights, Mapping):
        raise SettingsError(f"A mixture takes {{policy: weight}} (got {weights!r:.80}).")
    return Mixture([(load_policy(source), weight) for source, weight in weights.items()])


def _split_mixture(text: str) -> list[tuple[str, str]]:
    """Split `3*a|b` into its names and weights, or return [] if the text is no mixture."""
    if ("|" not in text and "*" not in text) or os.path.exists(text):  # noqa: PTH110
        return []
    terms = [re.fullmatch(r"\s*(?:([-+\d.eE]+)\s*\*)?\s*(.*?)\s*", t) for t in text.split("|")]
    pairs = [(term[2], term[1] or "1") for term in terms if term]
    return pairs if len(pairs) > 1 or (pairs and pairs[0][0] != text) else []


def _is_name(text: str) -> bool:
    is_shipped = text.partition(":")[0] in POLICIES
    return is_shipped or bool(_MODULE.fullmatch(text) or _FILE.fullmatch(text))


def _split_teams(text: str) -> tuple[str, str] | None:
    """Split `red+blue` into its two names. A plus in a file's name or a number is left alone."""
    cuts = ((text[: plus.start()], text[plus.end() :]) for plus in re.finditer(r"\+", text))
    return next((cut for cut in cuts if all(map(_is_name, cut)) and not os.path.exists(text)), None)  # noqa: PTH110


def _from_name(text: str) -> Policy:
    if terms := _split_mixture(text):
        return Mixture([(_from_name(name), weight) for name, weight in terms])  # type: ignore[misc]
    if teams := _split_teams(text):
        return ByTeam(*map(_from_name, teams))
    name, _, given = text.partition(":")
    if name in POLICIES:
        return ByGame(POLICIES[name], _parse_parameters(name, given))
    if found := _MODULE.fullmatch(text):
        source = Source.of_module(found["module"], found["name"])
    elif (found := _FILE.fullmatch(text)) and found["ending"].lower() == "onnx":
        file = found["file"]
        values = _parse_parameters(file, text[len(file) + 1 :])
        parameters = NetworkParameters.parse(values, f"Policy {file}")
        return parameters.as_policy(read_policy_file(file), parameters.label_as(file))
    elif found:
        path = Path(found["file"]).expanduser()
        source = Source(path, found["name"], path.parent)
    else:
        raise SettingsError(
            f"{unknown('policy', name, POLICIES)} Or give file.onnx, file.py:name, module:name or "
            "a mixture such as 3*astar|sentry."
        )
    values = _parse_parameters(text.rpartition(":")[0], found["parameters"] or "")
    return Strategy(text, source, {key: _literal(value) for key, value in values.items()})


def policy_beside(file: Path, source: object) -> object:
    """Return the policy `source` of a settings `file`, with paths taken from that file's folder."""
    if isinstance(source, str) and (terms := _split_mixture(source)):
        return "|".join(f"{weight}*{policy_beside(file, name)}" for name, weight in terms)
    if not isinstance(source, str) or _MODULE.fullmatch(source):
        return source
    if teams := _split_teams(source):
        return "+".join(str(policy_beside(file, name)) for name in teams)
    found = _FILE.fullmatch(source)
    if not found:
        return source
    return f"{file.parent / Path(found['file']).expanduser()}{source[found.end('file') :]}"


def _parse_parameters(name: str, text: str) -> dict[str, str]:
    pairs = [[part.strip() for part in item.split("=")] for item in text.split(",") if item.strip()]
    if any(len(pair) != 2 for pair in pairs) or len(dict(pairs)) != len(pairs):
        raise SettingsError(f"In {name}:{text}, give each parameter once, as in astar:horizon=12.")
    return dict(pairs)


def _literal(text: str) -> Any:
    """Return `text` as a number, a bool or None if it reads as one, and otherwise unchanged."""
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text
