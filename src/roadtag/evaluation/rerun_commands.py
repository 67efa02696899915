"""Write the command that plays one game of a tournament again."""

import json
import os
import shlex
from collections.abc import Mapping
from typing import Any

from roadtag.engine.scenario import Scenario
from roadtag.engine.teams import ArcSettings
from roadtag.games.presets import source_of
from roadtag.maps.settings import MapSettings
from roadtag.settings import Settings, as_json


def rerun_command(players: list[tuple[str, Any]], scenario: Scenario, city: Any, seed: int) -> str:
    """Return a shell command or, if the game has objects that no text names, a line of Python.

    Args:
        players: Red's name and what it was given as, and then blue's.
        scenario: The game's settings.
        city: What the map was given as.
        seed: The game's seed.
    """
    names, sources = zip(*players, ("city", city), strict=True)
    dumped = scenario.model_dump(exclude={"map"}, context="paths")
    changed = as_json(_changes(scenario, default_scenario(scenario), dumped))
    for name in scenario.settings_without_effect():  # As a change, it would be refused.
        changed.pop(name, None)
    base = source_of(type(scenario))
    texts = [os.fspath(each) if isinstance(each, str | os.PathLike) else "" for each in sources]
    if all(texts) and base:
        words = ["roadtag", "game", f"--map={texts[-1]}", f"--seed={seed}", f"--scenario={base}"]
        words += [f"--set={json.dumps(changed, ensure_ascii=False)}"] * bool(changed)
        words += ["--"] * any(text.startswith("-") for text in texts[:-1])
        return f"PYTHONHASHSEED=0 {shlex.join([*words, *texts[:-1]])}"
    # An object is written as a variable: its own name if that can be one, or else a stand-in.
    stand_ins = *("red", "blue")[: len(players)], "city"
    *sides, city = (
        repr(text) if text else name if name.isidentifier() else stand_in
        for text, name, stand_in in zip(texts, names, stand_ins, strict=True)
    )
    more = f", scenario={repr(base) if base else type(scenario).__name__}"
    more += "".join(f", {key}={value!r}" for key, value in changed.items())
    return f"roadtag.play_game({', '.join(sides)}, map={city}, seed={seed}{more})"


def default_scenario(scenario: Scenario) -> Scenario:
    """The same game, with each setting that has a default at its default."""
    fields = type(scenario).model_fields
    return scenario.parse({key: value for key, value in scenario if fields[key].is_required()})


def _changes(given: Settings, usual: Settings, dumped: Mapping[str, Any]) -> dict[str, Any]:
    """The overrides that turn `usual` into `given`, with their values from `dumped`."""
    changes = {}
    for key, value in dumped.items():
        own, default = getattr(given, key), getattr(usual, key)
        if isinstance(own, Settings) and type(own) is type(default):
            if nested := _changes(own, default, value):
                changes[key] = nested
        elif (
            own != default
            or (type(given).model_fields[key].is_required() and isinstance(given, Scenario))
            # A map is built otherwise when a setting is given, even at its default.
            or (isinstance(given, MapSettings) and key in given.model_fields_set)
        ):
            changes[key] = value
    if isinstance(given, ArcSettings):
        # An override for both teams clears each team's own value, so that is said again.
        for team in ("red", "blue"):
            if kept := {k: v for k, v in dumped[team].items() if k in changes and v is not None}:
                changes[team] = changes.get(team, {}) | kept
    return changes
