"""What has happened in the games that are being recorded."""

import copy
import math
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from roadtag.engine.atlas import scene_of
from roadtag.engine.blueprint import Blueprint
from roadtag.engine.jit import Kernel, type_of
from roadtag.engine.records import Array, World, record

MOMENT = record(
    node="i4",
    facing="i4",  # the edge that gives its heading, or -1
    walked="i4",  # the edge that it came along before any rule moved it, or -1
    events="i4",
    reward="f4",
    action="i2",
    alive="?",
    seen="?",  # by its opponents
)
_FIRST_ROWS = 512
Sketch = Callable[[Any], None]
"""Draws on a canvas what a policy had in mind. It is called only if someone looks."""


@dataclass
class Take:
    """One game on the tape. The arrays have a row for its start, and one for each step."""

    lineage: int
    """Two takes of one lineage agree on all the rows that both have."""
    map: int
    seed: int | None
    first_step: int
    max_cycles: int
    homes: Array
    state: dict[str, Array]
    moments: Array = field(init=False)
    scores: Array = field(init=False)
    players: dict[int, str] = field(default_factory=dict)
    sketches: dict[tuple[str, int], dict[int, Sketch]] = field(default_factory=dict)
    """By layer and team, then by row."""

    def detached(self) -> "Take":
        """A copy that later steps do not change."""
        twin = copy.copy(self)
        twin.moments, twin.scores = self.moments.copy(), self.scores.copy()
        twin.state = {name: rows.copy() for name, rows in self.state.items()}
        twin.players = self.players.copy()
        twin.sketches = {key: rows.copy() for key, rows in self.sketches.items()}
        return twin


class Tape:
    """Each recorded game has two slots, used in turn, so that the game before is still there."""

    def __init__(self, blueprint: Blueprint, games: Sequence[int], sketching: bool = True) -> None:
        self.sketching = sketching
        self._plan, self.games = blueprint, dict.fromkeys(games)
        self._slots = np.full(blueprint.num_games, -1)
        self._slots[list(games)] = np.arange(len(games))
        self._lengths = np.zeros(2 * len(games), np.int64)
        # Row by row, so that a step of a batch writes to one stretch of memory.
        shape = min(blueprint.game.main.max_cycles + 2, _FIRST_ROWS), 2 * len(games)
        self._moments = np.zeros((*shape, len(blueprint.agents)), MOMENT)
        self._scores = np.zeros((*shape, len(blueprint.team_names)))
        self._serials = np.zeros(shape, np.int64)
        self._changing = {
            name: np.zeros((*shape, *each.shape), each.dtype)
            for name, each in blueprint.own_fields.items()
            if each.replayed == "always"
        }
        self._once = [n for n, each in blueprint.own_fields.items() if each.replayed == "once"]
        self._takes: dict[int, Take] = {}
        self._earlier: dict[int, Take] = {}

    def attach(self, world: World, own: dict[str, Array], actions: Array, rewards: Array) -> None:
        """Follow this engine's arrays from now on."""
        self._sources = world, own, actions, rewards
        self._serial = secrets.randbits(62)
        self._bind()

    def __getstate__(self) -> dict[str, Any]:
        return {
            key: value
            for key, value in self.__dict__.items()
            if key not in ("_sources", "_arguments", "_write", "_copies", "_copy")
        }

    def copy(self) -> "Tape":
        """An independent tape, to be attached."""
        twin = copy.copy(self)
        for name in ("_slots", "_lengths", "_moments", "_scores", "_serials", "_earlier"):
            setattr(twin, name, getattr(self, name).copy())
        twin._changing = {name: rows.copy() for name, rows in self._changing.items()}
        twin._takes = {game: self._forked(game) for game in self._takes}
        return twin

    def _forked(self, game: int) -> Take:
        """The take so far, as the start of another course."""
        take, rows = self._takes[game], self._lengths[self._slots[game]]
        sketches = {
            key: {row: sketch for row, sketch in by_row.items() if row < rows}
            for key, by_row in take.sketches.items()
        }
        lineage = secrets.randbits(62)
        return replace(take, lineage=lineage, players=take.players.copy(), sketches=sketches)

    def _bind(self) -> None:
        world, own, actions, rewards = self._sources
        reels = self._moments, self._scores, self._serials
        self._arguments = world, actions, rewards, self._slots, self._lengths, *reels
        games = type_of(self._plan.all_games)
        self._write = _write.compiled(*map(type_of, self._arguments), type_of(0), games)
        self._copies = [
            (_as_bytes(own[name], 1), _as_bytes(rows, 2), self._slots, self._lengths)
            for name, rows in self._changing.items()
        ]
        if self._copies:
            self._copy = _copy.compiled(*map(type_of, self._copies[0]), games)

    def note(self, games: Array) -> None:
        """Add the present state of these games."""
        for arrays in self._copies:
            self._copy(*arrays, games)
        self._serial += 1
        if self._write(*self._arguments, self._serial, games):
            self._lengthen()

    def _lengthen(self) -> None:
        def doubled(rows: Array) -> Array:
            return np.concatenate([rows, np.zeros_like(rows)], dtype=rows.dtype)

        reels = self._moments, self._scores, self._serials
        self._moments, self._scores, self._serials = map(doubled, reels)
        self._changing = {name: doubled(rows) for name, rows in self._changing.items()}
        self._bind()

    def among(self, games: Array) -> list[int]:
        """Those of these games that are recorded."""
        if len(games) == len(self._slots):
            return list(self.games)
        return list(games[self._slots[games] >= 0].tolist())

    def begin(self, games: Array, seeds: Iterable[int] | None = None) -> None:
        """Start new takes from the present state."""
        (world, own, *_), given = self._sources, dict(zip(games, seeds or (), strict=False))
        for game in self.among(games):
            if self._lengths[self._slots[game]] > 1:
                self._earlier[game], self._slots[game] = self._takes[game], self._other_slot(game)
            self._lengths[self._slots[game]], header = 0, world.state.games[game]
            self._takes[game] = Take(
                lineage=secrets.randbits(62),
                map=int(header["map"]),
                seed=given.get(game),
                first_step=int(header["step"]),
                max_cycles=int(header["max_cycles"]),
                homes=world.state.agents["home"][game].copy(),
                state={name: own[name][game][None].copy() for name in self._once},
            )
        self.note(games)

    def _other_slot(self, game: int) -> int:
        return int(self._slots[game] + len(self.games)) % len(self._lengths)

    def _filled(self, take: Take, slot: int) -> Take:
        rows = slice(self._lengths[slot])
        take.moments, take.scores = self._moments[rows, slot], self._scores[rows, slot]
        take.state = take.state | {name: each[rows, slot] for name, each in self._changing.items()}
        return take

    def present(self, game: int) -> Take:
        """The game under way. It is good until the next step."""
        return self._filled(self._takes[game], self._slots.item(game))

    def latest(self, game: int) -> Take:
        """The game under way or, until that has had a step, the one before."""
        if self._lengths[self._slots[game]] == 1 and game in self._earlier:
            return self._filled(self._earlier[game], self._other_slot(game)).detached()
        return self.present(game).detached()

    def name_player(self, games: Array, team: int, label: str) -> None:
        """Say who plays a team in these games."""
        for game in self.among(games):
            self._takes[game].players[team] = label

    def sketch(self, game: int, team: int, layer: str, sketch: Sketch) -> None:
        """Keep a policy's drawing for the present step."""
        row = self._lengths.item(self._slots.item(game)) - 1
        self._takes[game].sketches.setdefault((layer, team), {})[row] = sketch

    def bookmarks(self) -> dict[int, tuple[int, int]]:
        """For `rewind`: each game's length, and what tells its last row from any other."""
        ends = {
            game: (self._lengths.item(self._slots[game]), self._slots[game]) for game in self.games
        }
        return {
            game: (rows, self._serials.item(rows - 1, slot)) for game, (rows, slot) in ends.items()
        }

    def rewind(self, bookmarks: dict[int, tuple[int, int]]) -> None:
        """Follow a restored state. A take goes back to it, or begins there if it never held it."""
        lost = []
        for game in self.games:
            slot, (rows, serial) = self._slots[game], bookmarks.get(game, (0, 0))
            if 0 < rows <= self._lengths[slot] and self._serials[rows - 1, slot] == serial:
                self._lengths[slot] = rows
                self._takes[game] = self._forked(game)
            else:
                lost.append(game)
        self.begin(np.array(lost, np.int64))
        for game in lost:
            self._earlier.pop(game, None)


def _as_bytes(array: Array, axes: int) -> Array:
    return array.reshape(*array.shape[:axes], math.prod(array.shape[axes:])).view(np.uint8)


@Kernel
def _copy(source: Array, rows: Array, slots: Array, lengths: Array, games: Array) -> None:
    for game in games:
        if slots[game] >= 0:
            row = rows[lengths[slots[game]], slots[game]]
            for index in range(len(row)):
                row[index] = source[game, index]


@Kernel
def _write(
    world: World,
    actions: Array,
    rewards: Array,
    slots: Array,
    lengths: Array,
    moments: Array,
    scores: Array,
    serials: Array,
    serial: int,
    games: Array,
) -> bool:
    """Returns whether any slot is now full."""
    full = False
    for game in games:
        slot = slots[game]
        if slot < 0:
            continue
        scene, row = scene_of(world, game), lengths[slot]
        written, before = moments[row, slot], moments[max(row - 1, 0), slot]
        given, paid, sightings = actions[game], rewards[game], world.state.sightings[game]
        for number, agent in enumerate(scene.agents):
            now, source = written[number], scene.moves[agent.pose].source
            now.node, now.alive, now.events = agent.node, agent.alive, agent.events
            now.facing = now.walked = agent.pose - source - 1 if source != agent.node else -1
            now.action, now.reward = given[number], paid[number]
            now.seen = sightings[number].step == scene.game.step
            if row == 0:
                now.walked, now.action, now.events, now.reward = -1, 0, 0, 0
            elif source == agent.node and agent.reached != before[number].node:  # A rule moved it.
                start = before[number].node
                now.walked = scene.nodes[start].stay + now.action - start - 1
        for team in range(len(scene.teams)):
            scores[row, slot, team] = scene.teams[team].score
        serials[row, slot], lengths[slot] = serial, row + 1
        full |= row + 1 == len(moments)
    return full
