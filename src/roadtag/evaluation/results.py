"""The games that were played, and what may be asked of them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from rich.console import RenderableType
from scipy.special import bdtr

from roadtag.errors import ResultsError, SettingsError, unknown
from roadtag.evaluation import storage
from roadtag.evaluation.games import Game
from roadtag.evaluation.pairs import Pairs, Rating, Summary
from roadtag.evaluation.payoffs import Payoff, as_duels, payoff_of
from roadtag.evaluation.sharing import abbreviations, shareable
from roadtag.files import StrPath, atomic_write
from roadtag.policies import load_policy


def _is_even(game: Game) -> bool:
    return not game.forfeit and "payoff" not in game.red_totals


@dataclass(frozen=True, repr=False)
class Results:
    """What `evaluate` returns. Print it for a table. Two are equal if their games are.

    Attributes:
        about: The run's `settings`, the `hashes` of its maps, policies and code, the hashes of the
            `files` that users' code read, `versions` and `mismatches`.
        reused: How many of the games `evaluate` took from its `out` folder, and did not play.
    """

    policies: tuple[str, ...]
    games: tuple[Game, ...]
    about: dict[str, Any] = field(default_factory=dict, compare=False)
    reused: int = field(default=0, compare=False)

    @property
    def mismatches(self) -> tuple[str, ...]:
        """A sentence for each network that was trained with other sensors or rules."""
        return tuple(map(str, self.about.get("mismatches", ())))

    @cached_property
    def _by_place(self) -> dict[tuple[str, str], list[Game]]:
        grouped: dict[tuple[str, str], list[Game]] = {}
        for game in self.games:
            grouped.setdefault((game.scenario, game.map), []).append(game)
        return grouped

    @property
    def places(self) -> tuple[tuple[str, str], ...]:
        """Each (scenario, map) that was played."""
        return tuple(self._by_place)

    @property
    def scenarios(self) -> tuple[str, ...]:
        """The scenarios' names."""
        return tuple(dict.fromkeys(scenario for scenario, _ in self.places))

    @property
    def maps(self) -> tuple[str, ...]:
        """The maps' names."""
        return tuple(dict.fromkeys(city for _, city in self.places))

    @property
    def pairings(self) -> tuple[tuple[str, str], ...]:
        """Who played whom."""
        return tuple(self._pairs(None, None).pairings)

    @cached_property
    def forfeits(self) -> tuple[Game, ...]:
        """The games that a policy forfeited."""
        return tuple(game for game in self.games if game.forfeit)

    def pairings_in(self, scenario: str | None) -> tuple[tuple[str, str], ...]:
        """Those of one scenario."""
        return tuple(self._pairs(None, scenario).pairings)

    def games_in(self, map: str | None = None, scenario: str | None = None) -> list[Game]:
        """The games on a map, of a scenario, or both."""
        return [game for place in self._places(map, scenario) for game in self._by_place[place]]

    def _places(self, map: str | None, scenario: str | None) -> tuple[tuple[str, str], ...]:
        for kind, name, names in (("map", map, self.maps), ("scenario", scenario, self.scenarios)):
            if name is not None and name not in names:
                raise SettingsError(unknown(kind, name, names))
        places = tuple(p for p in self.places if scenario in (None, p[0]) and map in (None, p[1]))
        if not places:
            raise SettingsError(f"{scenario} was not played on {map}.")
        return places

    def _pairs(self, map: str | None, scenario: str | None) -> Pairs:
        places = self._places(map, scenario)
        made: dict[Any, Pairs] = self.__dict__.setdefault("_made", {})
        if places not in made:
            if len(made) >= 4:  # Each holds thousands of replicates.
                del made[next(reversed(made))]
            made[places] = Pairs(self.policies, as_duels(self.games_in(map, scenario)))
        return made[places]

    def _label(self, name: str) -> str:
        """Accept a name as it was given to `evaluate`, whose label may be spelt otherwise."""
        label = str(getattr(name, "__name__", name))
        if label in self.policies:
            return label
        for short in reversed(abbreviations(label)):
            if short in self.policies:
                return short
        if "=" in label and (spelt := load_policy(label).label) != label:
            return self._label(spelt)
        raise SettingsError(unknown("policy", label, self.policies))

    def summary(
        self,
        policy: str,
        opponent: str | None = None,
        map: str | None = None,
        scenario: str | None = None,
    ) -> Summary:
        """The figures of `policy`. What is left as None is pooled: opponents, maps, scenarios."""
        policy = self._label(policy)
        opponents = self.policies if opponent is None else [self._label(opponent)]
        if (summary := self._pairs(map, scenario).summary(policy, opponents)) is None:
            hint = f" List it twice to get {policy}#2." * (opponents == [policy])
            if not self.pairings_in(scenario):
                raise SettingsError("These games make no side-swapped pairs. See payoff().")
            raise SettingsError(f"{policy} did not play {opponent}.{hint}")
        return summary

    def payoff(
        self, red: str, blue: str | None = None, map: str | None = None, scenario: str | None = None
    ) -> Payoff:
        """What `red` earned as red: against `blue`, against all, or in a game for one team."""
        red, blue = self._label(red), blue and self._label(blue)
        games = [g for g in self.games_in(map, scenario) if g.red == red and blue in (None, g.blue)]
        if not games:
            raise SettingsError(f"{red} did not play red{f' against {blue}' * bool(blue)}.")
        return payoff_of(games)

    def win_rate(
        self,
        policy: str,
        opponent: str | None = None,
        map: str | None = None,
        scenario: str | None = None,
    ) -> float:
        """The share of side-swapped pairs that `policy` won. A draw counts half."""
        return self.summary(policy, opponent, map, scenario).win_rate

    def better(
        self, policy: str, opponent: str, map: str | None = None, scenario: str | None = None
    ) -> bool:
        """Whether `policy` wins more pairs than chance explains, at the 5% level: the interval
        lies above a half, and an exact two-sided sign test agrees."""
        row = self.summary(policy, opponent, map, scenario)
        return row.interval[0] > 0.5 and bool(bdtr(row.losses, row.wins + row.losses, 0.5) < 0.025)

    def ratings(self, map: str | None = None, scenario: str | None = None) -> dict[str, Rating]:
        """Each policy's Bradley-Terry rating and Nash average, best first."""
        return dict(self._pairs(map, scenario).ratings)

    def save(self, path: StrPath) -> None:
        """Write a .json, .csv, .tex, .md or .html file. `Results.load` reads the first.

        Absolute paths in a forfeit's traceback and command are written as relative ones.
        """
        from roadtag.evaluation.outputs import WRITERS

        suffix = Path(path).suffix.lower()
        if suffix not in WRITERS:
            raise ResultsError(unknown("ending for results", suffix, WRITERS))
        shared = replace(self, games=tuple(map(shareable, self.games))) if self.forfeits else self
        content = WRITERS[suffix](shared)
        with atomic_write(path) as file:
            file.write(content.encode(errors="backslashreplace"))

    @staticmethod
    def load(path: StrPath) -> "Results":
        """Read a .json file of results, or the folder of a finished run."""
        path = Path(path).expanduser()
        path = path / storage.FILE if path.is_dir() else path
        results = Results(*storage.read(path))
        with storage.reading(path):
            if not results.pairings and all(map(_is_even, results.games)):
                raise ValueError("No layout was played from both sides")
        return results

    def __rich__(self) -> RenderableType:
        from roadtag.evaluation.outputs.terminal import as_rich

        return as_rich(self)

    def __repr__(self) -> str:
        from roadtag.evaluation.outputs.terminal import as_plain_text

        return as_plain_text(self)
