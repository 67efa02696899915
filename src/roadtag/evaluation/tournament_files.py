"""A tournament as a YAML file."""

import inspect
from pathlib import Path
from typing import Any

from roadtag.errors import SettingsError
from roadtag.evaluation.harness import evaluate
from roadtag.evaluation.tournament import unique_names
from roadtag.files import StrPath
from roadtag.games.presets import load_scenario, parts_beside, path_beside
from roadtag.policies.loading import policy_beside
from roadtag.settings import Finite, Settings, Whole, read_yaml

ARGUMENTS = frozenset(inspect.signature(evaluate).parameters)
"""The names that `evaluate` takes for itself, and does not pass on to a scenario."""


class _File(Settings):
    policies: Any = []
    scenarios: Any = None
    maps: Any = None
    games: Whole = 200
    seed: Whole = 0
    turn_limit: Finite | None = 10.0
    settings: dict[str, Any] = {}


def load_tournament(path: StrPath) -> dict[str, Any]:
    """Read a tournament's YAML file.

    Args:
        path: A file with any of the keys `policies`, `scenarios`, `maps`, `games`, `seed`,
            `turn_limit` and `settings`. Paths in it start from its own folder.

    Returns:
        The keyword arguments for `evaluate`, as in `evaluate(**load_tournament("cup.yaml"))`.

    Raises:
        SettingsError: The file cannot be read, or a key or a setting in it is wrong.
    """
    path = Path(path).expanduser()
    given = _File.parse(read_yaml(path), path).model_dump(exclude_unset=True)

    def located(key: str, source: object) -> object:
        beside = path_beside(path, key, source)
        return policy_beside(path, source) if key == "policies" else beside

    if not isinstance(listed := given.get("policies", {}), dict):
        # Name them as they are typed, so that results do not depend on the working directory.
        listed = _as_list(listed)
        given["policies"] = dict(zip(unique_names(list(map(str, listed))), listed, strict=True))
    for key in given.keys() & {"policies", "scenarios", "maps"}:
        if isinstance(listed := given[key], dict) and key != "maps":
            given[key] = {name: located(key, each) for name, each in listed.items()}
        else:
            given[key] = [located(key, each) for each in _as_list(listed)]
    if "scenarios" in given:
        given["scenario"] = given.pop("scenarios")
    settings: dict[str, Any] = given.pop("settings", {})
    for key in settings.keys() & {"map", *ARGUMENTS}:
        raise SettingsError(f"{path}: Unknown setting under settings {key!r}. It is no scenario's.")
    if "parts" in settings:
        settings["parts"] = parts_beside(path, settings["parts"])
    scenarios = given.get("scenario", ["ctf"])
    for each in scenarios.values() if isinstance(scenarios, dict) else scenarios:
        try:
            load_scenario(each, **settings)
        except SettingsError as error:
            raise SettingsError(f"{path}: {error}") from None
    return given | settings


def _as_list(given: object) -> list[Any]:
    return given if isinstance(given, list) else [given]
