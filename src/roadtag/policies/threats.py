"""A model of the opponents' raids and of our own, which `guard` and `gliders` share."""

import math
from typing import Any

from roadtag.engine.atlas import squared_distance
from roadtag.engine.jit import helper, routine
from roadtag.engine.records import Array, Record, record
from roadtag.engine.stepping import happened
from roadtag.engine.view import TeamView
from roadtag.games.ctf.state import Event

RIVAL = record(expected="f8", observed="f8", ended="f8", pressure="f8")
"""Their raids: how many the layout would let them end, and how many they have. Old ones fade."""
WATCH = record(threat="f8", guarded="?")
"""One of our flags."""
RAIDER = record(gain="f8", steps="f8")
"""What one of our agents has won and spent by raiding. Old ones fade."""
_WINDING = 1.45
_PRIOR_RAIDS = 3.0
_PRIOR_STEPS = 15.0
_PERSISTENCE = 0.5
"""The share of its raids that an active opponent still makes on a guarded flag."""
_FADING = 1 / 100


@helper
def raid_rate(metres: float, stride: float) -> float:
    """Captures a step over this distance in a straight line."""
    return 1 / (1 + _WINDING * metres / stride)


@helper
def note_raids(rival: Record, view: TeamView, game: int, anew: bool) -> None:
    """Call once a step. A raid ends in a capture of theirs or a tag of ours, as the scores show."""
    tally = view.record[game].tally
    ours = tally[Event.CAPTURES.value] + tally[Event.TIMES_TAGGED.value]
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
    gained = happened(agent, Event.CAPTURES.value) - 1.0 * happened(agent, Event.TIMES_TAGGED.value)
    raider.gain, raider.steps = raider.gain * kept + gained, raider.steps * kept + raiding


@helper
def own_rate(raider: Record, steps_a_raid: float) -> float:
    """The points a step that an agent may expect of raiding."""
    prior = max(_PRIOR_STEPS, 2 * steps_a_raid)
    return float((raider.gain + prior / max(steps_a_raid, 1.0)) / (raider.steps + prior))


@routine
def rate_threats(rival: Record, watches: Array, flags: Array, homes: Array, stride: float) -> None:
    """Each opponent goes for our nearest flag with no guard, and would go for a nearer one if its
    guard left."""
    rival.pressure = 0
    for watch in watches:
        watch.threat = 0
    for home in homes:
        target, least, nearest = -1, math.inf, math.inf
        for number, flag in enumerate(flags):
            squared = squared_distance(home, flag)
            nearest = min(nearest, squared)
            if not watches[number].guarded and squared < least:
                target, least = number, squared
        for number, flag in enumerate(flags):
            if number == target or squared_distance(home, flag) < least:
                watches[number].threat += raid_rate(math.sqrt(squared_distance(home, flag)), stride)
        in_vain = _PERSISTENCE * raid_rate(math.sqrt(nearest), stride)
        rival.pressure += max(raid_rate(math.sqrt(least), stride), in_vain)
