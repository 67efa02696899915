"""Siege's start, what happens after the move, and its towers."""

import math

from roadtag import kit
from roadtag.games.siege.state import (
    BLUE,
    CAPTURE,
    DISCOVERED,
    DISCOVERY,
    FALSE,
    RED,
    TAG,
    TAGGED,
    UNCHECKED,
    Siege,
)
from roadtag.kit import Array, GameState, Inline, Kernel, Scratch, World, helper, routine

_DISCOVERY_POINTS, _TAG_POINTS, _CAPTURE_POINTS = 0.1, -0.5, 1.0
_DRAWS = 4
_ROUNDING = 1e-9
_APPROACH = 6
"""Attackers start this many hops outside the candidates' district, or up to twice as many."""


@helper
def _ring(steps: Array, least: int, most: int, found: Array) -> int:
    count = 0
    for node in range(len(steps)):
        found[count] = node
        count += least <= steps[node] <= most
    return count


@routine
def _furthest_of_a_few(state: GameState, pool: Array, others: Array) -> int:
    """A place in the pool, which tends to be far from the others."""
    chosen, most = 0, -1.0
    for _ in range(_DRAWS):
        drawn, room = kit.randint(state.game, len(pool)), math.inf
        for other in others:
            room = min(room, kit.squared_distance(state.nodes[pool[drawn]], state.nodes[other]))
        if room > most:
            chosen, most = drawn, room
    return chosen


@Kernel
def set_up(world: World, siege: Siege, scratch: Scratch, games: Array) -> None:
    """The candidates lie in one district. Defenders start on them, whichever are real."""
    for game in games:
        state, candidates, pool = kit.scene_of(world, game), siege.candidates[game], scratch.nodes
        steps = kit.hops_to(
            siege.hops, state.game.map, kit.randint(state.game, len(state.nodes)), scratch
        )
        count, flags = 0, siege.flags
        for number in range(len(candidates)):
            count = count or _ring(steps, 0, siege.spread, pool)
            drawn = _furthest_of_a_few(state, pool[:count], candidates[:number])
            candidates[number], count = pool[drawn], count - 1
            pool[drawn] = pool[count]
            siege.real[game, number] = kit.randint(state.game, len(candidates) - number) < flags
            flags -= siege.real[game, number]
        furthest = 0
        for node in range(len(steps)):
            furthest = max(furthest, steps[node])
        least = min(siege.spread + _APPROACH, furthest * 3 // 4)
        count = _ring(steps, least, least + _APPROACH, pool)
        turn = kit.randint(state.game, len(candidates))
        for number, agent in enumerate(state.agents):
            if agent.team == RED:
                kit.start_at(
                    state, agent, pool[_furthest_of_a_few(state, pool[:count], candidates)]
                )
            else:
                kit.start_at(state, agent, candidates[(number + turn) % len(candidates)])


@helper
def _pay(state: GameState, points: float) -> None:
    state.teams[RED].points += points
    state.teams[BLUE].points -= points


@helper
def _checks(state: GameState, siege: Siege, number: int, candidate: int) -> bool:
    agent, unit = state.agents[number], siege.units[number]
    return agent.alive and kit.sees_node(
        state, siege.skyline, siege.arcs[1], agent, unit, candidate
    )


@helper
def _discover(state: GameState, siege: Siege, game: int, attackers: Array) -> None:
    for number, node in enumerate(siege.candidates[game]):
        if siege.status[game, number] != UNCHECKED:
            continue
        seers = 0
        for index in range(len(attackers)):
            seers += _checks(state, siege, index, node)
        if seers:
            siege.status[game, number] = DISCOVERED if siege.real[game, number] else FALSE
        if seers and siege.real[game, number]:
            _pay(state, _DISCOVERY_POINTS)
            for index, agent in enumerate(attackers):
                if _checks(state, siege, index, node):
                    kit.emit(state, agent, DISCOVERY)
                    agent.credit += _DISCOVERY_POINTS / seers


@routine
def _can_tag(
    state: GameState, hops: kit.Hops, reach: int, number: int, attacker: int, scratch: Scratch
) -> bool:
    """For units, whose hops apart include the shares of the edges that they are on."""
    defender, road = state.agents[number], state.moves[state.agents[number].pose]
    apart = kit.hops_from(state, attacker, kit.hops_to(hops, state.game.map, road.target, scratch))
    if not (defender.on_node or defender.flies):
        behind = state.travel[number].end
        back = kit.hops_to(hops, state.game.map, road.source, scratch)
        apart = min(apart + 1 - behind, kit.hops_from(state, attacker, back) + behind)
    near = apart <= reach + _ROUNDING or kit.passed(state, number, attacker)
    return bool(near and defender.tags and not state.agents[attacker].flies)


@helper
def _tag(
    state: GameState, siege: Siege, game: int, attackers: Array, defenders: Array, scratch: Scratch
) -> None:
    """Every pair gains 1, so there are as many as can be; a little noise settles ties."""
    costs, partners, contacts = siege.costs[game], siege.partners[game], 0
    for row, defender in enumerate(defenders):
        steps = kit.hops_to(siege.hops, state.game.map, defender.node, scratch)
        for column, attacker in enumerate(attackers):
            costs[row, column] = math.inf
            near = steps[attacker.node] <= siege.tag_hops
            if len(state.travel):
                near = _can_tag(
                    state, siege.hops, siege.tag_hops, len(attackers) + row, column, scratch
                )
            if defender.alive and attacker.alive and near:
                costs[row, column] = kit.uniform(state.game) / (2 * len(costs)) - 1
                contacts += 1
    if contacts:
        kit.assign(costs, siege.ledger[game], partners)
        for row, defender in enumerate(defenders):
            if partners[row] != kit.NOBODY:
                attacker = attackers[partners[row]]
                kit.emit(state, attacker, TAGGED)
                kit.emit(state, defender, TAG)
                attacker.alive = defender.alive = False
                attacker.credit += _TAG_POINTS
                defender.credit -= _TAG_POINTS
                _pay(state, _TAG_POINTS)


@helper
def _capture(state: GameState, siege: Siege, game: int, attackers: Array, scratch: Scratch) -> None:
    for number, node in enumerate(siege.candidates[game]):
        if siege.status[game, number] == DISCOVERED:
            steps = kit.hops_to(siege.hops, state.game.map, node, scratch)
            for index, agent in enumerate(attackers):
                near = kit.hops_from(state, index, steps) <= siege.capture_hops + _ROUNDING
                if agent.alive and agent.captures and near:
                    kit.emit(state, agent, CAPTURE)
                    agent.alive = False
                    agent.credit += _CAPTURE_POINTS
                    _pay(state, _CAPTURE_POINTS)


@helper
def _anyone_left(team: Array) -> bool:
    """Harmless drones are never removed, and could not change the outcome."""
    left = False
    for agent in team:
        left |= agent.alive & (not kit.is_harmless(agent))
    return left


@Kernel
def apply_rules(world: World, siege: Siege, scratch: Scratch, games: Array) -> None:
    """Discovery, tags, captures, in that order."""
    for game in games:
        state, split = kit.scene_of(world, game), world.team_specs[RED].size
        attackers, defenders = state.agents[:split], state.agents[split:]
        _discover(state, siege, game, attackers)
        _tag(state, siege, game, attackers, defenders, scratch)
        _capture(state, siege, game, attackers, scratch)
        if not (_anyone_left(attackers) and _anyone_left(defenders)):
            kit.end(state)


@Inline
def watch(world: World, siege: Siege, scratch: Scratch, game: int) -> None:
    """Red sees every defender, and a tower stands on each candidate."""
    state = kit.scene_of(world, game)
    for number, agent in enumerate(state.agents):
        for tower in siege.candidates[game, : len(siege.candidates[game]) * agent.alive]:
            arc, unit = siege.arcs[0], siege.units[number]
            if agent.team == BLUE or kit.seen_from_node(
                state, siege.skyline, arc, agent, unit, tower
            ):
                kit.reveal(world, game, number)
                break
