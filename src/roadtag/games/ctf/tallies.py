"""What each team knows of the captures and tags at each flag.

A tag counts at the nearest flag of the team that made it, and both teams were there. A team knows
where it captured. It knows where it lost a capture only if it saw the raider in the step before;
otherwise the score tells it only that there was one.
"""

import math

from roadtag.games.ctf.way_left import nearest_of
from roadtag.kit import Array, Record, helper, record, routine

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
    specs: Array, flags: Array, tallies: Array, step: int, raider: Record, kind: int, seen: bool
) -> None:
    """Count a capture or a tag that has ended a raid where the raider stands."""
    defenders = specs[1 - raider.team]
    flag = nearest_of(raider, flags[defenders.first : defenders.first + defenders.size])[0]
    _add(tallies[raider.team, defenders.first + flag, kind], step)
    _add(tallies[1 - raider.team, defenders.first + flag if seen else UNSEEN, kind], step)
