"""Turn a preset's name, a YAML file or a settings object into a scenario, and that into games."""

import os
from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

from roadtag.errors import SettingsError, unknown
from roadtag.files import StrPath
from roadtag.games.ctf import CtfScenario
from roadtag.games.forage import ForageScenario
from roadtag.games.navigate import NavigateScenario
from roadtag.games.siege import SiegeScenario
from roadtag.kit.files import load_class, names_class, reference
from roadtag.kit.scenario import ArcSettings, Scenario
from roadtag.maps import RoadMap
from roadtag.maps.loading import names_file, resolve_map
from roadtag.settings import Settings, read_yaml

ScenarioSource = StrPath | Scenario | type[Scenario]
_BLOCKED = {"line_of_sight": True}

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
    "siege": (SiegeScenario, {}),
    "siege-sight": (
        SiegeScenario,
        {"map": "kotka", "agent_arc": {"blue": _BLOCKED}, "tower": _BLOCKED, "discovery": _BLOCKED},
    ),
    "navigate": (NavigateScenario, {}),
    "forage": (ForageScenario, {}),
}


def load_scenario(source: ScenarioSource = "ctf", /, **overrides: Any) -> Scenario:
    """The settings of a preset, a YAML file, a game's class or an instance, with `overrides`.

    Nested settings merge: `arc_map={"range": 400}` keeps the field of view.
    """
    if isinstance(source, Scenario):
        base = source
    elif isinstance(source, str) and source in PRESETS:
        kind, values = PRESETS[source]
        base = kind.parse(_merged(kind.parse({}), values))
    elif isinstance(source, type) and issubclass(source, Scenario):
        base = source.parse({}, source.__name__)
    elif names_class(source):
        base = load_scenario(load_class(str(source), lambda kind: issubclass(kind, Scenario)))
    elif isinstance(source, os.PathLike) or (isinstance(source, str) and names_file(source)):
        base = _from_file(Path(source).expanduser())
    else:
        raise SettingsError(f"{unknown('scenario', source, PRESETS)} Or give a .yaml or .py file.")
    return _overridden(base, overrides) if overrides else base


def _from_file(path: Path) -> Scenario:
    values = read_yaml(path)
    preset = values.pop("preset", "ctf")
    if names_class(preset):
        preset = str(path.parent / Path(preset).expanduser())
    elif not isinstance(preset, str) or preset not in PRESETS:
        raise SettingsError(f"{path}: {unknown('preset', preset, PRESETS)} Or give file.py:Class.")
    if "parts" in values:
        values["parts"] = parts_beside(path, values["parts"])
    if "map" in values:
        sources = values["map"] if isinstance(values["map"], list) else [values["map"]]
        values["map"] = [path_beside(path, "map", source) for source in sources]
    return _overridden(load_scenario(preset), values, path)


def parts_beside(file: Path, parts: object) -> list[object]:
    """The files of the parts that a settings file names lie beside it."""

    def located(part: object) -> object:
        if isinstance(part, dict) and "use" in part:
            return part | {"use": located(part["use"])}
        return str(file.parent / Path(str(part)).expanduser()) if names_class(part) else part

    return [located(part) for part in (parts if isinstance(parts, list) else [parts])]


def source_of(kind: type[Scenario]) -> str | None:
    """What loads a game with its defaults, if anything does."""
    named = (name for name, preset in PRESETS.items() if preset == (kind, {}))
    return reference(kind, whole=True) if vars(kind).get("origin") else next(named, None)


def scenario_name(source: object) -> str:
    """What results and experiments call a scenario."""
    if isinstance(source, type):
        return source.__name__
    return Path(source).stem if isinstance(source, str | Path) else "custom"


def path_beside(file: Path, key: str, source: object) -> object:
    """A settings file's paths start from its own folder."""
    if not isinstance(source, str):
        raise SettingsError(f"{file}: {key} should be a name or a path (got {source!r:.80}).")
    is_file = names_file(source) or names_class(source)
    return file.parent / Path(source).expanduser() if is_file else source


def _overridden(base: Scenario, changes: Mapping[str, Any], file: Path | None = None) -> Scenario:
    """Apply one layer of settings, and refuse a change that would do nothing."""
    scenario = base.parse(_merged(base, changes), file)
    for name, reason in scenario.settings_without_effect().items():
        if attrgetter(name)(scenario) != attrgetter(name)(base):
            where = f"{file}: " if file else ""
            raise SettingsError(f"{where}{name} would have no effect, since {reason}.")
    return scenario


def _merged(base: Settings, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The values that `base` was given, and over them the changes. Nested settings merge."""
    if isinstance(base, ArcSettings):
        base = base.without_team_values(changes)
    values = {key: getattr(base, key) for key in base.model_fields_set}
    for key, change in changes.items():
        before = dict(base).get(key)
        nested = isinstance(before, Settings) and isinstance(change, Mapping)
        values[key] = _merged(before, change) if nested else change  # type: ignore[arg-type]
    return values


def load_maps(scenario: Scenario) -> list[RoadMap]:
    """The scenario's maps, built with its map settings."""
    maps = [resolve_map(source, scenario.map_settings) for source in scenario.map_sources]
    for city in maps if scenario.game().sight_range else ():
        if not len(city.buildings):
            raise SettingsError(
                f"line_of_sight would have no effect on {city.name}, which has no buildings. Turn "
                "it off, or use helsinki, kotka or an OSM file with buildings."
            )
    return maps
