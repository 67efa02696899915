"""Draw homes that are far enough apart."""

import math

from roadtag.engine.jit import helper, routine
from roadtag.engine.movement import start_at
from roadtag.engine.packed_maps import squared_distance
from roadtag.engine.records import Array, GameState, Scratch
from roadtag.engine.rng import randint

UNPLACED = -1
_BLIND_DRAWS = 40
_SPREADING_ROUNDS = 8


@routine
def _room_at(state: GameState, node: int) -> float:
    """The squared distance from a node to the nearest home; negative if it is one."""
    room = math.inf
    for agent in state.agents:
        if agent.home == node:
            return -1.0
        if agent.home != UNPLACED:
            room = min(room, squared_distance(state.nodes[node], state.nodes[agent.home]))
    return room


@routine
def _settle_at(state: GameState, number: int, home: int, room: Array) -> None:
    state.agents[number].home = home
    for node in range(len(state.nodes)):
        room[node] = min(room[node], squared_distance(state.nodes[node], state.nodes[home]))
    room[home] = -1.0


@helper
def _uproot(state: GameState, number: int, room: Array) -> None:
    home, state.agents[number].home = state.agents[number].home, UNPLACED
    for node in range(len(state.nodes)):
        if node == home or room[node] == squared_distance(state.nodes[node], state.nodes[home]):
            room[node] = _room_at(state, node)


@routine
def _roomiest(state: GameState, room: Array, enough: float) -> int:
    """A random node among those with enough room or, if none has, among those with most."""
    chosen, most, ties = 0, -math.inf, 0
    for node in range(len(state.nodes)):
        offered = min(room[node], enough)
        if offered > most:
            chosen, most, ties = node, offered, 1
        elif offered == most:
            ties += 1
            if randint(state.game, ties) == 0:
                chosen = node
    return chosen


@routine
def _teammates_home(state: GameState, team: int, otherwise: int) -> int:
    """The home of a random teammate, if any has one."""
    chosen, count = otherwise, 0
    for agent in state.agents:
        if agent.team == team and agent.home != UNPLACED:
            count += 1
            if randint(state.game, count) == 0:
                chosen = agent.home
    return chosen


@routine
def _crowd_in(state: GameState, free: Array, enough: float, room: Array) -> None:
    """Place the rest where there is most room, then move homes apart while some are too close."""
    for node in range(len(state.nodes)):
        room[node] = _room_at(state, node)
    for number in free:
        if state.agents[number].home == UNPLACED:
            home = _roomiest(state, room, enough)
            if room[home] < 0:  # Every node is taken, and an opponent's home is a flag to score on.
                home = _teammates_home(state, state.agents[number].team, home)
            _settle_at(state, number, home, room)
    if len(state.agents) >= len(state.nodes):
        return
    for _ in range(_SPREADING_ROUNDS):
        cramped = False
        for number in free:
            _uproot(state, number, room)
            home = _roomiest(state, room, math.inf)
            cramped |= room[home] < enough
            _settle_at(state, number, home, room)
        if not cramped:
            return


@helper
def _draw_blindly(state: GameState, free: Array, enough: float) -> bool:
    """The usual case, whose cost does not grow with the map. Returns whether it worked."""
    for number in free:
        for _ in range(_BLIND_DRAWS):
            node = randint(state.game, len(state.nodes))
            if _room_at(state, node) >= enough:
                state.agents[number].home = node
                break
        else:
            return False
    return True


@helper
def _one_of_each_team_first(agents: Array, order: Array) -> None:
    """Reorder the agents, so that each team gets a node of its own before they run out."""
    for first in range(min(2, len(order))):
        for later in range(first, len(order)):
            if agents[order[later]].team == first:
                order[first], order[later] = order[later], order[first]
                break


@helper
def draw_homes(state: GameState, apart: float, scratch: Scratch) -> None:
    """For a game's `setup`: start each agent of the game `state` on its home, drawn if it has none.

    Homes are `apart` metres from each other, as far as the map has room for that. With more agents
    than nodes, teammates share them. It works in `scratch`.
    """
    order, count = scratch.moves, 0
    for number in range(len(state.agents)):
        if state.agents[number].home == UNPLACED:
            # Shuffled, or the second team would always get the leftovers.
            other = randint(state.game, count + 1)
            order[count] = order[other]
            order[other] = number
            count += 1
    if len(state.agents) > len(state.nodes):
        _one_of_each_team_first(state.agents, order[:count])
    if not _draw_blindly(state, order[:count], apart * apart):
        _crowd_in(state, order[:count], apart * apart, scratch.distances)
    for agent in state.agents:
        start_at(state, agent, agent.home)
