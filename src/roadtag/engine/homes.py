"""Draw homes that are far enough apart.

Random nodes are tried first. If the map is too crowded for that, each home goes to the node with
most clearance, which is the squared distance to the nearest home so far.
"""

import math

from roadtag.engine.jit import helper, routine
from roadtag.engine.movement import start_at
from roadtag.engine.packed_maps import squared_distance
from roadtag.engine.records import Array, GameState, Scratch
from roadtag.engine.rng import randint

UNPLACED = -1
_REJECTION_DRAWS = 40
_SPREADING_ROUNDS = 8


@routine
def _clearance(state: GameState, node: int) -> float:
    """The squared distance from a node to the nearest home; negative if it is one."""
    least = math.inf
    for agent in state.agents:
        if agent.home == node:
            return -1.0
        if agent.home != UNPLACED:
            least = min(least, squared_distance(state.nodes[node], state.nodes[agent.home]))
    return least


@routine
def _add_home(state: GameState, number: int, home: int, clearances: Array) -> None:
    state.agents[number].home = home
    for node, place in enumerate(state.nodes):
        clearances[node] = min(clearances[node], squared_distance(place, state.nodes[home]))
    clearances[home] = -1.0


@helper
def _remove_home(state: GameState, number: int, clearances: Array) -> None:
    home, state.agents[number].home = state.agents[number].home, UNPLACED
    for node, place in enumerate(state.nodes):
        if node == home or clearances[node] == squared_distance(place, state.nodes[home]):
            clearances[node] = _clearance(state, node)


@routine
def _clearest_node(state: GameState, clearances: Array, enough: float) -> int:
    """A random node among those with enough clearance or, if none has, among those with most."""
    chosen, most, ties = 0, -math.inf, 0
    for node in range(len(state.nodes)):
        offered = min(clearances[node], enough)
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
def _spread_out(state: GameState, free: Array, enough: float, clearances: Array) -> None:
    """Place the rest where there is most room, then move homes apart while some are too close."""
    for node in range(len(state.nodes)):
        clearances[node] = _clearance(state, node)
    for number in free:
        if state.agents[number].home == UNPLACED:
            home = _clearest_node(state, clearances, enough)
            if clearances[home] < 0:  # Every node is taken, and opponents must not share one.
                home = _teammates_home(state, state.agents[number].team, home)
            _add_home(state, number, home, clearances)
    if len(state.agents) >= len(state.nodes):
        return
    for _ in range(_SPREADING_ROUNDS):
        cramped = False
        for number in free:
            _remove_home(state, number, clearances)
            home = _clearest_node(state, clearances, math.inf)
            cramped |= clearances[home] < enough
            _add_home(state, number, home, clearances)
        if not cramped:
            return


@helper
def _draw_by_rejection(state: GameState, free: Array, enough: float) -> bool:
    """The usual case, whose cost does not grow with the map. Returns whether it worked."""
    for number in free:
        for _ in range(_REJECTION_DRAWS):
            node = randint(state.game, len(state.nodes))
            if _clearance(state, node) >= enough:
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
    if not _draw_by_rejection(state, order[:count], apart * apart):
        _spread_out(state, order[:count], apart * apart, scratch.distances)
    for agent in state.agents:
        start_at(state, agent, agent.home)
