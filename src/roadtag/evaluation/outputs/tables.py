"""The tables that every output shows, as plain text cells."""

import math
from statistics import fmean
from typing import NamedTuple

from roadtag.evaluation.bootstrap import Interval
from roadtag.evaluation.games import Game
from roadtag.evaluation.results import Results

_TIME = "µs/move"


class Table(NamedTuple):
    """The first `names` columns hold names, and the rest hold figures."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    names: int = 1


def figure(value: float, spec: str = ".1f") -> str:
    """A number, or a dash if there is none."""
    return "-" if math.isnan(value) else format(value, spec.replace(".", "z."))


def span(interval: Interval, spec: str = ".1f", scale: float = 1) -> str:
    """An interval in brackets, or a dash if the games give none."""
    if not all(map(math.isfinite, interval)):
        return "-"
    return "[{}, {}]".format(*(figure(scale * end, spec) for end in interval))


def ratings_table(results: Results, scenario: str | None = None) -> Table:
    """Each policy's place among all."""
    rows = []
    for policy, rating in results.ratings(scenario=scenario).items():
        summary = results.summary(policy, scenario=scenario)
        rows.append(
            [
                policy,
                figure(rating.elo, "+.0f"),
                span(rating.interval, "+.0f"),
                figure(summary.win_rate, ".1%"),
                figure(rating.nash_average, ".1%"),
                figure(rating.nash_share, ".2f"),
            ]
        )
    headings = ["Policy", "Rating", "95% interval", "Win rate", "Nash avg.", "Nash share"]
    return Table(f"Ratings: {scenario}" if scenario else "Ratings", headings, rows)


def _duel(results: Results, pairing: tuple[str, str], *place: str | None) -> list[str]:
    summary = results.summary(*pairing, *place)
    return [
        figure(summary.win_rate, ".1%"),
        span(summary.interval, scale=100),
        f"{summary.wins}-{summary.draws}-{summary.losses}",
        f"{figure(summary.margin, '+.1f')} {span(summary.margin_interval)}".removesuffix(" -"),
    ]


_DUEL = ["Win rate", "95% interval", "W-D-L", "Margin [95% interval]"]


def pairings_table(results: Results, scenario: str | None = None) -> Table:
    """Each pairing, over all maps."""
    rows = [
        [*pairing, *_duel(results, pairing, None, scenario)]
        for pairing in results.pairings_in(scenario)
    ]
    title = f"Pairings: {scenario}" if scenario else "Pairings"
    return Table(title, ["Policy", "Opponent", *_DUEL], rows, names=2)


def maps_table(results: Results, scenario: str) -> Table:
    """One pairing's results on each map or, with several, each policy's win rate there."""
    maps = [city for each, city in results.places if each == scenario]
    pairings = results.pairings_in(scenario)
    policies = [each for each in results.policies if any(each in pairing for pairing in pairings)]
    title = f"By map: {scenario}" if len(results.scenarios) > 1 else "By map"
    if len(pairings) == 1:
        rows = [[city, *_duel(results, pairings[0], city, scenario)] for city in maps]
        return Table("{} ({} against {})".format(title, *pairings[0]), ["Map", *_DUEL], rows)
    rates = [
        [figure(results.win_rate(policy, None, city, scenario), ".1%") for policy in policies]
        for city in maps
    ]
    rows = [[city, *row] for city, row in zip(maps, rates, strict=True)]
    return Table(f"{title} (win rate against all others)", ["Map", *policies], rows)


def payoffs_table(results: Results, scenario: str) -> Table | None:
    """Each line-up of a game that is no contest of equals."""
    games = results.games_in(scenario=scenario)
    if not any("payoff" in game.red_totals for game in games):
        return None
    rows, alone = [], not games[0].blue
    for red, blue in sorted(
        {(g.red, g.blue) for g in games},
        key=lambda names: [results.policies.index(n) for n in names if n],
    ):
        mean, interval, played, forfeits = results.payoff(red, blue or None, None, scenario)
        figures = figure(mean, "+.2f"), span(interval, "+.2f"), f"{played:,}", str(forfeits)
        rows.append([*[red, blue][: 2 - alone], *figures])
    names = ["Policy", "Return"] if alone else ["Red", "Blue", "Red's payoff"]
    title = f"{'Returns' if alone else 'Payoffs'}: {scenario}"
    return Table(title, [*names, "95% interval", "Games", "Forfeits"], rows, names=2 - alone)


def play_table(results: Results) -> Table:
    """What each policy does in a game."""
    played: dict[str, list[dict[str, float]]] = {policy: [] for policy in results.policies}
    for game in results.games:
        for policy, totals, microseconds in game.sides:
            if totals:
                played[policy].append(totals | {_TIME: microseconds})
    seen = dict.fromkeys(key for games in played.values() for totals in games for key in totals)
    keys = [*(key for key in seen if key not in ("payoff", "replans", _TIME)), "replans", _TIME]
    rows = []
    for policy, games in played.items():
        columns = ([totals[key] for totals in games if key in totals] for key in keys)
        means = [fmean(column) if column else math.nan for column in columns]
        cells = [*map(figure, means[:-2]), figure(means[-2], ".0f"), figure(means[-1], ".2f")]
        rows.append(
            [policy, *cells, str(sum(g.loser_by_forfeit == policy for g in results.forfeits))]
        )
    headings = [key if key == _TIME else key.replace("_", " ").capitalize() for key in keys]
    return Table("Means a game; forfeits in all", ["Policy", *headings, "Forfeits"], rows)


def all_tables(results: Results) -> list[Table]:
    """Scenarios are different games, so each gets its own tables."""
    several, tables = len(results.scenarios) > 1, list[Table]()
    for scenario in results.scenarios:
        tables += filter(None, [payoffs_table(results, scenario)])
        if not (pairings := results.pairings_in(scenario)):
            continue
        if len(pairings) >= len({policy for pairing in pairings for policy in pairing}):
            tables.append(ratings_table(results, scenario if several else None))
        tables.append(pairings_table(results, scenario if several else None))
        if sum(each == scenario for each, _ in results.places) > 1:
            tables.append(maps_table(results, scenario))
    return [*tables, play_table(results)]


def method(results: Results) -> str:
    """Where the figures come from."""
    places = results.maps[0] if len(results.maps) == 1 else f"{len(results.maps)} maps"
    wins = (
        "side-swapped pairs" if any(game.blue for game in results.games) else "layouts, by return"
    )
    return (
        f"{len(results.games):,} games on {places}. "
        + f"Wins are of {wins}, and a draw counts half. " * bool(results.pairings)
        + "Intervals are 95%, by bootstrap over layouts within each map."
    )


def first_forfeits(results: Results) -> list[tuple[Game, int]]:
    """For each policy and way of failing: the first such game, and how many there were."""
    groups: dict[tuple[str | None, str], list[Game]] = {}
    for game in results.forfeits:
        assert game.forfeit
        groups.setdefault((game.loser_by_forfeit, game.forfeit.reason), []).append(game)
    return [(games[0], len(games)) for games in groups.values()]
