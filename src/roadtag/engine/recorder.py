"""What has happened in the games that are being recorded."""

import copy
import math
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from roadtag.engine.jit import Kernel
from roadtag.engine.packed_maps import edge_of, scene_of
from roadtag.engine.records import Array, World, record
from roadtag.engine.spec import EnvSpec

AGENT_STEP = record(
    node="i4",
    facing="i4",  # the edge that gives its heading, or -1
    walked="i4",  # the edge whose end it reached before any rule moved it, or -1
    events="i4",
    reward="f4",
    action="i2",
    alive="?",
    seen="?",  # by its opponents
)
# What a game with units or a radio adds. `TRAVEL` describes the fields that have no comment.
TRAVEL_STEP = record(
    x="f8",
    y="f8",
    reached_x="f8",
    reached_y="f8",
    start="f8",
    end="f8",
    luck="u8",
    road="i4",  # as a row of the map's edges, or -1
    reached="i4",  # its node before any rule moved it
    link="i2",
    on_node="?",
)
_TABLES = "_agent_steps", "_travel_steps", "_scores", "_serials"
_FIRST_ROWS = 512
Drawing = Callable[[Any], None]
"""Draws on a canvas what a policy had in mind. It is called only if someone looks."""


@dataclass
class Episode:
    """One recorded game. The arrays have a row for its start, and one for each step."""

    lineage: int
    """Two episodes of one lineage agree on all the rows that both have."""
    map: int
    seed: int | None
    first_step: int
    max_cycles: int
    homes: Array
    state: dict[str, Array]
    agent_steps: Array = field(init=False)
    travel_steps: Array = field(init=False)
    """Without units or a radio it has no agents."""
    scores: Array = field(init=False)
    players: dict[int, str] = field(default_factory=dict)
    drawings: dict[tuple[str, int], dict[int, Drawing]] = field(default_factory=dict)
    """By layer and team, then by row."""

    def detached(self) -> "Episode":
        """A copy that later steps do not change."""
        twin = copy.copy(self)
        twin.agent_steps, twin.scores = self.agent_steps.copy(), self.scores.copy()
        twin.travel_steps = self.travel_steps.copy()
        twin.state = {name: rows.copy() for name, rows in self.state.items()}
        twin.players = self.players.copy()
        twin.drawings = {key: rows.copy() for key, rows in self.drawings.items()}
        return twin


class Recorder:
    """Records some games of a batch, for replays. The engine tells it of each reset and step.

    Its tables have a row for each step, and a column, or slot, for each episode. A recorded game of
    the batch has two slots, which it uses in turn, so that its last episode outlives an autoreset.
    Each row also gets a serial number, by which `rewind` knows a saved state again.
    """

    def __init__(
        self, spec: EnvSpec, num_games: int, games: Sequence[int], keeps_drawings: bool = True
    ) -> None:
        self.keeps_drawings = keeps_drawings
        self._spec, self.games = spec, dict.fromkeys(games)
        self._slots = np.full(num_games, -1)
        self._slots[list(games)] = np.arange(len(games))
        self._lengths = np.zeros(2 * len(games), np.int64)
        # Row by row, so that a step of a batch writes to one stretch of memory.
        shape = min(spec.scenario.max_cycles + 2, _FIRST_ROWS), 2 * len(games)
        self._agent_steps = np.zeros((*shape, len(spec.agents)), AGENT_STEP)
        self._travel_steps = np.zeros((*shape, len(spec.agents) * spec.is_mixed), TRAVEL_STEP)
        self._scores = np.zeros((*shape, len(spec.team_names)))
        self._serials = np.zeros(shape, np.int64)
        self._changing = {
            name: np.zeros((*shape, *each.shape), each.dtype)
            for name, each in spec.fields.items()
            if each.replayed == "always"
        }
        self._once = [n for n, each in spec.fields.items() if each.replayed == "once"]
        self._episodes: dict[int, Episode] = {}
        self._earlier: dict[int, Episode] = {}

    def attach(
        self, world: World, fields: dict[str, Array], actions: Array, rewards: Array
    ) -> None:
        """Follow this engine's arrays from now on."""
        self._sources = world, fields, actions, rewards
        self._serial = secrets.randbits(62)
        self._bind()

    def __getstate__(self) -> dict[str, Any]:
        attached = "_sources", "_arguments", "_copies"
        return {key: value for key, value in self.__dict__.items() if key not in attached}

    def copy(self) -> "Recorder":
        """An independent recorder, to be attached."""
        twin = copy.copy(self)
        for name in ("_slots", "_lengths", "_earlier", *_TABLES):
            setattr(twin, name, getattr(self, name).copy())
        twin._changing = {name: rows.copy() for name, rows in self._changing.items()}
        twin._episodes = {game: self._forked(game) for game in self._episodes}
        return twin

    def _forked(self, game: int) -> Episode:
        """A copy of the episode so far, which may go on differently from here."""
        episode, rows = self._episodes[game], self._lengths[self._slots[game]]
        drawings = {
            key: {row: drawing for row, drawing in by_row.items() if row < rows}
            for key, by_row in episode.drawings.items()
        }
        lineage = secrets.randbits(62)
        return replace(episode, lineage=lineage, players=episode.players.copy(), drawings=drawings)

    def _bind(self) -> None:
        world, fields, actions, rewards = self._sources
        tables = self._agent_steps, self._scores, self._serials
        self._arguments = world, actions, rewards, self._slots, self._lengths, *tables
        ends = self._slots, self._lengths
        self._copies: list[tuple[Kernel, tuple[Any, ...]]] = [
            (_copy, (as_bytes(fields[name], 1), as_bytes(rows, 2), *ends))
            for name, rows in self._changing.items()
        ]
        if self._spec.is_mixed:
            self._copies.append((_copy_travel, (world, self._travel_steps, *ends)))

    def add_step(self, games: Array) -> None:
        """Add the present state of these games."""
        for kernel, arrays in self._copies:
            kernel.call(*arrays, games)
        self._serial += 1
        if _write.call(*self._arguments, self._serial, games):
            self._lengthen()

    def _lengthen(self) -> None:
        def doubled(rows: Array) -> Array:
            return np.concatenate([rows, np.zeros_like(rows)], dtype=rows.dtype)

        for name in _TABLES:
            setattr(self, name, doubled(getattr(self, name)))
        self._changing = {name: doubled(rows) for name, rows in self._changing.items()}
        self._bind()

    def among(self, games: Array) -> list[int]:
        """Those of these games that are recorded."""
        if len(games) == len(self._slots):
            return list(self.games)
        return list(games[self._slots[games] >= 0].tolist())

    def begin(self, games: Array, seeds: Iterable[int | None] | None = None) -> None:
        """Start new episodes from the present state."""
        (world, fields, *_), given = self._sources, dict(zip(games, seeds or (), strict=False))
        for game in self.among(games):
            if self._lengths[self._slots[game]] > 1:
                self._earlier[game] = self._episodes[game]
                self._slots[game] = self._other_slot(game)
            self._lengths[self._slots[game]], header = 0, world.state.games[game]
            self._episodes[game] = Episode(
                lineage=secrets.randbits(62),
                map=int(header["map"]),
                seed=given.get(game),
                first_step=int(header["step"]),
                max_cycles=int(header["max_cycles"]),
                homes=world.state.agents["home"][game].copy(),
                state={name: fields[name][game][None].copy() for name in self._once},
            )
        self.add_step(games)

    def _other_slot(self, game: int) -> int:
        return int(self._slots[game] + len(self.games)) % len(self._lengths)

    def _filled(self, episode: Episode, slot: int) -> Episode:
        rows = slice(self._lengths[slot])
        episode.agent_steps = self._agent_steps[rows, slot]
        episode.travel_steps = self._travel_steps[rows, slot]
        episode.scores = self._scores[rows, slot]
        episode.state = episode.state | {
            name: each[rows, slot] for name, each in self._changing.items()
        }
        return episode

    def present(self, game: int) -> Episode:
        """The episode under way. Its arrays are views, which the next step may change."""
        return self._filled(self._episodes[game], self._slots.item(game))

    def latest(self, game: int) -> Episode:
        """The game under way or, until that has had a step, the one before."""
        if self._lengths[self._slots[game]] == 1 and game in self._earlier:
            return self._filled(self._earlier[game], self._other_slot(game)).detached()
        return self.present(game).detached()

    def name_player(self, games: Array, team: int, label: str) -> None:
        """Say who plays a team in these games."""
        for game in self.among(games):
            self._episodes[game].players[team] = label

    def add_drawing(self, game: int, team: int, layer: str, drawing: Drawing) -> None:
        """Keep a policy's drawing for the present step."""
        row = self._lengths.item(self._slots.item(game)) - 1
        self._episodes[game].drawings.setdefault((layer, team), {})[row] = drawing

    def bookmarks(self) -> dict[int, tuple[int, int]]:
        """For `rewind`: each game's length, and what tells its last row from any other."""
        ends = {
            game: (self._lengths.item(self._slots[game]), self._slots[game]) for game in self.games
        }
        return {
            game: (rows, self._serials.item(rows - 1, slot)) for game, (rows, slot) in ends.items()
        }

    def rewind(self, bookmarks: dict[int, tuple[int, int]]) -> None:
        """Follow a restored state. An episode is cut back to that state, or begins anew there if it
        never passed through it."""
        lost = []
        for game in self.games:
            slot, (rows, serial) = self._slots[game], bookmarks.get(game, (0, 0))
            if 0 < rows <= self._lengths[slot] and self._serials[rows - 1, slot] == serial:
                self._lengths[slot] = rows
                self._episodes[game] = self._forked(game)
            else:
                lost.append(game)
        self.begin(np.array(lost, np.int64))
        for game in lost:
            self._earlier.pop(game, None)


def as_bytes(array: Array, axes: int) -> Array:
    """A view that keeps an array's first `axes` axes, and has the rest as bytes."""
    return array.reshape(*array.shape[:axes], math.prod(array.shape[axes:])).view(np.uint8)


@Kernel
def _copy(source: Array, rows: Array, slots: Array, lengths: Array, games: Array) -> None:
    for game in games:
        if slots[game] >= 0:
            row = rows[lengths[slots[game]], slots[game]]
            for index in range(len(row)):
                row[index] = source[game, index]


@Kernel
def _copy_travel(world: World, rows: Array, slots: Array, lengths: Array, games: Array) -> None:
    for game in games:
        if slots[game] < 0:
            continue
        state, row = scene_of(world, game), lengths[slots[game]]
        for number, agent in enumerate(state.agents):
            now, travel = rows[row, slots[game], number], state.travel[number]
            now.x, now.y, now.on_node = agent.x, agent.y, agent.on_node
            now.link, now.luck = travel.link, travel.luck
            now.road, now.start, now.end = -1, 0, 0
            now.reached, now.reached_x, now.reached_y = agent.node, agent.x, agent.y
            if row > 0:
                now.reached = state.moves[agent.move].target
                now.reached_x, now.reached_y = travel.reached_x, travel.reached_y
                if travel.road >= 0:
                    now.road = edge_of(travel.road, state.moves[travel.road].source)
                    now.start, now.end = travel.start, travel.end


@Kernel
def _write(
    world: World,
    actions: Array,
    rewards: Array,
    slots: Array,
    lengths: Array,
    agent_steps: Array,
    scores: Array,
    serials: Array,
    serial: int,
    games: Array,
) -> bool:
    """Add a row to each recorded game. Returns whether any slot is now full."""
    full = False
    for game in games:
        slot = slots[game]
        if slot < 0:
            continue
        state, row = scene_of(world, game), lengths[slot]
        written = agent_steps[row, slot]
        given, paid, sightings = actions[game], rewards[game], world.state.sightings[game]
        for number, agent in enumerate(state.agents):
            now, pose = written[number], state.moves[agent.pose]
            now.node, now.alive, now.events = agent.node, agent.alive, agent.events
            now.facing = edge_of(agent.pose, pose.source) if pose.source != pose.target else -1
            now.action, now.reward = given[number], paid[number]
            now.seen = sightings[number].step == state.game.step
            if row == 0:
                now.walked, now.action, now.events, now.reward = -1, 0, 0, 0
            else:  # A rule may have moved it since its own move.
                taken = state.moves[agent.move]
                moved = taken.source != taken.target
                now.walked = edge_of(agent.move, taken.source) if moved else -1
        for team in range(len(state.teams)):
            scores[row, slot, team] = state.teams[team].score
        serials[row, slot], lengths[slot] = serial, row + 1
        full |= row + 1 == len(agent_steps)
    return full
