"""One policy against several, on layouts drawn from a pool of maps."""

from collections.abc import Mapping
from threading import Event

from roadtag.engine.blueprint import Blueprint
from roadtag.engine.view import Policy
from roadtag.evaluation.matches import batch_size, layout_seeds, play
from roadtag.evaluation.results import Game, Results
from roadtag.games.presets import load_maps
from roadtag.games.scenario import Scenario


def run_gauntlet(
    label: str,
    policy: Policy,
    opponents: Mapping[str, Policy],
    scenario: Scenario,
    pairs: int,
    seed: int,
) -> Results:
    """Play side-swapped pairs. The maps count as one, which keeps the batches full."""
    cities, rules, seeds = load_maps(scenario), scenario.game(), layout_seeds(seed, pairs)
    size = batch_size(rules, pairs)
    blueprint, players = Blueprint(rules, cities, size), {label: policy, **opponents}
    pool = cities[0].name if len(cities) == 1 else f"{len(cities)} maps"
    games = [
        Game(pool, layout, seeds[layout], red, blue, *outcome)
        for opponent in opponents
        for red, blue in ((label, opponent), (opponent, label))
        for first in range(0, pairs, size)
        for layout, outcome in enumerate(
            play(blueprint, (players[red], players[blue]), seeds[first : first + size], Event()),
            first,
        )
    ]
    return Results(tuple(players), (pool,), tuple(games))
