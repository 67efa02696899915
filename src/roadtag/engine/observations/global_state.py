"""The global state: a whole game as one vector, for centralised critics."""

from collections.abc import Mapping

import numpy as np

from roadtag.engine.engine import Engine
from roadtag.engine.games import Games
from roadtag.engine.jit import Kernel
from roadtag.engine.movement import lead_of, time_left
from roadtag.engine.observations.slices import HALF_WAY_POINTS, squashed
from roadtag.engine.packed_maps import scaled_position, scene_of
from roadtag.engine.records import Array, World
from roadtag.engine.units.travel import heading_of
from roadtag.errors import GameError, unknown

_EACH_AGENT = 7


def global_state(engine: Engine, numbers: Array) -> Array:
    """(games, features): each agent's position, heading, home and `alive`; the time left and red's
    lead; then what each part's `state` hook adds."""
    spec, games = engine.spec, Games(engine.batch, numbers, "state")
    vectors = [np.empty((len(games), _EACH_AGENT * len(spec.agents) + 2), np.float32)]
    _describe.call(engine.world, numbers, vectors[0])
    for _, hook in spec.hooks["state"]:
        added = given if isinstance(given := hook(games), Mapping) else {"game": given}
        for key in added.keys() - {"agents", "game"}:
            raise GameError(unknown("key of a state hook's dict", key, ["agents", "game"]))
        if "agents" in added:
            vectors[0][:, _EACH_AGENT - 1 : -2 : _EACH_AGENT] = added["agents"]
        if "game" in added:
            vectors.append(np.reshape(added["game"], (len(games), -1)))
    return np.hstack(vectors, dtype=np.float32) if len(vectors) > 1 else vectors[0]


@Kernel
def _describe(world: World, games: Array, vectors: Array) -> None:
    for turn, game in enumerate(games):
        state, row = scene_of(world, game), vectors[turn]
        info = world.maps.info[state.game.map]
        for number, agent in enumerate(state.agents):
            at, (east, north) = number * _EACH_AGENT, scaled_position(info, agent)
            # A road may bend out past the last of the nodes.
            row[at], row[at + 1] = min(max(east, -1), 1), min(max(north, -1), 1)
            row[at + 2], row[at + 3] = heading_of(state, number)
            row[at + 4], row[at + 5] = scaled_position(info, state.nodes[agent.home])
            row[at + 6] = agent.alive
        row[-2], row[-1] = time_left(state.game), squashed(lead_of(state, 0), HALF_WAY_POINTS)
