"""The games to analyse, and what is read from them."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from roadtag.analysis.information import GAP, Series
from roadtag.engine.jit import Kernel
from roadtag.engine.records import Array
from roadtag.errors import ReplayError, SettingsError
from roadtag.evaluation.matches import Match, Rollout, batch_size, layout_seeds
from roadtag.evaluation.tournament import distinct
from roadtag.games.presets import ScenarioSource, load_scenario, load_spec
from roadtag.maps import RoadMap
from roadtag.policies import load_policy
from roadtag.policies.strategies.sources import require_not_importing
from roadtag.policies.strategies.streams import global_streams
from roadtag.render import Replay
from roadtag.render.replay import SUFFIX
from roadtag.render.streets import streets_of
from roadtag.tactics import field_control

MAX_GAMES, MAX_MOVES = 10_000, 200_000_000
_CONTROL_SAMPLES = 25


def names_replays(source: object) -> bool:
    """Whether it is a replay, its file or a folder, and no policy."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        folder = path.is_dir() and (os.sep in os.fspath(source) or any(path.rglob(f"*{SUFFIX}")))
        return path.suffix.lower() == SUFFIX or folder
    return isinstance(source, Replay)


def opened(sources: Iterable[Any]) -> Iterator[Replay]:
    """Replays, files, and all the files under folders."""
    for source in sources:
        if isinstance(source, Replay):
            yield source
        elif (path := Path(source).expanduser()).is_dir():
            if not (files := sorted(path.rglob(f"*{SUFFIX}"))):
                raise ReplayError(f"There are no {SUFFIX} files under {path}.")
            yield from map(Replay.load, files)
        else:
            yield Replay.load(path)


def played(
    sides: Sequence[Any], scenario: ScenarioSource, games: int, seed: int, settings: Any
) -> Iterator[Replay]:
    """On the layouts that `evaluate` plays with this seed."""
    require_not_importing()
    chosen = load_scenario(scenario, **settings)
    spec, seeds = load_spec(chosen), layout_seeds(seed, games)
    match = Match(spec, *map(load_policy, sides))
    for first in range(0, games, batch_size(spec)):
        some = seeds[first : first + batch_size(spec)]
        with global_streams(some[0]):
            rollout = Rollout(match, some, [0], range(len(some)), keeps_drawings=False)
            while rollout.step():
                pass
        yield from map(rollout.replay, range(len(some)))


class Sample(NamedTuple):
    """Many games of one pairing, with the same player's agents in the same columns."""

    teams: dict[str, list[str]]
    moves: list[Series]
    control: Array
    """(games, teams): the mean share of the nodes that each team would reach first."""
    contests: dict[RoadMap, Array]
    games_on: Counter[RoadMap]


def read(replays: Iterable[Replay], directions: int, players: Sequence[str] | None) -> Sample:
    """`players` picks one pairing out of several."""
    first, restarts, control, pairings = None, [], [], set()
    symbols: list[Array] = []
    cities: dict[str, RoadMap] = {}
    contests: dict[RoadMap, Array] = {}
    games_on: Counter[RoadMap] = Counter()
    for replay in replays:
        names = replay.players
        pairings.add(" v ".join(sorted(names)))
        if (players and sorted(names) != sorted(players)) or (not players and len(pairings) > 1):
            continue
        order = list(players or (first[0] if first else names))
        teams = list(replay.members.values())[:: 1 if names == order else -1]
        sizes = [team.stop - team.start for team in teams]
        if (first := first or (order, sizes))[1] != sizes:
            raise SettingsError(
                f"These games have teams of {first[1]} and of {sizes}; give one kind."
            )
        if len(symbols) >= MAX_GAMES or (len(symbols) + 1) * replay.moments.size > MAX_MOVES:
            raise SettingsError(f"The limit is {MAX_GAMES:,} games, and {MAX_MOVES:,} moves.")
        columns = np.concatenate([np.arange(team.start, team.stop) for team in teams])
        symbols.append(_moves(replay, directions)[:, columns])
        restarts.append(np.roll(replay.nodes[1:] != replay.reached, 1, axis=0)[:, columns])
        control.append(_control(replay, teams))
        city = cities.setdefault(replay.map.digest, replay.map)
        games_on[city] += 1
        _count_contests(replay, contests.setdefault(city, np.zeros(city.num_nodes, np.int64)))
    if not first or (not players and len(pairings) > 1):
        raise SettingsError(
            f"These replays have: {'; '.join(sorted(pairings)):.500}. "
            "Analyse one pairing at a time: name its two players with players=, or --players."
        )
    named = zip(distinct(first[0]), first[1], strict=True)
    moves = [
        Series.of([game[:, agent] for game in symbols], [game[:, agent] for game in restarts])
        for agent in range(sum(first[1]))
    ]
    rosters = {name: [f"{name}_{n}" for n in range(size)] for name, size in named}
    return Sample(rosters, moves, np.array(control), contests, games_on)


def _moves(replay: Replay, directions: int) -> Array:
    """0 for staying; then east, and on counter-clockwise."""
    east, north = streets_of(replay.map).headings.T
    sectors = (
        np.rint(np.arctan2(north, east) * directions / (2 * np.pi)).astype(np.int16) % directions
    )
    return np.where(replay.alive[:-1], (1 + sectors[replay.edges]) * (replay.edges >= 0), GAP)


def _control(replay: Replay, teams: list[slice]) -> list[float]:
    if len(teams) == 1:
        return [1.0]
    rows = np.linspace(0, replay.steps, _CONTROL_SAMPLES).round().astype(int)
    nodes = np.where(replay.alive[rows], replay.nodes[rows], -1)
    owners = field_control(replay.map, nodes[:, teams[0]], nodes[:, teams[1]])
    return [float((owners == sign).mean()) for sign in (1, -1)]


def _count_contests(replay: Replay, counts: Array) -> None:
    city, nodes = replay.map, np.where(replay.alive[:-1], replay.reached, -1).astype(np.int64)
    marks = np.full((2, city.num_nodes), -1)
    _contests(
        city.first_edge,
        city.edges,
        np.ascontiguousarray(nodes),
        replay.team_specs[0].size,
        marks,
        counts,
    )


@Kernel
def _contests(
    first_edge: Array, edges: Array, nodes: Array, split: int, marks: Array, counts: Array
) -> None:
    """Count each agent that ends a move where an opponent stands, or could step to."""
    for step in range(len(nodes)):
        for number, node in enumerate(nodes[step]):
            if node >= 0:
                marks[int(number >= split), node] = step
                for edge in range(first_edge[node], first_edge[node + 1]):
                    marks[int(number >= split), edges[edge, 1]] = step
        for number, node in enumerate(nodes[step]):
            if node >= 0:
                counts[node] += marks[int(number < split), node] == step
