"""One turn of `gliders`: model the opponents, pick a tactic for each agent, reposition, choose."""

import math

from roadtag.engine.jit import Kernel, helper, routine, widened
from roadtag.engine.records import NEVER, Array, Record
from roadtag.engine.sensing import stride
from roadtag.engine.view import TeamView
from roadtag.games.ctf.memory import nearest_of
from roadtag.games.ctf.sites import OURS, ground, nearest_flag, way_left
from roadtag.games.ctf.state import Briefing
from roadtag.policies import threats
from roadtag.policies.astar.danger import update_tracks
from roadtag.policies.common import begins_anew, is_allowed
from roadtag.policies.gliders import tactics
from roadtag.policies.gliders.state import GLIDE, HOLD, MOST_FLAGS, PRESS, RAID, Bench, Tuning
from roadtag.policies.search import Chart, chart_of
from roadtag.tactics.moves import nearest_to_its_own, place_of
from roadtag.tactics.reynolds import length, repositioning
from roadtag.tactics.voronoi import Territory, voronoi_points

_REVIEW_EVERY = 4
_PASSING_MEMORY, _STANDING_MEMORY = 2, 60
_MOST_KNOWN = 5
_LOYALTY = 1.3
_PATIENCE = 4
"""An agent that has got no nearer for this many steps stops giving way."""


@helper
def _model(view: TeamView, briefing: Briefing, bench: Bench, chart: Chart, game: int) -> None:
    step, own = view.step[game], briefing.own_flags[game]
    anew = begins_anew(bench.turns[game], step, view.token[game])
    if anew:
        for track in bench.tracks[game]:
            track.step, track.still = NEVER, False
    update_tracks(view.sightings[game], bench.tracks[game])
    threats.note_raids(bench.rivals[game], view, game, anew)
    for number, agent in enumerate(view.agents[game]):
        player = bench.players[game, number]
        if anew:
            player.flag = nearest_of(chart.nodes[agent.home], own)[0]
            player.holding = False
            player.waited = 0
            bench.watches[game, number].guarded = False
        threats.note_own_raid(bench.raiders[game, number], agent, not player.holding, anew)
    if anew or step % _REVIEW_EVERY == 0:
        homes = briefing.opposing_flags[game]
        threats.rate_threats(bench.rivals[game], bench.watches[game], own, homes, chart.stride)


@helper
def _reconsider(
    tuning: Tuning, bench: Bench, chart: Chart, game: int, number: int, agent: Record
) -> None:
    """At home, an agent holds if the raids on its flag are worth more than its own."""
    player = bench.players[game, number]
    watch = bench.watches[game, player.flag]
    saved = tuning.vigilance * threats.activity(bench.rivals[game]) * watch.threat
    won = threats.own_rate(bench.raiders[game, number], way_left(chart.sites[agent.home]))
    watch.guarded = player.holding = saved * (_LOYALTY if player.holding else 1.0) > won


@helper
def _known_near(
    chart: Chart, tracks: Array, step: int, at: complex, reach: float, known: Array
) -> int:
    """One that was standing still is a guard, and is remembered for longer."""
    count = 0
    for track in tracks:
        if step - track.step <= (_STANDING_MEMORY if track.still else _PASSING_MEMORY):
            known[count] = place_of(chart.nodes[track.node])
            dangerous = ground(chart.sites[track.node]) != OURS
            count += dangerous and length(known[count] - at) <= reach and count < _MOST_KNOWN
    return count


@routine
def _press(
    chart: Chart, tracks: Array, step: int, own: Array, agent: Record, desirable: Array
) -> bool:
    for track in tracks:
        apart = (
            length(place_of(chart.nodes[track.node]) - place_of(agent))
            if track.step == step
            else math.inf
        )
        if apart < 4 * chart.stride and not track.still:
            node = tactics.next_of(chart, widened(track.node), own)
            if node >= 0 and tactics.make_for(chart, chart.nodes[agent.node], node, desirable):
                return True
    return False


@helper
def _nearest_few(at: complex, flags: Array, places: Array) -> int:
    """In a crowd, the border near an agent is that of the few nearest flags."""
    count = 0
    for flag in flags:
        slot, count = count, min(count + 1, MOST_FLAGS)
        while slot and length(places[slot - 1] - at) > length(place_of(flag) - at):
            places[slot], slot = places[slot - 1], slot - 1
        places[slot] = place_of(flag)
    return count


@helper
def _attack(
    chart: Chart,
    briefing: Briefing,
    tuning: Tuning,
    bench: Bench,
    game: int,
    agent: Record,
    known: Array,
) -> int:
    """Glide if a Voronoi point lies ahead, or else raid; then reposition. Returns the tactic."""
    here, tactic = chart.nodes[agent.node], RAID
    results, desirable = bench.results[: here.exits + 1], bench.desirable[: here.exits + 1]
    if len(known) > 1 and tuning.voronoi:
        theirs = _nearest_few(results[0], briefing.opposing_flags[game], bench.flags[0])
        ours = _nearest_few(results[0], briefing.own_flags[game], bench.flags[1])
        territory = Territory(
            bench.flags[0, :theirs], bench.flags[1, :ours], briefing.territory_radius
        )
        count = voronoi_points(known, results[0], tuning.voronoi, territory, bench.points)
        flag = place_of(briefing.opposing_flags[game, nearest_flag(chart.sites[agent.node])])
        if tactics.glide(chart, here, flag, known, bench.points[:count], results, desirable):
            tactic = GLIDE
    if tactic == RAID:
        tactics.raid(chart, here, results, desirable)
    if not tuning.action_dependent:
        shared = desirable[nearest_to_its_own(results, desirable)]
        for action in range(len(desirable)):
            desirable[action] = shared
    for action in range(len(desirable) if len(known) else 0):
        push = repositioning(results[action], known, tuning.repositioning)
        desirable[action] += push * (tuning.push * chart.stride)
    return tactic


@Kernel
def take_turn(
    view: TeamView, briefing: Briefing, tuning: Tuning, bench: Bench, games: Array, actions: Array
) -> None:
    """Choose the team's actions in each of the games."""
    reach = max(2 * tuning.voronoi, tuning.repositioning)
    for game in games:
        step, tracks, own = view.step[game], bench.tracks[game], briefing.own_flags[game]
        chart = chart_of(view, game, stride(view.record[game]))
        nodes, moves = chart.nodes, chart.moves
        _model(view, briefing, bench, chart, game)
        for number, agent in enumerate(view.agents[game]):
            player, here, near = bench.players[game, number], nodes[agent.node], 0
            results, desirable = bench.results[: here.exits + 1], bench.desirable[: here.exits + 1]
            for action in range(len(results)):
                results[action] = place_of(nodes[moves[here.stay + action].target])
            if tuning.modelling and agent.node == agent.home:
                _reconsider(tuning, bench, chart, game, number, agent)
            scoring = tactics.scores_now(chart, here)
            if not scoring and _press(chart, tracks, step, own, agent, desirable):
                player.tactic = PRESS
            elif player.holding:
                player.tactic = HOLD
                player.holding = tactics.make_for(chart, here, widened(agent.home), desirable)
                bench.watches[game, player.flag].guarded = player.holding
            else:
                near = (
                    0
                    if scoring
                    else _known_near(chart, tracks, step, results[0], reach, bench.known)
                )
                heeded = bench.known[: near * (player.waited < _PATIENCE)]
                player.tactic = _attack(chart, briefing, tuning, bench, game, agent, heeded)
            for action in range(len(desirable)):
                if not (agent.alive and is_allowed(view.legal[game, number], action)):
                    desirable[action] = math.nan
            actions[game, number] = nearest_to_its_own(results, desirable)
            there = chart.sites[moves[here.stay + actions[game, number]].target]
            stalled = way_left(there) >= way_left(chart.sites[agent.node])
            player.waited = player.waited + stalled if near and agent.node != agent.home else 0
