"""The engine: a batch of games, and the order in which a reset and a step run their phases.

Every env is a thin interface to an engine. A single env is a batch of one.
"""

import os
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from threading import RLock
from typing import Any, NamedTuple, Self

import numpy as np

from roadtag.engine.binding import Binder
from roadtag.engine.homes import UNPLACED
from roadtag.engine.hooks import BoundHook
from roadtag.engine.jit import Compiled
from roadtag.engine.movement import SOME_REWARD, clear_games, compute_rewards, first_outside
from roadtag.engine.observations.graphs import Graphs
from roadtag.engine.observations.layout import Layout
from roadtag.engine.observations.observer import Observations, Observer, Outputs, with_graphs
from roadtag.engine.parts import INLINE_HOOKS
from roadtag.engine.recorder import Recorder, as_bytes
from roadtag.engine.records import Array, Scratch, World
from roadtag.engine.rng import seed_streams
from roadtag.engine.spec import EnvSpec
from roadtag.engine.state import Batch
from roadtag.engine.units.starts import move_homes
from roadtag.errors import ActionError, OrderError, SettingsError, unknown

MIN_AGENTS_A_THREAD = 1024
"""Waking a thread costs about as much as stepping this many agents."""


class _Phases(NamedTuple):
    """The calls that make up a step, bound to one engine's arrays."""

    move: Compiled
    rules: list[BoundHook]
    compute_rewards: Compiled
    rewards: list[BoundHook]


@dataclass(frozen=True, slots=True)
class SavedState:
    """The whole state of an env's games, random streams included. It is opaque."""

    identity: tuple[str, int] = field(repr=False)
    data: bytes = field(repr=False)
    bookmarks: dict[int, tuple[int, int]] | None = field(default=None, repr=False, compare=False)


@cache
def _thread_pool(process: int, size: int) -> ThreadPoolExecutor:
    """Keyed on the process, since a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(size, thread_name_prefix="roadtag")


class Engine:
    """Owns the state of a batch. A method's `games` is an int64 array of the games to work on.

    Attributes:
        observer: It writes the observations that `reset` and `step` give, in the `layout` and for
            the `agents` that the engine was made with. By default that is all agents.
        actions: (games, agents). The caller fills it, and `step` plays it.
        rewards: (games, agents), from the last step, as are `events`.
        started: Whether the games are in a playable state. It is false before the first reset,
            and after a reset or a step that did not finish.
        lock: Held by the thread that is using the engine; see `exclusive`.
    """

    def __init__(
        self,
        spec: EnvSpec,
        num_games: int = 1,
        threads: int = 1,
        recorder: Recorder | None = None,
        layout: Layout | None = None,
        agents: slice = slice(None),
        block: Array | None = None,
    ) -> None:
        self.spec, self.num_games, self.threads, self.recorder = spec, num_games, threads, recorder
        self.started, self.lock, arrays = False, RLock(), spec.state_layout(num_games)
        self._block = np.zeros(arrays.bytes, np.uint8) if block is None else block
        state, fields = arrays.view_state(self._block)
        self.world = World(spec.packed_maps, spec.team_records, state)
        self.fields = dict(zip(spec.fields, fields, strict=True))
        self.batch = Batch(spec, self.world, self.fields)
        self.all_games, shape = np.arange(num_games), (num_games, len(spec.agents))
        self.actions, self.rewards = np.zeros(shape, np.int64), np.zeros(shape)
        self.events = np.zeros(shape, np.int32)
        self._binder = Binder(spec, self.batch)
        self.observer = Observer(self._binder, layout or spec.layout, agents)
        self._helpers: list[Future[Any]] = []
        self._phases: _Phases | None = None
        # Whether anything runs before or after the sensing kernel.
        self._has_sensing_hooks = spec.is_mixed or any(map(spec.called_hooks.get, INLINE_HOOKS))
        if block is None:
            state.games["max_cycles"] = spec.scenario.max_cycles
        if recorder:
            recorder.attach(self.world, self.fields, self.actions, self.rewards)

    def reset(
        self,
        games: Array,
        outputs: Outputs | None,
        seeds: Sequence[int | None] | None = None,
        homes: Array | None = None,
    ) -> None:
        """Start new games. One without a seed goes on with its stream, or starts from entropy."""
        spec, records = self.spec, self.world.state.games
        if not self.started:
            wait(self._helpers)  # Ctrl-C may have left them working.
        if not self.seeded:
            given = seeds or [None] * len(games)
            seeds = [secrets.randbits(64) if seed is None else seed for seed in given]
        self.started = False
        if seeds is not None:
            seeded = games[[seed is not None for seed in seeds]]
            values = np.array([seed for seed in seeds if seed is not None], np.uint64)
            seed_streams.call(records, seeded, values)
        wanted = np.full(len(spec.agents), UNPLACED) if homes is None else homes

        def start(games: Array, outputs: Outputs | None) -> int:
            scratch = self.scratch
            self._set_up(games, wanted)
            for hook in self._start_hooks[1]:
                hook(scratch, games)
            self._sense_and_encode(games, scratch, outputs)
            return 0

        self._in_threads(start, games, outputs)
        if self.recorder:
            self.recorder.begin(games, seeds)
        self.started = True

    def _set_up(self, games: Array, wanted: Array) -> None:
        """Clear the games, and give every agent its home."""
        state, networks = self.world.state, self.spec.networks

        def draw(homes: Array | None = None) -> None:
            clear_games.call(self.world, self.spec.unit_records, games, wanted)
            for array in self._field_bytes:
                array[games] = 0
            if homes is not None:
                state.agents["home"][games] = homes
            for hook in self._start_hooks[0]:
                hook(self.scratch, games)

        if not networks:
            return draw()
        # A game derives much from its homes. So once those that lie off their units' roads are
        # moved, it is set up again from the same random numbers.
        streams = state.games["rng"]
        before = streams[games]
        draw()
        move_homes.call(self.world, networks, wanted, games)
        after, streams[games] = streams[games], before
        draw(state.agents["home"][games])
        streams[games] = after

    def step(self, games: Array, outputs: Outputs | None) -> int:
        """Play `actions`, and fill `rewards` and `events`. Returns `compute_rewards`'s flags."""
        self.started = False
        if self.threads == 1:
            flags = self._step(games, outputs)
        else:
            flags = self._in_threads(self._step, games, outputs)
        if self.recorder:
            self.recorder.add_step(games)
        self.started = True
        return flags

    def _step(self, games: Array, outputs: Outputs | None) -> int:
        """The phases of a step, in their order."""
        move, rules, rewards_of_points, rewards = self._phases or self._bind_phases()
        scratch = self.observer.this_thread.scratch
        move(games)
        for rule in rules:
            rule(scratch, games)
        flags: int = rewards_of_points(games)
        for reward in rewards:
            reward(scratch, games, self.rewards)
            flags |= SOME_REWARD
        self._sense_and_encode(games, scratch, outputs)
        return flags

    def _sense_and_encode(self, games: Array, scratch: Scratch, outputs: Outputs | None) -> None:
        before, after = self._sensing_hooks if self._has_sensing_hooks else ((), ())
        for hook in before:
            hook(scratch, games)
        if after or not outputs:
            # Hooks that are not inlined run between sensing and encoding, so those are two calls.
            self._sense(scratch, games, True, None)
            for hook in after:
                hook(scratch, games)
        if outputs:
            self.observer.encode(scratch, games, not after, outputs)

    def sense_again(self, outputs: Outputs) -> None:
        """Sense and encode in all games, after their state has been edited by hand."""
        self._sense_and_encode(self.all_games, self.scratch, outputs)

    def new_observer(self, layout: Layout, agents: slice) -> Observer:
        """Another observer of these games, such as a player or a critic needs."""
        return Observer(self._binder, layout, agents)

    def observe(self, games: Array, outputs: Outputs) -> None:
        """Encode the present state again, and change nothing."""
        self._in_threads(self.observer.observe, games, outputs)

    def graphs(self, observer: Observer, games: Array) -> Graphs:
        """The observer's graphs in these games, which must be in rising order."""
        graphs = observer.blank_graphs()
        self._in_threads(observer.build_graphs, games, graphs)
        return graphs if len(games) == self.num_games else Graphs(*(a[games] for a in graphs))

    def completed(self, vectors: Array, games: Array, observer: Observer) -> Observations:
        """These games' observations: their vectors, with graphs if the observer has any."""
        return (
            with_graphs(vectors, self.graphs(observer, games)) if observer.layout.graph else vectors
        )

    def read(self, observer: Observer, games: Array) -> tuple[Observations, Array]:
        """The observer's present observations and masks in these games, in rising order."""
        vectors, masks = outputs = observer.blank_outputs()
        self._in_threads(observer.observe, games, outputs)
        if len(games) < self.num_games:
            vectors, masks = vectors[games], masks[games]
        return self.completed(vectors, games, observer), masks

    @property
    def scratch(self) -> Scratch:
        """The calling thread's working space."""
        return self.observer.this_thread.scratch

    # Each phase is bound to this engine's arrays, and compiled, when it is first needed.

    @cached_property
    def _field_bytes(self) -> list[Array]:
        """NumPy zeroes bytes many times faster than it does records."""
        return [as_bytes(array, axes=1) for array in self.fields.values()]

    @cached_property
    def _start_hooks(self) -> tuple[list[BoundHook], list[BoundHook]]:
        hooks = self._binder.hooks
        return hooks("homes") + hooks("setup"), hooks("start")

    def _bind_phases(self) -> _Phases:
        world, scenario, games = self.world, self.spec.scenario, self.all_games
        sharing = float(scenario.team_spirit), float(scenario.rivalry)
        paying = world.state[:3], world.team_specs, self.rewards, self.events, *sharing
        self._phases = _Phases(
            self._binder.moving(self.actions),
            self._binder.hooks("rule"),
            partial(compute_rewards.entry(*paying, games), *paying),
            self._binder.hooks("reward", self.rewards),
        )
        return self._phases

    @cached_property
    def _sensing_hooks(self) -> tuple[list[BoundHook], list[BoundHook]]:
        hooks = self._binder.hooks
        units = [self._binder.unit_sensing()] if self.spec.is_mixed else []
        return hooks("sense") + units, hooks("remember") + hooks("allow")

    @cached_property
    def _sense(self) -> BoundHook:
        return self._binder.sensing(self.spec.sensing(None), 0, None)

    def _in_threads(self, job: Callable[..., int], games: Array, outputs: Any) -> int:
        """Share the games out among the threads. Returns the flags that any of them returned."""
        shares = min(self.threads, len(games) * self.actions.shape[1] // MIN_AGENTS_A_THREAD)
        if shares <= 1:
            return job(games, outputs)
        pool, size = _thread_pool(os.getpid(), self.threads - 1), -(-len(games) // shares)
        self._helpers = []
        try:
            for first in range(size, len(games), size):
                self._helpers.append(pool.submit(job, games[first : first + size], outputs))
            flags = job(games[:size], outputs)
        finally:
            wait(self._helpers)
        for helper_thread in self._helpers:
            flags |= helper_thread.result()
        return flags

    @property
    def seeded(self) -> bool:
        """Whether the games have random streams, which the first reset gives them."""
        return self.started or bool(self.world.state.games["rng"].any())

    def require_started(self, call: str) -> None:
        """Raise `OrderError` unless the games are in a playable state."""
        if not self.started:
            cut_short = "The last step or reset did not finish. " * self.seeded
            raise OrderError(f"{cut_short}Call reset() before {call}.")

    def check_actions(self) -> None:
        """Raise `ActionError` if any of `actions` is outside the action space."""
        position = first_outside.call(self.actions, self.spec.num_actions)
        if position >= 0:
            game, number = divmod(position, self.actions.shape[1])
            raise self.bad_action(game, number, int(self.actions[game, number]))

    def bad_action(self, game: int, number: int, action: object) -> ActionError:
        """The error for an action outside the action space."""
        where = f" in game {game}" if self.num_games > 1 else ""
        return ActionError(
            f"The action of {self.spec.agents[number]}{where} is {action!r:.80}, but actions are "
            f"the integers 0 to {self.spec.num_actions - 1}."
        )

    def agent_number(self, name: str) -> int:
        """An agent's place on the agents axis, or `SettingsError`."""
        if not isinstance(name, str) or name not in self.spec.agent_numbers:
            raise SettingsError(unknown("agent", name, self.spec.agents))
        return self.spec.agent_numbers[name]

    def team_number(self, name: str) -> int:
        """A team's place on the teams axis, or `SettingsError`."""
        if name not in self.spec.team_names:
            raise SettingsError(unknown("team", name, self.spec.team_names))
        return self.spec.team_names.index(name)

    def save(self) -> SavedState:
        """Copy the state out."""
        self.require_started("save_state()")
        bookmarks = self.recorder.bookmarks() if self.recorder else None
        return SavedState((self.spec.identity, self.num_games), self._block.tobytes(), bookmarks)

    def restore(self, saved: SavedState) -> None:
        """Copy a saved state back in."""
        if not isinstance(saved, SavedState):
            raise SettingsError(f"Expected what save_state() returned, not {saved!r:.80}.")
        if saved.identity != (self.spec.identity, self.num_games):
            raise SettingsError("This state is from an env with other settings, maps or size.")
        if self._helpers:
            wait(self._helpers)
        self.started, self._block.data[:] = False, saved.data
        if self.recorder:
            self.recorder.rewind(saved.bookmarks or {})
        self.started = True

    def copy(self) -> Self:
        """An engine with the same state, which shares only what never changes."""
        recorder = self.recorder.copy() if self.recorder else None
        twin = type(self)(*self._arguments(recorder))
        twin.started = self.started
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments(self.recorder), {"started": self.started}

    def _arguments(self, recorder: Recorder | None) -> tuple[Any, ...]:
        observed = self.observer.layout, self.observer.agents
        return self.spec, self.num_games, self.threads, recorder, *observed, self._block.copy()
