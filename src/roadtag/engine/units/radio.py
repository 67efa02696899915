"""Who can reach whom by radio, and the merging of their memories.

Teammates who reach each other know the same, so they share one memory: that of the first of them.
Nothing is copied until a group splits or two groups join. An agent's own memory never holds more
than that agent knows, so bringing it up to date is a merge too.
"""

import numpy as np

from roadtag.engine.jit import as_index, as_int64, helper, routine
from roadtag.engine.packed_maps import squared_distance
from roadtag.engine.records import NEVER, Array, GameState, Record, Scratch
from roadtag.engine.rng import as_uniform, scrambled
from roadtag.engine.sensors.recall import sightings_of
from roadtag.engine.sensors.sensing import node_hash

NO_MEMORY = -1
_UNREACHED = -1


@helper
def _are_linked(state: GameState, units: Array, number: int, other: int) -> bool:
    agent, teammate, unit = state.agents[number], state.agents[other], units[number]
    up = unit.altitude - units[other].altitude
    linked = agent.alive & teammate.alive
    linked &= squared_distance(agent, teammate) + up * up <= unit.radio_range * unit.radio_range
    if unit.radio_loss and linked:
        luck = scrambled(state.travel[number].luck + state.travel[other].luck)
        return bool(as_uniform(luck) >= unit.radio_loss)
    return bool(linked)


@helper
def _find_groups(
    state: GameState, units: Array, first: int, last: int, leaders: Array, queue: Array
) -> None:
    """Give each agent the first of the teammates that it reaches, directly or through others."""
    for number in range(first, last):
        leaders[as_index(number)] = _UNREACHED
    for leader in range(first, last):
        if leaders[as_index(leader)] != _UNREACHED:
            continue
        leaders[leader], state.travel[leader].link, queue[0], count = leader, -1, leader, 1
        while count:
            count -= 1
            number = as_index(queue[count])
            for index in range(leader + 1, last):
                other = as_index(index)
                if leaders[other] == _UNREACHED and _are_linked(state, units, number, other):
                    leaders[other], state.travel[other].link = leader, number
                    queue[count], count = other, count + 1


@helper
def _plan_merges(state: GameState, first: int, last: int, leaders: Array) -> bool:
    """Give each agent its new memory, and note what must be merged. Returns whether anything is."""
    own, changed = len(state.teams), False
    for index in range(first, last):
        number = as_index(index)
        agent, travel = state.agents[number], state.travel[number]
        before, now = as_int64(agent.memory), own + as_int64(leaders[number])
        has_left = leaders[as_index(before - own)] != leaders[number]
        travel.has_news = False
        travel.copied = before if has_left else NO_MEMORY
        brings_one = (has_left | (before == own + number)) & (now != own + number)
        travel.joined = own + number if brings_one else NO_MEMORY
        agent.memory, changed = now, changed | (now != before)
    return changed


@helper
def num_merges(state: GameState) -> int:
    """Return how many turns `merge_of` has in the game `state`. In most steps it is 0."""
    return int(2 * len(state.agents) * state.game.has_merged)


@helper
def merge_of(state: GameState, turn: int) -> tuple[int, int]:
    """Return the memory that took in another in this `turn` of this step of the game `state`, and
    then that other, or -1 if none did. A `remember` hook merges its own memories likewise.

    First each agent that has left its group takes a copy along. Then each memory that an agent has
    brought to a group is merged into that group's.
    """
    count = len(state.agents)
    if turn < count:
        return len(state.teams) + turn, as_int64(state.travel[turn].copied)
    return as_int64(state.agents[turn - count].memory), as_int64(state.travel[turn - count].joined)


@helper
def sensed_nodes(state: GameState, memory: int, word: int) -> range:
    """Return the nodes whose moves begin in this `word` of a `memory`'s `known` in the game
    `state`, or none if the word is empty. Going through all words finds every visited node, far
    sooner than going through all nodes."""
    if not state.known[memory, word] or 64 * word >= len(state.moves):
        return range(0)
    first, last = state.moves[64 * word], state.moves[min(64 * word + 63, len(state.moves) - 1)]
    return range(as_int64(first.source) + (first.source != first.target), as_int64(last.source) + 1)


@helper
def _merge_sighting(into: Record, source: Record) -> None:
    if source.step > into.step:
        into.x, into.y, into.node, into.step = source.x, source.y, source.node, source.step
        into.since, into.previous = source.since, source.previous
    elif source.step == into.step:
        into.since, into.previous = (
            min(into.since, source.since),
            max(into.previous, source.previous),
        )


@routine
def _merge(state: GameState, into: int, source: int) -> None:
    visited_at, theirs, new = state.visited_at[into], state.visited_at[source], np.uint64(0)
    for word in range(len(state.moves) // 64 + 1):
        state.known[into, word] |= state.known[source, word]
        for node in sensed_nodes(state, source, word):
            if theirs[as_index(node)] > visited_at[as_index(node)]:
                new ^= node_hash(node) if visited_at[as_index(node)] == NEVER else np.uint64(0)
                visited_at[as_index(node)] = theirs[as_index(node)]
    owner = state.travel[into - len(state.teams)]
    owner.visited_hash, owner.has_news = owner.visited_hash ^ new, owner.has_news | (new != 0)
    sightings, other = sightings_of(state, into), sightings_of(state, source)
    for number in range(len(sightings)):
        _merge_sighting(sightings[number], other[number])


@helper
def link_teammates(state: GameState, team_specs: Array, units: Array, scratch: Scratch) -> None:
    """Work out this step's groups, and give each the memories of all its members."""
    changed = False
    for spec in team_specs:
        first, last = spec.first, spec.first + spec.size
        if units[first].has_radio:
            _find_groups(state, units, first, last, scratch.moves, scratch.nodes)
            changed |= _plan_merges(state, first, last, scratch.moves)
        else:
            for travel in state.travel[first:last]:
                travel.link, travel.copied, travel.joined = -1, NO_MEMORY, NO_MEMORY
                travel.has_news = False
    state.game.has_merged = changed
    for turn in range(num_merges(state)):
        into, source = merge_of(state, turn)
        if source != NO_MEMORY:
            _merge(state, into, source)


@helper
def visited_hash(state: GameState, agent: Record) -> np.uint64:
    """Return the XOR of the `node_hash` of each visited node in the memory of `agent`, which is in
    the game `state`."""
    if agent.memory == agent.team:
        return state.teams[agent.team].visited_hash  # type: ignore[no-any-return]
    return state.travel[agent.memory - len(state.teams)].visited_hash  # type: ignore[no-any-return]
