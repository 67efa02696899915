"""Read the arcs of poses that are not in the tables. Only very long ranges need this."""

from roadtag.engine.arc_tables import first_row
from roadtag.engine.arcs import encode_arc, read_arc
from roadtag.engine.atlas import scene_of
from roadtag.engine.encoding import clear, encode_arc_map
from roadtag.engine.jit import Kernel, helper
from roadtag.engine.records import ArcTables, Array, Record, Scene, Scratch, World
from roadtag.engine.sensing import learn_move


@helper
def _read(world: World, tables: ArcTables, scratch: Scratch, scene: Scene, agent: Record) -> int:
    if not agent.alive or tables.poses[first_row(world, scene, agent.team) + agent.pose].last > 0:
        return 0
    arc = world.sides[agent.team].arc_map
    return read_arc(world.atlas, scene.game.map, arc, agent.pose, scratch)


@Kernel
def sense(world: World, tables: ArcTables, scratch: Scratch, games: Array) -> None:
    """Complete what `sensing.sense` has merged."""
    for game in games:
        scene = scene_of(world, game)
        for agent in scene.agents:
            known, learned = world.state.known[game, agent.team], False
            for index in range(_read(world, tables, scratch, scene, agent)):
                learned |= learn_move(known, scratch.moves[index])
            if learned:
                scene.teams[agent.team].last_discovery = scene.game.step


@Kernel
def encode(
    world: World, tables: ArcTables, scratch: Scratch, observations: Array, at: int, games: Array
) -> None:
    """Complete the `arc_map` slices, which begin `at` this place."""
    for game in games:
        scene = scene_of(world, game)
        for number, agent in enumerate(scene.agents):
            count, features = _read(world, tables, scratch, scene, agent), scratch.arc
            if count:
                clear(features)
                reading = scratch.moves[:count]
                encode_arc(scene.nodes, scene.moves, agent.node, reading, scratch.spots, features)
                encode_arc_map(features, observations[game, number], at)
