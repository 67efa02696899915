"""Which of its flags `adaptive` guards, and with whom."""

import math

from roadtag import kit
from roadtag.games.ctf.policies import threats
from roadtag.games.ctf.policies.raiding.state import NONE, Params, Team, Workspace, is_near
from roadtag.games.ctf.tallies import CAPTURES, TAGS
from roadtag.kit import Array, KnownRoads, routine
from roadtag.tactics.assignment import NOBODY, assign

_LOYALTY = 1.15
"""A guard's present post counts this many times, so that it does not keep switching."""
_PRIOR_RAIDS = 6.0
"""Before any raid has met a guard, this many are assumed to have, and half to have been stopped."""
_KEPT = 0.96
"""The share of a post's counts that each review leaves."""
_CLEAR_LEAD = 5.0
"""A lead of this many points has half the effect of a huge one."""


@routine
def _success_of_guards(roads: KnownRoads, team: Team, posts: Array, tallies: Array) -> float:
    """Take in what has happened at each post. Return the share of raids that the guards stop."""
    tags, raids = _PRIOR_RAIDS / 2, _PRIOR_RAIDS
    for index, post in enumerate(posts):
        manned = False
        for number, plan in enumerate(team.plans):
            if plan.post == index:
                manned = is_near(roads, team.agents[number], team.own_flags[index])
        new_tags = tallies[index, TAGS].count - post.tags_so_far
        new_raids = new_tags + tallies[index, CAPTURES].count - post.captures_so_far
        post.tags_so_far = tallies[index, TAGS].count
        post.captures_so_far = tallies[index, CAPTURES].count
        post.tags = _KEPT * post.tags + manned * new_tags
        post.raids = _KEPT * post.raids + manned * new_raids
        post.quiet = 0 if new_raids else post.quiet + 1 if manned else _KEPT * post.quiet
        tags, raids = tags + post.tags, raids + post.raids
    return tags / raids


@routine
def post_guards(
    roads: KnownRoads,
    params: Params,
    work: Workspace,
    team: Team,
    tallies: Array,
    game: int,
    horizon: int,
    lead: float,
) -> None:
    """Give agents the posts that are worth more than their raids within `horizon` steps.

    `tallies` are those of our own flags, and `lead` is our score less the opponents'.
    """
    posts, raids = work.posts[game], work.their_raids[game]
    raids.pressure = threats.rate_threats(
        posts, team.own_flags, team.opposing_flags, roads.step_length, threats.RAID_WINDING
    )
    keenness = params.vigilance * threats.activity(raids)
    keenness *= 2 * _success_of_guards(roads, team, posts, tallies)  # At first, this is 1.
    # With a lead, a quiet game is a won game.
    keenness *= 1 + params.protect * max(lead, 0.0) / (abs(lead) + _CLEAR_LEAD)
    for number, agent in enumerate(team.agents):
        plan = team.plans[number]
        for index, flag in enumerate(team.own_flags):
            own, post = plan.post == index, posts[index]
            away = math.sqrt(kit.squared_distance(agent, flag)) / roads.step_length
            if own or flag.node == agent.home:
                away *= 0.3  # It is on its way, or its raid ends there anyway.
            gain = keenness * post.threat * (horizon - params.travel * away)
            gain *= (_LOYALTY if own else 1.0) / (1 + params.boredom * post.quiet)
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
