"""Sense and encode for any game. One that needs more speed, as ctf does, may have its own."""

from typing import NamedTuple

from roadtag.engine import encoding
from roadtag.engine.arc_tables import first_row
from roadtag.engine.atlas import scene_of
from roadtag.engine.encoding import MEMORY_SLOTS, Exit, fetch_row
from roadtag.engine.jit import Kernel, helper
from roadtag.engine.layout import Layout
from roadtag.engine.recalling import recall, recent_sightings
from roadtag.engine.records import ArcTables, Array, Record, Scene, Scratch, World
from roadtag.engine.sensing import fetch_ahead, sense
from roadtag.engine.stepping import open_exits


def plain_layout(name: str, moves: int) -> Layout:
    """The slices that every game has."""
    return Layout(name, encoding.blocks_with(moves, (), (), ()))


_OFFSETS = encoding.offsets_of(plain_layout("", 1))
_AGENTS_AHEAD = 3


class Plain(NamedTuple):
    """What `perceive` takes as `own`."""

    mask_at: int
    shared_memory: bool


@helper
def _encode_exits(
    scene: Scene, plain: Plain, agent: Record, recalled: Array, row: Array, mask: Array
) -> None:
    encoding.allow(0, plain.mask_at, row, mask)
    for slot in range(open_exits(scene, agent)):
        encoding.allow(slot + 1, plain.mask_at, row, mask)
        at = _OFFSETS.neighbours + slot * _OFFSETS.exit_width
        move = scene.moves[scene.nodes[agent.node].stay + 1 + slot]
        encoding.encode_exit(
            scene.game.step, move, scene.sites[agent.team, move.target], recalled, row, at
        )
        if not plain.shared_memory:
            row[at + Exit.UNVISITED] = row[at + Exit.RECENCY] = 0


@Kernel
def perceive(
    world: World,
    plain: Plain,
    scratch: Scratch,
    tables: ArcTables,
    games: Array,
    sensing: bool,
    outputs: tuple[Array, Array] | None,
) -> None:
    """Sense and remember if `sensing`; then encode into `outputs`, unless that is None."""
    spots, ahead = scratch.spots[:MEMORY_SLOTS], 1 + _AGENTS_AHEAD // world.state.agents.shape[1]
    for turn, game in enumerate(games):
        scene, following = scene_of(world, game), games[min(turn + ahead, len(games) - 1)]
        upcoming = scene_of(world, following)
        if sensing:
            sense(scene, world, tables, scratch, game)
        if outputs is None:
            continue
        rows, masks = outputs[0][game], outputs[1][game]
        encoding.clear(rows)
        encoding.clear(masks)
        for team, side in enumerate(world.sides):
            others = world.sides[len(world.sides) - 1 - team]
            count = others.size * (len(world.sides) - 1) * plain.shared_memory
            sightings = world.state.sightings[game, others.first : others.first + count]
            recent = scratch.recent[: recent_sightings(scene, sightings, scratch.recent)]
            standing = encoding.standing(scene.game, scene.teams, team)
            arcs = tables.features[first_row(world, scene, team) :]
            for number in range(side.first, side.first + side.size):
                start, known = first_row(world, upcoming, team), world.state.known[following, team]
                fetch_ahead(upcoming, known, tables, start, upcoming.agents[number])
                fetch_row(outputs[0][following, number])
                agent, row = scene.agents[number], rows[number]
                recalled = spots[: recall(scene, agent, recent, spots) if agent.alive else 0]
                encoding.encode_self(agent, scene.moves[agent.pose], standing, row)
                if agent.alive:
                    encoding.encode_arc_map(arcs[agent.pose], row, _OFFSETS.arc_map)
                for slot, spot in enumerate(world.state.in_view[game, number, : agent.in_view]):
                    encoding.encode_seen(
                        spot, row, _OFFSETS.agent_arc + slot * _OFFSETS.agent_width
                    )
                for slot, spot in enumerate(recalled):
                    encoding.encode_recalled(
                        spot, row, _OFFSETS.memory + slot * _OFFSETS.agent_width
                    )
                _encode_exits(scene, plain, agent, recalled, row, masks[number])
