"""The layers that every game has."""

import math

import numpy as np

from roadtag.drawing import Canvas, Frame, Layer
from roadtag.drawing.canvas import sector
from roadtag.engine.records import Array
from roadtag.engine.teams import Arc
from roadtag.maps.lines import Lines
from roadtag.render.captions import CAPTIONS, TEAM_SYMBOLS
from roadtag.render.streets import streets_of
from roadtag.tactics import field_control

_TRAIL_STEPS, _TRAIL_OPACITIES = 4, (0.9, 0.4)
_RIM = np.linspace(0.95, math.tau - 0.95, 12)
# The teams differ in shape as well as colour: a drop and a dart, or at rest a disc and a diamond.
_MOVING_SYMBOLS = (
    Lines.of([[(11.5, 0), *6.5 * np.column_stack([np.cos(_RIM), np.sin(_RIM)]), (11.5, 0)]]),
    Lines.of([[(11.5, 0), (-7, 8), (-3.5, 0), (-7, -8), (11.5, 0)]]),
)


def _buildings(canvas: Canvas, frame: Frame) -> None:
    if frame.knows_roads and len(frame.map.buildings):
        canvas.polygons(frame.map.buildings)


def _roads(canvas: Canvas, frame: Frame) -> None:
    """Draw the roads at four widths, each for a range of zooms, so that they widen close up."""
    if len(edges := frame.new_edges):
        streets = streets_of(frame.map)
        edges, metre = np.unique(streets.canonical[edges]), 1 / streets.median_length
        for least, most, width in ((0, 8, 0.9), (8, 28, 1.3), (28, 70, 2), (70, 1e9, 3.2)):
            canvas.zoomed(least * metre, most * metre).roads(edges, width=width)


def _nodes(canvas: Canvas, frame: Frame) -> None:
    if frame.knows_roads:
        close = canvas.zoomed(24 / streets_of(frame.map).median_length)
        close.dots(frame.map.xy, width=4.5)


def _control(canvas: Canvas, frame: Frame) -> None:
    """Draw the roads that a team would reach first. A team's view uses only what it knows."""
    nodes, known = frame.replay.nodes[frame.step], frame.known_edges
    others = np.setdiff1d(frame.for_all_teams().numbers, frame.numbers)
    owners = field_control(frame.map, nodes[frame.numbers], nodes[others], known)
    owned = known & (owners[frame.map.edges] == 1).all(axis=1)
    canvas.roads(np.unique(streets_of(frame.map).canonical[owned]), opacity=0.55, width=2)


def _cones(canvas: Canvas, frame: Frame, arc: Arc, opacity: float, width: float) -> None:
    reach = min(arc.range, streets_of(frame.map).diagonal)  # The range may be infinite.
    moving, standing = frame.moving_and_standing
    canvas.riding(moving).polygons(sector(reach, arc.fov), opacity=opacity, width=width)
    if len(standing):
        # Fainter, since an agent at rest sees all round.
        canvas.riding(standing).polygons(sector(reach, math.tau), opacity=opacity / 2, width=width)


def _arc_map(canvas: Canvas, frame: Frame) -> None:
    _cones(canvas, frame, frame.team_spec.arc_map, 0.2, 0)
    edges = frame.sensed.edges
    canvas.roads(edges[streets_of(frame.map).is_canonical[edges]], opacity=0.7, width=1.5)


def _agent_arc(canvas: Canvas, frame: Frame) -> None:
    _cones(canvas, frame, frame.team_spec.agent_arc, 0.45, 1)
    if len(pairs := frame.sensed.sightings):
        lines = Lines(frame.map.xy[pairs.ravel()], np.arange(0, pairs.size + 1, 2))
        canvas.lines(lines, colour="accent", opacity=0.7, width=1)


def _neighbours(canvas: Canvas, frame: Frame) -> None:
    nodes = frame.map.edges[:, 1].take(frame.sensed.exits)
    canvas.dots(frame.map.xy.take(nodes, axis=0), width=3.5, opacity=0.9)


def _trails(canvas: Canvas, frame: Frame) -> None:
    walked = frame.replay.agent_steps["walked"][:, frame.replay.members[frame.team or ""]]
    for age, opacity in enumerate(_TRAIL_OPACITIES):
        end = max(frame.step + 1 - age * _TRAIL_STEPS, 0)
        edges: Array = walked[max(end - _TRAIL_STEPS, 0) : end]
        canvas.roads(edges[edges >= 0], opacity=opacity, width=2.6)
    canvas.wake(frame.numbers, opacity=_TRAIL_OPACITIES[0], width=2.6)


def _agents(canvas: Canvas, frame: Frame) -> None:
    kind = int(frame.team != frame.replay.team_specs[0].name)
    if frame.viewer in (None, frame.team):
        moving, standing = frame.moving_and_standing
        groups = [(canvas.riding(moving, pixels=True), _MOVING_SYMBOLS[kind])]
        if len(standing):
            groups.append((canvas.riding(standing, pixels=True), TEAM_SYMBOLS[kind]))
    else:  # A sensor gives an opponent's place, but not where it came from or is going.
        groups = [(canvas.at(frame.xy, pixels=True), TEAM_SYMBOLS[kind])]
    for there, shape in groups:
        there.polygons(shape)
        there.polygons(shape, colour="ink", width=1.3)


def _names(canvas: Canvas, frame: Frame) -> None:
    first = frame.replay.members[frame.team or ""].start
    for number in frame.numbers.tolist():
        canvas.riding([number], pixels=True).text((0, -18), number - first, 11, bold=True)


LAYERS = (
    Layer("buildings", _buildings, 10, "once", colour="building"),
    Layer("roads", _roads, 20, "adding", colour="road"),
    Layer("nodes", _nodes, 25, "once", colour="road"),
    Layer("control", _control, 28, teams="each", visible=False, heavy=True),
    Layer("arc_map", _arc_map, 30, teams="own"),
    Layer("agent_arc", _agent_arc, 32, teams="own"),
    Layer("neighbours", _neighbours, 34, teams="own"),
    Layer("trails", _trails, 50, teams="own"),
    Layer("agents", _agents, 70, teams="each"),
    Layer("names", _names, 72, teams="own", visible=False),
    *CAPTIONS,
)
