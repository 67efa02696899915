"""What each forager senses by itself, and what it may do."""

import math

from roadtag import kit
from roadtag.games.forage.rules import has_stones_for
from roadtag.games.forage.state import (
    DROP,
    KINDS,
    MOST_IN_A_HEAP,
    PLAYERS,
    RECRUIT,
    RECRUITED,
    RITUAL,
    TAKE,
    Forage,
)
from roadtag.kit import Inline, Scratch, World, helper


@helper
def _spot_stones(world: World, forage: Forage, game: int, number: int, scratch: Scratch) -> None:
    """Find the nearest other node in the agent's arc with each kind of stone."""
    state, unit, nearest = kit.scene_of(world, game), forage.units[number], scratch.distances
    agent, spotted = state.agents[number], forage.foragers[game, number].spotted
    for kind in range(KINDS):
        spotted[kind], nearest[kind] = -1, math.inf
    if not agent.alive:
        return
    count = kit.nodes_around(world.maps, state.game.map, agent, unit.arc_map.range, scratch.nodes)
    for node in scratch.nodes[:count]:
        if (
            forage.any_stones[game, node]
            and (node != agent.node or not agent.on_node)
            and kit.sees_node(state, forage.skyline, unit.arc_map, agent, unit, node)
        ):
            squared = kit.squared_distance(agent, state.nodes[node])
            for kind in range(KINDS):
                if forage.heaps[game, node, kind] and squared < nearest[kind]:
                    spotted[kind], nearest[kind] = node, squared


@Inline
def look(world: World, forage: Forage, scratch: Scratch, game: int) -> None:
    """Take each agent's own readings."""
    agents = world.state.agents[game]
    for number, agent in enumerate(agents):
        _spot_stones(world, forage, game, number, scratch)
        forager, company = forage.foragers[game, number], 0
        for other in agents[:PLAYERS]:
            company += agent.alive & other.alive & kit.share_a_node(agent, other)
        forager.company = company
        stands = agent.alive & agent.on_node
        for kind in range(KINDS):
            forager.underfoot[kind] = forage.heaps[game, agent.node, kind] * stands


@Inline
def allow(world: World, forage: Forage, scratch: Scratch, game: int) -> None:
    """Mask the actions that an agent's readings rule out."""
    in_play = PLAYERS + world.state.teams[game, 0].event_counts[RECRUITED]
    for number, forager in enumerate(forage.foragers[game]):
        legal = forage.legal[game, number, forage.first_action :]
        stands = world.state.agents[game, number].on_node
        for kind in range(KINDS):
            lying, carried = forager.underfoot[kind], forager.stones[kind]
            legal[TAKE + kind] &= (lying > 0) & (carried < MOST_IN_A_HEAP)
            legal[DROP + kind] &= (carried > 0) & (lying < MOST_IN_A_HEAP) & stands
        legal[RITUAL] &= has_stones_for(forager.underfoot, forager.level)
        legal[RECRUIT] &= number == 0 and stands and in_play < world.state.agents.shape[1]
