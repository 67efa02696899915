"""Find a policy by its name, or make one of an object."""

import ast
import os
import re
from pathlib import Path
from typing import Any

from roadtag.errors import SettingsError, unknown
from roadtag.games import GAMES
from roadtag.kit.policy import Policy, ScriptedPolicy
from roadtag.policies.dispatch import ByGame, ByTeam
from roadtag.policies.learned import Learned
from roadtag.policies.onnx_files import open_policy
from roadtag.policies.ppo import Ppo, Trained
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
    """Make the policy named like `astar:horizon=12`, `best.onnx`, `mine.py:raid` or `mine:raid`,
    or given as a function, a class, an object, a GAMMS module or an SB3 model."""
    if isinstance(source, ScriptedPolicy | ByGame | ByTeam | Learned | Strategy):
        return source
    if isinstance(source, str | os.PathLike):
        return _named(os.fspath(source))
    if hasattr(source, "get_vec_normalize_env") and not isinstance(source, type):
        from roadtag.policies.export import sb3_policy

        return sb3_policy(source)
    return Strategy.of(source)


def _is_name(text: str) -> bool:
    return bool(
        text.partition(":")[0] in POLICIES or _MODULE.fullmatch(text) or _FILE.fullmatch(text)
    )


def _halves(text: str) -> tuple[str, str] | None:
    """Of `red+blue`. A plus in a file's name or a number has no policy on both sides of it."""
    cuts = ((text[: plus.start()], text[plus.end() :]) for plus in re.finditer(r"\+", text))
    return next((cut for cut in cuts if all(map(_is_name, cut)) and not os.path.exists(text)), None)  # noqa: PTH110


def _named(text: str) -> Policy:
    if halves := _halves(text):
        return ByTeam(*map(_named, halves))
    name, _, given = text.partition(":")
    if name in POLICIES:
        return ByGame(POLICIES[name], _pairs(name, given))
    if found := _MODULE.fullmatch(text):
        source = Source.of_module(found["module"], found["name"])
    elif (found := _FILE.fullmatch(text)) and found["ending"].lower() == "onnx":
        file = found["file"]
        parameters = Trained.parse(_pairs(file, text[len(file) + 1 :]), f"Policy {file}")
        return parameters.playing(open_policy(file), parameters.label_as(file))
    elif found:
        path = Path(found["file"]).expanduser()
        source = Source(path, found["name"], path.parent)
    else:
        raise SettingsError(
            f"{unknown('policy', name, POLICIES)} Or give file.onnx, file.py:name or module:name."
        )
    values = _pairs(text.rpartition(":")[0], found["parameters"] or "")
    return Strategy(text, source, {key: _literal(value) for key, value in values.items()})


def policy_beside(file: Path, source: object) -> object:
    """A policy's file that a settings file names lies beside it."""
    if not isinstance(source, str) or _MODULE.fullmatch(source):
        return source
    if halves := _halves(source):
        return "+".join(str(policy_beside(file, half)) for half in halves)
    found = _FILE.fullmatch(source)
    return (
        f"{file.parent / Path(found['file']).expanduser()}{source[found.end('file') :]}"
        if found
        else source
    )


def _pairs(name: str, text: str) -> dict[str, str]:
    pairs = [[part.strip() for part in item.split("=")] for item in text.split(",") if item.strip()]
    if any(len(pair) != 2 for pair in pairs) or len(dict(pairs)) != len(pairs):
        raise SettingsError(f"In {name}:{text}, give each parameter once, as in astar:horizon=12.")
    return dict(pairs)


def _literal(text: str) -> Any:
    """A number, a flag or None if it reads as one; otherwise the text."""
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text
