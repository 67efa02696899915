"""What capture the flag adds to the observation. docs/observations.md describes each feature."""

import math

from roadtag import kit
from roadtag.games.ctf.sites import (
    STEP,
    eighths_left,
    ground,
    has_opposing_flag,
    is_estimated,
    nearest_flag,
    way_left,
)
from roadtag.games.ctf.state import Ctf
from roadtag.kit import AgentView, Array, GameState, Record, Slice, helper


def slices(moves: int, roads_known: bool) -> dict[str, Slice]:
    """The first four add features to standard slices."""
    return {
        "self": Slice(1, ("ground", "way_left"), _encode_self),
        "agent_arc": Slice(4, ("ground",), _encode_agent_arc),
        "memory": Slice(4, ("ground",), _encode_memory),
        "neighbours": Slice(moves - 1, ("ground", "flag", "progress"), _encode_neighbours),
        "flags": Slice(2, ("east", "north", "distance"), _encode_flags),
        "routes": Slice(moves * roads_known, ("to_opposing_flag", "to_own_flag"), _encode_routes),
    }


@helper
def _encode_self(view: AgentView, ctf: Ctf, out: Array) -> None:
    if view.next_game != view.game:
        soon = view.next_state.agents[view.number]
        kit.prefetch_neighbours(view.next_state, soon, ctf.sites[view.next_game, soon.memory])
        kit.prefetch(ctf.flags[view.next_game], view.number)
        kit.prefetch(view.next_state.nodes, soon.home)
    here = ctf.sites[view.game, view.agent.memory, view.agent.node]
    out[0, 0], out[0, 1] = ground(here), kit.squashed(way_left(here), kit.HALF_WAY_STEPS)


@helper
def _encode_agent_arc(view: AgentView, ctf: Ctf, out: Array) -> None:
    for slot, other in enumerate(view.in_view):
        out[slot, 0] = ground(ctf.sites[view.game, view.agent.team, other.node])


@helper
def _encode_memory(view: AgentView, ctf: Ctf, out: Array) -> None:
    for slot, sighting in enumerate(view.recalled):
        out[slot, 0] = ground(ctf.sites[view.game, view.agent.team, sighting.node])


@helper
def _encode_neighbours(view: AgentView, ctf: Ctf, out: Array) -> None:
    agent, sites = view.agent, ctf.sites[view.game, view.agent.memory]
    for slot in range(len(view.options) - 1):
        move = view.options[slot + 1]
        here, there = sites[move.source], sites[move.target]
        out[slot, 0], out[slot, 1] = ground(there), has_opposing_flag(there)
        out[slot, 2] = kit.squashed(eighths_left(here) - eighths_left(there), STEP)
    if agent.flies:
        flag = _nearest_opposing_flag(view, ctf)
        for slot, move in enumerate(view.options[1:]):
            out[slot, 2] = kit.squashed(kit.towards(move, flag.x - agent.x, flag.y - agent.y), 1)


@kit.inline_jit
def _nearest_opposing_flag(view: AgentView, ctf: Ctf) -> Record:
    nearest = nearest_flag(ctf.sites[view.game, view.agent.memory, view.agent.node])
    first = view.world.team_specs[kit.as_index(1 - view.agent.team)].first
    return ctf.flags[view.game, kit.as_index(first + nearest)]


@helper
def _encode_flag(agent: Record, flag: Record, out: Array) -> None:
    east, north = kit.as_float32(flag.x - agent.x), kit.as_float32(flag.y - agent.y)
    distance = math.sqrt(east * east + north * north)
    divisor = distance + kit.as_float32(1e-9)  # An agent may stand on its home.
    out[0] = east / divisor
    out[1] = north / divisor
    out[2] = kit.squashed(distance, kit.HALF_WAY_METRES)


@helper
def _encode_flags(view: AgentView, ctf: Ctf, out: Array) -> None:
    """The nearest opposing flag, then the agent's home."""
    agent = view.agent
    _encode_flag(agent, _nearest_opposing_flag(view, ctf), out[0])
    _encode_flag(agent, view.state.nodes[kit.as_index(agent.home)], out[1])


@helper
def _encode_routes(view: AgentView, ctf: Ctf, out: Array) -> None:
    """Known roads are known to both teams, so the opponents' way left is ours to our own flags."""
    team = view.agent.team
    for action, move in enumerate(view.options):
        there = move.target
        out[action, 0] = kit.squashed(
            way_left(ctf.sites[view.game, team, there]), kit.HALF_WAY_STEPS
        )
        out[action, 1] = kit.squashed(
            way_left(ctf.sites[view.game, 1 - team, there]), kit.HALF_WAY_STEPS
        )


@helper
def _encode_node(
    state: GameState, ctf: Ctf, game: int, agent: Record, node: int, out: Array
) -> None:
    site = ctf.sites[game, agent.memory, node]
    out[0], out[1] = ground(site), has_opposing_flag(site)
    out[2] = has_opposing_flag(ctf.sites[game, 1 - agent.team, node])
    if is_estimated(site):
        here = ctf.sites[game, agent.memory, agent.node]
        out[3], out[4] = 1, kit.squashed(eighths_left(here) - eighths_left(site), 2 * STEP)


NODE_FEATURES = kit.NodeFeatures(
    ("ground", "flag", "own_flag", "estimated", "progress"), _encode_node
)
