"""What a tournament will play, resolved from what the user gave."""

import platform
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from importlib.metadata import version
from itertools import combinations
from operator import attrgetter
from typing import Any, NamedTuple

from roadtag.engine.scenario import Scenario
from roadtag.engine.spec import EnvSpec
from roadtag.errors import SettingsError
from roadtag.evaluation.commands import command
from roadtag.evaluation.games import Game
from roadtag.evaluation.inputs import CODE_HASH, map_hashes, read_at_import
from roadtag.evaluation.matches import batch_size, layout_seeds
from roadtag.evaluation.mismatches import mismatches
from roadtag.evaluation.payloads import CachedPayload
from roadtag.evaluation.sharing import short_names, without_folders
from roadtag.games.presets import load_maps, load_scenario, scenario_name
from roadtag.kit.policy import TeamPolicy
from roadtag.policies.naming import load_policy
from roadtag.policies.strategies.sources import require_not_importing
from roadtag.policies.strategies.strategy import Strategy
from roadtag.settings import as_json, whole_number

MAX_GAMES, MAX_POLICIES = 2_000_000, 100
_SINGLE_GAMES_A_JOB = 8
_LIBRARIES = "roadtag", "numba", "numpy", "onnxruntime"


class Place(NamedTuple):
    """One scenario on one map."""

    scenario: Scenario
    map_source: Any
    spec: CachedPayload[EnvSpec]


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
        chosen = named_scenarios(scenarios)
        self.scenarios = {name: load_scenario(each, **overrides) for name, each in chosen.items()}
        teams = max((len(scenario.teams) for scenario in self.scenarios.values()), default=2)
        self._load_policies(policies, teams)
        self.games = games
        self._load_places()
        # Any of a scenario's maps tells who can play in it.
        self._specs = {name: place.spec.content for (name, _), place in self.places.items()}
        self._line_ups = {name: self._line_ups_of(name) for name in self.scenarios}
        self.total = games * sum(
            len(self._line_ups[name]) * len(each.map_sources)
            for name, each in self.scenarios.items()
        )
        if not 0 < self.total <= MAX_GAMES:
            raise SettingsError(f"That is {self.total:,} games; a run has 2 to {MAX_GAMES:,}.")
        self.seeds = layout_seeds(self.seed, games)
        # This also refuses a network for another layout, which is no game's forfeit.
        policies = {name: each.content for name, each in self.players.items()}
        specs = [(place.spec.content, name) for (name, _), place in self.places.items()]
        self._mismatches = [note for each in specs for note in mismatches(policies, *each)]

    def seated(self, scenario: str, names: Sequence[str]) -> list[TeamPolicy | None]:
        """What plays each team for these policies; None where one does not play that team."""
        spec = self._specs[scenario]
        sides = zip(names, spec.team_names, strict=False)
        return [self.players[name].content.for_team(spec, team) for name, team in sides]

    def _line_ups_of(self, scenario: str) -> list[list[tuple[str, str]]]:
        """For each pairing, the ways round that it can be played. They share its games."""
        if len(self._specs[scenario].teams) == 1:
            groups = [[(name, "")] for name in self.players]
        else:
            groups = [[pairing, pairing[::-1]] for pairing in combinations(self.players, 2)]
        groups = [[each for each in group if all(self.seated(scenario, each))] for group in groups]
        for name in self.players.keys() - {n for group in groups for each in group for n in each}:
            raise SettingsError(f"In {scenario}, nobody can play the other team against {name}.")
        return [group for group in groups if group]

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
        names = distinct(short_names(list(labels)))
        if "" in names:
            raise SettingsError("A policy's name should not be empty.")
        self._sources = dict(zip(names, sources, strict=True))
        self.players = {name: CachedPayload(each) for name, each in zip(names, loaded, strict=True)}

    def _load_places(self) -> None:
        """A map has one name in all scenarios, since its layouts are resampled together."""
        loaded = {name: load_maps(scenario) for name, scenario in self.scenarios.items()}
        self._sight = any(scenario.sight_range() for scenario in self.scenarios.values())
        digest = attrgetter("digest_with_buildings" if self._sight else "digest")
        cities = {digest(city): city for each in loaded.values() for city in each}
        names = dict(zip(cities, distinct([city.name for city in cities.values()]), strict=True))
        self._maps = dict(zip(names.values(), cities.values(), strict=True))
        self.places: dict[tuple[str, str], Place] = {}
        for name, scenario in self.scenarios.items():
            for source, city in zip(scenario.map_sources, loaded[name], strict=True):
                if (key := (name, names[digest(city)])) in self.places:
                    raise SettingsError(
                        f"The map {city.name} is listed twice; raise games instead."
                    )
                self.places[key] = Place(scenario, source, CachedPayload(EnvSpec(scenario, [city])))

    def about(self) -> dict[str, Any]:
        """The settings, hashes and versions that results carry."""
        scenarios = {
            name: scenario.model_dump(exclude={"map"})
            | {"maps": [city for each, city in self.places if each == name]}
            # Those that each map was really built with, which a saved map brings along.
            | {
                "map_settings": {
                    c: self._maps[c].built_with for each, c in self.places if each == name
                }
            }
            for name, scenario in self.scenarios.items()
        }
        code = {k: v for each in self.scenarios.values() for k, v in each.code_hashes().items()}
        # Results leave folders out, but a setting that names another folder is another run.
        paths = {
            name: sha256(repr(each).encode()).hexdigest()
            for name, each in as_json(scenarios).items()
            if each != without_folders(each)
        }
        about = {
            "settings": {"seed": self.seed, "games": self.games, "scenarios": scenarios},
            "hashes": {
                "policies": {name: each.content.digest for name, each in self.players.items()},
                "maps": {name: city.digest for name, city in self._maps.items()},
                **map_hashes(self._maps, self._sight),
                "code": {"roadtag": CODE_HASH},
                **({"games and parts": code} if code else {}),
                **({"settings that name files": paths} if paths else {}),
            },
            "versions": {name: version(name) for name in _LIBRARIES}
            | {"python": platform.python_version()},
            "mismatches": list(dict.fromkeys(self._mismatches)),
        }
        return dict(without_folders(as_json(about)))

    def read_at_import(self) -> list[dict[str, str]]:
        """The hashes of the files that users' games and parts read as they were loaded."""
        return [read_at_import(spec) for spec in self._specs.values()]

    def slots(self) -> Iterator[Slot]:
        """All jobs. They do not depend on the workers, so neither does any batch's arithmetic."""
        for (scenario, city), place in self.places.items():
            for group in self._line_ups[scenario]:
                layouts, size = range(self.games // len(group)), batch_size(place.spec.content)
                if any(plays_singly(p) for each in group for p in self.seated(scenario, each)):
                    size = min(size, _SINGLE_GAMES_A_JOB)
                size = -(-len(layouts) // -(-len(layouts) // size))
                for first in layouts[::size]:
                    for red, blue in group:
                        yield Slot(scenario, city, red, blue, layouts[first : first + size])

    def command(self, game: Game) -> str:
        """A shell command that plays a game again or, if it has parts with no name, Python."""
        place = self.places[game.scenario, game.map]
        players = [(name, self._sources[name]) for name in (game.red, game.blue) if name]
        return command(players, place.scenario, place.map_source, game.seed)


def plays_singly(policy: object) -> bool:
    """Whether it gains nothing from a batch of games."""
    return isinstance(policy, Strategy) and policy.plays_singly


def named_scenarios(given: Any) -> dict[str, Any]:
    """One scenario, a list or a dict, by the names that results give them."""
    if isinstance(given, Mapping):
        return dict(zip(distinct(short_names(list(map(str, given)))), given.values(), strict=True))
    listed = given if isinstance(given, list | tuple) else [given]
    names = [scenario_name(each) for each in listed]
    return dict(zip(distinct(names), listed, strict=True))
