"""One step of `recon`. Each agent decides alone, from its own memory."""

from roadtag import kit
from roadtag.games.ctf.policies.recon.defence import cut_off, guess_route, is_intruder
from roadtag.games.ctf.policies.recon.raiding import (
    mark_danger,
    note_raid_end,
    open_flags,
    plan_route,
)
from roadtag.games.ctf.policies.recon.scouting import choose_flight
from roadtag.games.ctf.policies.recon.state import NOBODY, RAIDING, Member, Params, Workspace
from roadtag.games.ctf.state import TeamInfo
from roadtag.games.ctf.way_left import USUAL_STEP_LENGTH, nearest_of
from roadtag.kit import Array, Kernel, KnownRoads, Record, TeamView, UnitView, helper, routine

_NEAR_THE_FLAG = 500.0


@helper
def _pace(unit: Record) -> float:
    return float(min(unit.speed, USUAL_STEP_LENGTH))


@helper
def _begin(me: Member) -> None:
    plan = me.plan
    plan.length = plan.done = plan.goal = plan.until = plan.trap = 0
    plan.post, plan.partner, plan.trapped_at = RAIDING, NOBODY, kit.NEVER
    plan.expected, plan.hopeful, plan.wary = kit.NOWHERE, True, False
    for raid in me.raids:
        raid.strikes = raid.closed_until = 0


@helper
def _take_post(me: Member, params: Params, intruder: int, agents: Array, plans: Array) -> None:
    """Raiders come again. So a unit that finds one near a flag stays there, unless a teammate does
    or its own raids pay better."""
    post, metres = nearest_of(me.sightings[intruder], me.own_flags)
    home = me.own_flags[0]
    for flag in me.own_flags:
        home = flag if flag.node == me.agent.home else home
    ours = _pace(me.unit) / (nearest_of(home, me.opposing_flags)[1] + 1)
    theirs = _pace(me.opposing_units[intruder]) / (
        nearest_of(me.own_flags[post], me.opposing_flags)[1] + 1
    )
    is_free = metres < _NEAR_THE_FLAG and params.guarding * theirs > ours
    is_free &= kit.squared_distance(me.agent, me.own_flags[post]) < (2 * _NEAR_THE_FLAG) ** 2
    for number, other in enumerate(agents):
        is_free &= other.memory != me.agent.memory or plans[number].post != post
    if is_free or me.plan.post == post:
        me.plan.length *= me.plan.post == post
        me.plan.post, me.plan.until = post, me.step + params.patience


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
        last = roads.moves[me.path[plan.length - 1]].target if plan.length else agent.node
        goal = goals[nearest_of(roads.nodes[last], goals[:count])[0]]
        plan.goal = nearest_of(goal, me.opposing_flags)[0] if plan.post == RAIDING else plan.goal
    mark_danger(roads, me, space.danger, 0.0)
    return chosen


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
        step, agents, plans = view.step[game], view.agents[game], work.plans[game]
        anew = kit.begins_anew(work.turns[game], step, view.policy_seed[game])
        for turn in range(len(agents) * (1 + anew)):
            number = turn % len(agents)
            agent, unit, sites = agents[number], units.units[number], info.sites[game]
            me = Member(
                step, agent, unit, 0.0 if agent.on_node else units.travel[game, number].end,
                view.legal[game, number], plans[number], work.paths[game, number],
                work.raids[game, number], units.sightings[game, agent.memory - units.first_memory],
                units.opposing_units, info.own_flags[game], info.opposing_flags[game],
            )  # fmt: skip
            if anew and turn < len(
                agents
            ):  # Teammates read each other's plans, so all begin first.
                _begin(me)
                continue
            steps = work.ours.steps[work.ours.kind[number]]
            roads = kit.roads_known_to(view, units, game, number, steps, _pace(unit), sites)
            if agent.flies or not agent.alive:
                flies = agent.alive
                actions[game, number] = flies and choose_flight(
                    roads.nodes, params, me, agents, plans
                )
                continue
            note_raid_end(me, params)
            chosen = 0
            for other in range(len(me.sightings) * agent.tags):
                seen, pace = me.sightings[other], _pace(me.opposing_units[other])
                within = params.reach * (_pace(unit) + pace)
                if is_intruder(roads, me, other) and kit.squared_distance(agent, seen) < within**2:
                    _take_post(me, params, other, agents, plans)
                    steps = work.theirs.steps[work.theirs.kind[other]]
                    theirs = kit.roads_known_to(view, units, game, number, steps, pace, sites)
                    route = work.route[: guess_route(theirs, work.space, me, seen, work.route)]
                    if len(route) and not chosen:
                        chosen = cut_off(roads, work.space, params, me, seen, route, theirs.steps)
            me.plan.wary |= chosen > 0
            chosen = chosen or _raid_or_guard(roads, params, work.space, me, work.goals)
            if agent.on_node:
                kit.drop_if_barred(roads, agent, me.legal, me.plan, me.path)
                chosen = kit.as_int64(kit.advance(roads, agent, me.plan, me.path))
            actions[game, number] = chosen * kit.is_allowed(me.legal, chosen)
