"""A site is what one team knows about one node in capture the flag: whose ground it is, whether an
opposing flag stands on it, and how far it is from such a flag.

Sites are most of a game's memory, and a step waits for them to load, so they are packed into
four bytes. These helpers are the only code that knows how.
"""

from types import SimpleNamespace

from roadtag.kit import NO_ESTIMATE, Array, Record, as_int64, helper, record

SITE = record(eighths_left="u2", facts="u2")
OURS, NEUTRAL, THEIRS = 1, 0, -1

STEP, FARTHEST = 8, NO_ESTIMATE - 1
"""The way left is kept in eighths of a step."""
# From its lowest bit up, `facts` has the ground, these two flags, and the nearest opposing flag.
_GROUND_BITS, _FLAG_BIT, _EXPLORED_BIT, _NEAREST_SHIFT = 0b11, 0b100, 0b1000, 4


def as_numbers(sites: Array) -> Record:
    """An array of sites, in the form that lets the helpers here read all of them at once."""
    return SimpleNamespace(facts=sites["facts"].astype(int), eighths_left=sites["eighths_left"])


@helper
def clear_site(site: Record) -> None:
    """Make it neutral, with no flag and no estimate."""
    site.eighths_left, site.facts = NO_ESTIMATE, NEUTRAL - THEIRS


@helper
def ground(site: Record) -> int:
    """OURS, NEUTRAL or THEIRS."""
    owner: int = (site.facts & _GROUND_BITS) + THEIRS
    return owner


@helper
def set_ground(site: Record, owner: int) -> None:
    """See `ground`."""
    site.facts = site.facts & ~_GROUND_BITS | owner - THEIRS


@helper
def has_opposing_flag(site: Record) -> bool:
    """Whether reaching it scores."""
    flagged: bool = site.facts & _FLAG_BIT != 0
    return flagged


@helper
def set_opposing_flag(site: Record) -> None:
    """See `has_opposing_flag`."""
    site.facts |= _FLAG_BIT


@helper
def is_explored(site: Record) -> bool:
    """Whether its `way_left` comes from its exits, and is no longer a guess."""
    explored: bool = site.facts & _EXPLORED_BIT != 0
    return explored


@helper
def set_explored(site: Record) -> None:
    """See `is_explored`."""
    site.facts |= _EXPLORED_BIT


@helper
def is_estimated(site: Record) -> bool:
    """Whether `way_left` and `nearest_flag` have been set."""
    estimated: bool = site.eighths_left != NO_ESTIMATE
    return estimated


@helper
def eighths_left(site: Record) -> int:
    """`way_left` as it is kept."""
    return as_int64(site.eighths_left)


@helper
def set_eighths_left(site: Record, eighths: int) -> None:
    """At most FARTHEST."""
    site.eighths_left = eighths


@helper
def way_left(site: Record) -> float:
    """The steps to an opposing flag, as far as the team can tell."""
    steps: float = site.eighths_left * 0.125
    return steps


@helper
def set_way_left(site: Record, steps: float) -> None:
    """See `way_left`."""
    site.eighths_left = min(steps * 8 + 0.5, NO_ESTIMATE - 1.0)


@helper
def nearest_flag(site: Record) -> int:
    """Which opposing flag is nearest: by road where roads are known, or else in a straight line."""
    number: int = site.facts >> _NEAREST_SHIFT
    return number


@helper
def estimate(site: Record, flag: int, steps: float) -> None:
    """Set `nearest_flag`, which is done once, and `way_left`."""
    site.facts |= flag << _NEAREST_SHIFT
    set_way_left(site, steps)
