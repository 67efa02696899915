"""Load or play the games to analyse, and read the moves, control and contests from them."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from roadtag.analysis.information import GAP, Series
from roadtag.engine.records import Array
from roadtag.errors import ReplayError, SettingsError
from roadtag.evaluation.matches import Match, Rollout, seed_batches
from roadtag.evaluation.tournament import unique_names
from roadtag.games.presets import ScenarioSource, load_scenario, load_spec
from roadtag.maps import RoadMap
from roadtag.maps.routes import sparse_graph
from roadtag.policies import load_policy
from roadtag.policies.strategies.sources import require_not_importing
from roadtag.policies.strategies.streams import global_streams
from roadtag.render import Replay
from roadtag.render.layers import has_control
from roadtag.render.replay import SUFFIX
from roadtag.render.streets import streets_of
from roadtag.tactics import field_control

MAX_GAMES, MAX_MOVES = 10_000, 200_000_000
_CONTROL_SAMPLES = 25


def names_replays(source: object) -> bool:
    """Return whether a source is a replay, a replay's file or a folder, as opposed to a policy."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        folder = path.is_dir() and (os.sep in os.fspath(source) or any(path.rglob(f"*{SUFFIX}")))
        return path.suffix.lower() == SUFFIX or folder
    return isinstance(source, Replay)


def load_replays(sources: Iterable[Any]) -> Iterator[Replay]:
    """Yield the replays that are given as objects, as files, or as folders of files."""
    for source in sources:
        if isinstance(source, Replay):
            yield source
        elif (path := Path(source).expanduser()).is_dir():
            if not (files := sorted(path.rglob(f"*{SUFFIX}"))):
                raise ReplayError(f"There are no {SUFFIX} files under {path}.")
            yield from map(Replay.load, files)
        else:
            yield Replay.load(path)


def play_replays(
    sides: Sequence[Any], scenario: ScenarioSource, games: int, seed: int, settings: Any
) -> Iterator[Replay]:
    """Play and record games, from the starts that `evaluate` plays with this seed."""
    require_not_importing()
    spec = load_spec(load_scenario(scenario, **settings))
    match = Match(spec, *map(load_policy, sides))
    for seeds in seed_batches(spec, seed, games):
        with global_streams(seeds[0]):
            rollout = Rollout(match, seeds, range(len(seeds)), keeps_drawings=False)
            rollout.finish()
        yield from map(rollout.replay, range(len(seeds)))


class GameData(NamedTuple):
    """What is read from the games of one pairing. An agent keeps its place on either side."""

    teams: dict[str, list[str]]
    moves: list[Series]
    control: Array
    """(games, teams): the mean share of the nodes that each team would reach first, or NaN."""
    contests: dict[RoadMap, Array]
    games_on: Counter[RoadMap]


def read_games(replays: Iterable[Replay], directions: int, players: Any) -> GameData:
    """Read the games of one pairing. `players` names it, if the replays hold several."""
    first, restarts, control, pairings = None, [], [], set()
    symbols: list[Array] = []
    paces: set[tuple[tuple[float, bool], ...]] = set()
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
        if len(symbols) >= MAX_GAMES or (len(symbols) + 1) * replay.agent_steps.size > MAX_MOVES:
            raise SettingsError(f"The limit is {MAX_GAMES:,} games, and {MAX_MOVES:,} moves.")
        columns = np.concatenate([np.arange(team.start, team.stop) for team in teams])
        paces.add(tuple((replay.units[n].speed, replay.units[n].altitude > 0) for n in columns))
        if len(paces) > 1:
            raise SettingsError(
                "An agent's speed, or whether it flies, differs between these games; give games "
                "in which each player has the same units."
            )
        symbols.append(_moves(replay, directions)[:, columns])
        restarts.append(np.roll(_is_sent_home(replay), 1, axis=0)[:, columns])
        control.append(_control(replay, teams))
        city = cities.setdefault(replay.map.digest, replay.map)
        games_on[city] += 1
        contests[city] = contests.get(city, 0) + _contests(replay)
    if not first or (not players and len(pairings) > 1):
        raise SettingsError(
            f"These replays have: {'; '.join(sorted(pairings)):.500}. "
            "Analyse one pairing at a time: name its two players with players=, or --players."
        )
    named = zip(unique_names(first[0]), first[1], strict=True)
    moves = [
        Series.of([game[:, agent] for game in symbols], [game[:, agent] for game in restarts])
        for agent in range(sum(first[1]))
    ]
    rosters = {name: [f"{name}_{n}" for n in range(size)] for name, size in named}
    return GameData(rosters, moves, np.array(control), contests, games_on)


def _moves(replay: Replay, directions: int) -> Array:
    """Each move's symbol, shape (steps, agents): 0 stays, 1 is east, and on counter-clockwise."""
    if replay.is_mixed:
        east, north = np.moveaxis(replay.reached_xy - replay.xy[:-1], -1, 0)
        # Rounded, since a drone's diagonal can lie on the border of two sectors.
        sectors = np.rint(_in_sectors(east, north, directions).round(6))
        has_moved = (east != 0) | (north != 0) | (replay.edges >= 0)
    else:
        east, north = streets_of(replay.map).headings.T
        sectors, has_moved = (
            np.rint(_in_sectors(east, north, directions))[replay.edges],
            replay.edges >= 0,
        )
    symbols = (1 + sectors.astype(np.int16) % directions) * has_moved
    return np.where(replay.alive[:-1], symbols, GAP)


def _in_sectors(east: Array, north: Array, directions: int) -> Array:
    return np.asarray(np.arctan2(north, east) * directions / (2 * np.pi))


def _is_sent_home(replay: Replay) -> Array:
    """Whether a rule moved each agent after its own move, shape (steps, agents)."""
    is_moved = replay.nodes[1:] != replay.reached
    if replay.is_mixed:  # A unit that has just left home still has that node.
        is_moved |= (replay.xy[1:] != replay.reached_xy).any(axis=-1)
    return np.asarray(is_moved)


def _control(replay: Replay, teams: list[slice]) -> list[float]:
    """Each team's mean share of the nodes that it would reach first, over moments of the game."""
    if len(teams) == 1:
        return [1.0]
    if not has_control(replay.team_specs):
        return [np.nan] * len(teams)
    rows = np.linspace(0, replay.steps, _CONTROL_SAMPLES).round().astype(int)
    nodes = np.where(replay.alive[rows], replay.nodes[rows], -1)
    owners = field_control(replay.map, nodes[:, teams[0]], nodes[:, teams[1]])
    return [float((owners == sign).mean()) for sign in (1, -1)]


def _nearer_ends(replay: Replay) -> Array:
    """`reached`, but for a unit between nodes the nearer end of its road."""
    if not replay.is_mixed:
        return replay.reached
    travel = replay.travel_steps[1:]
    ends = replay.map.edges[travel["road"], (travel["end"] >= 0.5).astype(int)]
    return np.where(travel["road"] >= 0, ends, replay.reached)


def _contests(replay: Replay) -> Array:
    """For each node, count the moves that end there within an edge of an opponent, drones aside."""
    city, shape = replay.map, (replay.steps, replay.map.num_nodes)
    counts, visits, reached = np.zeros(city.num_nodes, np.int64), [], _nearer_ends(replay)
    counted = replay.alive[:-1] & np.array([not kind.altitude for kind in replay.units])
    for team in replay.members.values():
        steps, agents = counted[:, team].nonzero()
        nodes = reached[:, team][steps, agents]
        visits.append(csr_array((np.ones(len(steps), np.int64), (steps, nodes)), shape))
    roads = sparse_graph(city.num_nodes, city.edges, np.ones(city.num_edges))
    for own, opponents in permutations(visits, 2):
        counts += own.multiply(opponents + opponents @ roads > 0).sum(axis=0)
    return counts
