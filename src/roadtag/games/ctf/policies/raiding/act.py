"""One step of `pincer` or `adaptive`: learn from the last step, share out the jobs, and move."""

from roadtag import kit
from roadtag.games.ctf.flag_distances import Roads, refresh, tables_at
from roadtag.games.ctf.policies import threats
from roadtag.games.ctf.policies.entries import NO_ACTION
from roadtag.games.ctf.policies.raiding.defence import learn_habit, meet_intruder
from roadtag.games.ctf.policies.raiding.moves import travel
from roadtag.games.ctf.policies.raiding.posts import post_guards
from roadtag.games.ctf.policies.raiding.risks import learn_risk, risk_of
from roadtag.games.ctf.policies.raiding.state import NONE, Distances, Params, Team, Workspace
from roadtag.games.ctf.policies.raiding.targets import (
    choose_target,
    form_pairs,
    note_raid_end,
    watch_guards,
)
from roadtag.games.ctf.sites import OURS, ground
from roadtag.games.ctf.state import GOING_HOME, Event, TeamInfo
from roadtag.games.ctf.tallies import CAPTURES, TAGS
from roadtag.kit import Array, Kernel, KnownRoads, Record, TeamView, helper, routine

_REVIEW_EVERY = 8
"""The steps between two reviews of who raids and who guards which flag."""
_HORIZON = 250
"""Jobs are compared over at most this many steps."""


@routine
def _forget(team: Team, posts: Array, tallies: Array, rng: Record) -> None:
    for plan in team.plans:
        plan.length = plan.done = plan.waited = 0
        plan.target = plan.post = plan.risk_taken = plan.blocked = NONE
    for target in team.targets:
        target.guarded, target.raiders, target.pinner, target.guard = False, 0, NONE, NONE
        target.changed_at = kit.NEVER
        target.captures = target.tags = target.lone_delay = target.pair_delay = 0
    for risk in team.risks:
        risk.tries = risk.tags = 0
    for trap in team.traps:
        trap.step = kit.NEVER
    for index, post in enumerate(posts):
        post.guarded, post.tags, post.raids, post.quiet = False, 0, 0, 0
        post.tags_so_far = tallies[index, TAGS].count
        post.captures_so_far = tallies[index, CAPTURES].count
    for slot in range(len(team.habits)):
        team.habits[slot] = kit.uniform(rng)


@helper
def _learn(roads: KnownRoads, team: Team, rng: Record) -> None:
    for number, agent in enumerate(team.agents):
        plan, tagged = team.plans[number], kit.happened(agent, Event.TIMES_TAGGED.value)
        if agent.events & GOING_HOME:
            note_raid_end(roads, team, number)
        if plan.risk_taken != NONE:
            learn_risk(team.risks, kit.as_int64(plan.risk_taken), tagged)
        learn_habit(team, plan, kit.happened(agent, Event.DEFENCES.value), rng)
        plan.risk_taken = plan.blocked = NONE
        if agent.node != plan.expected:
            plan.length = plan.waited = 0


@kit.inline_jit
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
    if params.defends and team.alert and ground(roads.sites[agent.node]) == OURS:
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
    refresh(tables, whole, view.map[game], agents, roads.visited_at, view.record[game].visited_hash)
    first_own, first_opposing = view.team * view.sightings.shape[1], (1 - view.team) * len(agents)
    return Distances(tables, whole, work.scratch, first_own, first_opposing)


@kit.inline_jit
def _team(view: TeamView, info: TeamInfo, work: Workspace, game: int) -> Team:
    step, alert = kit.as_int64(view.step[game]), False
    for seen in view.sightings[game]:
        alert |= seen.step == step
    wary = False
    for target in work.targets[game]:
        wary |= target.guarded
    return Team(
        step,
        view.record[game].last_discovery,
        alert,
        wary,
        view.agents[game],
        view.legal[game],
        view.sightings[game],
        info.own_flags[game],
        info.opposing_flags[game],
        work.plans[game],
        work.paths[game],
        work.targets[game],
        work.risks[game],
        work.traps[game],
        work.habits[game],
    )


@Kernel
def choose_actions(
    view: TeamView, info: TeamInfo, params: Params, work: Workspace, games: Array, actions: Array
) -> None:
    """Choose the team's actions in each of the games."""
    for game in games:
        roads = kit.known_roads(view, game, kit.step_length(view.record[game]), info.sites[game])
        ways, team = _distances(view, info, work, roads, game), _team(view, info, work, game)
        step, rng, tallies = team.step, work.rngs[game], info.tallies[game, ways.first_own :]
        kit.follow_seed(rng, step, view.policy_seed[game])
        anew = kit.begins_anew(work.turns[game], step, view.policy_seed[game])
        if anew:
            _forget(team, work.posts[game], tallies, rng)
        else:
            _learn(roads, team, rng)
        watch_guards(roads, team)
        threats.note_their_raids(work.their_raids[game], view, game, anew)

        review = anew or step % _REVIEW_EVERY == 0
        horizon = max(min(view.max_cycles[game] - step, _HORIZON), 1)
        for number, agent in enumerate(team.agents):
            # A raider on its way keeps its target for longer, since choosing one is slow.
            due = review and (anew or step % (2 * _REVIEW_EVERY) == 0)
            if due or agent.events & GOING_HOME:
                choose_target(params, team, ways, number, horizon)
        if review and params.defends:
            lead = view.scores[game, view.team] - view.scores[game, 1 - view.team]
            post_guards(roads, params, work, team, tallies, game, horizon, lead)
        form_pairs(roads, team)

        for number, agent in enumerate(team.agents):
            actions[game, number] = 0
            if agent.alive:
                action = _choose_action(roads, work.space, params, team, ways, number, rng)
                actions[game, number] = action
