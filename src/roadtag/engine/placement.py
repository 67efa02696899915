"""Draw homes that are far enough apart."""

import math

from roadtag.engine.atlas import squared_distance
from roadtag.engine.jit import helper, routine
from roadtag.engine.records import Array, Scene, Scratch
from roadtag.engine.streams import below

UNPLACED = -1
_BLIND_DRAWS = 40
_SPREADING_ROUNDS = 8


@routine
def _room_at(scene: Scene, node: int) -> float:
    """The squared distance from a node to the nearest home; negative if it is one."""
    room = math.inf
    for agent in scene.agents:
        if agent.home == node:
            return -1.0
        if agent.home != UNPLACED:
            room = min(room, squared_distance(scene.nodes[node], scene.nodes[agent.home]))
    return room


@routine
def _settle_at(scene: Scene, number: int, home: int, room: Array) -> None:
    scene.agents[number].home = home
    for node in range(len(scene.nodes)):
        room[node] = min(room[node], squared_distance(scene.nodes[node], scene.nodes[home]))
    room[home] = -1.0


@helper
def _uproot(scene: Scene, number: int, room: Array) -> None:
    home, scene.agents[number].home = scene.agents[number].home, UNPLACED
    for node in range(len(scene.nodes)):
        if node == home or room[node] == squared_distance(scene.nodes[node], scene.nodes[home]):
            room[node] = _room_at(scene, node)


@routine
def _roomiest(scene: Scene, room: Array, enough: float) -> int:
    """A random node among those with enough room or, if none has, among those with most."""
    chosen, most, ties = 0, -math.inf, 0
    for node in range(len(scene.nodes)):
        offered = min(room[node], enough)
        if offered > most:
            chosen, most, ties = node, offered, 1
        elif offered == most:
            ties += 1
            if below(scene.game, ties) == 0:
                chosen = node
    return chosen


@routine
def _teammates_home(scene: Scene, team: int, otherwise: int) -> int:
    """The home of a random teammate, if any has one."""
    chosen, count = otherwise, 0
    for agent in scene.agents:
        if agent.team == team and agent.home != UNPLACED:
            count += 1
            if below(scene.game, count) == 0:
                chosen = agent.home
    return chosen


@routine
def _crowd_in(scene: Scene, free: Array, enough: float, room: Array) -> None:
    """Place the rest where there is most room, then move homes apart while some are too close."""
    for node in range(len(scene.nodes)):
        room[node] = _room_at(scene, node)
    for number in free:
        if scene.agents[number].home == UNPLACED:
            home = _roomiest(scene, room, enough)
            if room[home] < 0:  # Every node is taken, and an opponent's home is a flag to score on.
                home = _teammates_home(scene, scene.agents[number].team, home)
            _settle_at(scene, number, home, room)
    if len(scene.agents) >= len(scene.nodes):
        return
    for _ in range(_SPREADING_ROUNDS):
        cramped = False
        for number in free:
            _uproot(scene, number, room)
            home = _roomiest(scene, room, math.inf)
            cramped |= room[home] < enough
            _settle_at(scene, number, home, room)
        if not cramped:
            return


@helper
def _draw_blindly(scene: Scene, free: Array, enough: float) -> bool:
    """The usual case, whose cost does not grow with the map. Returns whether it worked."""
    for number in free:
        for _ in range(_BLIND_DRAWS):
            node = below(scene.game, len(scene.nodes))
            if _room_at(scene, node) >= enough:
                scene.agents[number].home = node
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
def draw_homes(scene: Scene, apart: float, order: Array, scratch: Scratch) -> None:
    """Give a home to each agent that has none, `apart` metres from all others if the
    map has room for that. With more agents than nodes, teammates share homes."""
    count = 0
    for number in range(len(scene.agents)):
        if scene.agents[number].home == UNPLACED:
            # Shuffled, or the second team would always get the leftovers.
            other = below(scene.game, count + 1)
            order[count] = order[other]
            order[other] = number
            count += 1
    if len(scene.agents) > len(scene.nodes):
        _one_of_each_team_first(scene.agents, order[:count])
    if not _draw_blindly(scene, order[:count], apart * apart):
        _crowd_in(scene, order[:count], apart * apart, scratch.distances)
