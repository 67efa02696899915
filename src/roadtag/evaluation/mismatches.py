"""Say where a network is played under other sensors or rules than it was trained with."""

from collections.abc import Mapping
from typing import Any

from roadtag.engine.scenario import Scenario
from roadtag.engine.spec import EnvSpec
from roadtag.engine.teams import ArcSettings, TeamArc
from roadtag.evaluation.private_paths import without_folders
from roadtag.evaluation.rerun_commands import default_scenario
from roadtag.kit.policy import Policy
from roadtag.policies.learned import Learned
from roadtag.policies.mixtures import players_of
from roadtag.settings import as_json

_NO_RULES = {"map", "map_settings", "team_size", "team_spirit"}


def mismatches(players: Mapping[str, Policy], spec: EnvSpec, scenario_name: str) -> list[str]:
    """A sentence for each network that was trained under other settings than the env's.

    Raises:
        PolicyError: A network cannot read the env's observations at all.
    """
    found = []
    for name, player in players.items():
        for policy in (each for team in spec.team_names for each in players_of(player, spec, team)):
            trained = policy.layout.settings if isinstance(policy, Learned) else None
            if trained and (changes := _changes(trained, spec.scenario)):
                found.append(
                    f"{name} plays {scenario_name} under other settings than it was trained "
                    f"with: {'; '.join(changes)}."
                )
    return list(dict.fromkeys(found))


def _changes(trained: Mapping[str, Any], scenario: Scenario) -> list[str]:
    """Describe each setting of the scenario that differs from those a network was trained with."""
    # An older file lacks the settings that were added since, which it had at their defaults.
    then = _flat(default_scenario(scenario).model_dump(exclude=_NO_RULES)) | _flat(trained)
    now = _flat(scenario.model_dump(exclude=_NO_RULES))
    # Compare the value that each team's sensor ends up with, however the settings spell it.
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


def _given(value: Any) -> Any:
    """Leave out of nested settings what is unset or empty."""
    if isinstance(value, dict):
        return {k: kept for k, each in value.items() if (kept := _given(each)) not in (None, {})}
    return [_given(each) for each in value] if isinstance(value, list) else value


def _flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten settings to dotted names, such as `agent_arc.red.range` and `Broadcast.loss`."""
    flat: dict[str, Any] = {}
    for key, value in without_folders(as_json(dict(settings))).items():
        if prefix + key == "parts":
            flat[key] = " and ".join(part["use"] for part in value) or "none"
            for part in value:
                flat |= _flat(part, f"{part['use']}.")
        elif prefix + key in ("units", "radio"):
            flat[key] = _given(value) or "none"
        elif isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
