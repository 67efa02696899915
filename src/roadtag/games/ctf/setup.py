"""Lay out a new game: homes, flags and territories."""

from roadtag.engine.atlas import entries_of, nodes_around, scene_of, squared_distance
from roadtag.engine.jit import Kernel, helper
from roadtag.engine.placement import draw_homes
from roadtag.engine.records import Array, Atlas, Record, Scene, Scratch, World
from roadtag.engine.stepping import start_at
from roadtag.games.ctf.memory import guess_way_left
from roadtag.games.ctf.sites import (
    NEUTRAL,
    OURS,
    THEIRS,
    clear_site,
    estimate,
    ground,
    is_estimated,
    nearest_flag,
    set_ground,
    set_opposing_flag,
    way_left,
)
from roadtag.games.ctf.state import Ctf


@helper
def _lies_after(flag: Record, x: float, y: float) -> bool:
    return bool(flag.x > x or (flag.x == x and flag.y > y))


@helper
def _plant_flag(scene: Scene, flags: Array, count: int, home: int) -> None:
    """Add a flag to the `count` planted so far, keeping them in order of place."""
    x, y = scene.nodes[home].x, scene.nodes[home].y
    while count > 0 and _lies_after(flags[count - 1], x, y):
        flags[count] = flags[count - 1]
        count -= 1
    flags[count].x, flags[count].y, flags[count].node = x, y, home


@helper
def _claim_ground(atlas: Atlas, scene: Scene, radius: float, scratch: Scratch) -> None:
    """A node less than `radius` from a home is the nearest home's, unless the teams tie."""
    nearest = scratch.distances
    for node in range(len(scene.nodes)):
        nearest[node] = radius * radius
        clear_site(scene.sites[0, node])
        clear_site(scene.sites[1, node])
    for agent in scene.agents:
        ours, theirs = scene.sites[agent.team], scene.sites[1 - agent.team]
        set_opposing_flag(theirs[agent.home])
        for index in range(
            nodes_around(atlas, scene.game.map, scene.nodes[agent.node], radius, scratch.nodes)
        ):
            node = scratch.nodes[index]
            distance = squared_distance(agent, scene.nodes[node])
            if distance < nearest[node]:
                nearest[node] = distance
                set_ground(ours[node], OURS)
                set_ground(theirs[node], THEIRS)
            elif distance == nearest[node] and ground(ours[node]) != OURS:
                set_ground(ours[node], NEUTRAL)
                set_ground(theirs[node], NEUTRAL)


@helper
def _count_steps(scene: Scene, entries: Array, flags: Array, sites: Array, queue: Array) -> None:
    """Fill in the fewest steps from each node to any of the flags, searching backwards."""
    queued = 0
    for number in range(len(flags)):
        if not is_estimated(sites[flags[number].node]):
            estimate(sites[flags[number].node], number, 0.0)
            queue[queued] = flags[number].node
            queued += 1
    for position in range(len(scene.nodes)):
        node, reached = scene.nodes[queue[position]], sites[queue[position]]
        for entry in range(node.first_entry, node.first_entry + node.entries):
            source = entries[entry]
            if not is_estimated(sites[source]):
                estimate(sites[source], nearest_flag(reached), way_left(reached) + 1)
                queue[queued] = source
                queued += 1


@Kernel
def set_up(world: World, ctf: Ctf, scratch: Scratch, games: Array) -> None:
    """Draw the homes that are not given, and derive the rest from them."""
    for game in games:
        scene = scene_of(world, game)
        draw_homes(scene, ctf.territory_radius, scratch.moves, scratch)
        for agent in scene.agents:
            start_at(scene, agent, agent.home)
        _claim_ground(world.atlas, scene, ctf.territory_radius, scratch)
        scene.game.deadline = ctf.min_cycles
        for team in range(2):
            side = world.sides[team]
            flags = ctf.flags[game, side.first : side.first + side.size]
            for count in range(side.size):
                _plant_flag(scene, flags, count, scene.agents[side.first + count].home)
            if ctf.roads_known:
                entries = entries_of(world.atlas, scene.game.map)
                _count_steps(scene, entries, flags, scene.sites[1 - team], scratch.nodes)
            elif not ctf.shared_memory:
                guess_way_left(scene.nodes, scene.sites[1 - team], flags)
