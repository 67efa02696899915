"""What each team knows of the captures and tags at each flag.

A tag counts at the nearest flag of the team that made it, and both teams were there. A team knows
where it captured. It knows where it lost a capture only if it saw the raider in the step before;
otherwise the score tells it only that there was one. With a radio, an agent counts a raid on its
own flags only if it knew of a sighting of the raider from the step before.
"""

import math

from roadtag.games.ctf.way_left import nearest_of
from roadtag.kit import Array, GameState, Record, helper, record, routine, sightings_of

TALLY = record(count="i4", step="i4", recent="f4")
"""`recent` is the count as it stood at `step`, with older events counting for less."""
CAPTURES, TAGS = 0, 1
UNSEEN = -1
"""In place of a flag's number, for the captures that a team lost out of its sight."""
HALF_LIFE = 30
"""An event counts half in `recent` after this many steps."""


@helper
def recent(tally: Record, step: int) -> float:
    """The events of a tally as they count in this step."""
    if tally.count == 0:
        return 0.0
    return float(tally.recent * math.exp((tally.step - step) * (math.log(2) / HALF_LIFE)))


@helper
def _add(tally: Record, step: int) -> None:
    tally.recent = recent(tally, step) + 1
    tally.count, tally.step = tally.count + 1, step


@routine
def note_raid(
    state: GameState, specs: Array, flags: Array, tallies: Array, number: int, kind: int
) -> None:
    """Count a capture or a tag that has ended a raid where the raider stands."""
    raider, step = state.agents[number], state.game.step
    defenders = specs[1 - raider.team]
    first, last = defenders.first, defenders.first + defenders.size
    flag = first + nearest_of(raider, flags[first:last])[0]
    seen = kind == TAGS or state.sightings[number].step == step - 1
    _add(tallies[raider.team, flag, kind], step)
    _add(tallies[1 - raider.team, flag if seen else UNSEEN, kind], step)
    if raider.memory != raider.team:
        _add(tallies[raider.memory, flag, kind], step)
    for index in range(first, last):
        memory = len(specs) + index
        is_in_use = state.agents[index].memory == memory
        if is_in_use and sightings_of(state, memory)[number].step == step - 1:
            _add(tallies[memory, flag, kind], step)


@routine
def merge_tallies(into: Array, source: Array) -> None:
    """Two memories may have counted the same raids, so the higher count stands."""
    for flag in range(len(into)):
        for kind in (CAPTURES, TAGS):
            ours, theirs = into[flag, kind], source[flag, kind]
            if (theirs.count, theirs.step, theirs.recent) > (ours.count, ours.step, ours.recent):
                into[flag, kind] = theirs
