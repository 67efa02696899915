"""The questions that may be asked of a tournament's games, such as win rates and ratings."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from scipy.special import bdtr

from roadtag.errors import SettingsError, unknown
from roadtag.evaluation.game_results import GameResult
from roadtag.evaluation.pairs import Pairs, Rating, Summary
from roadtag.evaluation.payoffs import Payoff, pairable_games, payoff_of
from roadtag.evaluation.private_paths import abbreviations
from roadtag.policies import load_policy


@dataclass(frozen=True, repr=False)
class Statistics:
    """The fields and the queries of `Results`. The output formats need only these."""

    policies: tuple[str, ...]
    games: tuple[GameResult, ...]
    about: dict[str, Any] = field(default_factory=dict, compare=False)
    reused: int = field(default=0, compare=False)

    @property
    def mismatches(self) -> tuple[str, ...]:
        """A sentence for each network that played under other settings than it was trained with."""
        return tuple(map(str, self.about.get("mismatches", ())))

    @cached_property
    def _by_scenario_map(self) -> dict[tuple[str, str], list[GameResult]]:
        grouped = defaultdict(list)
        for game in self.games:
            grouped[game.scenario, game.map].append(game)
        return grouped

    @property
    def scenario_maps(self) -> tuple[tuple[str, str], ...]:
        """Each (scenario, map) pair of names that was played."""
        return tuple(self._by_scenario_map)

    @property
    def scenarios(self) -> tuple[str, ...]:
        """The scenarios' names."""
        return tuple(dict.fromkeys(scenario for scenario, _ in self.scenario_maps))

    @property
    def maps(self) -> tuple[str, ...]:
        """The maps' names."""
        return tuple(dict.fromkeys(city for _, city in self.scenario_maps))

    @property
    def pairings(self) -> tuple[tuple[str, str], ...]:
        """Each two policies that played side-swapped pairs against each other."""
        return tuple(self._pairs(None, None).pairings)

    @cached_property
    def forfeits(self) -> tuple[GameResult, ...]:
        """The games that a policy forfeited."""
        return tuple(game for game in self.games if game.forfeit)

    def pairings_in(self, scenario: str | None) -> tuple[tuple[str, str], ...]:
        """Return the `pairings` of one `scenario`, or of all scenarios if it is None."""
        return tuple(self._pairs(None, scenario).pairings)

    def maps_in(self, scenario: str) -> list[str]:
        """Return the names of the maps on which `scenario` was played."""
        return [city for _, city in self._select(None, scenario)]

    def games_in(self, map: str | None = None, scenario: str | None = None) -> list[GameResult]:
        """Return the games on one `map`, of one `scenario`, or both. None stands for all."""
        return [game for key in self._select(map, scenario) for game in self._by_scenario_map[key]]

    def _select(self, map: str | None, scenario: str | None) -> tuple[tuple[str, str], ...]:
        for kind, name, names in (("map", map, self.maps), ("scenario", scenario, self.scenarios)):
            if name is not None and name not in names:
                raise SettingsError(unknown(kind, name, names))
        keys = (k for k in self.scenario_maps if scenario in (None, k[0]) and map in (None, k[1]))
        if not (selected := tuple(keys)):
            raise SettingsError(f"{scenario} was not played on {map}.")
        return selected

    def _pairs(self, map: str | None, scenario: str | None) -> Pairs:
        key = self._select(map, scenario)
        # The class is frozen, so the cache goes straight into __dict__.
        cache: dict[Any, Pairs] = self.__dict__.setdefault("_pairs_cache", {})
        if key not in cache:
            if len(cache) >= 4:  # Each entry holds thousands of bootstrap replicates.
                cache.popitem()
            cache[key] = Pairs(self.policies, pairable_games(self.games_in(map, scenario)))
        return cache[key]

    def _label(self, name: str) -> str:
        """Find what the results call a policy. They may have dropped folders or respelt it."""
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
        """Sum up how a policy fared in side-swapped pairs.

        Args:
            policy: The policy's name.
            opponent: Count only the games against this policy.
            map: Count only the games on this map.
            scenario: Count only the games of this scenario.

        Returns:
            Its wins, win rate, margin and means, with 95% intervals.

        Raises:
            SettingsError: A name is unknown, or these policies played no pairs there.
        """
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
        """Find the mean total reward in a game for one team, or for teams that differ.

        Args:
            red: The policy that played red.
            blue: Count only the games in which this policy played blue.
            map: Count only the games on this map.
            scenario: Count only the games of this scenario.

        Returns:
            Red's mean total reward in a game, with its 95% interval.

        Raises:
            SettingsError: A name is unknown, or no such game was played.
        """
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
        """Return the share of side-swapped pairs that `policy` won, with a draw counting half.

        `opponent`, `map` and `scenario` narrow the games down, as in `summary`.
        """
        return self.summary(policy, opponent, map, scenario).win_rate

    def better(
        self, policy: str, opponent: str, map: str | None = None, scenario: str | None = None
    ) -> bool:
        """Return whether `policy` wins more pairs against `opponent` than chance explains.

        The test is at the 5% level: the win rate's interval must lie above a half, and an exact
        two-sided sign test must agree. `map` and `scenario` narrow the games down, as in `summary`.
        """
        row = self.summary(policy, opponent, map, scenario)
        return row.interval[0] > 0.5 and bool(bdtr(row.losses, row.wins + row.losses, 0.5) < 0.025)

    def ratings(self, map: str | None = None, scenario: str | None = None) -> dict[str, Rating]:
        """Return each policy's `Rating` by its name, best first.

        `map` and `scenario` narrow the games down, as in `summary`.
        """
        return dict(self._pairs(map, scenario).ratings)
