"""For games whose parts bar some moves, or add actions. Other games run none of this."""

from roadtag.engine.atlas import scene_of
from roadtag.engine.jit import Kernel
from roadtag.engine.records import Array, World
from roadtag.engine.stepping import open_exits

MASKED = -1


@Kernel
def open_actions(world: World, legal: Array, moves: int, games: Array) -> None:
    """Allow each agent's exits, and every added action. The parts then take some away."""
    for game in games:
        scene = scene_of(world, game)
        for number, agent in enumerate(scene.agents):
            row, exits = legal[game, number], open_exits(scene, agent)
            for action in range(len(row)):
                row[action] = (action <= exits) | (agent.alive & (action >= moves))


@Kernel
def choose(
    legal: Array, actions: Array, chosen: Array, steps: Array, moves: int, games: Array
) -> None:
    """Note each legal action in `chosen`, and in `steps` what it means for the move."""
    for game in games:
        for number in range(actions.shape[1]):
            action = actions[game, number]
            allowed = legal[game, number, action]
            chosen[game, number] = action if allowed else 0
            steps[game, number] = (action if action < moves else 0) if allowed else MASKED


@Kernel
def write_masks(legal: Array, observations: Array, masks: Array, at: int, games: Array) -> None:
    """Into the masks, and the slice that begins `at` this place."""
    for game in games:
        for number in range(legal.shape[1]):
            row = observations[game, number, at:]
            mask = masks[game, number]
            own = legal[game, number]
            for action in range(len(own)):
                row[action] = mask[action] = own[action]
