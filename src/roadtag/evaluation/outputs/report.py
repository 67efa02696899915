"""Results as one HTML page, with no script and nothing to fetch."""

import json
import math
from pathlib import Path
from typing import Any

from roadtag.evaluation.bootstrap import Interval
from roadtag.evaluation.outputs import tables
from roadtag.evaluation.statistics import Statistics

_FORFEITS_LISTED = 50
# Orange to blue through white, which colour-blind readers tell apart.
_LOSS, _EVEN, _WIN = (230, 126, 34), (247, 247, 247), (33, 113, 181)


def _heat(results: Statistics, policy: str, opponent: str, scenario: str) -> dict[str, Any]:
    """One cell of the cross-play heat map."""
    summary = results.summary(policy, opponent, scenario=scenario)
    far, share = _WIN if summary.win_rate > 0.5 else _LOSS, abs(2 * summary.win_rate - 1)
    colour = tuple(round(even + share * (end - even)) for even, end in zip(_EVEN, far, strict=True))
    return {
        "rate": tables.figure(summary.win_rate, ".1%"),
        "span": tables.span(summary.interval, ".0f", 100),
        "colour": f"rgb{colour}",
        "dark": summary.win_rate > 0.85,
    }


def _bar(name: str, value: float, interval: Interval, axis: Interval, text: str) -> dict[str, Any]:
    def along(point: float) -> float:
        return round(100 * (min(max(point, axis[0]), axis[1]) - axis[0]) / (axis[1] - axis[0]), 2)

    low, high = map(along, interval)
    return {"name": name, "at": along(value), "low": low, "high": high, "text": text}


def _section(results: Statistics, scenario: str) -> dict[str, Any]:
    """All that the page shows of one scenario."""
    ratings, payoffs = results.ratings(scenario=scenario), tables.payoffs_table(results, scenario)
    section = {"name": scenario, "payoffs": payoffs, "order": list(ratings)}
    if not ratings:
        return section
    ends = (end for each in ratings.values() for end in (each.elo, *each.interval))
    reach = 50 * math.ceil(max(1, *(abs(end) for end in ends if math.isfinite(end))) / 50)
    met = {sides for pairing in results.pairings_in(scenario) for sides in (pairing, pairing[::-1])}
    heat = {sides: _heat(results, *sides, scenario) for sides in met}
    maps = {}
    for city in results.maps_in(scenario):
        summaries = {name: results.summary(name, None, city, scenario) for name in ratings}
        maps[city] = [
            _bar(name, each.win_rate, each.interval, (0, 1), tables.figure(each.win_rate, ".0%"))
            for name, each in summaries.items()
        ]
    return section | {
        "heat": [[heat.get((row, column)) for column in ratings] for row in ratings],
        "axis": [f"-{reach}", "0", f"+{reach}"],
        "ratings": [
            _bar(name, each.elo, each.interval, (-reach, reach), tables.figure(each.elo, "+.0f"))
            for name, each in ratings.items()
        ],
        "tables": [
            tables.ratings_table(results, scenario),
            tables.pairings_table(results, scenario),
        ],
        "maps": maps,
    }


def as_html(results: Statistics) -> str:
    """The cross-play heat map, the ratings, a plot for each map, the forfeits and the settings."""
    from jinja2 import Environment, StrictUndefined

    templates = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = templates.from_string(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    return page.render(
        method=tables.method(results),
        mismatches=results.mismatches,
        policies=results.policies,
        sections=[_section(results, scenario) for scenario in results.scenarios],
        play=tables.play_table(results),
        forfeits=results.forfeits[:_FORFEITS_LISTED],
        forfeited=len(results.forfeits),
        about=json.dumps(results.about, indent=2, ensure_ascii=False),
    )
