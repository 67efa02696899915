"""What each forager keeps to itself, and what its messages hold."""

from typing import NamedTuple

from roadtag.games.forage.state import KINDS, STAMPED
from roadtag.kit import Array, Hops, Scratch, record

ASK, REPORT, CALL = range(3)
HEADER = STAMPED
"""In an ASK, the stones that the team lacks; in a CALL, the meeting's number."""
ROLES = HEADER + 1
"""Then a role for each agent; and then, in a CALL, an order for each: COME, and stones to drop."""
BITS = 4
COME = 1 << BITS * KINDS
"""Below it, each kind has BITS for its count."""

MEMORY = record(
    level="i8",  # of the six, as far as it knows
    role="i8",  # which strip of the map it sweeps; -1 until it is told
    waypoint="i8",
    lacking="i8",  # the team's packed shortfall over all levels, or -1 if it has not been told
    owes_reply="?",
    meeting="i8",
    place="i8",
    order="i8",  # what is left of it
    called_at="i8",
)
MEETING = record(number="i8", calling="?", deadline="i8", asked_at="i8", level="i8")
ENTRY = record(stones=("i8", (KINDS,)), node="i8", heard_at="i8", order="i8")
"""The coordinator's record of one agent."""


class Radio(NamedTuple):
    """Each agent reads its own row of `foragers`, and the messages that it has heard."""

    foragers: Array
    messages: Array
    payloads: Array
    heard: Array
    drafts: Array


class Workspace(NamedTuple):
    """The policy's parameters, its memory with a first axis over games, and its working space."""

    sharing: bool
    interval: int
    first_action: int
    first_word: int
    turns: Array
    rngs: Array
    memories: Array
    meetings: Array
    ledgers: Array
    hops: Hops
    scratch: Scratch
    short: Array
    useful: Array
