"""Say where a network is played under other sensors or rules than it was trained with."""

from collections.abc import Mapping
from typing import Any

from roadtag.engine.view import Policy, for_team
from roadtag.evaluation.commands import default_scenario
from roadtag.evaluation.matches import Arena
from roadtag.evaluation.sharing import without_folders
from roadtag.kit.scenario import ArcSettings, Scenario, TeamArc
from roadtag.policies.learned import Learned
from roadtag.policies.trained import Ppo
from roadtag.settings import as_json

_NO_RULES = {"map", "map_settings", "team_size", "team_spirit"}


def mismatches(players: Mapping[str, Policy], arena: Arena, scenario_name: str) -> list[str]:
    """A sentence for each network that was trained under other settings than the arena's.

    Raises:
        PolicyError: A network cannot read the arena's observations at all.
    """
    rules, found = arena.rules, []
    for name, player in players.items():
        for policy in (for_team(player, rules, team.name) for team in rules.teams):
            if not isinstance(policy, Learned | Ppo):
                continue
            trained = getattr(policy.fitted_to(arena.layout).layout, "settings", None)
            if trained and (changes := _changes(trained, rules.main)):
                found.append(
                    f"{name} plays {scenario_name} under other settings than it was trained "
                    f"with: {'; '.join(changes)}."
                )
    return list(dict.fromkeys(found))


def _changes(trained: Mapping[str, Any], scenario: Scenario) -> list[str]:
    # An older file lacks the settings that were added since, which it had at their defaults.
    then = _flat(default_scenario(scenario).model_dump(exclude=_NO_RULES)) | _flat(trained)
    now = _flat(scenario.model_dump(exclude=_NO_RULES))
    for sensor in (key for key, value in scenario if isinstance(value, ArcSettings)):
        for key in TeamArc.model_fields:
            for values in (then, now):
                own = [values.pop(f"{sensor}.{team}.{key}", None) for team in ("red", "blue")]
                shared = values[f"{sensor}.{key}"]
                red, blue = (shared if each is None else each for each in own)
                alike = red == blue or len(scenario.teams) == 1
                values[f"{sensor}.{key}"] = red if alike else f"{red} for red and {blue} for blue"
    return [
        f"{key} is {value}, not {then[key]}"
        for key, value in now.items()
        if then.get(key, value) != value
    ]


def _flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """By dotted names, such as `agent_arc.red.range` and `Broadcast.loss`."""
    flat: dict[str, Any] = {}
    for key, value in without_folders(as_json(dict(settings))).items():
        if prefix + key == "parts":
            flat[key] = " and ".join(part["use"] for part in value) or "none"
            for part in value:
                flat |= _flat(part, f"{part['use']}.")
        elif isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
