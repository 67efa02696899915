"""One policy against several, in this process, on layouts drawn from a pool of maps."""

from collections.abc import Mapping

from roadtag.engine.view import Policy
from roadtag.evaluation.games import Game
from roadtag.evaluation.matches import Arena, Match, layout_seeds, play
from roadtag.evaluation.results import Results
from roadtag.evaluation.tournament import distinct


def run_gauntlet(
    label: str, policy: Policy, opponents: Mapping[str, Policy], arena: Arena, pairs: int, seed: int
) -> Results:
    """Play side-swapped pairs, or each alone. The maps count as one, to keep batches full."""
    label = distinct([*opponents, label])[-1]
    seeds, size, players = layout_seeds(seed, pairs), arena.batch_size, {label: policy, **opponents}
    pool = arena.maps[0].name if len(arena.maps) == 1 else f"{len(arena.maps)} maps"
    line_ups = [sides for each in opponents for sides in ((label, each), (each, label))]
    if len(arena.rules.teams) == 1:
        line_ups = [(name, "") for name in players]
    games = [
        Game(arena.rules.name, pool, layout, seeds[layout], red, blue, *outcome[:4])
        for red, blue in line_ups
        for first in range(0, pairs, size)
        for layout, outcome in enumerate(
            play(
                Match(arena, players[red], players.get(blue) if blue else None),
                seeds[first : first + size],
                [0],
            ),
            first,
        )
    ]
    return Results(tuple(players), tuple(games))
