"""The state of a batch: one block of memory, viewed as arrays. So saving it is a single copy."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from roadtag.engine.cache_hints import LINE_BYTES
from roadtag.engine.fields import Field
from roadtag.engine.hops import Hops
from roadtag.engine.observations.layout import Layout
from roadtag.engine.records import (
    AGENT,
    GAME,
    NEARBY,
    SIGHTING,
    TEAM,
    TRAVEL,
    Array,
    BatchState,
    Scratch,
    World,
)
from roadtag.engine.sensors.sensing import AGENT_SLOTS
from roadtag.engine.sensors.skyline import Skyline
from roadtag.engine.team_view import TeamView, UnitView, unit_view_of, view_of
from roadtag.errors import SettingsError
from roadtag.maps import RoadMap

MAX_BATCH_BYTES = 16 * 2**30


class EnvInfo(Protocol):
    """What is fixed about an env. `Part.bind` is given one."""

    maps: Sequence[RoadMap]
    """The maps that games draw from."""
    agents: list[str]
    """The agents' names, red's first."""
    team_names: list[str]
    members: list[slice]
    """Each team's place on the agents axis."""
    events: tuple[str, ...]
    """The name of each event. Its place here is its number, which `emit` takes."""
    num_moves: int
    """How many of the actions are moves, staying included."""
    action_numbers: dict[str, int]
    """The number of each action that a part adds."""
    layout: Layout
    """The slices of the default observation."""
    fields: dict[str, Field]
    roads_known: bool
    is_mixed: bool
    """Whether the game has units, a radio or a sensor that misses."""
    num_memories: int

    @property
    def unit_records(self) -> Array:
        """A `UNIT` record for each agent, with its speed and its own two sensors."""

    @property
    def skyline(self) -> Skyline | None:
        """The buildings as `sees_node` takes them, or None where they are in nobody's way."""

    @property
    def hops(self) -> Hops:
        """The table that `hops_to` takes."""

    @property
    def road_lengths(self) -> Array:
        """The metres along the road of each move. A map's begin at its `first_move`."""

    @property
    def new_scratch(self) -> Callable[[], Scratch]:
        """Call it for working space, such as a policy needs."""


class StateLayout:
    """Where each array of a batch's state lies in its block."""

    def __init__(self, spec: EnvInfo, num_games: int) -> None:
        teams, agents, memories = len(spec.members), len(spec.agents), spec.num_memories
        nodes = max(city.num_nodes for city in spec.maps)
        moves = max(city.num_nodes + city.num_edges for city in spec.maps)
        shared = {
            "games": Field((), GAME),
            "teams": Field((teams,), TEAM),
            "agents": Field((agents,), AGENT),
            "in_view": Field((agents, AGENT_SLOTS), NEARBY),
            "by_x": Field((agents,), np.uint32),
            "sightings": Field((agents * (1 + memories - teams),), SIGHTING),
            "known": Field((memories, moves // 64 + 1), np.int64),
            "visited_at": Field((memories, nodes), np.int32),
            "travel": Field((agents * spec.is_mixed,), TRAVEL),
        }
        self.arrays: list[tuple[tuple[int, ...], np.dtype[Any], int]] = []
        self.num_games, self.bytes = num_games, 0
        for shape, dtype, *_ in [
            *map(shared.__getitem__, BatchState._fields),
            *spec.fields.values(),
        ]:
            self.arrays.append(((num_games, *shape), np.dtype(dtype), self.bytes))
            size = num_games * math.prod(shape) * np.dtype(dtype).itemsize
            self.bytes += -(-size // LINE_BYTES) * LINE_BYTES
        self._games = f"{num_games:,} games of {agents} agents on {nodes:,} nodes"
        self.require_room(num_games * agents * spec.layout.size * 4)

    def require_room(self, more_bytes: int) -> None:
        """Raise `SettingsError` if the state and so many more bytes are over the limit."""
        if (needed := self.bytes + more_bytes) > MAX_BATCH_BYTES:
            raise SettingsError(
                f"{self._games} need {needed / 2**30:,.0f} GB; the limit is 16. Lower num_envs, "
                "or crop the map."
            )

    def view_state(self, block: Array) -> tuple[BatchState, list[Array]]:
        """View a block of bytes as the engine's state, and as the parts' fields in their order."""
        arrays = [np.ndarray(shape, dtype, block, start) for shape, dtype, start in self.arrays]
        shared = len(BatchState._fields)
        return BatchState(*arrays[:shared]), arrays[shared:]


class Batch:
    """The live arrays of a batch of games: the `world`, and the parts' `fields` by name."""

    def __init__(self, spec: EnvInfo, world: World, fields: Mapping[str, Array]) -> None:
        self.spec, self.world, self.fields = spec, world, fields
        no_actions = np.empty((*world.state.agents.shape, 0), np.bool_)
        self.legal = fields.get("legal", no_actions)

    def view(self, team: int | None) -> TeamView:
        """What a team knows, or with None what the rules do."""
        return view_of(self.world, self.legal, self.spec.roads_known, self.spec.members, team)

    def unit_view(self, team: int) -> UnitView:
        """What each of a team's agents is, and what it knows."""
        return unit_view_of(self.world, self.spec.unit_records, self.spec.members, team)

    @cached_property
    def whole_view(self) -> TeamView:
        """The view of the rules, which has every agent."""
        return self.view(None)

    def knowledge(self, team: int) -> dict[str, Array]:
        """Live views of the fields that a team may read. Those by agent have its agents' rows."""
        spec, known = self.spec, {}
        for name, field in spec.fields.items():
            if field.known_to in ("team", "agent"):
                known[name] = self.fields[name][:, spec.members[team]]
            elif field.known_to == "all" or spec.team_names[team] in field.known_to:
                known[name] = self.fields[name].view()
            if name in known:
                known[name].flags.writeable = field.writable
        return known
