"""What a tournament will play: the policies, scenarios and maps that the user named, loaded."""

import platform
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from importlib.metadata import version
from itertools import combinations
from math import ceil
from operator import attrgetter
from typing import Any, NamedTuple

from roadtag.engine.spec import EnvSpec
from roadtag.errors import SettingsError
from roadtag.evaluation.game_results import GameResult
from roadtag.evaluation.input_hashes import CODE_HASH, deciding_digest, map_hashes, read_at_import
from roadtag.evaluation.matches import Outcome, batch_size, start_seeds
from roadtag.evaluation.mismatches import mismatches
from roadtag.evaluation.payloads import CachedPayload
from roadtag.evaluation.private_paths import short_names, without_folders
from roadtag.evaluation.rerun_commands import rerun_command
from roadtag.games.presets import load_maps, load_scenario, scenario_name
from roadtag.kit.policy import TeamPolicy
from roadtag.policies.loading import load_policy
from roadtag.policies.mixtures import players_of
from roadtag.policies.strategies.sources import require_not_importing
from roadtag.policies.strategies.strategy import Strategy
from roadtag.settings import as_json, whole_number

MAX_GAMES, MAX_POLICIES = 2_000_000, 100
_SINGLE_GAMES_A_JOB = 8
_LIBRARIES = "roadtag", "numba", "numpy", "onnxruntime"


class JobPlan(NamedTuple):
    """Names the games of one job. `starts` are their numbers, and `blue` is empty for one team."""

    scenario: str
    map: str
    red: str
    blue: str
    starts: range


def unique_names(names: Sequence[str]) -> list[str]:
    """Return the names with each repeat numbered, as in astar, astar#2."""
    seen: Counter[str] = Counter()
    taken, numbered = set(names), []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name}#{seen[name]}" in taken:
            seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return numbered


class Tournament:
    """Every policy against every other, on the same starts, from both sides.

    Attributes:
        players: Each policy, by the name that the results give it.
        scenarios: Each scenario, by name.
        specs: The spec for each (scenario, map) pair of names.
        seeds: The seed of each start.
        total: The number of games in all.
    """

    def __init__(
        self, policies: Any, scenarios: Any, maps: Any, games: int, seed: int, settings: Any
    ) -> None:
        require_not_importing()
        games = whole_number("games", games, 2, MAX_GAMES)
        if games % 2:
            raise SettingsError(f"games should be even: each start is played twice (got {games}).")
        if maps is not None and "map" in settings:
            raise SettingsError("Give maps or map, not both.")
        self.seed = whole_number("seed", seed, 0, 2**64 - 1)
        overrides = settings | ({} if maps is None else {"map": maps})
        chosen = named_scenarios(scenarios)
        self.scenarios = {name: load_scenario(each, **overrides) for name, each in chosen.items()}
        teams = max((len(scenario.teams) for scenario in self.scenarios.values()), default=2)
        self._load_policies(policies, teams)
        self.games = games
        self._load_maps()
        # Any of a scenario's maps tells who can play in it.
        self._any_spec = {name: spec.content for (name, _), spec in self.specs.items()}
        self._matchups = {name: self._matchups_of(name) for name in self.scenarios}
        self.total = games * sum(len(self._matchups[name]) for name, _ in self.specs)
        if not 0 < self.total <= MAX_GAMES:
            raise SettingsError(f"That is {self.total:,} games; a run has 2 to {MAX_GAMES:,}.")
        self.seeds = start_seeds(self.seed, games)
        # This also raises for a network that cannot read the observations, before any game.
        policies = {name: each.content for name, each in self.players.items()}
        specs = [(spec.content, name) for (name, _), spec in self.specs.items()]
        self._mismatches = [note for each in specs for note in mismatches(policies, *each)]

    def team_policies(self, scenario: str, names: Sequence[str]) -> list[list[TeamPolicy]]:
        """Return all that plays each team for the named policies. A list is empty where the policy
        cannot play that team."""
        spec = self._any_spec[scenario]
        sides = zip(names, spec.team_names, strict=False)
        return [players_of(self.players[name].content, spec, team) for name, team in sides]

    def strategies(self, scenario: str, names: Sequence[str]) -> list[list[Strategy]]:
        """Return the users' strategies among the `team_policies`."""
        teams = self.team_policies(scenario, names)
        return [[each for each in team if isinstance(each, Strategy)] for team in teams]

    def plays_singly(self, scenario: str, names: Sequence[str]) -> bool:
        """Return whether one of the named policies gains nothing from a batch of games."""
        return any(each.plays_singly for team in self.strategies(scenario, names) for each in team)

    def _matchups_of(self, scenario: str) -> list[list[tuple[str, str]]]:
        """For each pairing, the (red, blue) orders that can be played. They share its games."""
        if len(self._any_spec[scenario].teams) == 1:
            groups = [[(name, "")] for name in self.players]
        else:
            groups = [[pairing, pairing[::-1]] for pairing in combinations(self.players, 2)]
        groups = [
            [each for each in group if all(self.team_policies(scenario, each))] for group in groups
        ]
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
        names = unique_names(short_names(list(labels)))
        if "" in names:
            raise SettingsError("A policy's name should not be empty.")
        self._sources = dict(zip(names, sources, strict=True))
        self.players = {name: CachedPayload(each) for name, each in zip(names, loaded, strict=True)}

    def _load_maps(self) -> None:
        """A map has one name in all scenarios, since its starts are resampled together."""
        loaded = {name: load_maps(scenario) for name, scenario in self.scenarios.items()}
        self._digest = deciding_digest(self.scenarios.values())
        digest = attrgetter(self._digest)
        cities = {digest(city): city for each in loaded.values() for city in each}
        names = dict(
            zip(cities, unique_names([city.name for city in cities.values()]), strict=True)
        )
        self._maps = dict(zip(names.values(), cities.values(), strict=True))
        self.specs: dict[tuple[str, str], CachedPayload[EnvSpec]] = {}
        self._map_sources = {}
        for name, scenario in self.scenarios.items():
            for source, city in zip(scenario.map_sources, loaded[name], strict=True):
                if (key := (name, names[digest(city)])) in self.specs:
                    raise SettingsError(f"The map {city.name} is listed twice. Play more games.")
                self.specs[key] = CachedPayload(EnvSpec(scenario, [city]))
                self._map_sources[key] = source

    def about(self) -> dict[str, Any]:
        """The settings, hashes and versions that results carry."""
        scenarios = {}
        for name, scenario in self.scenarios.items():
            # The settings that each map was really built with. A saved map brings its own.
            built = {city: self._maps[city].built_with for each, city in self.specs if each == name}
            maps = {"maps": list(built), "map_settings": built}
            scenarios[name] = scenario.model_dump(exclude={"map"}) | maps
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
                **map_hashes(self._maps, self._digest),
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
        return [read_at_import(spec) for spec in self._any_spec.values()]

    def plans(self) -> Iterator[JobPlan]:
        """Yield all jobs. They are split the same way for any number of workers, so results are
        identical too."""
        for (scenario, city), spec in self.specs.items():
            for group in self._matchups[scenario]:
                starts, size = range(self.games // len(group)), batch_size(spec.content)
                if any(self.plays_singly(scenario, each) for each in group):
                    size = min(size, _SINGLE_GAMES_A_JOB)
                size = ceil(len(starts) / ceil(len(starts) / size))  # Even out the jobs' sizes.
                for first in starts[::size]:
                    for red, blue in group:
                        yield JobPlan(scenario, city, red, blue, starts[first : first + size])

    def results_of(self, plan: JobPlan, outcomes: Sequence[Outcome]) -> list[GameResult]:
        """Return the result of each game of a job."""
        scenario, city, red, blue, starts = plan
        return [
            self.with_command(GameResult(scenario, city, n, self.seeds[n], red, blue, *outcome[:4]))
            for n, outcome in zip(starts, outcomes, strict=True)
        ]

    def with_command(self, game: GameResult) -> GameResult:
        """Return the result with, if it is a forfeit, the command that plays that game again."""
        if not game.forfeit:
            return game
        players = [(name, self._sources[name]) for name in (game.red, game.blue) if name]
        source = self._map_sources[game.scenario, game.map]
        command = rerun_command(players, self.scenarios[game.scenario], source, game.seed)
        return replace(game, forfeit=replace(game.forfeit, command=command))


def named_scenarios(given: Any) -> dict[str, Any]:
    """Return one scenario, a list or a dict of them as a dict, by the names that results use."""
    if isinstance(given, Mapping):
        return dict(
            zip(unique_names(short_names(list(map(str, given)))), given.values(), strict=True)
        )
    listed = given if isinstance(given, list | tuple) else [given]
    names = [scenario_name(each) for each in listed]
    return dict(zip(unique_names(names), listed, strict=True))
