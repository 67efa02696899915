"""The opponent model that `astar`, `guard` and `gliders` share.

Each opponent is assumed to raid our nearest unguarded flag, at a rate that falls with the distance.
The scores show how many raids really end, and the ratio of the two is the opponents' activity. Each
of our agents also keeps a running estimate of what its own raids earn.
"""

import math
from typing import Any

from roadtag import kit
from roadtag.games.ctf.state import Event
from roadtag.kit import Array, Record, TeamView, helper, routine

TRACK = kit.record(node="u4", step="i4", still="?")
"""An opponent's latest sighting, and whether it was standing there."""
THEIR_RAIDS = kit.record(expected="f8", observed="f8", ended="f8", pressure="f8")
"""Decaying counts of the opponents' raids: those `expected` from where the flags are, and those
`observed`. `ended` is the plain total, and `pressure` is the raids expected in each step."""
FLAG_STATS = kit.record(threat="f8", guarded="?")
"""One of our flags: the raids a step that are aimed at it, and whether it has a guard."""
OWN_RAIDS = kit.record(gain="f8", steps="f8")
"""Decaying sums of the points that one of our agents has won by raiding, and the steps spent."""
RAID_WINDING = 1.45
"""How much longer than a straight line a raid is taken to be."""
_PRIOR_RAIDS = 3.0
_PRIOR_STEPS = 15.0
_PERSISTENCE = 0.5
"""The share of its raids that an active opponent still makes on a guarded flag."""
_FADING = 1 / 100


@helper
def update_tracks(sightings: Array, tracks: Array, anew: bool) -> None:
    """Note each new sighting, and whether the opponent was there before."""
    for number, sighting in enumerate(sightings):
        track = tracks[number]
        if anew:
            track.step, track.still = kit.NEVER, False
        if sighting.step > track.step:
            track.still = sighting.node == track.node and track.step != kit.NEVER
            track.node, track.step = sighting.node, sighting.step


@helper
def _raid_rate(squared_metres: float, step_length: float, winding: float) -> float:
    """Return the captures a step that repeated raids over this straight-line distance make."""
    return 1 / (1 + winding * math.sqrt(squared_metres) / step_length)


@helper
def note_their_raids(raids: Record, view: TeamView, game: int, anew: bool) -> None:
    """Count the raids that ended in this step, in a capture of theirs or a tag by us."""
    event_counts = view.record[game].event_counts
    ours = event_counts[Event.CAPTURES.value] + event_counts[Event.TIMES_TAGGED.value]
    ended = view.scores[game, 0] + view.scores[game, 1] - ours
    raids.observed = (raids.observed * (1 - _FADING) + ended - raids.ended) * (not anew)
    raids.expected = (raids.expected * (1 - _FADING) + raids.pressure) * (not anew)
    raids.ended = ended


@helper
def activity(raids: Record) -> Any:
    """Return about 0 for opponents who never raid, and about 1 for those who always do."""
    return (raids.observed + _PRIOR_RAIDS) / (raids.expected + _PRIOR_RAIDS)


@helper
def note_own_raid(raids: Record, agent: Record, raiding: bool, anew: bool) -> None:
    """Add this step to an agent's record. While it guards, the record decays towards the prior."""
    kept = (1 - _FADING * (1 if raiding else 0.5)) * (not anew)
    captured = kit.as_int64(kit.happened(agent, Event.CAPTURES.value))
    gained = captured - kit.as_int64(kit.happened(agent, Event.TIMES_TAGGED.value))
    raids.gain = raids.gain * kept + gained
    raids.steps = raids.steps * kept + raiding


@helper
def own_rate(raids: Record, steps_a_raid: float) -> float:
    """The points a step that an agent may expect of raiding."""
    prior = max(_PRIOR_STEPS, 2 * steps_a_raid)
    return float((raids.gain + prior / max(steps_a_raid, 1.0)) / (raids.steps + prior))


@routine
def rate_threats(
    flag_stats: Array, flags: Array, homes: Array, step_length: float, winding: float
) -> float:
    """Set each of our flags' `threat`, in raids a step, and return the opponents' rate in all.

    Each opponent goes for our nearest flag with no guard, and would go for a nearer one if its
    guard left.
    """
    pressure = 0.0
    for stats in flag_stats:
        stats.threat = 0
    for home in homes:
        target, least, nearest = -1, math.inf, math.inf
        for number, flag in enumerate(flags):
            squared = kit.squared_distance(home, flag)
            nearest = min(nearest, squared)
            if not flag_stats[number].guarded and squared < least:
                target, least = number, squared
        for number, flag in enumerate(flags):
            squared = kit.squared_distance(home, flag)
            if number == target or squared < least:
                flag_stats[number].threat += _raid_rate(squared, step_length, winding)
        in_vain = _PERSISTENCE * _raid_rate(nearest, step_length, winding)
        pressure += max(_raid_rate(least, step_length, winding), in_vain)
    return pressure
