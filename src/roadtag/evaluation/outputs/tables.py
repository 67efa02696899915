"""The tables that every output shows, as plain text cells."""

import math
from typing import NamedTuple

from roadtag.evaluation.bootstrap import Interval
from roadtag.evaluation.game_results import GameResult, mean_totals
from roadtag.evaluation.statistics import Statistics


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


def ratings_table(results: Statistics, scenario: str | None = None) -> Table:
    """Each policy's rating, win rate and Nash figures."""
    rows = []
    for policy, rating in results.ratings(scenario=scenario).items():
        elo = figure(rating.elo, "+.0f"), span(rating.interval, "+.0f")
        nash = figure(rating.nash_average, ".1%"), figure(rating.nash_share, ".2f")
        win_rate = figure(results.win_rate(policy, scenario=scenario), ".1%")
        rows.append([policy, *elo, win_rate, *nash])
    headings = ["Policy", "Rating", "95% interval", "Win rate", "Nash avg.", "Nash share"]
    return Table(f"Ratings: {scenario}" if scenario else "Ratings", headings, rows)


def _pairing_cells(results: Statistics, pairing: tuple[str, str], *where: str | None) -> list[str]:
    summary = results.summary(*pairing, *where)
    return [
        figure(summary.win_rate, ".1%"),
        span(summary.interval, scale=100),
        f"{summary.wins}-{summary.draws}-{summary.losses}",
        f"{figure(summary.margin, '+.1f')} {span(summary.margin_interval)}".removesuffix(" -"),
    ]


_PAIRING_HEADINGS = ["Win rate", "95% interval", "W-D-L", "Margin [95% interval]"]


def pairings_table(results: Statistics, scenario: str | None = None) -> Table:
    """Each pairing, over all maps."""
    rows = [
        [*pairing, *_pairing_cells(results, pairing, None, scenario)]
        for pairing in results.pairings_in(scenario)
    ]
    title = f"Pairings: {scenario}" if scenario else "Pairings"
    return Table(title, ["Policy", "Opponent", *_PAIRING_HEADINGS], rows, names=2)


def maps_table(results: Statistics, scenario: str) -> Table:
    """One pairing's results on each map or, with several, each policy's win rate there."""
    maps, pairings = results.maps_in(scenario), results.pairings_in(scenario)
    policies = [each for each in results.policies if any(each in pairing for pairing in pairings)]
    title = f"By map: {scenario}" if len(results.scenarios) > 1 else "By map"
    if len(pairings) == 1:
        rows = [[city, *_pairing_cells(results, pairings[0], city, scenario)] for city in maps]
        return Table(
            "{} ({} against {})".format(title, *pairings[0]), ["Map", *_PAIRING_HEADINGS], rows
        )
    rows = [
        [city, *(figure(results.win_rate(each, None, city, scenario), ".1%") for each in policies)]
        for city in maps
    ]
    return Table(f"{title} (win rate against all others)", ["Map", *policies], rows)


def payoffs_table(results: Statistics, scenario: str) -> Table | None:
    """Each matchup of a game that is no contest of equals."""
    games = results.games_in(scenario=scenario)
    if not any("payoff" in game.red_totals for game in games):
        return None
    rows, alone = [], not games[0].blue
    matchups, order = {(game.red, game.blue) for game in games}, ("", *results.policies)
    for red, blue in sorted(matchups, key=lambda names: [order.index(name) for name in names]):
        mean, interval, played, forfeits = results.payoff(red, blue or None, None, scenario)
        figures = figure(mean, "+.2f"), span(interval, "+.2f"), f"{played:,}", str(forfeits)
        rows.append([*[red, blue][: 2 - alone], *figures])
    names = ["Policy", "Return"] if alone else ["Red", "Blue", "Red's payoff"]
    title = f"{'Returns' if alone else 'Payoffs'}: {scenario}"
    return Table(title, [*names, "95% interval", "Games", "Forfeits"], rows, names=2 - alone)


def play_table(results: Statistics) -> Table:
    """Each policy's mean points, events and decision time, and its forfeits."""
    means = {policy: mean_totals(policy, results.games) for policy in results.policies}
    seen = dict.fromkeys(key for each in means.values() for key in each)
    formats = {key: ".1f" for key in seen if key not in ("payoff", "replans", "microseconds")}
    headings = [*(key.replace("_", " ").capitalize() for key in formats), "Replans", "µs/move"]
    formats |= {"replans": ".0f", "microseconds": ".2f"}
    rows = []
    for policy, own in means.items():
        cells = [figure(own.get(key, math.nan), spec) for key, spec in formats.items()]
        forfeits = sum(game.loser_by_forfeit == policy for game in results.forfeits)
        rows.append([policy, *cells, str(forfeits)])
    return Table("Means a game; forfeits in all", ["Policy", *headings, "Forfeits"], rows)


def all_tables(results: Statistics) -> list[Table]:
    """Scenarios are different games, so each gets its own tables."""
    several, tables = len(results.scenarios) > 1, list[Table]()
    for scenario in results.scenarios:
        tables += filter(None, [payoffs_table(results, scenario)])
        if not (pairings := results.pairings_in(scenario)):
            continue
        if len(pairings) >= len({policy for pairing in pairings for policy in pairing}):
            tables.append(ratings_table(results, scenario if several else None))
        tables.append(pairings_table(results, scenario if several else None))
        if len(results.maps_in(scenario)) > 1:
            tables.append(maps_table(results, scenario))
    return [*tables, play_table(results)]


def method(results: Statistics) -> str:
    """Say how the figures were made."""
    maps = results.maps[0] if len(results.maps) == 1 else f"{len(results.maps)} maps"
    wins = "side-swapped pairs" if any(game.blue for game in results.games) else "starts, by return"
    return (
        f"{len(results.games):,} games on {maps}. "
        + f"Wins are of {wins}, and a draw counts half. " * bool(results.pairings)
        + "Intervals are 95%, by bootstrap over starts within each map."
    )


def first_forfeits(results: Statistics) -> list[tuple[GameResult, int]]:
    """For each policy and way of failing: the first such game, and how many there were."""
    groups: dict[tuple[str | None, str], list[GameResult]] = {}
    for game in results.forfeits:
        assert game.forfeit
        groups.setdefault((game.loser_by_forfeit, game.forfeit.reason), []).append(game)
    return [(games[0], len(games)) for games in groups.values()]
