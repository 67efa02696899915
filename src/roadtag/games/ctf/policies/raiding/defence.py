"""How `adaptive` defends: which flags get a guard, and how any agent meets an intruder."""

import math

from roadtag import kit
from roadtag.games.ctf.policies import threats
from roadtag.games.ctf.policies.entries import NO_ACTION, action_to, block_entry, within_a_step
from roadtag.games.ctf.policies.raiding.state import NONE, Params, Team, Workspace
from roadtag.games.ctf.policies.raiding.targets import is_near
from roadtag.games.ctf.sites import OURS, ground
from roadtag.kit import KnownRoads, Record, routine
from roadtag.tactics.assignment import NOBODY, assign

_LOYALTY = 1.15
"""A guard's present post counts this many times, so that it does not keep switching."""


@routine
def post_guards(
    roads: KnownRoads,
    params: Params,
    work: Workspace,
    team: Team,
    game: int,
    horizon: int,
    lead: float,
) -> None:
    """Give agents the posts that are worth more than their raids within `horizon` steps."""
    posts, raids = work.posts[game], work.their_raids[game]
    raids.pressure = threats.rate_threats(
        posts, team.own_flags, team.opposing_flags, roads.step_length, threats.RAID_WINDING
    )
    # With a lead, a quiet game is a won game. Without one, the team has to score.
    keenness = params.vigilance * threats.activity(raids)
    keenness *= 1 + params.protect * max(lead, 0.0) / (abs(lead) + 5)
    for number, agent in enumerate(team.agents):
        plan = team.plans[number]
        for index, flag in enumerate(team.own_flags):
            own = plan.post == index
            away = math.sqrt(kit.squared_distance(agent, flag)) / roads.step_length
            if flag.node == agent.home and not own:
                away *= 0.3  # Its raid ends at home anyway.
            on_duty = horizon - params.travel * away * (0.3 if own else 1.0)
            gain = keenness * posts[index].threat * on_duty * (_LOYALTY if own else 1.0)
            work.costs[number, index] = plan.worth - gain if gain > 0 and agent.alive else math.inf
    assign(work.costs, work.ledger, work.chosen)
    for post in posts:
        post.guarded = False
    for number, plan in enumerate(team.plans):
        index = NONE if work.chosen[number] == NOBODY else work.chosen[number]
        if index != plan.post:
            plan.post, plan.length = index, 0
        if index != NONE:
            posts[index].guarded = True


@routine
def meet_intruder(roads: KnownRoads, params: Params, team: Team, number: int, rng: Record) -> int:
    """Return the action by which an agent on our ground stops an opponent, or NO_ACTION."""
    agent, legal = team.agents[number], team.legal[number]
    node, best, urgency = kit.as_int64(agent.node), NO_ACTION, 0
    for seen in team.sightings:
        if seen.step != team.step or not is_near(roads, roads.nodes[seen.node], agent):
            continue
        intruder, still = kit.as_int64(seen.node), team.step - seen.since
        onto = action_to(roads, node, intruder)
        exposed = onto > 0 and ground(roads.sites[intruder]) == OURS and kit.is_allowed(legal, onto)
        if exposed and still > 0 and urgency < 4 and kit.uniform(rng) < params.lunge:
            best, urgency = onto, 4
        for flag in team.own_flags:
            if not is_near(roads, agent, flag) or within_a_step(roads, intruder, flag.node):
                continue
            action = block_entry(roads, agent, legal, kit.as_int64(flag.node), intruder, rng)
            # One who is on the move is likelier to come in than one who waits.
            rank = 1 if still else 2
            if action != NO_ACTION and rank > urgency:
                best, urgency = action, rank
    return best
