"""The arc test, for sensors of a part's own."""

from roadtag.engine.arcs import in_arc
from roadtag.engine.jit import helper
from roadtag.engine.records import Record, Scene, World


@helper
def in_sight(scene: Scene, arc: Record, pose: int, node: int) -> bool:
    """Whether a sensor sees a node. `pose` is an agent's, or a fixed sensor's node's `stay`."""
    if not (0 <= node < len(scene.nodes) and 0 <= pose < len(scene.moves)):
        raise IndexError("in_sight() was given a node or a pose that is not on the map.")
    move = scene.moves[pose]
    here, there = scene.nodes[move.target], scene.nodes[node]
    return in_arc(arc, scene.hidden, move, node, there.x - here.x, there.y - here.y)


@helper
def reveal(world: World, game: int, number: int) -> None:
    """Let an agent's opponents know where it stands now."""
    if not 0 <= number < world.state.agents.shape[1]:
        raise IndexError("reveal() was given a number that is no agent's.")
    sighting = world.state.sightings[game, number]
    sighting.node = world.state.agents[game, number].node
    sighting.step = world.state.games[game].step
