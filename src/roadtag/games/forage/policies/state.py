"""What each forager keeps to itself, and what its messages hold."""

from typing import NamedTuple

from roadtag.games.forage.state import KINDS, STAMPED
from roadtag.kit import Array, Hops, Scratch, record

ASK, REPORT, CALL = range(3)
"""The three words: the coordinator asks for stones, agents report them, and it calls a meeting."""
HEADER = STAMPED
"""The payload's index of what the team lacks in an ASK, or of the meeting's number in a CALL."""
ROLES = HEADER + 1
"""From this index on, a payload has a role for each agent, and then in a CALL an order for each."""
BITS = 4
COME = 1 << BITS * KINDS
"""An order is one integer: this bit, and below it BITS bits for each kind's stones to drop."""

MEMORY = record(
    level="i8",  # of the six agents who can level up, as far as it knows
    role="i8",  # which strip of the map it sweeps; -1 until it is told
    waypoint="i8",
    lacking="i8",  # the team's packed shortfall over all levels, or -1 if it has not been told
    owes_reply="?",
    meeting="i8",
    place="i8",
    order="i8",  # the part of its order that it has not yet carried out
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
    """The stones of each kind that the meeting being planned still lacks."""
    useful: Array
    """The helpers who carry any of those, nearest first."""
