"""The coordinator's part: asking, summing, and planning a meeting."""

import math

from roadtag.games.forage.policies.state import BITS, COME, Workspace
from roadtag.games.forage.state import KINDS, PLAYERS, STONES_NEEDED, TOP_LEVEL
from roadtag.kit import NEVER, Array, Record, helper, routine

_STALE_AFTER = 4
"""Rounds of asking. An older reply says little of where its sender is, and is left out."""
_HELPERS_TRIED = 10
_GRACE = 12
"""Steps beyond the longest walk, after which a meeting is given up."""


@helper
def count_in(packed: int, kind: int) -> int:
    """One kind's count in an order or a shortfall."""
    return packed >> BITS * kind & (1 << BITS) - 1


@helper
def still_needed(level: int, kind: int) -> int:
    """For all the rituals from this level on."""
    total = 0
    for later in range(level, TOP_LEVEL):
        total += STONES_NEEDED[later, kind]
    return total


@helper
def is_fresh(work: Workspace, entry: Record, step: int) -> bool:
    """Whether a reply still counts."""
    return bool(step - entry.heard_at <= _STALE_AFTER * work.interval)


@helper
def shortfall(work: Workspace, ledger: Array, level: int, step: int) -> int:
    """What all the replies together lack for the remaining levels, packed."""
    packed = 0
    for kind in range(KINDS):
        lacking = still_needed(level, kind)
        for entry in ledger:
            lacking -= entry.stones[kind] * is_fresh(work, entry, step)
        packed |= max(lacking, 0) << BITS * kind
    return packed


@helper
def _give(entry: Record, short: Array) -> None:
    """Order an agent to come, and to drop what it has of what is short."""
    entry.order = COME
    for kind in range(KINDS):
        count = min(entry.stones[kind], short[kind])
        short[kind] -= count
        entry.order |= count << BITS * kind


@routine
def _choose_helpers(work: Workspace, ledger: Array, steps: Array, step: int) -> int:
    """The fewest helpers who cover `work.short`, and of those the nearest, as bits over
    `work.useful`; -1 if none do."""
    count = 0
    for number in range(PLAYERS, len(ledger)):
        helps = False
        for kind in range(KINDS):
            helps |= work.short[kind] > 0 and ledger[number].stones[kind] > 0
        if helps and is_fresh(work, ledger[number], step):
            place = count
            while place and steps[ledger[work.useful[place - 1]].node] > steps[ledger[number].node]:
                work.useful[place], place = work.useful[place - 1], place - 1
            work.useful[place], count = number, count + 1
    count, best, least = min(count, _HELPERS_TRIED), -1, math.inf
    for chosen in range((1 << count) - 1, -1, -1):
        cost, covers = 0.0, True
        for kind in range(KINDS):
            total = 0
            for bit in range(count):
                total += ledger[work.useful[bit]].stones[kind] * (chosen >> bit & 1)
            covers &= total >= work.short[kind]
        if not covers and best < 0:
            return -1  # Not even all of them do.
        for bit in range(count):
            cost += (1e6 + steps[ledger[work.useful[bit]].node]) * (chosen >> bit & 1)
        if covers and cost < least:
            best, least = chosen, cost
    return best


@routine
def plan_meeting(
    work: Workspace, meeting: Record, ledger: Array, lying: Array, steps: Array, step: int
) -> bool:
    """If the stones cover the next level, write each agent's order: the six's own stones first."""
    for kind in range(KINDS):
        work.short[kind] = max(STONES_NEEDED[meeting.level, kind] - lying[kind], 0)
    for number, entry in enumerate(ledger):
        entry.order = COME * (number < PLAYERS)
        if number < PLAYERS and is_fresh(work, entry, step):
            _give(entry, work.short)
    helpers = _choose_helpers(work, ledger, steps, step)
    if helpers < 0:
        return False
    for bit in range(_HELPERS_TRIED):
        if helpers >> bit & 1:
            _give(ledger[work.useful[bit]], work.short)
    furthest = 0
    for node in range(len(steps)):
        furthest = max(furthest, steps[node])
    meeting.number, meeting.calling, meeting.deadline = (
        meeting.number + 1,
        True,
        step + furthest + _GRACE,
    )
    for entry in ledger:
        for kind in range(KINDS):
            entry.stones[kind] -= count_in(entry.order, kind)
    return True


@helper
def forget(meeting: Record, ledger: Array) -> None:
    """For a new game."""
    meeting.number, meeting.calling, meeting.asked_at, meeting.level = 0, False, NEVER, 1
    for entry in ledger:
        entry.heard_at, entry.node, entry.order = NEVER, 0, 0
