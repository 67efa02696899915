"""`evaluate`: every pairing on every map, each layout played from both sides."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from threading import Event
from typing import Any

from roadtag.engine.blueprint import Blueprint
from roadtag.errors import SettingsError
from roadtag.evaluation.matches import batch_size, layout_seeds, play
from roadtag.evaluation.results import Game, Results
from roadtag.games.presets import ScenarioSource, load_maps, load_scenario
from roadtag.policies.naming import PolicySource, load_policy
from roadtag.settings import whole_number

MAX_GAMES = 1_000_000


def evaluate(
    policies: Sequence[PolicySource],
    scenario: ScenarioSource = "ctf",
    *,
    maps: Any = None,
    games: int = 200,
    seed: int = 0,
    workers: int = 1,
    progress: Callable[[int, int], None] | None = None,
    **settings: Any,
) -> Results:
    """Play every policy against every other.

    A random layout often favours one side, so each is played twice, with the sides swapped. All
    pairings play the same layouts.

    Args:
        policies: Two or more policies or their names.
        scenario: A preset's name, a YAML file or a settings object.
        maps: The maps to play on; by default the scenario's.
        games: Games for each pairing and map. It is even, as games come in pairs.
        seed: Decides the layouts.
        workers: Threads. Results do not depend on it.
        progress: Called with the games done and the games in all.
        **settings: Override the scenario: `team_size`, `max_cycles` and so on.
    """
    if isinstance(policies, str) or not isinstance(policies, Sequence) or len(policies) < 2:
        raise SettingsError(f"Give a list of two policies or more (got {policies!r:.80}).")
    loaded = [load_policy(policy) for policy in policies]
    players = dict(zip(distinct([policy.label for policy in loaded]), loaded, strict=True))
    games = whole_number("games", games, 2, MAX_GAMES)
    if games % 2:
        raise SettingsError(f"games should be even, as each layout is played twice (got {games}).")
    seed = whole_number("seed", seed, 0, 2**64 - 1)
    workers = whole_number("workers", workers, 1, 256)
    if maps is not None and "map" in settings:
        raise SettingsError("Give maps or map, not both.")
    chosen = load_scenario(scenario, **settings, **({} if maps is None else {"map": maps}))
    cities, rules = load_maps(chosen), chosen.game()

    seeds = layout_seeds(seed, games // 2)
    size = batch_size(rules, len(seeds))
    names = distinct([city.name for city in cities])
    blueprints = {
        name: Blueprint(rules, [city], size) for name, city in zip(names, cities, strict=True)
    }
    jobs = [
        (name, sides, first)
        for name in names
        for pairing in combinations(players, 2)
        for first in range(0, len(seeds), size)
        for sides in (pairing, pairing[::-1])
    ]
    stop = Event()

    def run(job: tuple[str, tuple[str, ...], int]) -> list[Game]:
        name, (red, blue), first = job
        layouts = seeds[first : first + size]
        outcomes = play(blueprints[name], (players[red], players[blue]), layouts, stop)
        return [
            Game(name, first + index, layouts[index], red, blue, *outcome)
            for index, outcome in enumerate(outcomes)
        ]

    played: list[Game] = []
    total = games * len(names) * len(players) * (len(players) - 1) // 2
    with ThreadPoolExecutor(workers) as pool:
        try:
            for batch in pool.map(run, jobs):
                played += batch
                if progress:
                    progress(len(played), total)
        finally:
            stop.set()
    return Results(tuple(players), tuple(names), tuple(played))


def distinct(names: list[str]) -> list[str]:
    """Number the repeats: astar, astar#2."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return distinct
