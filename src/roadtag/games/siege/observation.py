"""What siege adds to the observation."""

import math

from roadtag import kit
from roadtag.games.siege.state import BLUE, DISCOVERED, RED, UNCHECKED, Siege
from roadtag.kit import Array, Block, Kernel, Record, Scene, Scratch, World, helper, hops_to

_TARGETS = "flag", "candidate", "opponent"
_FLAG, _CANDIDATE, _OPPONENT = range(3)
_OWN, _EACH_MOVE = 1 + 3 * len(_TARGETS), len(_TARGETS) + 1
_HALF_WAY_HOPS, _RECENT_STEPS = 5.0, 2


def slices(moves: int) -> dict[str, Block]:
    """For the nearest in a straight line of the flags that the team knows to be real, of the
    candidates that red has not checked, and of the opponents just seen."""
    own = [f"{target}_{feature}" for target in _TARGETS for feature in ("near", "east", "north")]
    return {
        "siege": Block(1, ("attacking", *own)),
        "approach": Block(moves, (*(f"to_{target}" for target in _TARGETS), "contact")),
    }


@helper
def _nearness(hops: int) -> float:
    return _HALF_WAY_HOPS / (hops + _HALF_WAY_HOPS)


@helper
def _encode(
    scene: Scene, siege: Siege, agent: Record, kind: int, node: int, steps: Array, row: Array
) -> None:
    here, at = scene.nodes[agent.node], siege.at + 1 + 3 * kind
    row[at] = _nearness(steps[agent.node])
    kit.encode_offset(agent, scene.nodes[node], row, at + 1)
    for action in range(here.exits + 1):
        at = siege.at + _OWN + action * _EACH_MOVE
        there = steps[scene.moves[here.stay + action].target]
        row[at + kind] = max(1.0 * steps[agent.node] - there, -1.0)
        if kind == _OPPONENT:
            row[at + len(_TARGETS)] = there <= siege.tag_hops + 1


@helper
def _list_targets(world: World, siege: Siege, game: int, team: int, kind: int, found: Array) -> int:
    count, side = 0, world.sides[1 - team]
    if kind == _OPPONENT:
        for sighting in world.state.sightings[game, side.first : side.first + side.size]:
            found[count].node = sighting.node
            count += world.state.games[game].step - sighting.step <= _RECENT_STEPS * (team == BLUE)
        return count
    for number, node in enumerate(siege.candidates[game]):
        status, found[count].node = siege.status[game, number], node
        is_flag = siege.real[game, number] if team == BLUE else status == DISCOVERED
        count += is_flag if kind == _FLAG else status == UNCHECKED
    return count


@helper
def _nearest(scene: Scene, agent: Record, nodes: Array) -> int:
    nearest, least = nodes[0].node, math.inf
    for each in nodes:
        node = each.node
        squared = kit.squared_distance(agent, scene.nodes[node])
        nearer = (squared < least) | ((squared == least) & (node < nearest))
        nearest, least = node if nearer else nearest, min(least, squared)
    return int(nearest)


@Kernel
def observe(
    world: World, siege: Siege, scratch: Scratch, games: Array, observations: Array
) -> None:
    """Write the slices."""
    for turn, game in enumerate(games):
        scene, targets = kit.scene_of(world, game), scratch.recent
        for row in observations[games[min(turn + 1, len(games) - 1)]]:
            kit.fetch_row(row[siege.at :])
        for team, side in enumerate(world.sides):
            for kind in range(len(_TARGETS)):
                count = _list_targets(world, siege, game, team, kind, targets)
                for number in range(side.first, side.first + side.size):
                    agent, row = scene.agents[number], observations[game, number]
                    row[siege.at] = team == RED
                    if count and agent.alive:
                        node = _nearest(scene, agent, targets[:count])
                        steps = hops_to(siege.hops, scene.game.map, node, scratch)
                        _encode(scene, siege, agent, kind, node, steps, row)
