"""The slices that every game's observation has, and what a compiled slice is written with."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from numba.np.arrayobj import reshape_unchecked

from roadtag.engine.jit import as_float32, as_int64, helper
from roadtag.engine.records import MIN_MOVES, NEVER, Array, GameState, Record, Scratch, World
from roadtag.engine.sensors.arc_tables import ArcTables, read_untabulated
from roadtag.engine.sensors.arcs import ARC_FEATURES, ARC_SLOTS, ARC_UNIT, ARC_WIDTH, encode_arc
from roadtag.engine.sensors.nearest import HALF_WAY_METRES, squashed_offset
from roadtag.engine.sensors.recall import MEMORY_SLOTS, MEMORY_STEPS
from roadtag.engine.sensors.sensing import AGENT_SLOTS, OPPONENT

HALF_WAY_STEPS = 10.0
"""A number of steps enters an observation as n / (n + 10)."""
HALF_WAY_POINTS = 10.0
EXTENSIBLE = "self", "agent_arc", "memory", "neighbours", "team", "moves", "context", "critic"
"""The engine's slices to which a part may add features."""


class AgentView(NamedTuple):
    """The agent whose observation is being written, as an encoder gets it.

    It gives access to the whole truth, so an encoder must keep to what is in the agent's memory.
    `check_game` tests that.
    """

    world: World
    scratch: Scratch
    state: GameState
    game: int
    """The game's index in the batch, which is its row in each field."""
    number: int
    """The agent's index in the game."""
    first: bool
    """Whether its memory is another than that of the agent encoded before it. Without a radio,
    that is true only for the first of each team."""
    agent: Record
    heading: tuple[float, float]
    """The direction that it faces, as a unit vector, or zeros."""
    options: Array
    """A `MOVE` record for staying and for each of its exits. Between nodes they lead from its own
    place to the two ends of its road, and a drone's lead from its `node` to its `node`."""
    sightings: Array
    """Where and when each opponent was last seen, as far as this agent knows."""
    in_view: Array
    """The nearest agents that it sees, opponents first, as `NEARBY` records."""
    recalled: Array
    """The nearest of the recent sightings in its memory. `detail` is a sighting's age in steps."""
    mask: Array
    """1 for each legal action."""
    next_game: int
    """A game that will be encoded soon, for which `prefetch` can start loading."""
    next_state: GameState
    tables: ArcTables
    arc_row: int
    """The agent's row of `tables.features`."""
    time_left: float
    lead: float


class Encoder(Protocol):
    """A function under `@kit.helper` that writes one agent's slice."""

    def __call__(self, view: AgentView, own: Any, out: Array, /) -> None:
        """Write the slice of the agent in `view` to `out`, which is (slots, features) float32 and
        starts as zeros. `own` is what `Part.bind` returned."""


class Slice(NamedTuple):
    """A slice of the observation with a compiled encoder, which is inlined in the sensing kernel.

    Under the name of one of the engine's slices, other than `arc_map` and `action_mask`, it adds
    features to each slot of that slice. With no slots, it is left out of the observation.
    """

    slots: int
    features: tuple[str, ...]
    encode: Encoder
    prepare: Callable[[AgentView, Any], None] | None = None
    """A helper that takes `view` and `own`, for work that several slices need. It runs once for
    each agent, before the encoders, if any slice that names it is observed."""


@helper
def squashed(value: float, half_way: float) -> float:
    """Return `value / (|value| + half_way)`, which lies in (-1, 1) and is 0.5 at `half_way`. It
    works on arrays too."""
    return as_float32(value) / (abs(as_float32(value)) + as_float32(half_way))


@helper
def encode_offset(origin: Record, place: Record, out: Array, at: int) -> None:
    """Write the way from `origin` to `place`, records with an x and a y, to the row `out`: east at
    the index `at`, and north after it. Its length is squashed, with 250 m at 0.5."""
    east, north = as_float32(place.x - origin.x), as_float32(place.y - origin.y)
    scale = as_float32(1) / (math.sqrt(east * east + north * north) + as_float32(HALF_WAY_METRES))
    out[at], out[at + 1] = east * scale, north * scale


@helper
def freshness(age: int) -> float:
    """Return 1 for a sighting whose `age` is 0 steps, falling evenly to 0 at 21 steps."""
    return 1 - age * (1 / (MEMORY_STEPS + 1))


@helper
def recency(step: int, visited_at: int) -> float:
    """1 for a node that the team is on in this step, 0.5 after 10 steps, and 0 if it never was."""
    half_way = as_float32(HALF_WAY_STEPS)
    share = half_way / (as_float32(step - visited_at) + half_way)
    return share if visited_at != NEVER else as_float32(0)


@helper
def _encode_self(view: AgentView, own: Any, out: Array) -> None:
    out[0, 0], out[0, 1], out[0, 2] = view.agent.alive, view.heading[0], view.heading[1]
    out[0, 3], out[0, 4] = view.time_left, view.lead


@helper
def _unpack_arc(features: Array, out: Array) -> None:
    # One flat loop is vectorised, and two nested ones are not.
    flat = reshape_unchecked(out, (as_int64(len(features)),), (as_int64(4),))
    for index in range(len(features)):
        flat[index] = as_float32(features[index]) * as_float32(1 / ARC_UNIT)


@helper
def _encode_arc_map(view: AgentView, own: Any, out: Array) -> None:
    if view.agent.alive:
        _unpack_arc(view.tables.features[view.arc_row], out)


@helper
def _encode_any_arc_map(view: AgentView, own: Any, out: Array) -> None:
    """For very long ranges, at which not every pose is in the tables."""
    state, scratch = view.state, view.scratch
    count = read_untabulated(view.world, view.tables.poses, scratch, state, view.agent)
    if count:
        reading, features = scratch.moves[:count], scratch.nodes[: ARC_SLOTS * ARC_WIDTH]
        encode_arc(state.nodes, state.moves, view.agent.node, reading, scratch.nearby, features)
        _unpack_arc(features, out)
    else:
        _encode_arc_map(view, own, out)


@helper
def _encode_agent_arc(view: AgentView, own: Any, out: Array) -> None:
    for slot, other in enumerate(view.in_view):
        out[slot, 0] = 1 if other.tier == OPPONENT else -1
        out[slot, 1], out[slot, 2] = squashed_offset(other)


@helper
def _encode_memory(view: AgentView, own: Any, out: Array) -> None:
    for slot, sighting in enumerate(view.recalled):
        out[slot, 0] = freshness(sighting.detail)
        out[slot, 1], out[slot, 2] = squashed_offset(sighting)


@helper
def opponent_near(recalled: Array, move: Record) -> float:
    """1 where an opponent stands now, falling with a sighting's age and to 0 at 250 m from it."""
    most, out_of_reach = 0.0, move.length + HALF_WAY_METRES
    for seen in recalled:
        if seen.squared_distance > out_of_reach * out_of_reach:
            break
        east, north = seen.east - move.east * move.length, seen.north - move.north * move.length
        nearness = 1 - (east * east + north * north) * (1 / HALF_WAY_METRES**2)
        most = max(most, freshness(seen.detail) * nearness)
    return most


@helper
def _encode_neighbours(view: AgentView, own: Any, out: Array) -> None:
    state, agent = view.state, view.agent
    shared, step = view.world.team_specs[agent.team].shared_memory, state.game.step
    visits = state.visited_at[agent.memory]
    for slot in range(len(view.options) - 1):
        move = view.options[slot + 1]
        visited_at = visits[move.target]
        out[slot, 0], out[slot, 1], out[slot, 2] = 1, move.east, move.north
        out[slot, 3] = squashed(move.length, HALF_WAY_METRES)
        out[slot, 4] = shared & (visited_at == NEVER)
        out[slot, 5] = recency(step, visited_at) if shared else as_float32(0)
        out[slot, 6] = opponent_near(view.recalled, move)


@helper
def _encode_action_mask(view: AgentView, own: Any, out: Array) -> None:
    for action in range(MIN_MOVES):
        out[action, 0] = view.mask[action]
    for action in range(MIN_MOVES, len(out)):
        out[action, 0] = view.mask[action]


def standard_slices(moves: int, actions: int, all_tabulated: bool) -> dict[str, Slice]:
    """The slices that every game has. docs/observations.md describes their features."""
    arc_map = _encode_arc_map if all_tabulated else _encode_any_arc_map
    own = "alive", "heading_east", "heading_north", "time_left", "lead"
    exits = "open", "east", "north", "length", "unvisited", "recency", "opponent_near"
    return {
        "self": Slice(1, own, _encode_self),
        "arc_map": Slice(ARC_SLOTS, ARC_FEATURES, arc_map),
        "agent_arc": Slice(AGENT_SLOTS, ("side", "east", "north"), _encode_agent_arc),
        "memory": Slice(MEMORY_SLOTS, ("freshness", "east", "north"), _encode_memory),
        "neighbours": Slice(moves - 1, exits, _encode_neighbours),
        "action_mask": Slice(actions, ("legal",), _encode_action_mask),
    }
