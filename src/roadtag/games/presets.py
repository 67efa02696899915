"""Turn a preset's name, a YAML file or a settings object into a scenario, and that into games."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roadtag.errors import SettingsError, unknown
from roadtag.files import StrPath
from roadtag.games.ctf import CtfScenario
from roadtag.games.scenario import Scenario
from roadtag.maps import RoadMap
from roadtag.maps.loading import names_file, resolve_map
from roadtag.settings import Settings, read_yaml

ScenarioSource = StrPath | Scenario

PRESETS: dict[str, tuple[type[Scenario], dict[str, Any]]] = {
    "ctf": (CtfScenario, {}),
    "ctf-open": (CtfScenario, {"roads_known": True}),
    "tutorial": (
        CtfScenario,
        {
            "team_size": {"red": 10, "blue": 10},
            "min_cycles": 5000,
            "cycle_increment": 100,
            "max_cycles": 10_000,
            "crossing_tags": False,
            "map_settings": {"bidirectional": False},
        },
    ),
}


def load_scenario(source: ScenarioSource = "ctf", /, **overrides: Any) -> Scenario:
    """The settings of a preset, a YAML file or a settings object, with `overrides` on top.

    Nested settings merge: `arc_map={"range": 400}` keeps the field of view.
    """
    if isinstance(source, Scenario):
        base = source
    elif isinstance(source, str) and source in PRESETS:
        kind, values = PRESETS[source]
        base = kind.parse(values)
    elif isinstance(source, os.PathLike) or (isinstance(source, str) and names_file(source)):
        base = _from_file(Path(source).expanduser())
    else:
        raise SettingsError(f"{unknown('scenario', source, PRESETS)} Or give a .yaml file.")
    return base.parse(_merged(base, overrides)) if overrides else base


def _from_file(path: Path) -> Scenario:
    values = read_yaml(path)
    preset = values.pop("preset", "ctf")
    if not isinstance(preset, str) or preset not in PRESETS:
        raise SettingsError(f"{path}: {unknown('preset', preset, PRESETS)}")
    if "map" in values:
        sources = values["map"] if isinstance(values["map"], list) else [values["map"]]
        values["map"] = [path_beside(path, "map", source) for source in sources]
    base = load_scenario(preset)
    return base.parse(_merged(base, values), path)


def scenario_name(source: object) -> str:
    """What results and experiments call a scenario."""
    return Path(source).stem if isinstance(source, str | Path) else "custom"


def path_beside(file: Path, key: str, source: object) -> object:
    """A settings file's paths start from its own folder."""
    if not isinstance(source, str):
        raise SettingsError(f"{file}: {key} should be a name or a path (got {source!r:.80}).")
    return file.parent / Path(source).expanduser() if names_file(source) else source


def _merged(base: Settings, changes: Mapping[str, Any]) -> dict[str, Any]:
    values = dict(base)
    for key, change in changes.items():
        nested = isinstance(values.get(key), Settings) and isinstance(change, Mapping)
        values[key] = _merged(values[key], change) if nested else change
    return values


def load_maps(scenario: Scenario) -> list[RoadMap]:
    """The scenario's maps, built with its map settings."""
    return [resolve_map(source, scenario.map_settings) for source in scenario.map_sources]
