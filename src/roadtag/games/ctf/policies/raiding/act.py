"""One step of `pincer` or `adaptive`: learn from the last step, share out the jobs, and move."""

from roadtag import kit
from roadtag.games.ctf.flag_distances import Roads, refresh, tables_at
from roadtag.games.ctf.policies import threats
from roadtag.games.ctf.policies.entries import NO_ACTION
from roadtag.games.ctf.policies.raiding.defence import meet_intruder, post_guards
from roadtag.games.ctf.policies.raiding.moves import travel
from roadtag.games.ctf.policies.raiding.risks import learn_risk, mark_danger, risk_of
from roadtag.games.ctf.policies.raiding.state import NONE, Distances, Params, Team, Workspace
from roadtag.games.ctf.policies.raiding.targets import (
    choose_target,
    form_pairs,
    note_raid_end,
    watch_guards,
)
from roadtag.games.ctf.sites import OURS, ground
from roadtag.games.ctf.state import GOING_HOME, Event, TeamInfo
from roadtag.kit import Array, Kernel, KnownRoads, Record, TeamView, helper, routine

_REVIEW_EVERY = 8
_HORIZON = 250
"""Jobs are compared over at most this many steps."""


@routine
def _forget(team: Team, posts: Array) -> None:
    for plan in team.plans:
        plan.length = plan.done = plan.waited = 0
        plan.target = plan.post = plan.risk_taken = NONE
    for target in team.targets:
        target.guarded, target.raiders, target.pinner, target.guard = False, 0, NONE, NONE
        target.captures = target.tags = target.lone_delay = target.pair_delay = 0
    for risk in team.risks:
        risk.tries = risk.tags = 0
    for post in posts:
        post.guarded = False


@routine
def _learn(roads: KnownRoads, params: Params, team: Team) -> None:
    for number, agent in enumerate(team.agents):
        plan, tagged = team.plans[number], kit.happened(agent, Event.TIMES_TAGGED.value)
        if tagged or kit.happened(agent, Event.CAPTURES.value):
            note_raid_end(roads, team, agent, not tagged)
        if plan.risk_taken != NONE:
            learn_risk(team.risks, kit.as_int64(plan.risk_taken), tagged)
        if agent.node != plan.expected:
            plan.length = plan.waited = 0


@routine
def _choose_action(
    roads: KnownRoads,
    space: kit.SearchSpace,
    params: Params,
    team: Team,
    ways: Distances,
    number: int,
    rng: Record,
) -> int:
    agent, plan, action = team.agents[number], team.plans[number], NO_ACTION
    if params.adapts and ground(roads.sites[agent.node]) == OURS:
        action = meet_intruder(roads, params, team, number, rng)
    if action != NO_ACTION:
        plan.length = 0
    elif plan.post != NONE and agent.node == team.own_flags[plan.post].node:
        action = 0
    else:
        action = travel(roads, space, params, team, ways, number)
    plan.expected = roads.moves[roads.nodes[agent.node].stay + action].target
    plan.risk_taken = risk_of(roads, team, number, kit.as_int64(plan.expected))
    plan.waited = plan.waited + 1 if action == 0 else 0
    return action


@kit.inline_jit
def _distances(
    view: TeamView, info: TeamInfo, work: Workspace, roads: KnownRoads, game: int
) -> Distances:
    entries = view.maps.entries[view.maps.info[view.map[game]].first_move :]
    whole = Roads(roads.nodes, roads.moves, entries, info.flags[game], view.roads_known)
    tables, agents = tables_at(work.tables, game, 0), view.agents[game]
    refresh(tables, whole, view.map[game], view.record[game], agents, roads.visited_at)
    first_own, first_opposing = view.team * view.sightings.shape[1], (1 - view.team) * len(agents)
    return Distances(tables, whole, work.scratch, first_own, first_opposing)


@Kernel
def choose_actions(
    view: TeamView, info: TeamInfo, params: Params, work: Workspace, games: Array, actions: Array
) -> None:
    """Choose the team's actions in each of the games."""
    for game in games:
        step, rng = kit.as_int64(view.step[game]), work.rngs[game]
        roads = kit.known_roads(view, game, kit.step_length(view.record[game]), info.sites[game])
        ways = _distances(view, info, work, roads, game)
        team = Team(
            step,
            view.record[game].last_discovery,
            view.agents[game],
            view.legal[game],
            view.sightings[game],
            info.own_flags[game],
            info.opposing_flags[game],
            work.plans[game],
            work.paths[game],
            work.targets[game],
            work.risks[game],
        )
        kit.follow_seed(rng, step, view.policy_seed[game])
        anew = kit.begins_anew(work.turns[game], step, view.policy_seed[game])
        if anew:
            _forget(team, work.posts[game])
        else:
            _learn(roads, params, team)
        watch_guards(roads, team)
        threats.note_their_raids(work.their_raids[game], view, game, anew)

        review = anew or step % _REVIEW_EVERY == 0
        horizon = max(min(view.max_cycles[game] - step, _HORIZON), 1)
        for number, agent in enumerate(team.agents):
            if review or agent.events & GOING_HOME:
                choose_target(params, team, ways, number, horizon)
        if review and params.adapts:
            lead = view.scores[game, view.team] - view.scores[game, 1 - view.team]
            post_guards(roads, params, work, team, game, horizon, lead)
        form_pairs(roads, team)

        mark_danger(roads, team, work.space.danger, False)
        for number, agent in enumerate(team.agents):
            actions[game, number], team.plans[number].risk_taken = 0, NONE
            if agent.alive:
                action = _choose_action(roads, work.space, params, team, ways, number, rng)
                actions[game, number] = action
        mark_danger(roads, team, work.space.danger, True)
