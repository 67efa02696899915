"""What siege adds to the observation. docs/games.md describes each feature."""

import math
from typing import Any

from roadtag import kit
from roadtag.games.siege.state import BLUE, DISCOVERED, RED, UNCHECKED, Siege
from roadtag.kit import AgentView, Array, GameState, Inline, Record, Scratch, Slice, World, helper

_TARGETS = "flag", "candidate", "opponent"
_NONE = -1
_HALF_WAY_HOPS, _RECENT_STEPS = 5.0, 2


def slices(moves: int) -> dict[str, Slice]:
    """All describe an agent's three targets; see `find_targets`."""
    own = [f"{target}_{feature}" for target in _TARGETS for feature in ("near", "east", "north")]
    return {
        "siege": Slice(1, ("attacking", *own), _encode_siege),
        "approach": Slice(moves, (*(f"to_{t}" for t in _TARGETS), "contact"), _encode_approach),
        "team": Slice(kit.TEAM_SLOTS, tuple(f"{t}_near" for t in _TARGETS), _encode_team),
    }


@helper
def _nearer(state: GameState, agent: Record, wanted: bool, node: int, best: Any) -> Any:
    """The nearer of a node, if it is wanted, and the `best` so far, as (squared metres, node)."""
    if not wanted:
        return best
    squared = kit.squared_distance(agent, state.nodes[node])
    wins = (squared < best[0]) | ((squared == best[0]) & (node < best[1]))
    return (squared, kit.as_int64(node)) if wins else best


@Inline
def find_targets(world: World, siege: Siege, scratch: Scratch, game: int) -> None:
    """Find each agent's three targets. They are the nearest in a straight line of the flags that
    its team knows to be real, of the candidates that red has not checked, and of the opponents
    that were just seen."""
    state = kit.scene_of(world, game)
    for index, agent in enumerate(state.agents):
        flag = candidate = opponent = math.inf, kit.as_int64(_NONE)
        if agent.alive:
            for number, node in enumerate(siege.candidates[game]):
                status = siege.status[game, number]
                is_flag = siege.real[game, number] if agent.team == BLUE else status == DISCOVERED
                flag = _nearer(state, agent, is_flag, node, flag)
                candidate = _nearer(state, agent, status == UNCHECKED, node, candidate)
            others = world.team_specs[1 - agent.team]
            for number in range(others.first, others.first + others.size):
                seen = kit.sightings_of(state, agent.memory)[kit.as_index(number)]
                fresh = state.game.step - seen.step <= _RECENT_STEPS * (agent.team == BLUE)
                fresh &= not kit.is_harmless(state.agents[kit.as_index(number)])
                opponent = _nearer(state, agent, fresh, seen.node, opponent)
        targets = siege.targets[game, index]
        targets[0], targets[1], targets[2] = flag[1], candidate[1], opponent[1]


@helper
def _encode_siege(view: AgentView, siege: Siege, out: Array) -> None:
    out[0, 0] = view.agent.team == RED
    for kind, node in enumerate(siege.targets[view.game, view.number]):
        if node != _NONE:
            hops = kit.hops_to(siege.hops, view.state.game.map, node, view.scratch)[view.agent.node]
            out[0, 1 + 3 * kind] = _HALF_WAY_HOPS / (hops + _HALF_WAY_HOPS)
            kit.encode_offset(view.agent, view.state.nodes[node], out[0], 2 + 3 * kind)


@helper
def _encode_approach(view: AgentView, siege: Siege, out: Array) -> None:
    for kind, node in enumerate(siege.targets[view.game, view.number]):
        if node != _NONE:
            hops = kit.hops_to(siege.hops, view.state.game.map, node, view.scratch)
            for action, move in enumerate(view.options):
                out[action, kind] = kit.progress_towards(view, move, hops, node)
                out[action, 3] = (kind == 2) & (hops[move.target] <= siege.tag_hops + 1)


@helper
def _encode_team(view: AgentView, siege: Siege, out: Array) -> None:
    for slot, teammate in enumerate(kit.nearest_teammates(view)):
        for kind, node in enumerate(siege.targets[view.game, teammate.detail]):
            if node != _NONE:
                hops = kit.hops_to(siege.hops, view.state.game.map, node, view.scratch)
                out[slot, kind] = _HALF_WAY_HOPS / (hops[teammate.node] + _HALF_WAY_HOPS)


@helper
def _encode_node(
    state: GameState, siege: Siege, game: int, agent: Record, node: int, out: Array
) -> None:
    for number, candidate in enumerate(siege.candidates[game]):
        if candidate == node:
            status = siege.status[game, number]
            out[0] = siege.real[game, number] if agent.team == BLUE else status == DISCOVERED
            out[1] = status == UNCHECKED


NODE_FEATURES = kit.NodeFeatures(("flag", "candidate"), _encode_node)
