"""The extra cost that A* gives to nodes near opponents, and to places of recent tags."""

from roadtag.games.ctf.policies.astar.state import Params, TeamState
from roadtag.games.ctf.sites import OURS, THEIRS, ground, has_opposing_flag
from roadtag.kit import Array, KnownRoads, helper, knows, routine

# An opponent that was seen standing still is taken for a guard, and avoided for this many steps.
_GUARD_MEMORY = 100
_PASSING_RISK = 0.6
_TRAP_RISK = 0.2


@routine
def mark_reach(roads: KnownRoads, centre: int, weight: float, danger: Array) -> None:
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
def mark_danger(
    roads: KnownRoads, params: Params, team: TeamState, danger: Array, scale: float
) -> None:
    """Write the costs into `danger` with `scale` 1, or erase them again with `scale` 0.

    Erasing only the marked nodes is quicker than clearing the whole map at every step.
    """
    for track in team.tracks:
        age = team.step - track.step
        if track.still and age <= _GUARD_MEMORY:
            mark_reach(roads, track.node, scale, danger)
        elif age <= params.memory:
            mark_reach(roads, track.node, scale * _PASSING_RISK / (1 + age), danger)
    for trap in team.traps:
        if team.step - trap.step < params.grudge:
            danger[trap.node] = scale * (danger[trap.node] + _TRAP_RISK)
