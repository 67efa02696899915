"""One turn of the A* policy."""

from roadtag.engine.jit import Kernel, helper, pasted
from roadtag.engine.records import NEVER, Array, Record
from roadtag.engine.sensing import stride
from roadtag.engine.stepping import happened
from roadtag.engine.view import TeamView
from roadtag.games.ctf.state import GOING_HOME, Briefing, Event
from roadtag.policies.astar.danger import paint_danger, update_tracks
from roadtag.policies.astar.defence import intercept, is_intruder, review_posts
from roadtag.policies.astar.lessons import learn_from, open_flags
from roadtag.policies.astar.state import RAIDING, Plans, Squad, Tuning
from roadtag.policies.common import begins_anew, is_allowed
from roadtag.policies.search import NOWHERE, Chart, Quest, Workspace, chart_of, search, trace

_REVIEW_EVERY = 8


@helper
def _forget(squad: Squad, tracks: Array, posts: Array) -> None:
    for pilot in squad.pilots:
        pilot.length, pilot.done, pilot.chasing = 0, 0, False
        pilot.post, pilot.useful_at, pilot.trip = RAIDING, squad.step, 0
    for raid in squad.raids:
        raid.strikes = raid.closed_until = 0
    for trap in squad.traps:
        trap.step = NEVER
    for track in tracks:
        track.step, track.still = NEVER, False
    for post in posts:
        post.closed_until = 0


@helper
def _take_stock(chart: Chart, tuning: Tuning, squad: Squad) -> None:
    """Learn from what became of each agent's last move."""
    for number, agent in enumerate(squad.agents):
        pilot = squad.pilots[number]
        if happened(agent, Event.CAPTURES.value):
            pilot.trip += (squad.step - pilot.useful_at - pilot.trip) / 3
            pilot.useful_at = squad.step
        if agent.events & GOING_HOME:
            learn_from(chart, tuning, squad, agent)
        if pilot.chasing or agent.node != pilot.expected:
            pilot.length, pilot.chasing = 0, False


@helper
def _risk(chart: Chart, danger: Array, pilot: Record, path: Array) -> float:
    risk = 0.0
    for index in range(pilot.done, pilot.length):
        risk += danger[chart.moves[path[index]].target]
    return risk


@helper
def _spoilt(chart: Chart, danger: Array, pilot: Record, path: Array, last_discovery: int) -> bool:
    """A plan stands until it is used up, new roads bear on its guess, or its danger grows."""
    if pilot.done >= pilot.length or (pilot.hopeful and last_discovery > pilot.planned_at):
        return True
    accepted, pilot.risk = pilot.risk, _risk(chart, danger, pilot, path)
    return bool(pilot.risk > accepted)


@helper
def _plan(
    chart: Chart,
    space: Workspace,
    tuning: Tuning,
    squad: Squad,
    stations: Array,
    targets: Array,
    number: int,
) -> None:
    pilot, path = squad.pilots[number], squad.paths[number]
    raiding = pilot.post == RAIDING
    goals = stations[pilot.post : pilot.post + 1]
    if raiding:
        goals = targets[: open_flags(squad, targets)]
    informed = raiding and len(goals) == len(targets)
    horizon = tuning.horizon if len(goals) else 0
    quest = Quest(horizon, tuning.caution, tuning.detour, informed, squad.legal[number])
    end = search(chart, space, quest, squad.agents[number].node, goals)
    pilot.done, pilot.length, pilot.planned_at = 0, trace(chart, space, end, path), squad.step
    pilot.hopeful = end == NOWHERE or not space.labels[end].goal
    pilot.risk = _risk(chart, space.danger, pilot, path)


@helper
def drop_if_barred(chart: Chart, agent: Record, legal: Array, pilot: Record, path: Array) -> None:
    """Give up a plan whose next move is not allowed."""
    if pilot.done < pilot.length and agent.node == chart.moves[path[pilot.done]].source:
        pilot.length *= is_allowed(legal, path[pilot.done] - chart.nodes[agent.node].stay)


@helper
def advance(chart: Chart, agent: Record, pilot: Record, path: Array) -> int:
    """The action that follows the path; stay, if there is none."""
    move = stay = chart.nodes[agent.node].stay
    if pilot.done < pilot.length and agent.alive:
        move = path[pilot.done]
        pilot.done += 1
    pilot.expected = chart.moves[move].target
    return int(move - stay)


@pasted
def open_turn(
    view: TeamView, briefing: Briefing, tuning: Tuning, plans: Plans, game: int
) -> tuple[Chart, Squad, bool]:
    """Take in what has happened. Also returns whether the plans begin anew."""
    step, mind = view.step[game], plans.minds[game]
    chart = chart_of(view, game, stride(view.record[game]))
    own, opposing = briefing.own_flags[game], briefing.opposing_flags[game]
    pilots, paths = plans.pilots[game], plans.paths[game]
    raids, traps = plans.raids[game], plans.traps[game]
    squad = Squad(
        step, view.agents[game], view.legal[game], pilots, paths, raids, traps, own, opposing
    )
    anew = begins_anew(mind, step, view.token[game])
    if anew:
        _forget(squad, plans.tracks[game], plans.posts[game])
        mind.replans = 0
    _take_stock(chart, tuning, squad)
    update_tracks(view.sightings[game], plans.tracks[game])
    return chart, squad, anew


@helper
def follow_plans(
    chart: Chart,
    space: Workspace,
    tuning: Tuning,
    squad: Squad,
    tracks: Array,
    stations: Array,
    targets: Array,
    last_discovery: int,
    actions: Array,
) -> int:
    """Move each agent, planning again where it must. Guards make for their post's place in
    `stations`. Returns how many plans were made."""
    replans = 0
    paint_danger(chart, tuning, squad, tracks, space.danger, 1.0)
    for number, agent in enumerate(squad.agents):
        pilot, path = squad.pilots[number], squad.paths[number]
        drop_if_barred(chart, agent, squad.legal[number], pilot, path)
        busy = pilot.chasing or (pilot.post != RAIDING and agent.node == stations[pilot.post].node)
        if agent.alive and not busy and _spoilt(chart, space.danger, pilot, path, last_discovery):
            _plan(chart, space, tuning, squad, stations, targets, number)
            replans += 1
        actions[number] = advance(chart, agent, pilot, path)
    paint_danger(chart, tuning, squad, tracks, space.danger, 0.0)
    return replans


@Kernel
def take_turn(
    view: TeamView,
    briefing: Briefing,
    tuning: Tuning,
    plans: Plans,
    space: Workspace,
    route: Array,
    targets: Array,
    games: Array,
    actions: Array,
) -> None:
    """Choose the team's actions in each of the games."""
    for game in games:
        chart, squad, _ = open_turn(view, briefing, tuning, plans, game)
        step, team, tracks = squad.step, view.record[game], plans.tracks[game]
        if step % _REVIEW_EVERY == _REVIEW_EVERY - 1:
            captures = view.scores[game, 1 - view.team] - team.tally[Event.TIMES_TAGGED.value]
            steps_left = view.max_cycles[game] - step
            review_posts(chart, tuning, squad, plans.posts[game], captures / step, steps_left)
        for track in tracks:
            if is_intruder(chart, step, track):
                intercept(chart, space, tuning, squad, track, route)
        plans.minds[game].replans += follow_plans(
            chart,
            space,
            tuning,
            squad,
            tracks,
            squad.own_flags,
            targets,
            team.last_discovery,
            actions[game],
        )
