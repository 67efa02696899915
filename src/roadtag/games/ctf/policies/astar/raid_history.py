"""How past raids ended, so that raiders do not walk into the same trap all game."""

from roadtag.games.ctf.policies.astar.state import Params, TeamState
from roadtag.games.ctf.state import Event
from roadtag.games.ctf.way_left import nearest_of
from roadtag.kit import Array, KnownRoads, Record, happened, helper, routine

_STRIKES_ALLOWED = 1
_CREDIT_KEPT = 3
"""A flag that has paid well is forgiven this many more tags."""


@routine
def note_raid_end(roads: KnownRoads, params: Params, team: TeamState, agent: Record) -> None:
    """Credit a capture to the nearest flag, or else note where the agent was stopped."""
    reached = roads.moves[agent.move].target
    raid = team.raids[nearest_of(roads.nodes[reached], team.opposing_flags)[0]]
    if happened(agent, Event.CAPTURES.value):
        raid.strikes = max(raid.strikes - 1, -_CREDIT_KEPT)
        return
    oldest = 0
    for index in range(len(team.traps)):
        oldest = index if team.traps[index].step < team.traps[oldest].step else oldest
    team.traps[oldest].node, team.traps[oldest].step = reached, team.step
    if happened(agent, Event.TIMES_TAGGED.value):
        raid.strikes += 1
        raid.closed_until = team.step + params.respite * (raid.strikes - _STRIKES_ALLOWED)


@helper
def flags_to_raid(team: TeamState, flags: Array) -> int:
    """Copy the opposing flags that are worth raiding to `flags`. Returns how many."""
    count = 0
    for number in range(len(team.raids)):
        flags[count] = team.opposing_flags[number]
        count += team.raids[number].closed_until <= team.step
    return count
