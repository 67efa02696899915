"""A batch of games and the order of their phases. Every env is a thin face on this."""

import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cache, cached_property
from threading import RLock
from typing import Any, Self

import numpy as np

from roadtag.engine import choices
from roadtag.engine.blueprint import Blueprint
from roadtag.engine.hooks import Bound, bind_hooks
from roadtag.engine.placement import UNPLACED
from roadtag.engine.records import Array, Scratch
from roadtag.engine.stepping import SOME_REWARD
from roadtag.engine.tape import Tape
from roadtag.errors import ActionError, MapError, OrderError, SettingsError, unknown
from roadtag.maps import RoadMap
from roadtag.maps.routes import checked_node

# Waking a thread costs about as much as stepping this many agents.
MIN_AGENTS_A_THREAD = 1024
_FLOAT32, _INT8 = np.dtype(np.float32), np.dtype(np.int8)

Outputs = tuple[Array, Array]
"""From `blank_outputs`. A method that takes them fills the rows of its games."""


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The whole state of an env's games, random streams included. It is opaque."""

    identity: str = field(repr=False)
    data: bytes = field(repr=False)
    bookmarks: dict[int, tuple[int, int]] | None = field(default=None, repr=False, compare=False)


@cache
def _thread_pool(process: int, size: int) -> ThreadPoolExecutor:
    """Keyed on the process, since a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(size, thread_name_prefix="roadtag")


class Engine:
    """Owns the state. Methods take `games`, an int64 array of the games to work on."""

    def __init__(
        self,
        blueprint: Blueprint,
        threads: int = 1,
        block: Array | None = None,
        tape: Tape | None = None,
    ) -> None:
        """Whoever steps an engine with a `tape` then calls its `note`, outside any threads."""
        self.blueprint, self.threads, self.tape = blueprint, threads, tape
        self.started, self.lock = block is not None, RLock()
        self._block = np.zeros(blueprint.state_bytes, np.uint8) if block is None else block
        self.world, self.arrays, self.owns = blueprint.carve(self._block)
        shape = blueprint.num_games, len(blueprint.agents)
        self.actions, self.rewards = np.zeros(shape, np.int64), np.zeros(shape)
        self.events = np.zeros(shape, np.int32)
        self.scratch, *self._more_scratch = (blueprint.new_scratch() for _ in range(threads))
        self._rules, self._rewards = bind_hooks(self, "rule"), bind_hooks(self, "reward")
        self._senses, self._allows = bind_hooks(self, "sense"), bind_hooks(self, "allow")
        self._moves = np.zeros(shape, np.int64) if blueprint.restricts else self.actions
        self._terms = float(blueprint.game.main.team_spirit), float(blueprint.game.main.rivalry)
        if block is None:
            self.world.state.games["max_cycles"] = blueprint.game.main.max_cycles
        if tape:
            tape.attach(self.world, self.arrays, self.actions, self.rewards)

    @cached_property
    def _starts(self) -> list[Bound]:
        return [hook for name in ("homes", "setup", "start") for hook in bind_hooks(self, name)]

    @cached_property
    def _observers(self) -> list[Bound]:
        """Bound when first needed, since scripted policies never need them compiled."""
        return bind_hooks(self, "observe")

    def reset(
        self,
        games: Array,
        outputs: Outputs | None,
        seeds: Sequence[int] | None = None,
        homes: Array | None = None,
    ) -> None:
        """Start new games. Without `seeds` each stream goes on, or starts from entropy."""
        plan = self.blueprint
        if seeds is None and not self.seeded:
            seeds = [secrets.randbits(64) for _ in games]
        if seeds is not None:
            self.world.state.games["stream"][games] = np.array(seeds, np.uint64)
        self.started = False
        wanted = np.full(len(plan.agents), UNPLACED) if homes is None else homes

        def start(part: Array, scratch: Scratch) -> None:
            plan.begin(self.world, part, seeds is not None, plan.game.main.roads_known, wanted)
            for array in self.arrays.values():
                array[part] = 0
            for hook in self._starts:
                hook(scratch, part)
            self._perceive(part, scratch, True, outputs)

        self.in_parallel(start, games)
        if self.tape:
            self.tape.begin(games, seeds)
        self.started = True

    def step(self, games: Array, scratch: Scratch, outputs: Outputs | None) -> int:
        """Play `self.actions` and fill `rewards` and `events`. Returns `settle`'s flags."""
        plan, world = self.blueprint, self.world
        if plan.restricts:
            legal, chosen = self.arrays["legal"], self.arrays["chosen"]
            plan.call(
                choices.choose, legal, self.actions, chosen, self._moves, plan.num_moves, games
            )
        plan.move(world, self._moves, games)
        for rule in self._rules:
            rule(scratch, games)
        news: int = plan.settle(world, self.rewards, self.events, *self._terms, games)
        for reward in self._rewards:
            reward(scratch, games, self.rewards)
            news |= SOME_REWARD
        self._perceive(games, scratch, True, outputs)
        return news

    def observe(self, games: Array, outputs: Outputs) -> None:
        """Encode the present state again, changing nothing."""
        self.in_parallel(lambda part, scratch: self._perceive(part, scratch, False, outputs), games)

    def sense_again(self, games: Array, outputs: Outputs) -> None:
        """After the state has been edited by hand."""
        self._perceive(games, self.scratch, True, outputs)

    def _perceive(
        self, games: Array, scratch: Scratch, sensing: bool, outputs: Outputs | None
    ) -> None:
        plan, world = self.blueprint, self.world
        perceive = plan.perceive if outputs is None else plan.perceive_and_encode
        if sensing:
            for hook in self._senses:
                hook(scratch, games)
        perceive(world, self.owns[-1], scratch, plan.tables, games, sensing, outputs)
        if plan.sense_untabulated and sensing:
            plan.sense_untabulated(world, plan.tables, scratch, games)
        if plan.encode_untabulated and outputs:
            start = plan.layout["arc_map"].start
            plan.encode_untabulated(world, plan.tables, scratch, outputs[0], start, games)
        if plan.restricts and sensing:
            plan.call(choices.open_actions, world, self.arrays["legal"], plan.num_moves, games)
            for hook in self._allows:
                hook(scratch, games)
        if outputs:
            for hook in self._observers:
                hook(scratch, games, outputs[0])
            if plan.restricts:
                start = plan.layout["action_mask"].start
                plan.call(choices.write_masks, self.arrays["legal"], *outputs, start, games)

    def blank_outputs(self) -> Outputs:
        """New arrays for the observations and masks."""
        observations, masks = self.blueprint.output_shapes
        return np.empty(observations, _FLOAT32), np.empty(masks, _INT8)

    def in_parallel(self, job: Callable[[Array, Scratch], int | None], games: Array) -> int:
        """Share the games out among the threads. Returns the flags that any job returned."""
        parts = min(self.threads, len(games) * self.actions.shape[1] // MIN_AGENTS_A_THREAD)
        if parts <= 1:
            return job(games, self.scratch) or 0
        pool = _thread_pool(os.getpid(), self.threads - 1)
        size = -(-len(games) // parts)
        others = [
            pool.submit(job, games[part * size : (part + 1) * size], self._more_scratch[part - 1])
            for part in range(1, parts)
        ]
        try:
            news = job(games[:size], self.scratch) or 0
        finally:
            wait(others)
        for other in others:
            news |= other.result() or 0
        return news

    @property
    def seeded(self) -> bool:
        """Whether the games have random streams, which the first reset gives them."""
        return self.started or bool(self.world.state.games["stream"].any())

    def require_started(self, call: str) -> None:
        """Raise unless the last reset or step was finished."""
        if not self.started:
            cut_short = "The last step or reset did not finish. " * self.seeded
            raise OrderError(f"{cut_short}Call reset() before {call}.")

    def check_actions(self) -> None:
        """Raise if any of `self.actions` is outside the space."""
        position = self.blueprint.first_outside(self.actions, self.blueprint.num_actions)
        if position >= 0:
            game, number = divmod(position, self.actions.shape[1])
            raise self.bad_action(game, number, int(self.actions[game, number]))

    def bad_action(self, game: int, number: int, action: object) -> ActionError:
        """The error for an action outside the space."""
        plan = self.blueprint
        where = f" in game {game}" if plan.num_games > 1 else ""
        return ActionError(
            f"The action of {plan.agents[number]}{where} is {action!r:.80}, but actions are the "
            f"integers 0 to {plan.num_actions - 1}."
        )

    def agent_number(self, name: str) -> int:
        """An agent's place on the agents axis."""
        if not isinstance(name, str) or name not in self.blueprint.agent_numbers:
            raise SettingsError(unknown("agent", name, self.blueprint.agents))
        return self.blueprint.agent_numbers[name]

    def checked_homes(self, homes: object) -> Array | None:
        """Turn `{agent: node}` into the argument of `reset`."""
        plan = self.blueprint
        if homes is None:
            return None
        if not isinstance(homes, Mapping):
            raise SettingsError(f"homes should map agents to nodes (got {homes!r:.80}).")
        if len(plan.maps) > 1:
            raise SettingsError("homes needs a single map, since it names nodes by number.")
        nodes = np.full(len(plan.agents), UNPLACED)
        for name, node in homes.items():
            try:
                nodes[self.agent_number(name)] = checked_node(node, plan.max_nodes)
            except MapError as error:
                raise SettingsError(f"The home of {name}: {error}") from None
        return nodes

    def knowledge(self, team: int) -> dict[str, Array]:
        """Live views of the fields that a team may read. Those by agent have its agents' rows."""
        plan, known = self.blueprint, {}
        for name, each in plan.own_fields.items():
            if each.known_to in ("team", "agent"):
                known[name] = self.arrays[name][:, plan.members[team]]
            elif each.known_to == "all" or plan.team_names[team] in each.known_to:
                known[name] = self.arrays[name].view()
            if name in known:
                known[name].flags.writeable = each.writable
        return known

    def map_of(self, game: int) -> RoadMap:
        """The map that a game is being played on."""
        return self.blueprint.maps[int(self.world.state.games["map"][game])]

    def save(self) -> Snapshot:
        """Copy the state out."""
        self.require_started("save_state()")
        bookmarks = self.tape.bookmarks() if self.tape else None
        return Snapshot(self.blueprint.identity, self._block.tobytes(), bookmarks)

    def restore(self, snapshot: Snapshot) -> None:
        """Copy a saved state back in."""
        if not isinstance(snapshot, Snapshot):
            raise SettingsError(f"Expected what save_state() returned, not {snapshot!r:.80}.")
        if snapshot.identity != self.blueprint.identity:
            raise SettingsError("This state is from an env with other settings, maps or size.")
        self._block.data[:] = snapshot.data
        if self.tape:
            self.tape.rewind(snapshot.bookmarks or {})
        self.started = True

    def copy(self) -> Self:
        """An engine with the same state, which shares only what never changes."""
        tape = self.tape.copy() if self.tape else None
        twin = type(self)(self.blueprint, self.threads, self._block.copy(), tape)
        twin.started = self.started
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self.blueprint, self.threads, self._block.copy(), self.tape
        return type(self), arguments, {"started": self.started}
