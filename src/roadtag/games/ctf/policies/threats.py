"""A model of the opponents' raids and of our own, which the scripted policies share."""

import math
from typing import Any

from roadtag import kit
from roadtag.games.ctf.state import Event
from roadtag.kit import Array, Record, TeamView, helper, routine

TRACK = kit.record(node="u4", step="i4", still="?")
"""An opponent's latest sighting, and whether it was standing there."""
RIVAL = kit.record(expected="f8", observed="f8", ended="f8", pressure="f8")
"""Their raids: how many the layout would let them end, and how many they have. Old ones fade."""
WATCH = kit.record(threat="f8", guarded="?")
"""One of our flags."""
RAIDER = kit.record(gain="f8", steps="f8")
"""What one of our agents has won and spent by raiding. Old ones fade."""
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
    """The captures a step that raids over this straight-line distance make."""
    return 1 / (1 + winding * math.sqrt(squared_metres) / step_length)


@helper
def note_raids(rival: Record, view: TeamView, game: int, anew: bool) -> None:
    """Call once a step. A raid ends in a capture of theirs or a tag of ours, as the scores show."""
    event_counts = view.record[game].event_counts
    ours = event_counts[Event.CAPTURES.value] + event_counts[Event.TIMES_TAGGED.value]
    ended = view.scores[game, 0] + view.scores[game, 1] - ours
    rival.observed = (rival.observed * (1 - _FADING) + ended - rival.ended) * (not anew)
    rival.expected = (rival.expected * (1 - _FADING) + rival.pressure) * (not anew)
    rival.ended = ended


@helper
def activity(rival: Record) -> Any:
    """0 for opponents who never raid, and about 1 for those who always do."""
    return (rival.observed + _PRIOR_RAIDS) / (rival.expected + _PRIOR_RAIDS)


@helper
def note_own_raid(raider: Record, agent: Record, raiding: bool, anew: bool) -> None:
    """Call once a step. An agent that has long been guarding gives raiding another chance."""
    kept = (1 - _FADING * (1 if raiding else 0.5)) * (not anew)
    gained = kit.happened(agent, Event.CAPTURES.value) - 1.0 * kit.happened(
        agent, Event.TIMES_TAGGED.value
    )
    raider.gain, raider.steps = raider.gain * kept + gained, raider.steps * kept + raiding


@helper
def own_rate(raider: Record, steps_a_raid: float) -> float:
    """The points a step that an agent may expect of raiding."""
    prior = max(_PRIOR_STEPS, 2 * steps_a_raid)
    return float((raider.gain + prior / max(steps_a_raid, 1.0)) / (raider.steps + prior))


@routine
def rate_threats(
    watches: Array, flags: Array, homes: Array, step_length: float, winding: float
) -> float:
    """Set each of our flags' `threat`, in raids a step, and return the opponents' rate in all.

    Each opponent goes for our nearest flag with no guard, and would go for a nearer one if its
    guard left.
    """
    pressure = 0.0
    for watch in watches:
        watch.threat = 0
    for home in homes:
        target, least, nearest = -1, math.inf, math.inf
        for number, flag in enumerate(flags):
            squared = kit.squared_distance(home, flag)
            nearest = min(nearest, squared)
            if not watches[number].guarded and squared < least:
                target, least = number, squared
        for number, flag in enumerate(flags):
            if number == target or kit.squared_distance(home, flag) < least:
                watches[number].threat += _raid_rate(
                    kit.squared_distance(home, flag), step_length, winding
                )
        in_vain = _PERSISTENCE * _raid_rate(nearest, step_length, winding)
        pressure += max(_raid_rate(least, step_length, winding), in_vain)
    return pressure
