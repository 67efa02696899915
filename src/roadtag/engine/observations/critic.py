"""The slice `critic`, which hides nothing. docs/observations.md describes each feature."""

import math
from typing import Any

from roadtag.engine.jit import helper
from roadtag.engine.observations.slices import HALF_WAY_POINTS, AgentView, Slice, squashed
from roadtag.engine.observations.team_slices import HALF_WAY_AGENTS, nearness
from roadtag.engine.packed_maps import squared_distance
from roadtag.engine.records import Array

_FEATURES = """time_left lead red teammates opponents scoring_rate opposing_scoring_rate
    teammate_near opponent_near seen""".split()


@helper
def _encode_critic(view: AgentView, own: Any, out: Array) -> None:
    state, agent, row = view.state, view.agent, out[0]
    teammates, opponents, to_teammate, to_opponent = 0, 0, math.inf, math.inf
    for number, other in enumerate(state.agents):
        squared = squared_distance(agent, other) if other.alive else math.inf
        if other.team != agent.team:
            opponents, to_opponent = opponents + other.alive, min(to_opponent, squared)
        elif number != view.number:
            teammates, to_teammate = teammates + other.alive, min(to_teammate, squared)
    row[0], row[1], row[2] = view.time_left, view.lead, agent.team == 0
    row[3], row[4] = squashed(teammates, HALF_WAY_AGENTS), squashed(opponents, HALF_WAY_AGENTS)
    for team, record in enumerate(state.teams):
        # In points for each agent in 100 steps. The first few steps say little, and are damped.
        rate = 100 * record.score / (view.world.team_specs[team].size * (state.game.step + 20))
        row[5 + (team != agent.team)] = squashed(rate, HALF_WAY_POINTS)
    row[7], row[8] = nearness(min(to_teammate, 1e18)), nearness(min(to_opponent, 1e18))
    row[9] = view.world.state.sightings[view.game, view.number].step == state.game.step


CRITIC = Slice(1, tuple(_FEATURES), _encode_critic)
