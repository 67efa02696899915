"""Where raiders should fear to go."""

from roadtag.engine.jit import helper, routine
from roadtag.engine.records import NEVER, Array
from roadtag.engine.sensing import knows
from roadtag.games.ctf.sites import OURS, THEIRS, ground, has_opposing_flag
from roadtag.policies.astar.state import Squad, Tuning
from roadtag.policies.search import Chart

# An opponent seen standing still is a guard, and will be there long after a passer-by has gone.
_GUARD_MEMORY = 100
_PASSING_RISK = 0.6
_TRAP_RISK = 0.2


@helper
def update_tracks(sightings: Array, tracks: Array) -> None:
    """Note each new sighting, and whether the opponent was there before."""
    for number, sighting in enumerate(sightings):
        track = tracks[number]
        if sighting.step > track.step:
            track.still = sighting.node == track.node and track.step != NEVER
            track.node, track.step = sighting.node, sighting.step


@routine
def _paint_round(chart: Chart, centre: int, weight: float, danger: Array) -> None:
    """Mark a node and all that an opponent there can reach in a step. A weight of 0 erases."""
    node = chart.nodes[centre]
    for move in range(node.stay, node.stay + node.exits + 1):
        target = chart.moves[move].target
        site = chart.sites[target]
        # Capture comes before meetings, so a flag is safe. On neutral ground only time is lost.
        if knows(chart.known, move) and ground(site) != OURS and not has_opposing_flag(site):
            risk = weight * (1.0 if ground(site) == THEIRS else 0.5)
            danger[target] = max(danger[target], risk) if weight else 0


@helper
def paint_danger(
    chart: Chart, tuning: Tuning, squad: Squad, tracks: Array, danger: Array, ink: float
) -> None:
    """Paint with `ink` 1 before planning, and with 0 after, which leaves `danger` clean."""
    for track in tracks:
        age = squad.step - track.step
        if track.still and age <= _GUARD_MEMORY:
            _paint_round(chart, track.node, ink, danger)
        elif age <= tuning.memory:
            _paint_round(chart, track.node, ink * _PASSING_RISK / (1 + age), danger)
    for trap in squad.traps:
        if squad.step - trap.step < tuning.grudge:
            danger[trap.node] = ink * (danger[trap.node] + _TRAP_RISK)
