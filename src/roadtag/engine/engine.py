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
from typing import Any, Self

import numpy as np

from roadtag.engine.cache_hints import Recycler
from roadtag.engine.homes import UNPLACED
from roadtag.engine.hooks import BoundHook, guarded, numpy_hook
from roadtag.engine.jit import Compiled, Kernel
from roadtag.engine.movement import (
    SOME_REWARD,
    clear_games,
    compute_rewards,
    first_outside,
    move_agents,
)
from roadtag.engine.observations.kernel import ENGINE
from roadtag.engine.parts import Inline
from roadtag.engine.recorder import Recorder, as_bytes
from roadtag.engine.records import Array, Scratch, World
from roadtag.engine.rng import seed_streams
from roadtag.engine.spec import EnvSpec
from roadtag.engine.state import Batch
from roadtag.errors import ActionError, OrderError, SettingsError, unknown

MIN_AGENTS_A_THREAD = 1024
"""Waking a thread costs about as much as stepping this many agents."""
_LARGE_BYTES = 2**20
_FLOAT32, _INT8 = np.dtype(np.float32), np.dtype(np.int8)
_OUTPUT_EXAMPLES = np.empty((1, 1, 1), _FLOAT32), np.empty((1, 1, 1), _INT8)
_NONE_CHOSEN = np.empty((1, 0), np.int16)

Outputs = tuple[Array, Array]
"""The observations and masks from `blank_outputs`. A method fills the rows of its own games."""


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
        block: Array | None = None,
    ) -> None:
        self.spec, self.num_games, self.threads, self.recorder = spec, num_games, threads, recorder
        self.started, self.lock, layout = False, RLock(), spec.state_layout(num_games)
        self._block = np.zeros(layout.bytes, np.uint8) if block is None else block
        state, fields = layout.view_state(self._block)
        self.world = World(spec.packed_maps, spec.team_records, state)
        self.fields = dict(zip(spec.fields, fields, strict=True))
        self.batch = Batch(spec, self.world, self.fields)
        self.all_games, shape = np.arange(num_games), (num_games, len(spec.agents))
        self.actions, self.rewards = np.zeros(shape, np.int64), np.zeros(shape)
        self.events = np.zeros(shape, np.int32)
        self._shapes = (*shape, spec.layout.size), (*shape, spec.num_actions)
        self._empty: Any = np.empty if self._block.size < _LARGE_BYTES else Recycler().empty
        self._helpers: list[Future[Any]] = []
        self._owns: dict[int, Any] = {ENGINE: spec.tables}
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
            clear_games.call(self.world, games, wanted)
            for array in self._field_bytes:
                array[games] = 0
            for hook in self._start_hooks:
                hook(scratch, games)
            self._sense_and_encode(games, scratch, outputs)
            return 0

        self._in_threads(start, games, outputs)
        if self.recorder:
            self.recorder.begin(games, seeds)
        self.started = True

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
        move, rules, rewards_of_points, rewards = self._phases
        scratch = self.spec.this_thread.scratch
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
        before, after, observers = self._sensing_hooks
        for hook in before:
            hook(scratch, games)
        if outputs and not after:
            self._encode(scratch, games, True, outputs)
        else:
            # Hooks that are not inlined run between sensing and encoding, so those are two calls.
            self._sense(scratch, games, True, None)
            for hook in after:
                hook(scratch, games)
            if not outputs:
                return
            self._encode(scratch, games, False, outputs)
        for hook in observers:
            hook(scratch, games, outputs[0])

    def observe(self, games: Array, outputs: Outputs) -> None:
        """Encode the present state again, and change nothing."""
        self._in_threads(self._observe, games, outputs)

    def _observe(self, games: Array, outputs: Outputs) -> int:
        self._encode(self.scratch, games, False, outputs)
        for hook in self._sensing_hooks[-1]:
            hook(self.scratch, games, outputs[0])
        return 0

    def sense_again(self, outputs: Outputs) -> None:
        """Sense and encode in all games, after their state has been edited by hand."""
        self._sense_and_encode(self.all_games, self.scratch, outputs)

    @property
    def scratch(self) -> Scratch:
        """The calling thread's working space."""
        return self.spec.this_thread.scratch

    # Each phase is bound to this engine's arrays, and compiled, when it is first needed.

    @cached_property
    def _field_bytes(self) -> list[Array]:
        """NumPy zeroes bytes many times faster than it does records."""
        return [as_bytes(array, axes=1) for array in self.fields.values()]

    @cached_property
    def _start_hooks(self) -> list[BoundHook]:
        return self._hooks("homes", "setup", "start")

    @cached_property
    def _phases(self) -> tuple[Compiled, list[BoundHook], Compiled, list[BoundHook]]:
        world, scenario, games = self.world, self.spec.scenario, self.all_games
        chosen = self.fields.get("chosen", _NONE_CHOSEN)
        moving = world, self.actions, self.batch.legal, chosen, self.spec.num_moves
        sharing = float(scenario.team_spirit), float(scenario.rivalry)
        paying = world, self.rewards, self.events, *sharing
        return (
            partial(move_agents.entry(*moving, games), *moving),
            self._hooks("rule"),
            partial(compute_rewards.entry(*paying, games), *paying),
            self._hooks("reward"),
        )

    @cached_property
    def _sensing_hooks(self) -> tuple[list[BoundHook], list[BoundHook], list[BoundHook]]:
        return self._hooks("sense"), self._hooks("remember", "allow"), self._hooks("observe")

    @cached_property
    def _sense(self) -> BoundHook:
        return self._sensing_kernel(self.spec.sensing.sense, None)

    @cached_property
    def _encode(self) -> BoundHook:
        return self._sensing_kernel(self.spec.sensing.sense_and_encode, _OUTPUT_EXAMPLES)

    def _sensing_kernel(self, kernel: Kernel, outputs: Outputs | None) -> BoundHook:
        spec, sensing = self.spec, self.spec.sensing
        owns = tuple(map(self._own, sensing.parts))
        fixed = self.world, owns, spec.tables, sensing.places, self.batch.legal, spec.num_moves
        return self._bound(kernel, kernel, "An inlined hook or an encoder", fixed, True, outputs)

    def _hooks(self, *names: str) -> list[BoundHook]:
        """The parts' hooks of these names, but for those that the sensing kernel has inlined."""
        return [
            self._hook(name, number, hook)
            for name in names
            for number, hook in self.spec.hooks[name]
            if not isinstance(hook, Inline)
        ]

    def _hook(self, name: str, number: int, hook: Any) -> BoundHook:
        part = self.spec.parts[number]
        if not isinstance(hook, Kernel):
            return numpy_hook(self.batch, part, name)
        written = {"reward": [self.rewards], "observe": _OUTPUT_EXAMPLES[:1]}.get(name, ())
        where, fixed = f"{type(part).__name__}.{name}", (self.world, self._own(number))
        return self._bound((number, name), hook, where, fixed, *written)

    def _bound(self, key: Any, kernel: Kernel, where: str, fixed: Any, *more: Any) -> BoundHook:
        """A kernel with its `fixed` arguments given. It then takes scratch, games and `more`."""
        entry = self.spec.compiled(key, kernel, *fixed, self.scratch, self.all_games, *more)
        call = partial(entry, *fixed)
        return guarded(self.batch, where, call) if kernel.is_users else call

    def _own(self, part: int) -> Any:
        if part not in self._owns:
            self._owns[part] = self.spec.parts[part].bind(self.fields, self.spec)
        return self._owns[part]

    def _in_threads(self, job: Callable[..., int], games: Array, outputs: Outputs | None) -> int:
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

    def blank_outputs(self) -> Outputs:
        """Arrays for the observations and masks, which nothing else refers to."""
        observations, masks = self._shapes
        return self._empty(observations, _FLOAT32), np.empty(masks, _INT8)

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
        twin = type(self)(self.spec, self.num_games, self.threads, recorder, self._block.copy())
        twin.started = self.started
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self.spec, self.num_games, self.threads, self.recorder, self._block.copy()
        return type(self), arguments, {"started": self.started}
