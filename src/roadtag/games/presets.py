"""Turn a preset's name, a YAML file or a settings object into a scenario, and that into games."""

import inspect
import os
from collections.abc import Callable, Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar, Unpack

from roadtag.engine.part_files import load_class, names_class, reference
from roadtag.engine.scenario import Scenario, ScenarioSettings
from roadtag.engine.spec import EnvSpec
from roadtag.engine.teams import ArcSettings
from roadtag.errors import SettingsError, unknown
from roadtag.files import StrPath
from roadtag.games import GAMES, PresetName
from roadtag.maps import RoadMap
from roadtag.maps.loading import names_file, resolve_map
from roadtag.settings import Settings, read_yaml

ScenarioSource = PresetName | StrPath | Scenario | type[Scenario]
PRESETS: dict[str, tuple[type[Scenario], dict[str, Any]]] = {
    name: (game.SCENARIO, values) for game in GAMES for name, values in game.PRESETS.items()
}
"""Each preset's game, and the settings in which it differs from that game's defaults."""
_Function = TypeVar("_Function", bound=Callable[..., Any])


def lists_settings(function: _Function) -> _Function:
    """End a function's docstring with the presets and all their settings, for `help()`."""

    def attributes_of(kind: type) -> str:
        return inspect.cleandoc(kind.__doc__ or "").partition("Attributes:\n")[2]

    sections = [f"Settings of every game:\n{attributes_of(ScenarioSettings)}"]
    for game in GAMES:
        names = ", ".join(game.PRESETS)
        sections.append(f"Further settings of the presets {names}:\n{attributes_of(game.SCENARIO)}")
    function.__doc__ = "\n\n".join([inspect.cleandoc(function.__doc__ or ""), *sections])
    return function


@lists_settings
def load_scenario(
    source: ScenarioSource = "ctf", /, **overrides: Unpack[ScenarioSettings]
) -> Scenario:
    """Make a scenario, which is a game with all its settings.

    Args:
        source: A preset's name, a YAML file, a Python file or class of your own, or a scenario.
        **overrides: Settings that replace the source's. Nested ones merge, so
            `arc_map={"range": 400}` keeps the field of view.

    Returns:
        A frozen `kit.Scenario`, which any function that takes a scenario accepts.

    Raises:
        SettingsError: A setting is unknown, is out of range, or would have no effect.
        GameError: A game's or a part's own file cannot be loaded.

    Example:
        >>> import roadtag
        >>> roadtag.load_scenario(team_size=(3, 6)).team_size.blue
        6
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
    return [resolve_map(source, scenario.map_settings) for source in scenario.map_sources]


def load_spec(scenario: Scenario) -> EnvSpec:
    """The scenario on its maps."""
    return EnvSpec(scenario, load_maps(scenario))
