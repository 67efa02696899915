"""The layers that need no particular game."""

import math
from collections.abc import Sequence

import numpy as np

from roadtag.drawing import Canvas, Frame, Layer
from roadtag.drawing.canvas import paired, sector
from roadtag.drawing.replay_data import points_of
from roadtag.engine.records import Array
from roadtag.engine.teams import TeamSpec
from roadtag.engine.units.tables import ground_reach
from roadtag.render.captions import CAPTIONS
from roadtag.render.streets import streets_of
from roadtag.render.unit_layers import KEY, RADIO
from roadtag.render.unit_symbols import symbols_of
from roadtag.tactics import field_control

_TRAIL_STEPS, _TRAIL_OPACITIES, _TRAIL_WIDTH = 4, (0.9, 0.4), 2.6
NO_CONTROL = "Control counts edges, so it is left out for units with speeds or roads of their own."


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


def has_control(teams: Sequence[TeamSpec]) -> bool:
    """Return whether any edge takes any agent of `teams` one step, as field control assumes."""
    return not any(kind.leaves_nodes or kind.roads for team in teams for kind in team.kinds)


def _control(canvas: Canvas, frame: Frame) -> None:
    """Draw the roads that a team would reach first. A team's view uses only what it knows."""
    if not has_control(frame.replay.team_specs):
        canvas.pinned(0.5, 1).text((0, -48), NO_CONTROL, 12, colour="muted")
        return
    nodes, known = frame.replay.nodes[frame.step], frame.known_edges
    others = np.setdiff1d(frame.for_all_teams().numbers, frame.numbers)
    owners = field_control(frame.map, nodes[frame.numbers], nodes[others], known)
    owned = known & (owners[frame.map.edges] == 1).all(axis=1)
    canvas.roads(np.unique(streets_of(frame.map).canonical[owned]), opacity=0.55, width=2)


def _cones(canvas: Canvas, frame: Frame, sensor: str, opacity: float, width: float) -> None:
    for kind, moving, standing in frame.by_kind:
        arc = getattr(kind, sensor)
        reach = ground_reach(arc, kind.altitude) if kind.altitude else arc.range
        reach = min(reach, streets_of(frame.map).diagonal)  # The range may be infinite.
        if len(moving):
            canvas.riding(moving).polygons(sector(reach, arc.fov), opacity=opacity, width=width)
        if len(standing) and reach >= 0:
            # Fainter, since a drone and an agent at rest see all round.
            disc = sector(reach, math.tau)
            canvas.riding(standing).polygons(disc, opacity=opacity / 2, width=width)


def _arc_map(canvas: Canvas, frame: Frame) -> None:
    _cones(canvas, frame, "arc_map", 0.2, 0)
    edges = frame.sensed.edges
    canvas.roads(edges[streets_of(frame.map).is_canonical[edges]], opacity=0.7, width=1.5)


def _agent_arc(canvas: Canvas, frame: Frame) -> None:
    _cones(canvas, frame, "agent_arc", 0.45, 1)
    if len(pairs := frame.sensed.pairs):
        canvas.lines(paired(frame.xy_of(pairs.ravel())), colour="accent", opacity=0.7, width=1)


def _neighbours(canvas: Canvas, frame: Frame) -> None:
    nodes = frame.map.edges[:, 1].take(frame.sensed.exits)
    canvas.dots(frame.map.xy.take(nodes, axis=0), width=3.5, opacity=0.9)


def _trails(canvas: Canvas, frame: Frame) -> None:
    replay, members = frame.replay, frame.replay.members[frame.team or ""]
    for age, opacity in enumerate(_TRAIL_OPACITIES):
        end = max(frame.step + 1 - age * _TRAIL_STEPS, 0)
        if replay.is_mixed:
            rows = replay.travel_steps[max(end - _TRAIL_STEPS - 1, 0) : end, members]
            _tracks(canvas, rows, opacity)
        else:
            edges: Array = replay.agent_steps["walked"][max(end - _TRAIL_STEPS, 0) : end, members]
            canvas.roads(edges[edges >= 0], opacity=opacity, width=_TRAIL_WIDTH)
    canvas.wake(frame.numbers, opacity=_TRAIL_OPACITIES[0], width=_TRAIL_WIDTH)


def _tracks(canvas: Canvas, travel_steps: Array, opacity: float) -> None:
    """Draw the way from each row of `travel_steps` to the next, but not a trip home."""
    origins, ends = points_of(travel_steps[:-1]), points_of(travel_steps[1:], "reached_")
    if (moved := (origins != ends).any(axis=-1)).any():
        steps, streets = travel_steps[1:][moved], streets_of(canvas.map)
        shares = steps["start"], steps["end"]
        lines = streets.tracks(steps["road"], *shares, origins[moved], ends[moved])
        canvas.lines(lines, opacity=opacity, width=_TRAIL_WIDTH)


def _agents(canvas: Canvas, frame: Frame) -> None:
    team = int(frame.team != frame.replay.team_specs[0].name)
    symbols = symbols_of(frame.team_spec.units, team)
    for symbol, (_, moving, standing) in zip(symbols, frame.by_kind, strict=True):
        if frame.viewer in (None, frame.team):
            for numbers in (moving, standing):
                if len(numbers):
                    symbol.draw(canvas.riding(numbers, pixels=True), numbers is moving)
        else:  # A sensor gives an opponent's place, but not where it came from or is going.
            numbers = np.sort(np.concatenate([moving, standing]))
            symbol.draw(canvas.at(frame.xy_of(numbers), pixels=True))


def _names(canvas: Canvas, frame: Frame) -> None:
    first = frame.replay.members[frame.team or ""].start
    for number in frame.numbers.tolist():
        canvas.riding([number], pixels=True).text((0, -18), number - first, 11, bold=True)


_LAYERS = (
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


def standard_layers(teams: Sequence[TeamSpec]) -> tuple[Layer, ...]:
    """Return the layers that any game between `teams` has, whatever its rules."""
    has_radio, has_units = any(team.radio for team in teams), any(team.units for team in teams)
    return *_LAYERS, *[RADIO] * has_radio, *[KEY] * has_units
