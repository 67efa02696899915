"""Forage's start, and what happens after the move."""

import math

from roadtag import kit
from roadtag.games.forage.state import (
    AGENTS_NEEDED,
    DROP,
    DROPPED,
    KINDS,
    LEVELLED,
    MOST_IN_A_HEAP,
    PLAYERS,
    RECRUIT,
    RECRUITED,
    RITUAL,
    SHARES,
    STONES_NEEDED,
    TAKE,
    TOOK,
    TOP_LEVEL,
    Forage,
)
from roadtag.kit import Array, GameState, Kernel, Record, Scratch, World, helper, routine

_FEWEST = 3
"""A map has at least this many stones of each kind, which is the most that any ritual needs."""


@helper
def _grow(state: GameState, heaps: Array, stock: Record, kind: int) -> None:
    heap = heaps[kit.randint(state.game, len(state.nodes))]
    if heap[kind] < MOST_IN_A_HEAP:
        heap[kind] += 1
        stock.lying, stock.grown = stock.lying + 1, stock.grown + 1


@Kernel
def start(world: World, forage: Forage, scratch: Scratch, games: Array) -> None:
    """Stones lie at random. Helpers are out of the game until they are recruited."""
    for game in games:
        state = kit.scene_of(world, game)
        for kind, stock in enumerate(forage.stock[game]):
            stock.usual = max(_FEWEST, math.ceil(forage.density * len(state.nodes) * SHARES[kind]))
            for _ in range(stock.usual):
                _grow(state, forage.heaps[game], stock, kind)
        for number, agent in enumerate(state.agents):
            agent.alive = number < PLAYERS
            forage.foragers[game, number].level = agent.alive


@helper
def _carry(heap: Array, forager: Record, stock: Array, kind: int, count: int) -> bool:
    """Take a stone, or with a count of -1 drop one. Returns whether that could be done."""
    if not 0 <= heap[kind] - count <= MOST_IN_A_HEAP:
        return False
    heap[kind] -= count
    forager.stones[kind] += count
    stock[kind].lying -= count
    return True


@helper
def _in_random_order(state: GameState, chosen: Array, first: int, order: Array) -> int:
    """List the agents who chose one of six actions. They are shuffled, since they may compete."""
    count = 0
    for number in range(len(chosen)):
        if first <= chosen[number] < first + KINDS:
            other = kit.randint(state.game, count + 1)
            order[count] = order[other]
            order[other], count = number, count + 1
    return count


@helper
def has_stones_for(heap: Array, level: int) -> bool:
    """Whether a ritual from this level has its stones."""
    enough = 0 < level < TOP_LEVEL
    for kind in range(KINDS):
        enough &= heap[kind] >= STONES_NEEDED[level, kind]
    return enough


@routine
def _hold_ritual(state: GameState, forage: Forage, game: int, node: int, level: int) -> None:
    """All who can level up, are of this level and stand here rise together."""
    heap, foragers, gathered = forage.heaps[game, node], forage.foragers[game], 0
    for number in range(PLAYERS):
        gathered += _takes_part(state.agents[number], foragers[number], node, level)
    if gathered < AGENTS_NEEDED[level] or not has_stones_for(heap, level):
        return
    for kind, stock in enumerate(forage.stock[game]):
        heap[kind] -= STONES_NEEDED[level, kind]
        stock.lying -= STONES_NEEDED[level, kind]
        stock.used += STONES_NEEDED[level, kind]
    for number in range(PLAYERS):
        if _takes_part(state.agents[number], foragers[number], node, level):
            foragers[number].level += 1
            kit.emit(state, state.agents[number], LEVELLED)
            state.agents[number].credit += 1
            state.teams[0].points += 1


@helper
def _takes_part(agent: Record, forager: Record, node: int, level: int) -> bool:
    return bool(agent.alive and agent.on_node and agent.node == node and forager.level == level)


@helper
def _rituals(state: GameState, forage: Forage, game: int) -> None:
    """From the highest level down, so that nobody rises twice in a step."""
    for level in range(TOP_LEVEL - 1, 0, -1):
        for number in range(PLAYERS):
            agent, forager = state.agents[number], forage.foragers[game, number]
            begins = forage.chosen[game, number] == forage.first_action + RITUAL
            if begins and forager.level == level:
                _hold_ritual(state, forage, game, agent.node, level)


@helper
def _recruit(state: GameState) -> None:
    """Bring the next helper into the game, on the coordinator's node."""
    for agent in state.agents[PLAYERS:]:
        if not agent.alive:
            agent.alive = True
            kit.place(state, agent, state.agents[0].node)
            kit.emit(state, state.agents[0], RECRUITED)
            return


@Kernel
def apply_rules(world: World, forage: Forage, scratch: Scratch, games: Array) -> None:
    """Drops, takes, rituals, recruiting and growth, in that order."""
    for game in games:
        state = kit.scene_of(world, game)
        chosen, foragers = forage.chosen[game], forage.foragers[game]
        heaps, stock = forage.heaps[game], forage.stock[game]
        for verb, count, event in ((DROP, -1, DROPPED), (TAKE, 1, TOOK)):
            first = forage.first_action + verb
            for number in scratch.nodes[: _in_random_order(state, chosen, first, scratch.nodes)]:
                agent, kind = state.agents[number], chosen[number] - first
                if _carry(heaps[agent.node], foragers[number], stock, kind, count):
                    kit.emit(state, agent, event)
        any_ritual, lowest = False, TOP_LEVEL
        for action in chosen[:PLAYERS]:
            any_ritual |= action == forage.first_action + RITUAL
        if any_ritual:
            _rituals(state, forage, game)
        if chosen[0] == forage.first_action + RECRUIT:
            _recruit(state)
        for kind in range(KINDS):
            if kit.uniform(state.game) < forage.regrowth * (stock[kind].usual - stock[kind].lying):
                _grow(state, heaps, stock[kind], kind)
        for number, forager in enumerate(foragers):
            lowest = min(lowest, forager.level) if number < PLAYERS else lowest
            # Whatever an agent says next begins with its stones and its level.
            for kind in range(KINDS):
                forage.drafts[game, number, kind] = forager.stones[kind]
            forage.drafts[game, number, KINDS] = forager.level
        if lowest == TOP_LEVEL:
            kit.end(state)
