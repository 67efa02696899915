"""What raiders learn from being sent home, so that they do not walk into one trap all game."""

from roadtag.engine.jit import helper, routine
from roadtag.engine.records import Array, Record
from roadtag.engine.stepping import happened
from roadtag.games.ctf.memory import nearest_of
from roadtag.games.ctf.state import Event
from roadtag.policies.astar.state import Squad, Tuning
from roadtag.policies.search import Chart

_STRIKES_ALLOWED = 1
_CREDIT_KEPT = 3
"""A flag that has paid well is forgiven this many more tags."""


@routine
def learn_from(chart: Chart, tuning: Tuning, squad: Squad, agent: Record) -> None:
    """Note the place where an agent was stopped, and keep the account of the flag it was after."""
    raid = squad.raids[nearest_of(chart.nodes[agent.reached], squad.opposing_flags)[0]]
    if happened(agent, Event.CAPTURES.value):
        raid.strikes = max(raid.strikes - 1, -_CREDIT_KEPT)
        return
    oldest = 0
    for index in range(len(squad.traps)):
        oldest = index if squad.traps[index].step < squad.traps[oldest].step else oldest
    squad.traps[oldest].node, squad.traps[oldest].step = agent.reached, squad.step
    if happened(agent, Event.TIMES_TAGGED.value):
        raid.strikes += 1
        raid.closed_until = squad.step + tuning.respite * (raid.strikes - _STRIKES_ALLOWED)


@helper
def open_flags(squad: Squad, flags: Array) -> int:
    """Copy the opposing flags that are worth raiding to `flags`. Returns how many."""
    count = 0
    for number in range(len(squad.raids)):
        flags[count] = squad.opposing_flags[number]
        count += squad.raids[number].closed_until <= squad.step
    return count
