"""What a tournament will play, resolved from what the user gave."""

import json
import os
import platform
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import combinations, product
from typing import Any, NamedTuple

from roadtag.errors import SettingsError
from roadtag.evaluation.games import Game
from roadtag.evaluation.matches import Arena, layout_seeds
from roadtag.evaluation.parcels import Parcel
from roadtag.games.presets import load_maps, load_scenario, scenario_name
from roadtag.games.scenario import Scenario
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
        self._load_policies(policies)
        overrides = settings | ({} if maps is None else {"map": maps})
        chosen = _named_scenarios(scenarios)
        self.scenarios = {name: load_scenario(each, **overrides) for name, each in chosen.items()}
        places = sum(len(scenario.map_sources) for scenario in self.scenarios.values())
        self.total = games * places * len(self.players) * (len(self.players) - 1) // 2
        if not 0 < self.total <= MAX_GAMES:
            raise SettingsError(f"That is {self.total:,} games; a run has 2 to {MAX_GAMES:,}.")
        self._load_places()
        self.seeds = layout_seeds(self.seed, games // 2)
        self._require_fit()

    def _require_fit(self) -> None:
        """A network for another layout is a mistake in the set-up, and no game's forfeit."""
        layouts = {
            repr(layout := place.arena.content.layout): layout for place in self.places.values()
        }
        for parcel, layout in product(self.players.values(), layouts.values()):
            if isinstance(parcel.content, Learned | Ppo):
                parcel.content.fitted_to(layout)

    def _load_policies(self, given: Any) -> None:
        listed = isinstance(given, Sequence | Mapping) and not isinstance(given, str)
        if not listed or not 2 <= len(given) <= MAX_POLICIES:
            raise SettingsError(
                f"Give a list of two policies or more, up to {MAX_POLICIES} (got {given!r:.80})."
            )
        sources = list(given.values() if isinstance(given, Mapping) else given)
        loaded = [load_policy(source) for source in sources]
        labels = map(str, given) if isinstance(given, Mapping) else (each.label for each in loaded)
        names = distinct(list(labels))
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
                self.places[key] = Place(scenario, source, Parcel(Arena(scenario.game(), (city,))))

    def about(self) -> dict[str, Any]:
        """The settings, hashes and versions that results carry."""
        scenarios = {
            name: scenario.model_dump(exclude={"map"})
            | {"maps": [city for each, city in self.places if each == name]}
            for name, scenario in self.scenarios.items()
        }
        about = {
            "settings": {"seed": self.seed, "games": 2 * len(self.seeds), "scenarios": scenarios},
            "hashes": {
                "policies": {name: each.content.digest for name, each in self.players.items()},
                "maps": self._map_hashes,
            },
            "versions": {name: version(name) for name in _LIBRARIES}
            | {"python": platform.python_version()},
        }
        return dict(as_json(about))

    def strategies(self, *names: str) -> list[Strategy]:
        """Those of these policies that are a user's Python."""
        policies = (self.players[name].content for name in names)
        return [policy for policy in policies if isinstance(policy, Strategy)]

    def slots(self) -> Iterator[Slot]:
        """All jobs. They do not depend on the workers, so neither does any batch's arithmetic."""
        layouts = range(len(self.seeds))
        for (scenario, city), place in self.places.items():
            for pairing in combinations(self.players, 2):
                size = place.arena.content.batch_size
                if any(each.plays_singly for each in self.strategies(*pairing)):
                    size = min(size, _SINGLE_GAMES_A_JOB)
                size = -(-len(layouts) // -(-len(layouts) // size))
                for first in layouts[::size]:
                    for red, blue in (pairing, pairing[::-1]):
                        yield Slot(scenario, city, red, blue, layouts[first : first + size])

    def command(self, game: Game) -> str:
        """A shell command that plays a game again or, if it has parts with no name, Python."""
        place = self.places[game.scenario, game.map]
        changed = as_json(place.scenario.model_dump(exclude={"map"}, exclude_defaults=True))
        sources = self._sources[game.red], self._sources[game.blue], place.map_source
        texts = [os.fspath(each) if isinstance(each, str | os.PathLike) else "" for each in sources]
        if all(texts):
            words = ["roadtag", "game", f"--map={texts[2]}", f"--seed={game.seed}"]
            words += [f"--set={json.dumps(changed)}"] * bool(changed)
            words += ["--"] * any(text.startswith("-") for text in texts[:2])
            return f"PYTHONHASHSEED=0 {shlex.join([*words, *texts[:2]])}"
        red, blue, city = (
            repr(text) if text else name if name.isidentifier() else stand_in
            for text, name, stand_in in zip(
                texts, (game.red, game.blue, "city"), ("red", "blue", "city"), strict=True
            )
        )
        more = "".join(f", {key}={value!r}" for key, value in changed.items())
        return f"roadtag.play_game({red}, {blue}, map={city}, seed={game.seed}{more})"


def _named_scenarios(given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return {str(name): each for name, each in given.items()}
    listed = given if isinstance(given, list | tuple) else [given]
    names = [scenario_name(each) for each in listed]
    return dict(zip(distinct(names), listed, strict=True))
