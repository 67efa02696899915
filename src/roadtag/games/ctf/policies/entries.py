"""The entries of a flag, and how to block them. `sentry`, `pincer` and `adaptive` share this.

An *entry* of a flag is a node with an edge to it. A capture counts before a meeting does, so a
guard on the flag itself stops nobody. It has to meet the raider on the entry, one step earlier.
"""

from roadtag import kit
from roadtag.games.ctf.sites import OURS, ground
from roadtag.kit import Array, KnownRoads, Record, helper, routine

NO_ACTION = -1


@helper
def action_to(roads: KnownRoads, source: int, target: int) -> int:
    """Return the action that leads from one node to another over a known road, or NO_ACTION.

    From a node to itself, that is 0, which stays.
    """
    here = roads.nodes[source]
    for action in range(here.exits + 1):
        move = here.stay + action
        if roads.moves[move].target == target and (action == 0 or kit.knows(roads.known, move)):
            return action
    return NO_ACTION


@helper
def within_a_step(roads: KnownRoads, source: int, target: int) -> bool:
    """Whether an agent on the node `source` is known to be able to stand on `target` next."""
    return action_to(roads, kit.as_int64(source), kit.as_int64(target)) != NO_ACTION


@routine
def block_entry(
    roads: KnownRoads, agent: Record, legal: Array, flag: int, intruder: int, pick: float
) -> int:
    """Return the action that puts `agent` on an entry of the node `flag` that an opponent on the
    node `intruder` could take next, or NO_ACTION.

    An agent that already stands on such an entry stays. Otherwise `pick`, a number in [0, 1),
    chooses among them.
    """
    here, found, wanted = roads.nodes[agent.node], 0, -1
    for _ in range(2):  # The first pass counts the entries, and the second stops at the chosen one.
        for action in range(here.exits + 1):
            entry = kit.as_int64(roads.moves[here.stay + action].target)
            if entry in (flag, intruder) or ground(roads.sites[entry]) != OURS:
                continue
            open_way = within_a_step(roads, intruder, entry) and within_a_step(roads, entry, flag)
            if open_way and kit.is_allowed(legal, action):
                if action == 0 or found == wanted:
                    return action
                found += 1
        if found == 0:
            break
        found, wanted = 0, int(pick * found)
    return NO_ACTION
