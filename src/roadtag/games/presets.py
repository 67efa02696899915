"""Load a scenario from a preset's name, a YAML file or a class, and load its maps."""

import inspect
import os
import re
import textwrap
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, Unpack

from roadtag.engine.part_files import load_class, names_class, reference
from roadtag.engine.parts import Part
from roadtag.engine.scenario import Scenario, ScenarioSettings
from roadtag.engine.spec import EnvSpec
from roadtag.engine.teams import ArcSettings
from roadtag.engine.units.settings import Radios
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
_WIDTH = 96
_Function = TypeVar("_Function", bound=Callable[..., Any])


def _preset_bullet(name: str) -> str:
    kind, values = PRESETS[name]
    changes = ", ".join(f"{key}={value!r}" for key, value in values.items()) or "its defaults"
    text = f"- `{name}`: the game {kind.name}, with {changes}."
    return textwrap.fill(text, _WIDTH, subsequent_indent="  ")


def _settings_list(kind: type) -> str:
    """Turn a docstring's `Attributes:` into bullets, which read well in `help()` and in Sphinx."""
    text = inspect.cleandoc(kind.__doc__ or "").partition("Attributes:\n")[2].partition("\n\n")[0]
    return re.sub(r"(?m)^ {4}(\w+):", r"- `\1`:", text).replace(" " * 8, "  ")


def lists_settings(function: _Function) -> _Function:
    """Append the presets and their settings to the docstring of `function`, and return it."""
    presets = "\n".join(map(_preset_bullet, PRESETS))
    sections = [inspect.cleandoc(function.__doc__ or ""), "The presets are:", presets]
    sections += ["Every game has these settings:", _settings_list(ScenarioSettings)]
    for game in (each.SCENARIO for each in GAMES):
        summary = inspect.cleandoc(game.__doc__ or "").partition("\n\n")[0]
        heading = textwrap.fill(f"The game {game.name}: {summary} It adds these settings:", _WIDTH)
        sections += [heading, _settings_list(game)]
    function.__doc__ = "\n\n".join(sections)
    return function


@lists_settings
def load_scenario(
    source: ScenarioSource = "ctf", /, **overrides: Unpack[ScenarioSettings]
) -> Scenario:
    """Make a scenario, which is a game with all its settings.

    Args:
        source: A preset's name, a YAML file, a Python file or class of your own, or a scenario.
        **overrides: Settings that replace the source's; they are listed below. Nested ones merge,
            so `arc_map={"range": 400}` keeps the field of view.

    Returns:
        A frozen `kit.Scenario`, which any function that takes a scenario accepts.

    Raises:
        SettingsError: A setting is unknown, is out of range, or would have no effect.
        GameError: The Python file of a game or a part cannot be loaded.

    Example:
        >>> import roadtag
        >>> scenario = roadtag.load_scenario("ctf-open", team_size=(3, 6))
        >>> scenario.roads_known, scenario.team_size.blue
        (True, 6)
    """
    if isinstance(source, Scenario):
        base = source
    elif isinstance(source, str) and source in PRESETS:
        kind, values = PRESETS[source]
        base = kind.parse(_merged(kind.parse({}), values))
    elif isinstance(source, type) and issubclass(source, Scenario):
        base = source.parse({}, source.__name__)
    elif isinstance(source, Part) or (isinstance(source, type) and issubclass(source, Part)):
        raise SettingsError("That is a part, not a game. Add it to one, with parts=[...].")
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
    """Return the `parts` of a settings `file`, with their paths taken from that file's folder."""

    def located(part: object) -> object:
        if isinstance(part, dict) and "use" in part:
            return part | {"use": located(part["use"])}
        return str(file.parent / Path(str(part)).expanduser()) if names_class(part) else part

    return [located(part) for part in (parts if isinstance(parts, list) else [parts])]


def source_of(kind: type[Scenario]) -> str | None:
    """Return the preset or `file.py:Class` that loads the game `kind` with its defaults, if any."""
    named = (name for name, preset in PRESETS.items() if preset == (kind, {}))
    return reference(kind, whole=True) if vars(kind).get("origin") else next(named, None)


def scenario_name(source: object) -> str:
    """Return the name that results and experiments give to the scenario from `source`."""
    if isinstance(source, type):
        return source.__name__
    return Path(source).stem if isinstance(source, str | Path) else "custom"


def path_beside(file: Path, key: str, source: object) -> object:
    """Return `source`, the value of `key` in a settings `file`. A path starts from its folder."""
    if not isinstance(source, str):
        raise SettingsError(f"{file}: {key} should be a name or a path (got {source!r:.80}).")
    is_file = names_file(source) or names_class(source)
    return file.parent / Path(source).expanduser() if is_file else source


def _overridden(base: Scenario, changes: Mapping[str, Any], file: Path | None = None) -> Scenario:
    """Apply one layer of settings, and refuse a change that would do nothing."""
    scenario = base.parse(_merged(base, changes), file)
    for name, reason in scenario.settings_without_effect().items():
        if _value_of(scenario, name) != _value_of(base, name):
            where = f"{file}: " if file else ""
            raise SettingsError(f"{where}{name} would have no effect, since {reason}.")
    return scenario


def _value_of(settings: object, dotted_name: str) -> object:
    for key in dotted_name.split("."):
        settings = getattr(settings, key, None)
    return settings


def _merged(base: Settings, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values that were given to `base`, updated by `changes`. Nested settings merge."""
    if isinstance(base, ArcSettings):
        base = base.without_team_values(changes)
    if isinstance(base, Radios):
        changes = Radios.by_team(changes)
    values = {key: getattr(base, key) for key in base.model_fields_set}
    for key, change in changes.items():
        before = dict(base).get(key)
        nested = isinstance(before, Settings) and isinstance(change, Mapping)
        values[key] = _merged(before, change) if nested else change  # type: ignore[arg-type]
    return values


def load_maps(scenario: Scenario) -> list[RoadMap]:
    """Return the maps of `scenario`, built with its map settings."""
    return [resolve_map(source, scenario.map_settings) for source in scenario.map_sources]


def load_spec(scenario: Scenario) -> EnvSpec:
    """Return the `EnvSpec` of `scenario`, with its maps loaded."""
    return EnvSpec(scenario, load_maps(scenario))
