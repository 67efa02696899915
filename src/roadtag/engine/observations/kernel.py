"""Build a game's sensing kernel from its inlined hooks and the slices that it lists.

One kernel senses, remembers and encodes each game while that game is in the processor's cache.
Numba cannot loop over a list of different functions, so the calls to the hooks and encoders are
written out as the source of small functions, which the kernel inlines.
"""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.np.arrayobj import reshape_unchecked

from roadtag.engine.cache_hints import LINE_FLOATS, prefetch, stream_line
from roadtag.engine.jit import Kernel, as_index, as_int64, helper, inline_jit
from roadtag.engine.movement import lead_of, open_actions, time_left
from roadtag.engine.observations.layout import Layout
from roadtag.engine.observations.slices import HALF_WAY_POINTS, AgentView, Slice, squashed
from roadtag.engine.observations.unit_slices import fetch_unit
from roadtag.engine.packed_maps import scene_of
from roadtag.engine.records import MIN_MOVES, Array, Scratch, World
from roadtag.engine.scratch import clear
from roadtag.engine.sensors.arc_tables import ArcTables, first_row
from roadtag.engine.sensors.recall import MEMORY_SLOTS, recall, recent_sightings, sightings_of
from roadtag.engine.sensors.sensing import fetch_ahead, run_sensors
from roadtag.engine.units.travel import heading_of, options_of

ENGINE = -1
"""In place of a part's number, for the engine's own hooks and slices."""
_AGENTS_AHEAD = 3
"""Games of fewer agents pass so quickly that loading must begin several games ahead."""
_CACHED_FLOATS = 2**17
"""More observations than this would push the games that are still to come out of the cache."""


class Call(NamedTuple):
    """A function that the sensing kernel calls."""

    function: Callable[..., None]
    own: int
    """The index of its part's `own` in the kernel's `owns`."""
    features: int = 0
    """For an encoder: how many features it writes in each slot."""
    slot_width: int = 0
    """For an encoder: how many features each slot has, with those of other encoders. It is 0 for
    a slice's `prepare`."""


@inline_jit
def _slots(row: Array, place: Array, features: int, slot_width: int) -> Array:
    """An encoder's floats of an observation, as (slots, features). `place` is (start, slots)."""
    # This is what `as_strided` calls, which itself cannot return a view in a kernel.
    shape = (as_index(place[1]), as_int64(features))
    strides = (as_int64(4 * slot_width), as_int64(4))
    return reshape_unchecked(row[as_index(place[0]) :], shape, strides)  # type: ignore[no-any-return]


def _function_of(parameters: str, lines: Sequence[str], calls: Sequence[Call]) -> Any:
    """Compile lines of source, in which `call_0` and so on name the calls' functions."""
    names = {f"call_{number}": call.function for number, call in enumerate(calls)}
    names |= {"_slots": _slots, "__name__": __name__}  # type: ignore[dict-item]
    exec("\n    ".join([f"def inlined({parameters}):", *lines, "return"]), names)
    return inline_jit(names["inlined"])


def _all_hooks(hooks: Sequence[Call]) -> Any:
    lines = [f"call_{n}(world, owns[{hook.own}], scratch, game)" for n, hook in enumerate(hooks)]
    return _function_of("world, owns, scratch, game", lines, hooks)


def _all_encoders(encoders: Sequence[Call]) -> Any:
    """Places are read as the kernel runs, so one kernel serves any number of actions, and a slice
    with no slots is skipped."""
    lines = [
        f"if places[{n}, 1]: call_{n}(view, owns[{own}]"
        + (f", _slots(row, places[{n}], {count}, {width}))" if width else ")")
        for n, (_, own, count, width) in enumerate(encoders)
    ]
    return _function_of("view, owns, places, row", lines, encoders)


@helper
def _write_mask(exits: int, legal: Array, mask: Array) -> None:
    if len(legal):
        for action in range(len(mask)):
            mask[action] = legal[action]
        return
    # A loop of fixed length has no branch to mispredict, and the second one seldom runs.
    for action in range(MIN_MOVES):
        mask[action] = action <= exits
    for action in range(MIN_MOVES, len(mask)):
        mask[action] = action <= exits


@helper
def _stream(rows: Array, observations: Array) -> None:
    """Copy finished rows out, past the cache. Only whole cache lines can go that way."""
    source, target = rows.flat, observations.flat
    done = min(-(as_int64(observations.ctypes.data) // 4) % LINE_FLOATS, rows.size)
    for index in range(done):
        target[index] = source[index]
    while done + LINE_FLOATS <= rows.size:
        stream_line(rows, observations, done)
        done += LINE_FLOATS
    for index in range(rows.size - done):
        target[done + index] = source[done + index]


@cache
def sensing_kernel(
    before: tuple[Call, ...], after: tuple[Call, ...], encoders: tuple[Call, ...]
) -> Kernel:
    """The kernel that runs these hooks `before` and `after` the standard sensors, and then these
    `encoders` for each agent."""
    run_before, run_after, encode = _all_hooks(before), _all_hooks(after), _all_encoders(encoders)

    def sense_and_encode(
        world: World,
        owns: Any,
        tables: ArcTables,
        places: Array,
        legal: Array,
        num_moves: int,
        first_agent: int,
        scratch: Scratch,
        games: Array,
        sensing: bool,
        outputs: tuple[Array, Array] | None,
    ) -> None:
        """Sense if `sensing` is true, and then encode into `outputs` unless that is None. They
        have rows for as many agents as are wanted, from `first_agent` on."""
        ahead = 1 + _AGENTS_AHEAD // world.state.agents.shape[1]
        # With units, `sense_units` has run the standard sensors, and `tables` has its features.
        units, is_mixed = owns[0].units, world.state.travel.shape[1] > 0
        for turn in range(len(games)):
            game = as_index(games[turn])
            state = scene_of(world, game)
            if sensing:
                run_before(world, owns, scratch, game)
                if not is_mixed:
                    run_sensors(state, world, tables, units, scratch, game)
                    open_actions(state, legal[game], num_moves)
                run_after(world, owns, scratch, game)
            if outputs is None:
                continue

            observations, masks = outputs[0][game], outputs[1][game]
            streaming = len(games) * observations.size > _CACHED_FLOATS
            next_game = as_index(games[min(turn + ahead, len(games) - 1)])
            next_state = scene_of(world, next_game)
            for team, spec in enumerate(world.team_specs):
                # What the team's agents have in common is worked out once.
                first = as_index(max(spec.first - first_agent, 0))
                size = min(spec.first + spec.size - first_agent, len(masks)) - first
                if size <= 0:
                    continue
                rows = scratch.rows[:size] if streaming else observations[first : first + size]
                clear(rows)
                memory, sighted = -1, 0
                first_pose = first_row(world, state, team)
                next_pose = first_row(world, next_state, team)
                left, lead = time_left(state.game), squashed(lead_of(state, team), HALF_WAY_POINTS)
                known, slots = world.state.known[next_game, team], scratch.nearest[0, :MEMORY_SLOTS]
                for member in range(size):
                    number = as_index(first_agent + first + member)
                    agent, mask = state.agents[number], masks[first + member]
                    is_first, memory = agent.memory != memory, as_int64(agent.memory)
                    if is_first:
                        sighted = recent_sightings(world.team_specs, state, agent, scratch.recent)
                    arc_row, heading = as_index(first_pose + agent.pose), heading_of(state, number)
                    if is_mixed:
                        arc_row = game * len(units) + number
                        roads = owns[0].roads[world.maps.info[next_state.game.map].first_move :]
                        features = tables.features[next_game * len(units) + number :]
                        fetch_unit(next_state, number, roads, features)
                    elif next_game != game:
                        fetch_ahead(next_state, known, tables, next_pose, number)
                    options = options_of(state, agent, units[number], scratch)
                    _write_mask(len(options) - 1, legal[game, number], mask)
                    in_view = world.state.in_view[game, number, : as_index(agent.in_view)]
                    count = recall(state, agent, scratch.recent[:sighted], slots)
                    view = AgentView(
                        world, scratch, state, game, number, is_first, agent, heading, options,
                        sightings_of(state, memory), in_view, slots[: as_index(count)], mask,
                        next_game, next_state, tables, arc_row, left, lead,
                    )  # fmt: skip
                    encode(view, owns, places, rows[member])
                if streaming:
                    # The line that two teams' rows share is not streamed, and so must be loaded.
                    prefetch(outputs[0][next_game], (first + size) * rows.shape[1])
                    _stream(rows, observations[first : first + size])

    # Both the cache and the linker tell kernels apart by name, so each build needs its own.
    recipe = [
        [(call.function.__module__, call.function.__qualname__, *call[1:]) for call in calls]
        for calls in (before, after, encoders)
    ]
    sense_and_encode.__qualname__ = (
        f"sense_{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"
    )
    return Kernel(sense_and_encode, [call.function for call in (*before, *after, *encoders)])


class Sensing(NamedTuple):
    """A sensing kernel, and what it needs to write one layout."""

    kernel: Kernel
    parts: list[int]
    """The parts whose `own` make up the kernel's `owns`. ENGINE's is the first."""
    places: Array
    """(calls, 2): where in the observation each encoder starts, and its number of slots."""


def plan_sensing(
    layout: Layout,
    before: Sequence[tuple[int, Any]],
    after: Sequence[tuple[int, Any]],
    slices: Sequence[tuple[int, str, Slice]],
) -> Sensing:
    """Put a kernel together from inlined hooks and slices, each with the number of its part. The
    slices that `layout` lacks are compiled in but skipped, so that many layouts share a kernel."""
    # Only the parts that are called count, so adding a NumPy part compiles nothing anew.
    parts: list[Any] = sorted({ENGINE, *(each[0] for each in (*before, *after, *slices))})
    hooks = [
        tuple(Call(hook, parts.index(part)) for part, hook in each) for each in (before, after)
    ]
    prepared: dict[Call, bool] = {}
    encoders, places = [], []
    for part, name, (_, features, encode, prepare) in slices:
        own, (slots, columns) = parts.index(part), layout.blocks.get(name, (0, ()))
        wanted = features[0] in columns
        width = len(columns) if wanted else sum(len(s[2].features) for s in slices if s[1] == name)
        encoders.append(Call(encode, own, len(features), width))
        start = layout[name].start + columns.index(features[0]) if wanted else 0
        places.append((start, slots * wanted))
        if prepare:
            prepared[Call(prepare, own)] = prepared.get(Call(prepare, own), False) or wanted
    places = [*((0, wanted) for wanted in prepared.values()), *places]
    kernel = sensing_kernel(*hooks, (*prepared, *encoders))
    return Sensing(kernel, parts, np.array(places, np.int64).reshape(-1, 2))
