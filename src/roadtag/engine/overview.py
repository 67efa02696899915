"""The global state: a whole game as one vector, for centralised critics."""

import numpy as np

from roadtag.engine.atlas import scene_of
from roadtag.engine.batch_view import Games
from roadtag.engine.encoding import HALF_WAY_POINTS
from roadtag.engine.engine import Engine
from roadtag.engine.jit import Kernel
from roadtag.engine.records import Array, World
from roadtag.engine.stepping import lead_of

_EACH_AGENT = 7


def global_state(engine: Engine) -> Array:
    """Each agent's place, heading, home and `agent_state`; the time left and red's lead; then what
    each part's `state` gives."""
    plan = engine.blueprint
    state = np.empty((plan.num_games, _EACH_AGENT * len(plan.agents) + 2), np.float32)
    plan.call(_describe, engine.world, state)
    games = Games(engine, plan.all_games, "state")
    state[:, _EACH_AGENT - 1 : -2 : _EACH_AGENT] = plan.game.main.agent_state(games)
    more = [
        np.reshape(part.state(games), (len(state), -1)) for part in plan.game.parts if part.state
    ]
    return np.hstack([state, *more], dtype=np.float32) if more else state


@Kernel
def _describe(world: World, state: Array) -> None:
    for game in range(len(state)):
        scene, row = scene_of(world, game), state[game]
        info = world.atlas.maps[scene.game.map]
        half_span = max(info.columns, info.rows) * info.cell_size / 2
        for number, agent in enumerate(scene.agents):
            at, pose = number * _EACH_AGENT, scene.moves[agent.pose]
            for first, place in ((at, scene.nodes[agent.node]), (at + 4, scene.nodes[agent.home])):
                row[first] = (place.x - info.west) / half_span - 1
                row[first + 1] = (place.y - info.south) / half_span - 1
            row[at + 2], row[at + 3] = pose.east, pose.north
        total, length = 0.0, min(scene.game.deadline, scene.game.max_cycles)
        for team in scene.teams:
            total += team.score
        lead = lead_of(scene.teams[0].score, total)
        row[-2] = max(1 - scene.game.step / max(length, 1), 0.0)
        row[-1] = lead / (abs(lead) + HALF_WAY_POINTS)
