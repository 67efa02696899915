"""Where raiders should fear to go."""

from roadtag.games.ctf.policies.astar.state import Params, TeamState
from roadtag.games.ctf.sites import OURS, THEIRS, ground, has_opposing_flag
from roadtag.kit import Array, KnownRoads, helper, knows, routine

# An opponent seen standing still is a guard, and will be there long after a passer-by has gone.
_GUARD_MEMORY = 100
_PASSING_RISK = 0.6
_TRAP_RISK = 0.2


@routine
def _paint_round(roads: KnownRoads, centre: int, weight: float, danger: Array) -> None:
    """Mark a node and all that an opponent there can reach in a step. A weight of 0 erases."""
    node = roads.nodes[centre]
    for move in range(node.stay, node.stay + node.exits + 1):
        target = roads.moves[move].target
        site = roads.sites[target]
        # Capture comes before meetings, so a flag is safe. On neutral ground only time is lost.
        if knows(roads.known, move) and ground(site) != OURS and not has_opposing_flag(site):
            risk = weight * (1.0 if ground(site) == THEIRS else 0.5)
            danger[target] = max(danger[target], risk) if weight else 0


@helper
def paint_danger(
    roads: KnownRoads, params: Params, team: TeamState, danger: Array, ink: float
) -> None:
    """Paint with `ink` 1 before planning, and with 0 after, which leaves `danger` clean."""
    for track in team.tracks:
        age = team.step - track.step
        if track.still and age <= _GUARD_MEMORY:
            _paint_round(roads, track.node, ink, danger)
        elif age <= params.memory:
            _paint_round(roads, track.node, ink * _PASSING_RISK / (1 + age), danger)
    for trap in team.traps:
        if team.step - trap.step < params.grudge:
            danger[trap.node] = ink * (danger[trap.node] + _TRAP_RISK)
