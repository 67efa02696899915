"""The optional slices of every game with shared memory: `team`, `moves` and `context`.

`moves` and `context` hold angles and distances, and no compass direction. So a network that reads
them plays a rotated city the same, and has no geometry to work out for itself.
docs/observations.md describes each feature.
"""

import math
from typing import Any

from roadtag.engine.jit import as_float32, as_index, as_int64, helper
from roadtag.engine.movement import lead_of
from roadtag.engine.observations.others import (
    clear_reach,
    find_nearest,
    mark_reach,
    nearest_opponents,
    nearest_teammates,
)
from roadtag.engine.observations.slices import (
    AgentView,
    Slice,
    encode_offset,
    freshness,
    opponent_near,
    recency,
    squashed,
)
from roadtag.engine.records import NEVER, Array, Record
from roadtag.engine.sensors.nearest import HALF_WAY_METRES, squashed_offset
from roadtag.engine.sensors.recall import MEMORY_SLOTS
from roadtag.engine.sensors.sensing import knows

TEAM_SLOTS = MEMORY_SLOTS
HALF_WAY_AGENTS = 5.0
_HOPS = 3
_TEAM = "present east north heading_east heading_north home_east home_north".split()
_MOVES = """stay length straight_on unvisited recency junction opponent_near towards_opponent
    towards_second_opponent towards_teammate teammate_there
    seen_0_hops seen_1_hop seen_2_hops seen_3_hops
    recalled_0_hops recalled_1_hop recalled_2_hops recalled_3_hops""".split()
_SEEN, _RECALLED = _MOVES.index("seen_0_hops"), _MOVES.index("recalled_0_hops")
_CONTEXT = """time_left lead ahead moving team_size teammate_near second_teammate_near
    opponent_near opponent_freshness opponent_waiting opponent_approaching
    second_opponent_near second_opponent_freshness second_opponent_waiting
    second_opponent_approaching""".split()
_OPPONENTS, _EACH_OPPONENT = _CONTEXT.index("opponent_near"), 4


def team_slices(moves: int) -> dict[str, Slice]:
    """Return the three slices, for a game with so many `moves`."""
    return {
        "team": Slice(TEAM_SLOTS, tuple(_TEAM), _encode_team, find_nearest),
        "moves": Slice(moves, tuple(_MOVES), _encode_moves, find_nearest),
        "context": Slice(1, tuple(_CONTEXT), _encode_context, find_nearest),
    }


@helper
def nearness(squared_distance: float) -> float:
    """Return 1 for a `squared_distance` of 0 square metres, 0.5 at 250 m, and 0 far away."""
    return 1 - squashed(math.sqrt(as_float32(squared_distance)), HALF_WAY_METRES)


@helper
def towards(move: Record, east: float, north: float) -> float:
    """Return the cosine between a `move` and the way to a place that lies `east` and `north`
    metres away. It is 0 for staying, and for a place that is right here."""
    length = math.sqrt(as_float32(east * east + north * north)) + as_float32(1e-6)
    return min(max(as_float32(move.east * east + move.north * north) / length, -1), 1)


@helper
def progress_towards(view: AgentView, move: Record, hops: Array, node: int) -> float:
    """Return by how many steps, from -1 to 1, a `move` of `view.options` nears `node`, whose row
    from `hops_to` is `hops`. For a drone it is the cosine to the straight line."""
    if view.agent.flies:
        goal = view.state.nodes[node]
        return towards(move, goal.x - view.agent.x, goal.y - view.agent.y)
    return float(max(as_int64(hops[move.source]) - as_int64(hops[move.target]), -1))


@helper
def _encode_team(view: AgentView, own: Any, out: Array) -> None:
    for slot, nearby in enumerate(nearest_teammates(view)):
        teammate = view.state.agents[nearby.detail]
        pose = view.state.moves[teammate.pose]
        out[slot, 0], out[slot, 3], out[slot, 4] = 1, pose.east, pose.north
        out[slot, 1], out[slot, 2] = squashed_offset(nearby)
        encode_offset(view.agent, view.state.nodes[teammate.home], out[slot], 5)


@helper
def _encode_towards(view: AgentView, others: Array, index: int, out: Array, column: int) -> None:
    if index < len(others):
        other = others[index]
        distance = math.sqrt(as_float32(other.squared_distance))
        # The cosine times the nearness, with the work that all moves share done once.
        scale = 0.999 * HALF_WAY_METRES / ((distance + HALF_WAY_METRES) * (distance + 1e-6))
        east, north = other.east * scale, other.north * scale
        for action in range(1, len(view.options)):
            move = view.options[as_index(action)]
            out[action, column] = move.east * east + move.north * north


@helper
def _encode_moves(view: AgentView, own: Any, out: Array) -> None:
    state, agent, scratch = view.state, view.agent, view.scratch
    count, known = len(view.options), state.known[agent.memory]
    teammates, opponents = nearest_teammates(view), nearest_opponents(view)
    out[0, 0] = 1
    for action in range(count):
        move, row = view.options[action], out[action]
        there, visited_at = state.nodes[move.target], state.visited_at[agent.memory, move.target]
        row[1] = squashed(move.length, HALF_WAY_METRES)
        row[2] = as_float32(move.east * view.heading[0] + move.north * view.heading[1])
        row[3], row[4] = visited_at == NEVER, recency(state.game.step, visited_at)
        exits = 0
        for onward in range(1, 5):  # A loop of fixed length has no branch to mispredict.
            exits += (onward <= there.exits) & knows(
                known, as_index(there.stay + min(onward, there.exits))
            )
        row[5], row[6] = exits * 0.25, opponent_near(view.recalled, move)
        for teammate in teammates[:2]:
            row[10] += (teammate.node == move.target) & (row[10] == 0)
    _encode_towards(view, opponents, 0, out, 7)
    _encode_towards(view, opponents, 1, out, 8)
    _encode_towards(view, teammates, 0, out, 9)
    for tier in range(2 if len(opponents) else 0):
        marked = mark_reach(state.nodes, state.moves, known, opponents, tier, _HOPS, scratch)
        for action in range(count if marked else 0):
            mark = scratch.marks[view.options[action].target]
            if mark:
                out[action, (_RECALLED if tier else _SEEN) + mark - 1] = 1
        clear_reach(scratch, marked)


@helper
def _encode_context(view: AgentView, own: Any, out: Array) -> None:
    state, agent, row = view.state, view.agent, out[0]
    row[0], row[1], row[2] = view.time_left, view.lead, squashed(lead_of(state, agent.team), 1)
    row[3] = agent.pose != state.nodes[agent.node].stay
    row[4] = squashed(view.world.team_specs[agent.team].size, HALF_WAY_AGENTS)
    for slot, teammate in enumerate(nearest_teammates(view)[:2]):
        row[5 + slot] = nearness(teammate.squared_distance)
    for slot, opponent in enumerate(nearest_opponents(view)[:2]):
        seen = view.sightings[opponent.detail]
        at, near = _OPPONENTS + _EACH_OPPONENT * slot, nearness(opponent.squared_distance)
        row[at], row[at + 1] = near, freshness(state.game.step - seen.step)
        row[at + 2] = squashed(seen.step - seen.since, 2)
        if seen.previous >= 0:
            before = state.nodes[seen.previous]
            closer = near - nearness((before.x - agent.x) ** 2 + (before.y - agent.y) ** 2)
            row[at + 3] = squashed(closer, 0.05)
