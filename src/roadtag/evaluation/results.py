"""The games that were played, and their statistics."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from statistics import NormalDist
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from roadtag.errors import SettingsError, unknown
from roadtag.policies import load_policy


class Game(NamedTuple):
    """One game. `env.reset(seed=seed)` on its map gives its layout."""

    map: str
    layout: int
    seed: int
    red: str
    blue: str
    red_totals: dict[str, float]
    """Points, and how often each event happened to the team."""
    blue_totals: dict[str, float]


class Summary(NamedTuple):
    """How a policy fared against an opponent. A pair of games goes to the higher total."""

    wins: int
    draws: int
    losses: int
    win_rate: float
    interval: tuple[float, float]
    """Wilson's 95% interval for the win rate."""
    points: float
    """A game, as are the rest."""
    captures: float
    tags: float
    """Opponents that it tagged."""


def wilson_interval(rate: float, count: int) -> tuple[float, float]:
    """The 95% score interval. Draws only lower the variance, so with them it errs wide."""
    z = NormalDist().inv_cdf(0.975)
    centre = rate + z * z / (2 * count)
    spread = z * math.sqrt(rate * (1 - rate) / count + z * z / (4 * count * count))
    scale = 1 + z * z / count
    return min(rate, max(0.0, (centre - spread) / scale)), max(
        rate, min(1.0, (centre + spread) / scale)
    )


@dataclass(frozen=True, repr=False)
class Results:
    """What `evaluate` returns. Print it for a table."""

    policies: tuple[str, ...]
    maps: tuple[str, ...]
    games: tuple[Game, ...]

    @cached_property
    def _by_pairing(self) -> dict[tuple[str, frozenset[str]], list[Game]]:
        grouped = defaultdict(list)
        for game in self.games:
            grouped[game.map, frozenset((game.red, game.blue))].append(game)
        return grouped

    def _label(self, name: str) -> str:
        """Accept a name as it was given to `evaluate`, whose label may be spelt otherwise."""
        label = load_policy(name).label if name not in self.policies and ":" in name else name
        if label not in self.policies:
            raise SettingsError(unknown("policy", name, self.policies))
        return label

    def summary(self, policy: str, opponent: str, map: str | None = None) -> Summary:
        """The figures of `policy` against `opponent`, on one map or on all."""
        policy, opponent = self._label(policy), self._label(opponent)
        if policy == opponent:
            raise SettingsError(f"{policy} did not play itself. List it twice to get {policy}#2.")
        if map is not None and map not in self.maps:
            raise SettingsError(unknown("map", map, self.maps))
        margins: dict[tuple[str, int], float] = defaultdict(float)
        points = captures = tags = 0.0
        for name in self.maps if map is None else (map,):
            for game in self._by_pairing[name, frozenset((policy, opponent))]:
                own, other = game.red_totals, game.blue_totals
                if game.blue == policy:
                    own, other = other, own
                margins[name, game.layout] += own["points"] - other["points"]
                points += own["points"]
                captures += own["captures"]
                tags += other["times_tagged"]
        signs = Counter((margin > 0) - (margin < 0) for margin in margins.values())
        if not (pairs := len(margins)):
            raise SettingsError(f"{policy} did not play {opponent}.")
        rate = (signs[1] + signs[0] / 2) / pairs
        means = (total / (2 * pairs) for total in (points, captures, tags))
        return Summary(signs[1], signs[0], signs[-1], rate, wilson_interval(rate, pairs), *means)

    def win_rate(self, policy: str, opponent: str, map: str | None = None) -> float:
        """The share of side-swapped pairs that `policy` won. A draw counts half."""
        return self.summary(policy, opponent, map).win_rate

    def margin(self, policy: str, opponent: str, map: str | None = None) -> float:
        """`policy`'s points a game, less `opponent`'s."""
        own, other = self.summary(policy, opponent, map), self.summary(opponent, policy, map)
        return own.points - other.points

    def __rich__(self) -> Table:
        table = Table(
            box=box.SIMPLE_HEAD,
            pad_edge=False,
            collapse_padding=True,
            caption="Win rate is over side-swapped pairs of games; the rest are means a game.",
        )
        table.add_column("Policy", overflow="fold")
        for heading in ("Win rate", "95% interval", "W-D-L", "Points", "Captures", "Tags"):
            table.add_column(heading, justify="right", no_wrap=True)
        for pairing in combinations(self.policies, 2):
            if not self._by_pairing[self.maps[0], frozenset(pairing)]:
                continue
            for name in (*self.maps, None) if len(self.maps) > 1 else self.maps:
                table.add_row(Text(name or "all maps", style="bold"))
                for policy, opponent in (pairing, pairing[::-1]):
                    row = self.summary(policy, opponent, name)
                    table.add_row(
                        Text(f"  {policy}"),
                        f"{row.win_rate:.1%}",
                        f"{100 * row.interval[0]:.1f}-{row.interval[1]:.1%}",
                        f"{row.wins}-{row.draws}-{row.losses}",
                        *(f"{mean:.1f}" for mean in (row.points, row.captures, row.tags)),
                    )
                table.add_section()
        return table

    def __repr__(self) -> str:
        console = Console(color_system=None, width=120, force_jupyter=False)
        with console.capture() as capture:
            console.print(self)
        return capture.get()
