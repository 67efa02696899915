"""The coordinator's planning: add up the reported stones, and choose who comes to a meeting."""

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
def unpack_count(packed: int, kind: int) -> int:
    """Return the count of one `kind` of stone in a `packed` order or shortfall."""
    return packed >> BITS * kind & (1 << BITS) - 1


@helper
def still_needed(level: int, kind: int) -> int:
    """Return the stones of one `kind` that all the rituals from this `level` on need."""
    total = 0
    for later in range(level, TOP_LEVEL):
        total += STONES_NEEDED[later, kind]
    return total


@helper
def is_fresh(work: Workspace, entry: Record, step: int) -> bool:
    """Return whether an agent's report is recent enough to count."""
    return bool(step - entry.heard_at <= _STALE_AFTER * work.interval)


@helper
def shortfall(work: Workspace, ledger: Array, level: int, step: int) -> int:
    """Return what the reported stones lack for the remaining levels, packed into one integer."""
    packed = 0
    for kind in range(KINDS):
        lacking = still_needed(level, kind)
        for entry in ledger:
            lacking -= entry.stones[kind] * is_fresh(work, entry, step)
        packed |= max(lacking, 0) << BITS * kind
    return packed


@helper
def _order_to_come(entry: Record, short: Array) -> None:
    """Order an agent to come, and to drop what it has of what is short."""
    entry.order = COME
    for kind in range(KINDS):
        count = min(entry.stones[kind], short[kind])
        short[kind] -= count
        entry.order |= count << BITS * kind


@routine
def _choose_helpers(work: Workspace, ledger: Array, steps: Array, step: int) -> int:
    """Find the fewest helpers who cover `work.short`, and among those the nearest.

    It tries every subset of the nearest useful helpers. Returns the best as a bit set over
    `work.useful`, or -1 if none covers it.
    """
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
    """Return whether the stones cover the next level, and if so write each agent's order.

    The stones of the six who level up are used before those of any helper.
    """
    for kind in range(KINDS):
        work.short[kind] = max(STONES_NEEDED[meeting.level, kind] - lying[kind], 0)
    for number, entry in enumerate(ledger):
        entry.order = COME * (number < PLAYERS)
        if number < PLAYERS and is_fresh(work, entry, step):
            _order_to_come(entry, work.short)
    helpers = _choose_helpers(work, ledger, steps, step)
    if helpers < 0:
        return False
    for bit in range(_HELPERS_TRIED):
        if helpers >> bit & 1:
            _order_to_come(ledger[work.useful[bit]], work.short)
    furthest = 0
    for node in range(len(steps)):
        furthest = max(furthest, steps[node])
    meeting.number += 1
    meeting.calling, meeting.deadline = True, step + furthest + _GRACE
    for entry in ledger:
        for kind in range(KINDS):
            entry.stones[kind] -= unpack_count(entry.order, kind)
    return True


@helper
def reset(meeting: Record, ledger: Array) -> None:
    """Clear the coordinator's state for a new game."""
    meeting.number, meeting.calling, meeting.asked_at, meeting.level = 0, False, NEVER, 1
    for entry in ledger:
        entry.heard_at, entry.node, entry.order = NEVER, 0, 0
