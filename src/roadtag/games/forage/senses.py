"""What each forager senses by itself, may do, and observes."""

import math

from roadtag import kit
from roadtag.games.forage import state
from roadtag.games.forage.rules import has_stones_for
from roadtag.games.forage.state import KINDS, MOST_IN_A_HEAP, PLAYERS, STONES_NEEDED, Forage
from roadtag.kit import Array, Block, Kernel, Record, Scene, Scratch, World, helper

_OWN = "level", "coordinator", "company"
_EACH_KIND = "carried", "underfoot", "needed", "spotted", "east", "north"
_OWN_WIDTH, _KIND_WIDTH = len(_OWN), len(_EACH_KIND)
SLICES = {"forager": Block(1, _OWN), "stones": Block(KINDS, _EACH_KIND)}


@helper
def _spot(
    world: World,
    scene: Scene,
    forage: Forage,
    game: int,
    agent: Record,
    spotted: Array,
    scratch: Scratch,
) -> None:
    arc, nearest = world.sides[0].arc_map, scratch.distances
    for kind in range(KINDS):
        spotted[kind], nearest[kind] = -1, math.inf
    count = (
        kit.nodes_around(world.atlas, scene.game.map, agent, arc.range, scratch.nodes)
        if agent.alive
        else 0
    )
    for node in scratch.nodes[:count]:
        if (
            forage.any_stones[game, node]
            and node != agent.node
            and kit.in_sight(scene, arc, agent.pose, node)
        ):
            squared = kit.squared_distance(agent, scene.nodes[node])
            for kind in range(KINDS):
                if forage.heaps[game, node, kind] and squared < nearest[kind]:
                    spotted[kind], nearest[kind] = node, squared


@Kernel
def look_and_allow(world: World, forage: Forage, scratch: Scratch, games: Array) -> None:
    """Take each agent's readings, and mask what they rule out."""
    for game in games:
        scene = kit.scene_of(world, game)
        for number, agent in enumerate(scene.agents):
            forager = forage.foragers[game, number]
            legal = forage.legal[game, number, forage.first_action :]
            _spot(world, scene, forage, game, agent, forager.spotted, scratch)
            forager.company = 0
            for other in scene.agents[:PLAYERS]:
                forager.company += agent.alive & other.alive & (other.node == agent.node)
            for kind in range(KINDS):
                lying = forage.heaps[game, agent.node, kind] * agent.alive
                carried = forager.stones[kind]
                forager.underfoot[kind] = lying
                legal[state.TAKE + kind] &= (lying > 0) & (carried < MOST_IN_A_HEAP)
                legal[state.DROP + kind] &= (carried > 0) & (lying < MOST_IN_A_HEAP)
            legal[state.RITUAL] &= has_stones_for(forager.underfoot, forager.level)
            legal[state.RECRUIT] &= number == 0 and scene.teams[0].tally[
                state.RECRUITED
            ] + PLAYERS < len(scene.agents)


@Kernel
def observe(
    world: World, forage: Forage, scratch: Scratch, games: Array, observations: Array
) -> None:
    """Write the slices."""
    for game in games:
        scene = kit.scene_of(world, game)
        for number, agent in enumerate(scene.agents):
            forager, row = forage.foragers[game, number], observations[game, number, forage.at :]
            row[0] = forager.level / state.TOP_LEVEL
            row[1] = number == 0
            row[2] = forager.company / PLAYERS
            for kind in range(KINDS if agent.alive else 0):
                at = _OWN_WIDTH + kind * _KIND_WIDTH
                row[at] = kit.squashed(forager.stones[kind], 3)
                row[at + 1] = kit.squashed(forager.underfoot[kind], 3)
                row[at + 2] = kit.squashed(STONES_NEEDED[forager.level, kind], 3)
                if forager.spotted[kind] >= 0:
                    row[at + 3] = 1
                    kit.encode_offset(agent, scene.nodes[forager.spotted[kind]], row, at + 4)
