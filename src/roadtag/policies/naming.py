"""Find a policy by its name."""

import os
import re
from pathlib import Path
from typing import TypeVar

from roadtag.engine.view import Policy
from roadtag.errors import SettingsError, unknown
from roadtag.files import StrPath
from roadtag.policies.astar import AStar
from roadtag.policies.common import Named
from roadtag.policies.onnx_files import open_policy
from roadtag.policies.potential import Potential
from roadtag.policies.simple import Idle, Random
from roadtag.policies.trained import Ppo, Trained

PolicySource = StrPath | Policy
POLICIES: dict[str, type[AStar | Ppo | Potential | Random | Idle]] = {
    kind.name: kind for kind in (AStar, Ppo, Potential, Random, Idle)
}
_FILE = re.compile(r"(.*\.onnx)(?::([^:]*))?", re.IGNORECASE | re.DOTALL)
_Kind = TypeVar("_Kind", bound=Named)


def load_policy(source: PolicySource) -> Policy:
    """Make the policy named like `astar`, `astar:horizon=12,caution=5` or `run/best.onnx`."""
    if isinstance(source, Policy) and not isinstance(source, type):
        return source
    text = os.fspath(source) if isinstance(source, str | os.PathLike) else repr(source)
    if file := _FILE.fullmatch(text):
        parameters = _with_parameters(Trained, file[1], file[2] or "")
        return parameters.playing(open_policy(file[1]), parameters.label_as(file[1]))
    name, _, given = text.partition(":")
    if name not in POLICIES:
        raise SettingsError(f"{unknown('policy', name, POLICIES)} Or give an .onnx file.")
    return _with_parameters(POLICIES[name], name, given)


def policy_beside(file: Path, source: object) -> object:
    """A policy file that a settings file names lies beside it."""
    is_file = isinstance(source, str) and _FILE.fullmatch(source)
    return str(file.parent / Path(str(source)).expanduser()) if is_file else source


def _with_parameters(kind: type[_Kind], name: str, text: str) -> _Kind:
    pairs = [[part.strip() for part in item.split("=")] for item in text.split(",") if item.strip()]
    if any(len(pair) != 2 for pair in pairs) or len(dict(pairs)) != len(pairs):
        raise SettingsError(f"In {name}:{text}, give each parameter once, as in astar:horizon=12.")
    try:
        return kind.parse(dict(pairs))
    except SettingsError as error:
        raise SettingsError(f"Policy {name}: {error}") from None
