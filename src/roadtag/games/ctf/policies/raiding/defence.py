"""How an agent of `adaptive` meets an intruder, whether it is a guard or just passing by."""

import math

from roadtag import kit
from roadtag.games.ctf.policies.entries import NO_ACTION, action_to, block_entry, within_a_step
from roadtag.games.ctf.policies.raiding.state import HABITS, NONE, Params, Team, is_near
from roadtag.games.ctf.sites import OURS, ground
from roadtag.games.ctf.way_left import nearest_of
from roadtag.kit import KnownRoads, Record, helper, routine

# The ways of meeting an intruder. An agent takes the highest that is open to it.
_WATCH, _CUT_OFF, _BLOCK_WAITING, _LUNGE, _BLOCK_MOVING = range(1, 6)


@helper
def learn_habit(team: Team, plan: Record, stopped: bool, rng: Record) -> None:
    """Where an intruder had a choice of entries, keep to a guess that has `stopped` it. Otherwise
    guess anew: at random, so that the guard cannot be led by the nose."""
    if plan.blocked != NONE and not stopped:
        slot = plan.blocked % HABITS
        team.habits[slot] = (team.habits[slot] + 0.25 + 0.5 * kit.uniform(rng)) % 1.0


@routine
def _likely_step(roads: KnownRoads, seen: Record, flag: Record) -> int:
    """Return the node that an intruder will take next, if it makes straight for `flag`."""
    here, best, least = roads.nodes[seen.node], NONE, math.inf
    for move in range(here.stay + 1, here.stay + 1 + here.exits):
        node = kit.as_int64(roads.moves[move].target)
        if kit.knows(roads.known, move) and node != seen.previous:
            squared = kit.squared_distance(roads.nodes[node], flag)
            if squared < least:
                best, least = node, squared
    return best


@routine
def meet_intruder(roads: KnownRoads, params: Params, team: Team, number: int, rng: Record) -> int:
    """Return the action by which an agent on our ground stops an opponent, or NO_ACTION."""
    agent, plan, legal = team.agents[number], team.plans[number], team.legal[number]
    node, best, rank = kit.as_int64(agent.node), NO_ACTION, 0
    for seen in team.sightings:
        intruder = kit.as_int64(seen.node)
        if seen.step != team.step or not is_near(roads, roads.nodes[intruder], agent):
            continue
        flag = team.own_flags[nearest_of(roads.nodes[intruder], team.own_flags)[0]]
        if within_a_step(roads, intruder, flag.node):
            continue  # It is too late, since a capture comes before a meeting.
        waiting = seen.previous == intruder

        pick, way = team.habits[intruder % HABITS], _BLOCK_WAITING if waiting else _BLOCK_MOVING
        action = block_entry(roads, agent, legal, kit.as_int64(flag.node), intruder, pick)
        if action != NO_ACTION and way > rank:
            best, rank, plan.blocked = action, way, intruder

        if waiting:
            action = action_to(roads, node, intruder)
            exposed = action > 0 and ground(roads.sites[intruder]) == OURS
            possible = exposed and kit.is_allowed(legal, action) and rank < _LUNGE
            if possible and kit.uniform(rng) < params.lunge:
                best, rank, plan.blocked = action, _LUNGE, NONE
        elif rank < _CUT_OFF and node == flag.node:
            best, rank = 0, _WATCH  # From here, it can get to any entry in time.
        elif rank < _CUT_OFF and plan.post == NONE:
            ahead = _likely_step(roads, seen, flag)
            if ahead != NONE and ground(roads.sites[ahead]) == OURS:
                action = action_to(roads, node, ahead)
                if action != NO_ACTION and kit.is_allowed(legal, action):
                    best, rank = action, _CUT_OFF
    return best
