"""One step of `recon`. Each agent decides alone, from its own memory."""

from roadtag import kit
from roadtag.games.ctf.policies.recon.defence import intercept, is_intruder, take_post
from roadtag.games.ctf.policies.recon.raiding import (
    mark_danger,
    note_raid_end,
    open_flags,
    pace_of,
    plan_route,
)
from roadtag.games.ctf.policies.recon.scouting import choose_flight
from roadtag.games.ctf.policies.recon.state import NOBODY, RAIDING, Member, Params, Workspace
from roadtag.games.ctf.state import TeamInfo
from roadtag.games.ctf.way_left import nearest_of
from roadtag.kit import Array, Kernel, KnownRoads, Record, TeamView, UnitView, helper, routine


@kit.inline_jit
def _member(
    view: TeamView, units: UnitView, info: TeamInfo, work: Workspace, game: int, number: int
) -> Member:
    agent, at = view.agents[game, number], (game, number)
    return Member(
        view.step[game], work.turns[game], agent, units.units[number],
        0.0 if agent.on_node else units.travel[at].end, view.legal[at], work.plans[at],
        work.paths[at], work.raids[at], units.sightings[game, agent.memory - units.first_memory],
        units.opposing_units, info.own_flags[game], info.opposing_flags[game],
    )  # fmt: skip


@helper
def _begin(me: Member) -> None:
    plan = me.plan
    plan.length = plan.done = plan.goal = plan.until = plan.trap = 0
    plan.post, plan.partner, plan.trapped_at = RAIDING, NOBODY, kit.NEVER
    plan.expected, plan.hopeful, plan.wary = kit.NOWHERE, True, False
    me.turn.replans = 0
    for raid in me.raids:
        raid.strikes = raid.closed_until = 0


@routine
def _raid_or_guard(
    roads: KnownRoads, params: Params, space: kit.SearchSpace, me: Member, goals: Array
) -> int:
    """Plan again if need be. Between nodes, returns GO_ON or TURN_BACK."""
    agent, plan = me.agent, me.plan
    if plan.post != RAIDING and me.step > plan.until:
        plan.post, plan.length = RAIDING, 0
    if not agent.captures and plan.post == RAIDING:
        plan.post = nearest_of(agent, me.own_flags)[0]
    count, chosen = open_flags(me, params, roads.step_length, goals), kit.GO_ON
    if plan.post != RAIDING:
        goals[0], count = me.own_flags[plan.post], 1
    was_wary, plan.wary = plan.wary, mark_danger(roads, me, space.danger, 1.0)
    is_stale = plan.hopeful or plan.done >= plan.length or agent.node != plan.expected
    if plan.wary or was_wary or (agent.on_node and is_stale):
        chosen = plan_route(roads, space, params, me, goals[:count])
        me.turn.replans += 1
        last = roads.moves[me.path[plan.length - 1]].target if plan.length else agent.node
        goal = goals[nearest_of(roads.nodes[last], goals[:count])[0]]
        plan.goal = nearest_of(goal, me.opposing_flags)[0] if plan.post == RAIDING else plan.goal
    mark_danger(roads, me, space.danger, 0.0)
    return chosen


@helper
def _drive(
    roads: KnownRoads,
    params: Params,
    work: Workspace,
    me: Member,
    agents: Array,
    plans: Array,
    city: Record,
) -> int:
    """Return the action of a unit on the ground. `city` is the `MAP` record of its game."""
    note_raid_end(me, params)
    chosen = 0
    for other in range(len(me.sightings) * me.agent.tags):
        if is_intruder(roads, params, me, other):
            take_post(me, params, other, agents, plans)
            their_steps = work.theirs.steps[work.theirs.kind[other], city.first_move :]
            chosen = chosen or intercept(
                roads, work.space, params, me, other, their_steps, work.route
            )
    me.plan.wary |= chosen > 0
    chosen = chosen or _raid_or_guard(roads, params, work.space, me, work.goals)
    if me.agent.on_node:
        kit.drop_if_barred(roads, me.agent, me.legal, me.plan, me.path)
        chosen = kit.as_int64(kit.advance(roads, me.agent, me.plan, me.path))
    return chosen * kit.is_allowed(me.legal, chosen)


@Kernel
def choose_actions(
    view: TeamView,
    units: UnitView,
    info: TeamInfo,
    params: Params,
    work: Workspace,
    games: Array,
    actions: Array,
) -> None:
    """Choose the team's actions in each of the games."""
    for game in games:
        agents, plans, city = view.agents[game], work.plans[game], view.maps.info[view.map[game]]
        # Teammates read each other's plans, so all are begun before any is made.
        if kit.begins_anew(work.turns[game], view.step[game], view.policy_seed[game]):
            for number in range(len(agents)):
                _begin(_member(view, units, info, work, game, number))
        for number, agent in enumerate(agents):
            me = _member(view, units, info, work, game, number)
            steps, pace = work.ours.steps[work.ours.kind[number]], pace_of(me.unit)
            roads = kit.roads_known_to(view, units, game, number, steps, pace, info.sites[game])
            if not agent.alive:
                actions[game, number] = 0
            elif agent.flies:
                actions[game, number] = choose_flight(roads.nodes, params, me, agents, plans)
            else:
                actions[game, number] = _drive(roads, params, work, me, agents, plans, city)
