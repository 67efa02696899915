"""What a tournament will play, resolved from what the user gave."""

import json
import os
import platform
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import combinations
from typing import Any, NamedTuple

from roadtag.engine.view import Policy, for_team
from roadtag.errors import SettingsError
from roadtag.evaluation.games import Game
from roadtag.evaluation.matches import Arena, layout_seeds
from roadtag.evaluation.parcels import Parcel
from roadtag.games.presets import load_maps, load_scenario, scenario_name, source_of
from roadtag.kit.scenario import Scenario
from roadtag.policies.learned import Learned
from roadtag.policies.naming import load_policy
from roadtag.policies.strategies import Strategy
from roadtag.policies.strategies.sources import require_not_importing
from roadtag.policies.trained import Ppo
from roadtag.settings import as_json, whole_number

MAX_GAMES, MAX_POLICIES = 2_000_000, 100
_SINGLE_GAMES_A_JOB = 8
_LIBRARIES = "roadtag", "numba", "numpy", "onnxruntime"


class Place(NamedTuple):
    """One scenario on one map."""

    scenario: Scenario
    map_source: Any
    arena: Parcel[Arena]


class Slot(NamedTuple):
    """The games of one job."""

    scenario: str
    map: str
    red: str
    blue: str
    layouts: range


def distinct(names: Sequence[str]) -> list[str]:
    """Number the repeats: astar, astar#2."""
    seen: Counter[str] = Counter()
    taken, numbered = set(names), []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name}#{seen[name]}" in taken:
            seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return numbered


class Tournament:
    """Every policy against every other, on the same layouts, from both sides."""

    def __init__(
        self, policies: Any, scenarios: Any, maps: Any, games: int, seed: int, settings: Any
    ) -> None:
        require_not_importing()
        games = whole_number("games", games, 2, MAX_GAMES)
        if games % 2:
            raise SettingsError(f"games should be even: each layout is played twice (got {games}).")
        if maps is not None and "map" in settings:
            raise SettingsError("Give maps or map, not both.")
        self.seed = whole_number("seed", seed, 0, 2**64 - 1)
        overrides = settings | ({} if maps is None else {"map": maps})
        chosen = _named_scenarios(scenarios)
        self.scenarios = {name: load_scenario(each, **overrides) for name, each in chosen.items()}
        teams = max((len(scenario.teams) for scenario in self.scenarios.values()), default=2)
        self._load_policies(policies, teams)
        self.games = games
        self._rules = {name: each.game() for name, each in self.scenarios.items()}
        self._line_ups = {name: self._line_ups_of(name) for name in self.scenarios}
        self.total = games * sum(
            len(self._line_ups[name]) * len(each.map_sources)
            for name, each in self.scenarios.items()
        )
        if not 0 < self.total <= MAX_GAMES:
            raise SettingsError(f"That is {self.total:,} games; a run has 2 to {MAX_GAMES:,}.")
        self._load_places()
        self.seeds = layout_seeds(self.seed, games)
        self._require_fit()

    def seated(self, scenario: str, names: Sequence[str]) -> list[Policy | None]:
        """What plays each team for these policies; None where one does not play that team."""
        rules = self._rules[scenario]
        seats = zip(names, rules.teams, strict=False)
        return [for_team(self.players[name].content, rules, team.name) for name, team in seats]

    def _line_ups_of(self, scenario: str) -> list[list[tuple[str, str]]]:
        """For each pairing, the ways round that it can be played. They share its games."""
        if len(self._rules[scenario].teams) == 1:
            groups = [[(name, "")] for name in self.players]
        else:
            groups = [[pairing, pairing[::-1]] for pairing in combinations(self.players, 2)]
        groups = [[each for each in group if all(self.seated(scenario, each))] for group in groups]
        for name in self.players.keys() - {n for group in groups for each in group for n in each}:
            raise SettingsError(f"In {scenario}, nobody can play the other team against {name}.")
        return [group for group in groups if group]

    def _require_fit(self) -> None:
        """A network for another layout is a mistake in the set-up, and no game's forfeit."""
        for (scenario, _), place in self.places.items():
            layout = place.arena.content.layout
            for policy in (
                each for name in self.players for each in self.seated(scenario, [name] * 2)
            ):
                if isinstance(policy, Learned | Ppo):
                    policy.fitted_to(layout)

    def _load_policies(self, given: Any, least: int) -> None:
        listed = isinstance(given, Sequence | Mapping) and not isinstance(given, str)
        if not listed or not least <= len(given) <= MAX_POLICIES:
            raise SettingsError(
                f"Give a list of {'two policies' if least > 1 else 'one policy'} or more, up to "
                f"{MAX_POLICIES} (got {given!r:.80})."
            )
        sources = list(given.values() if isinstance(given, Mapping) else given)
        loaded = [load_policy(source) for source in sources]
        labels = map(str, given) if isinstance(given, Mapping) else (each.label for each in loaded)
        names = distinct(list(labels))
        if "" in names:
            raise SettingsError("A policy's name should not be empty.")
        self._sources = dict(zip(names, sources, strict=True))
        self.players = {name: Parcel(each) for name, each in zip(names, loaded, strict=True)}

    def _load_places(self) -> None:
        """A map has one name in all scenarios, since its layouts are resampled together."""
        loaded = {name: load_maps(scenario) for name, scenario in self.scenarios.items()}
        cities = {city.digest: city for each in loaded.values() for city in each}
        names = dict(zip(cities, distinct([city.name for city in cities.values()]), strict=True))
        self._map_hashes = {name: digest for digest, name in names.items()}
        self.places: dict[tuple[str, str], Place] = {}
        for name, scenario in self.scenarios.items():
            for source, city in zip(scenario.map_sources, loaded[name], strict=True):
                if (key := (name, names[city.digest])) in self.places:
                    raise SettingsError(
                        f"The map {city.name} is listed twice; raise games instead."
                    )
                self.places[key] = Place(
                    scenario, source, Parcel(Arena(self._rules[name], (city,)))
                )

    def about(self) -> dict[str, Any]:
        """The settings, hashes and versions that results carry."""
        scenarios = {
            name: scenario.model_dump(exclude={"map"})
            | {"maps": [city for each, city in self.places if each == name]}
            for name, scenario in self.scenarios.items()
        }
        code = {k: v for each in self.scenarios.values() for k, v in each.code_hashes().items()}
        about = {
            "settings": {"seed": self.seed, "games": self.games, "scenarios": scenarios},
            "hashes": {
                "policies": {name: each.content.digest for name, each in self.players.items()},
                "maps": self._map_hashes,
                **({"games and parts": code} if code else {}),
            },
            "versions": {name: version(name) for name in _LIBRARIES}
            | {"python": platform.python_version()},
        }
        return dict(as_json(about))

    def slots(self) -> Iterator[Slot]:
        """All jobs. They do not depend on the workers, so neither does any batch's arithmetic."""
        for (scenario, city), place in self.places.items():
            for group in self._line_ups[scenario]:
                layouts, size = range(self.games // len(group)), place.arena.content.batch_size
                if any(plays_singly(p) for each in group for p in self.seated(scenario, each)):
                    size = min(size, _SINGLE_GAMES_A_JOB)
                size = -(-len(layouts) // -(-len(layouts) // size))
                for first in layouts[::size]:
                    for red, blue in group:
                        yield Slot(scenario, city, red, blue, layouts[first : first + size])

    def command(self, game: Game) -> str:
        """A shell command that plays a game again or, if it has parts with no name, Python."""
        place = self.places[game.scenario, game.map]
        names = [game.red, *[game.blue] * bool(game.blue)]
        changed, base = as_json(_changes(place.scenario)), source_of(type(place.scenario))
        sources = *(self._sources[name] for name in names), place.map_source
        texts = [os.fspath(each) if isinstance(each, str | os.PathLike) else "" for each in sources]
        if all(texts) and base:
            words = ["roadtag", "game", f"--map={texts[-1]}", f"--seed={game.seed}"]
            words += [f"--scenario={base}"] * (base != "ctf")
            words += [f"--set={json.dumps(changed)}"] * bool(changed)
            words += ["--"] * any(text.startswith("-") for text in texts[:-1])
            return f"PYTHONHASHSEED=0 {shlex.join([*words, *texts[:-1]])}"
        stand_ins = *("red", "blue")[: len(names)], "city"
        *sides, city = (
            repr(text) if text else name if name.isidentifier() else stand_in
            for text, name, stand_in in zip(texts, (*names, "city"), stand_ins, strict=True)
        )
        more = f", scenario={repr(base) if base else type(place.scenario).__name__}" * (
            base != "ctf"
        )
        more += "".join(f", {key}={value!r}" for key, value in changed.items())
        return f"roadtag.play_game({', '.join(sides)}, map={city}, seed={game.seed}{more})"


def plays_singly(policy: object) -> bool:
    """Whether it gains nothing from a batch of games."""
    return isinstance(policy, Strategy) and policy.plays_singly


def _changes(scenario: Scenario) -> dict[str, Any]:
    """From its game's defaults, with the whole paths of parts."""

    def differences(given: Any, usual: Any) -> Any:
        if not (
            isinstance(given, dict) and isinstance(usual, dict) and given.keys() == usual.keys()
        ):
            return given
        return {k: differences(each, usual[k]) for k, each in given.items() if each != usual[k]}

    defaults = {
        key: value for key, value in scenario if type(scenario).model_fields[key].is_required()
    }
    given, usual = (
        each.model_dump(exclude={"map"}, context="paths")
        for each in (scenario, scenario.parse(defaults))
    )
    return dict(differences(given, usual | dict.fromkeys(defaults)))


def _named_scenarios(given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return {str(name): each for name, each in given.items()}
    listed = given if isinstance(given, list | tuple) else [given]
    names = [scenario_name(each) for each in listed]
    return dict(zip(distinct(names), listed, strict=True))
