"""One step of `gliders`: update the opponent model, then pick each agent's tactic and action."""

import math

from roadtag import kit
from roadtag.games.ctf.policies import threats
from roadtag.games.ctf.policies.gliders import tactics
from roadtag.games.ctf.policies.gliders.state import GLIDE, HOLD, PRESS, RAID, Params, Workspace
from roadtag.games.ctf.sites import OURS, ground, nearest_flag, way_left
from roadtag.games.ctf.state import TeamInfo
from roadtag.games.ctf.way_left import nearest_of
from roadtag.kit import Array, Kernel, KnownRoads, Record, TeamView, helper, routine
from roadtag.tactics.moves import nearest_to_desirable, point_of
from roadtag.tactics.reynolds import length, repositioning
from roadtag.tactics.voronoi import Territory, voronoi_points

_REVIEW_EVERY = 4
_PASSING_MEMORY, _STANDING_MEMORY = 2, 60
_MOST_KNOWN = 5
_LOYALTY = 1.3
"""An agent that is holding values that this many times, so that it does not keep switching."""
_PATIENCE = 4
"""An agent that has got no nearer to a flag for this many steps stops avoiding opponents."""


@helper
def _update_model(
    view: TeamView, info: TeamInfo, work: Workspace, roads: KnownRoads, game: int
) -> None:
    step, own = view.step[game], info.own_flags[game]
    anew = kit.begins_anew(work.turns[game], step, view.policy_seed[game])
    threats.update_tracks(view.sightings[game], work.tracks[game], anew)
    threats.note_their_raids(work.their_raids[game], view, game, anew)
    for number, agent in enumerate(view.agents[game]):
        state = work.states[game, number]
        if anew:
            state.flag = nearest_of(roads.nodes[agent.home], own)[0]
            state.holding = False
            state.waited = 0
            work.flag_stats[game, number].guarded = False
        threats.note_own_raid(work.own_raids[game, number], agent, not state.holding, anew)
    if anew or step % _REVIEW_EVERY == 0:
        homes = info.opposing_flags[game]
        work.their_raids[game].pressure = threats.rate_threats(
            work.flag_stats[game], own, homes, roads.step_length, threats.RAID_WINDING
        )


@helper
def _hold_or_raid(
    params: Params, work: Workspace, roads: KnownRoads, game: int, number: int, agent: Record
) -> None:
    """At home, an agent holds if the raids on its flag are worth more than its own."""
    state = work.states[game, number]
    stats = work.flag_stats[game, state.flag]
    saved = params.vigilance * threats.activity(work.their_raids[game]) * stats.threat
    won = threats.own_rate(work.own_raids[game, number], way_left(roads.sites[agent.home]))
    stats.guarded = state.holding = saved * (_LOYALTY if state.holding else 1.0) > won


@helper
def _known_near(
    roads: KnownRoads, tracks: Array, step: int, at: complex, reach: float, known: Array
) -> int:
    """List nearby opponents in `known`, and return the count. Guards are remembered for longer."""
    count = 0
    for track in tracks:
        if step - track.step <= (_STANDING_MEMORY if track.still else _PASSING_MEMORY):
            known[count] = point_of(roads.nodes[track.node])
            dangerous = ground(roads.sites[track.node]) != OURS
            count += dangerous and length(known[count] - at) <= reach and count < _MOST_KNOWN
    return count


@routine
def _press(
    roads: KnownRoads, tracks: Array, step: int, own: Array, agent: Record, desirable: Array
) -> bool:
    """If the agent can reach an intruder's next node, make that its desirable state and say so."""
    for track in tracks:
        if track.step != step or track.still:
            continue
        if length(point_of(roads.nodes[track.node]) - point_of(agent)) < 4 * roads.step_length:
            node = tactics.predict_intruder(roads, kit.as_int64(track.node), own)
            if node >= 0 and tactics.head_for(roads, roads.nodes[agent.node], node, desirable):
                return True
    return False


@helper
def _nearest_few(at: complex, flags: Array, places: Array) -> int:
    """Sort the nearest flags into `places`, whose last slot is a spare. Return their count."""
    count = 0
    for flag in flags:
        slot, count = count, min(count + 1, len(places) - 1)
        while slot and length(places[slot - 1] - at) > length(point_of(flag) - at):
            places[slot], slot = places[slot - 1], slot - 1
        places[slot] = point_of(flag)
    return count


@helper
def _attack(
    roads: KnownRoads,
    info: TeamInfo,
    params: Params,
    work: Workspace,
    game: int,
    agent: Record,
    known: Array,
) -> int:
    """Glide if a Voronoi point lies ahead, or else raid; then reposition. Returns the tactic."""
    here, tactic = roads.nodes[agent.node], RAID
    results, desirable = work.results[: here.exits + 1], work.desirable[: here.exits + 1]
    if len(known) > 1 and params.voronoi:
        theirs = _nearest_few(results[0], info.opposing_flags[game], work.flags[0])
        ours = _nearest_few(results[0], info.own_flags[game], work.flags[1])
        territory = Territory(work.flags[0, :theirs], work.flags[1, :ours], info.territory_radius)
        count = voronoi_points(known, results[0], params.voronoi, territory, work.points)
        flag = point_of(info.opposing_flags[game, nearest_flag(roads.sites[agent.node])])
        if tactics.glide(roads, here, flag, known, work.points[:count], results, desirable):
            tactic = GLIDE
    if tactic == RAID:
        tactics.raid(roads, here, results, desirable)
    if not params.action_dependent:
        shared = desirable[nearest_to_desirable(results, desirable)]
        for action in range(len(desirable)):
            desirable[action] = shared
    for action in range(len(desirable) if len(known) else 0):
        push = repositioning(results[action], known, params.repositioning)
        desirable[action] += push * (params.push * roads.step_length)
    return tactic


@Kernel
def choose_actions(
    view: TeamView, info: TeamInfo, params: Params, work: Workspace, games: Array, actions: Array
) -> None:
    """Choose the team's actions in each of the games."""
    reach = max(2 * params.voronoi, params.repositioning)
    for game in games:
        step, tracks, own = view.step[game], work.tracks[game], info.own_flags[game]
        roads = kit.known_roads(view, game, kit.step_length(view.record[game]), info.sites[game])
        nodes, moves = roads.nodes, roads.moves
        _update_model(view, info, work, roads, game)
        for number, agent in enumerate(view.agents[game]):
            state, here, near = work.states[game, number], nodes[agent.node], 0
            results, desirable = work.results[: here.exits + 1], work.desirable[: here.exits + 1]
            for action in range(len(results)):
                results[action] = point_of(nodes[moves[here.stay + action].target])
            if params.modelling and agent.node == agent.home:
                _hold_or_raid(params, work, roads, game, number, agent)
            scoring = tactics.can_capture(roads, here)
            if not scoring and _press(roads, tracks, step, own, agent, desirable):
                state.tactic = PRESS
            elif state.holding:
                state.tactic = HOLD
                state.holding = tactics.head_for(roads, here, kit.as_int64(agent.home), desirable)
                work.flag_stats[game, state.flag].guarded = state.holding
            else:
                if not scoring:
                    near = _known_near(roads, tracks, step, results[0], reach, work.known)
                heeded = work.known[: near * (state.waited < _PATIENCE)]
                state.tactic = _attack(roads, info, params, work, game, agent, heeded)
            for action in range(len(desirable)):
                if not (agent.alive and kit.is_allowed(view.legal[game, number], action)):
                    desirable[action] = math.nan
            actions[game, number] = nearest_to_desirable(results, desirable)
            there = roads.sites[moves[here.stay + actions[game, number]].target]
            stalled = way_left(there) >= way_left(roads.sites[agent.node])
            state.waited = state.waited + stalled if near and agent.node != agent.home else 0
