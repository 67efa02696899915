"""Lay out a new game: homes, flags and territories."""

from roadtag.engine.atlas import nodes_around, scene_of, squared_distance
from roadtag.engine.jit import Kernel, helper, routine
from roadtag.engine.placement import draw_homes
from roadtag.engine.records import Array, Atlas, Scene, Scratch, World
from roadtag.engine.stepping import place
from roadtag.games.ctf.state import NEUTRAL, UNESTIMATED, Ctf


@helper
def _plant_flag(scene: Scene, flags: Array, count: int, home: int) -> None:
    """Add a flag to the `count` planted so far, keeping them in order of place."""
    x, y = scene.nodes[home].x, scene.nodes[home].y
    while count > 0 and (flags[count - 1].x, flags[count - 1].y) > (x, y):
        flags[count] = flags[count - 1]
        count -= 1
    flags[count].x, flags[count].y, flags[count].node = x, y, home


@helper
def _claim_ground(atlas: Atlas, scene: Scene, sites: Array, radius: float, scratch: Scratch) -> None:
    """A node less than `radius` from a home is the nearest home's, unless the teams tie."""
    nearest = scratch.distances
    for node in range(len(scene.nodes)):
        nearest[node], sites[node].owner, sites[node].flags = radius * radius, NEUTRAL, 0
    for agent in scene.agents:
        sites[agent.home].flags |= 1 << agent.team
        for index in range(nodes_around(atlas, scene.game.map, agent, radius, scratch.nodes)):
            node = scratch.nodes[index]
            distance = squared_distance(agent, scene.nodes[node])
            if distance < nearest[node]:
                nearest[node], sites[node].owner = distance, agent.team
            elif distance == nearest[node] and sites[node].owner != agent.team:
                sites[node].owner = NEUTRAL


@routine
def _count_steps(scene: Scene, entries: Array, flags: Array, steps: Array, queue: Array) -> None:
    """Fill in the fewest steps from each node to any of the flags, searching backwards."""
    for node in range(len(scene.nodes)):
        steps[node] = UNESTIMATED
    queued = 0
    for flag in flags:
        if steps[flag.node] == UNESTIMATED:
            steps[flag.node], queue[queued] = 0, flag.node
            queued += 1
    for position in range(len(scene.nodes)):
        node = queue[position]
        first = scene.nodes[node].first_entry
        for entry in range(first, first + scene.nodes[node].entries):
            source = scene.moves[entries[entry]].source
            if steps[source] == UNESTIMATED:
                steps[source], queue[queued] = steps[node] + 1, source
                queued += 1


@Kernel
def set_up(world: World, ctf: Ctf, scratch: Scratch, homes: Array, games: Array) -> None:
    """Draw the homes that are not given, and derive the rest from them."""
    for game in games:
        scene = scene_of(world, game)
        draw_homes(scene, homes, ctf.territory_radius, scratch.moves, scratch)
        for agent in scene.agents:
            place(scene, agent, agent.home)
            agent.reached = agent.home
        _claim_ground(world.atlas, scene, ctf.sites[game], ctf.territory_radius, scratch)
        scene.game.deadline = ctf.min_cycles
        for team in range(2):
            side = world.sides[team]
            flags = ctf.flags[game, side.first : side.first + side.size]
            for count in range(side.size):
                _plant_flag(scene, flags, count, scene.agents[side.first + count].home)
            way_left = ctf.way_left[game, 1 - team]
            if ctf.roads_known:
                entries = world.atlas.entries[world.atlas.maps[scene.game.map].first_move :]
                _count_steps(scene, entries, flags, way_left, scratch.nodes)
            else:
                for node in range(len(scene.nodes)):
                    way_left[node] = UNESTIMATED
