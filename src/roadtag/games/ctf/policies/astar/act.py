"""One step of `astar`: update the team's state, defend, then replan where needed and move."""

from roadtag import kit
from roadtag.games.ctf.policies.astar.danger import mark_danger
from roadtag.games.ctf.policies.astar.defence import intercept, is_intruder, review_posts
from roadtag.games.ctf.policies.astar.raid_history import flags_to_raid, note_raid_end
from roadtag.games.ctf.policies.astar.state import RAIDING, Params, TeamState, Workspace
from roadtag.games.ctf.policies.threats import update_tracks
from roadtag.games.ctf.sites import STEP
from roadtag.games.ctf.state import GOING_HOME, Event, TeamInfo
from roadtag.games.ctf.way_left import WINDING
from roadtag.kit import Array, Kernel, KnownRoads, Record, TeamView, helper

_REVIEW_EVERY = 8


@helper
def _reset_team(team: TeamState, posts: Array) -> None:
    for plan in team.plans:
        plan.length, plan.done, plan.chasing = 0, 0, False
        plan.post, plan.useful_at, plan.trip = RAIDING, team.step, 0
    for raid in team.raids:
        raid.strikes = raid.closed_until = 0
    for trap in team.traps:
        trap.step = kit.NEVER
    for post in posts:
        post.closed_until = 0


@helper
def _check_last_moves(roads: KnownRoads, params: Params, team: TeamState) -> None:
    """Learn from captures and tags, and drop the plan of any agent that is off its path."""
    for number, agent in enumerate(team.agents):
        plan = team.plans[number]
        if kit.happened(agent, Event.CAPTURES.value):
            plan.trip += (team.step - plan.useful_at - plan.trip) / 3
            plan.useful_at = team.step
        if agent.events & GOING_HOME:
            note_raid_end(roads, params, team, agent)
        if plan.chasing or agent.node != plan.expected:
            plan.length, plan.chasing = 0, False


@helper
def _risk(roads: KnownRoads, danger: Array, plan: Record, path: Array) -> float:
    risk = 0.0
    for index in range(plan.done, plan.length):
        risk += danger[roads.moves[path[index]].target]
    return risk


@helper
def _needs_new_plan(
    roads: KnownRoads, danger: Array, plan: Record, path: Array, last_discovery: int
) -> bool:
    """Whether the plan is used up, is a guess that new roads may change, or is now riskier."""
    if plan.done >= plan.length or (plan.hopeful and last_discovery > plan.planned_at):
        return True
    accepted, plan.risk = plan.risk, _risk(roads, danger, plan, path)
    return bool(plan.risk > accepted)


@helper
def _plan(
    roads: KnownRoads,
    space: kit.SearchSpace,
    params: Params,
    team: TeamState,
    stations: Array,
    targets: Array,
    number: int,
) -> None:
    plan, path = team.plans[number], team.paths[number]
    raiding = plan.post == RAIDING
    goals = stations[plan.post : plan.post + 1]
    if raiding:
        goals = targets[: flags_to_raid(team, targets)]
    # The team's estimates are distances to the nearest opposing flag, so all flags must be goals.
    has_estimates = raiding and len(goals) == len(targets)
    estimates = roads.sites.eighths_left[: len(roads.sites) * has_estimates]
    a_step = STEP * (1.0 if roads.complete else WINDING)
    horizon = params.horizon if len(goals) else 0
    legal = team.legal[number]
    how = kit.SearchParams(horizon, params.caution, params.detour, legal, estimates, a_step)
    end = kit.search(roads, space, how, team.agents[number].node, goals)
    plan.done, plan.length, plan.planned_at = 0, kit.trace(roads, space, end, path), team.step
    plan.hopeful = end == kit.NOWHERE or not space.labels[end].goal
    plan.risk = _risk(roads, space.danger, plan, path)


@kit.inline_jit
def update_team(
    view: TeamView, info: TeamInfo, params: Params, work: Workspace, game: int
) -> tuple[KnownRoads, TeamState, bool]:
    """Take in the last step. Return the known roads, the team's state and whether it was reset."""
    step, turn = view.step[game], work.turns[game]
    roads = kit.known_roads(view, game, kit.step_length(view.record[game]), info.sites[game])
    own, opposing = info.own_flags[game], info.opposing_flags[game]
    plans, paths = work.plans[game], work.paths[game]
    tracks, raids, traps = work.tracks[game], work.raids[game], work.traps[game]
    agents, legal = view.agents[game], view.legal[game]
    found = view.record[game].last_discovery
    team = TeamState(step, found, agents, legal, plans, paths, tracks, raids, traps, own, opposing)
    anew = kit.begins_anew(turn, step, view.policy_seed[game])
    if anew:
        _reset_team(team, work.posts[game])
        turn.replans = 0
    _check_last_moves(roads, params, team)
    update_tracks(view.sightings[game], tracks, anew)
    return roads, team, anew


@helper
def follow_plans(
    roads: KnownRoads,
    params: Params,
    work: Workspace,
    team: TeamState,
    stations: Array,
    actions: Array,
) -> int:
    """Choose each agent's action, replanning where needed, and return the number of new plans.

    A guard heads for its post's node in `stations`.
    """
    space, replans = work.space, 0
    mark_danger(roads, params, team, space.danger, 1.0)
    for number, agent in enumerate(team.agents):
        plan, path = team.plans[number], team.paths[number]
        kit.drop_if_barred(roads, agent, team.legal[number], plan, path)
        busy = plan.chasing or (plan.post != RAIDING and agent.node == stations[plan.post].node)
        free = agent.alive and not busy
        if free and _needs_new_plan(roads, space.danger, plan, path, team.last_discovery):
            _plan(roads, space, params, team, stations, work.targets, number)
            replans += 1
        actions[number] = kit.advance(roads, agent, plan, path)
    mark_danger(roads, params, team, space.danger, 0.0)
    return replans


@Kernel
def choose_actions(
    view: TeamView, info: TeamInfo, params: Params, work: Workspace, games: Array, actions: Array
) -> None:
    """Choose the team's actions in each of the games."""
    for game in games:
        roads, team, _ = update_team(view, info, params, work, game)
        if team.step % _REVIEW_EVERY == _REVIEW_EVERY - 1:
            tags = view.record[game].event_counts[Event.TIMES_TAGGED.value]
            their_rate = (view.scores[game, 1 - view.team] - tags) / team.step
            steps_left = view.max_cycles[game] - team.step
            review_posts(roads, params, team, work.posts[game], their_rate, steps_left)
        for track in team.tracks:
            if is_intruder(roads, team.step, track):
                intercept(roads, work.space, params, team, track, work.route)
        replans = follow_plans(roads, params, work, team, team.own_flags, actions[game])
        work.turns[game].replans += replans
