"""What capture the flag adds to the slices `moves` and `context`, which `roadtag train` reads.

Both describe the same five flags. Three are opposing: the `nearest`, the `second` nearest, and the
`open` one, which is the nearest when guards and recent tags count as extra steps. Two are the
team's own: the nearest, called `own`, and the `exposed` one, where a defender is most needed. The
`intruder` is the opponent nearby who seems closest to a capture. docs/observations.md describes
each feature.
"""

import math
from typing import Any

from roadtag import kit
from roadtag.games.ctf.flag_distances import Roads, Tables, progress_of, steps_to_flag
from roadtag.games.ctf.sites import OURS, THEIRS, ground, has_opposing_flag, way_left
from roadtag.games.ctf.survey import (
    NO_FLAG,
    OPPOSING,
    OWN,
    Survey,
    prepare_survey,
    roads_and_tables,
)
from roadtag.kit import AgentView, Array, Record, Slice, helper, routine, squashed

_FLAGS = "nearest", "second", "open", "own", "exposed"
_NEAREST, _SECOND, _OPEN, _OWN, _EXPOSED = range(len(_FLAGS))
_MOVES = [
    *(f"progress_{flag}" for flag in _FLAGS),
    *"""towards_open own_ground opposing_ground flag entry own_flag own_entry clear_run
    lead_on_guard meets_intruder ahead_of_intruder towards_intruders_way""".split(),
]
_EACH_FLAG = "steps close guards teammates captures tags traffic".split()
_CONTEXT = [
    *"""ground home_steps our_captures our_times_tagged their_captures their_times_tagged
    guard_steps guard_waiting teammate_steps intruder intruder_steps intruder_lead""".split(),
    *(f"{flag}_{feature}" for flag in _FLAGS for feature in _EACH_FLAG),
]
_FIRST_FLAG, _FLAG_WIDTH = _CONTEXT.index("nearest_steps"), len(_EACH_FLAG)
_STEPS_A_GUARD, _STEPS_A_TAG = 20.0, 10.0
_LOOK_AHEAD = 5
"""Runs at a flag, ours and the intruder's, are followed for this many steps."""
_INTRUDERS_AGE = 2
"""An opponent who was last seen longer ago than this is no intruder."""
_ON_THE_FLAG, _NEXT_TO_IT = 0.25, 1.9
"""In estimated steps. An unvisited node next to a flag is guessed to be about 1.5 away."""


def slices(moves: int) -> dict[str, Slice]:
    """Return the two additions, for a game with so many `moves`."""
    return {
        "moves": Slice(moves, tuple(_MOVES), _encode_moves, prepare_survey),
        "context": Slice(1, tuple(_CONTEXT), _encode_context, prepare_survey),
    }


@helper
def _five_flags(candidates: Array, reports: Array) -> tuple[int, int, int, int, int]:
    """Each flag's place among the agent's candidates of its side."""
    second, best_open, least, exposed, most = 0, 0, math.inf, 0, -1.0
    for slot in range(candidates.shape[1]):
        theirs, ours = candidates[OPPOSING, slot], candidates[OWN, slot]
        if theirs.flag != NO_FLAG:
            report, second = reports[theirs.flag], min(slot, 1)
            risk = _STEPS_A_GUARD * report.guards + _STEPS_A_TAG * report.tags
            cost = theirs.steps + risk / (1 + report.captures)
            if cost < least:
                best_open, least = slot, cost
        if ours.flag != NO_FLAG:
            report = reports[ours.flag]
            others = max(report.teammates - (ours.steps < 2.5), 0)
            need = 0.01 + report.traffic + 0.03 * (report.captures + report.tags)
            need /= (1 + 4 * others) * (8 + ours.steps)
            if need > most:
                exposed, most = slot, need
    return 0, second, best_open, 0, exposed


@helper
def _next_towards(tables: Tables, roads: Roads, known: Array, flag: int, node: int) -> int:
    """The neighbour that is fewest steps from the flag, or the node itself if none is known."""
    here, best, least = roads.nodes[node], kit.as_int64(node), math.inf
    for move in range(here.stay + 1, here.stay + here.exits + 1):
        there = roads.moves[move].target
        steps = steps_to_flag(tables, roads, flag, there) if kit.knows(known, move) else math.inf
        if steps < least:
            best, least = kit.as_int64(there), steps
    return best


@helper
def _find_intruder(
    view: AgentView, roads: Roads, tables: Tables, own_flags: Array
) -> tuple[int, int, int, float]:
    """Its node, its sighting's age, the flag that it seems to want, and its steps from there."""
    found = kit.as_int64(0), kit.as_int64(0), kit.as_int64(NO_FLAG), math.inf
    for opponent in kit.nearest_opponents(view)[:2]:
        age = view.state.game.step - view.sightings[opponent.detail].step
        if age <= _INTRUDERS_AGE and opponent.squared_distance < 700**2:
            for own in own_flags:
                if own.flag != NO_FLAG:
                    steps = steps_to_flag(tables, roads, own.flag, opponent.node)
                    if steps < found[3]:
                        node, flag = kit.as_int64(opponent.node), kit.as_int64(own.flag)
                        found = node, kit.as_int64(age), flag, steps
    return found


@routine
def _encode_interception(
    tables: Tables,
    roads: Roads,
    known: Array,
    agent: Record,
    options: Array,
    intruder: Any,
    out: Array,
) -> None:
    """Follow the intruder's quickest way, and say which moves get into it."""
    node, age, flag, _ = intruder
    goal, aimed = kit.as_int64(roads.flags[flag].node), False
    for turn in range(1 - age, _LOOK_AHEAD + 1):
        before, node = node, _next_towards(tables, roads, known, flag, node)
        if node in (goal, before):
            break
        east, north = roads.nodes[node].x - agent.x, roads.nodes[node].y - agent.y
        in_time = math.hypot(east, north) <= 1.1 * turn * tables.header[0].step_length
        for action in range(len(options) if turn > 0 else 0):
            move = options[action]
            if turn == 1 and (
                move.target == node or (move.target == before and agent.node == node)
            ):
                out[action, 0] = 1 / (1 + age)
            elif move.target == node:
                out[action, 1] = 1 / (1 + age)
            if in_time and not aimed:
                out[action, 2] = kit.towards(move, east, north)
        aimed |= in_time and turn > 0


@routine
def _encode_runs(
    tables: Tables, roads: Roads, known: Array, options: Array, flag: int, marks: Array, out: Array
) -> None:
    """For the quickest way on from each move, find by how many steps it beats every opponent."""
    goal = roads.flags[flag].node
    for action, move in enumerate(options):
        node, lead = kit.as_int64(move.target), 3
        for turn in range(1, _LOOK_AHEAD + 1):
            if node == goal:
                break
            lead = min(lead, marks[node] - 1 - turn) if marks[node] else lead
            node = _next_towards(tables, roads, known, flag, node)
        out[action, 0], out[action, 1] = (lead > 0) & (node == goal), max(lead, -3) / 3


@helper
def _progress(entries: Array, target: Record) -> float:
    """The steps by which a neighbour, whose tables' entries these are, is nearer to a flag."""
    return float(min(max(target.steps - way_left(entries[target.flag]), -1.0), 1.0))


@routine
def _encode_progress(
    tables: Tables, roads: Roads, agent: Record, options: Array, flags: Any, out: Array
) -> None:
    """`_progress`, for an agent that is not on a node."""
    for action, move in enumerate(options):
        for kind in range(len(flags)):
            out[action, kind] = min(
                max(progress_of(tables, roads, agent, move, flags[kind]), -1), 1
            )


@helper
def _encode_moves(view: AgentView, survey: Survey, out: Array) -> None:
    state, agent, scratch = view.state, view.agent, view.scratch
    roads, tables = roads_and_tables(view, survey)
    candidates, sites = survey.candidates[view.game], survey.sites[view.game, agent.memory]
    five = _five_flags(candidates, survey.reports[view.game, agent.memory])
    open_flag = roads.flags[candidates[OPPOSING, five[_OPEN]].flag]
    nearest, second = candidates[OPPOSING, 0], candidates[OPPOSING, kit.as_index(five[_SECOND])]
    best_open, own = candidates[OPPOSING, kit.as_index(five[_OPEN])], candidates[OWN, 0]
    exposed = candidates[OWN, kit.as_index(five[_EXPOSED])]
    for action in range(len(view.options)):
        move, row = view.options[action], out[action]
        entries = tables.sites[move.target]
        row[0], row[1] = _progress(entries, nearest), _progress(entries, second)
        row[2], row[3] = _progress(entries, best_open), _progress(entries, own)
        row[4] = _progress(entries, exposed)
        theirs, ours = way_left(entries[nearest.flag]), way_left(entries[own.flag])
        row[9] = (theirs > _ON_THE_FLAG) & (theirs < _NEXT_TO_IT)
        row[10], row[11] = ours < _ON_THE_FLAG, (ours > _ON_THE_FLAG) & (ours < _NEXT_TO_IT)
        row[5] = kit.towards(move, open_flag.x - agent.x, open_flag.y - agent.y)
        site = sites[move.target]
        row[6], row[7], row[8] = (
            ground(site) == OURS,
            ground(site) == THEIRS,
            has_opposing_flag(site),
        )
    if not agent.on_node:
        flags = nearest.flag, second.flag, best_open.flag, own.flag, exposed.flag
        _encode_progress(tables, roads, agent, view.options, flags, out)
    opponents = kit.nearest_opponents(view)
    if not len(opponents):
        return
    known = state.known[agent.memory]
    if nearest.steps <= 1.5 * _LOOK_AHEAD:
        tier = opponents[0].tier  # Those who are seen now or, if there are none, those recalled.
        marked = kit.mark_reach(state.nodes, state.moves, known, opponents, tier, 4, scratch)
        if marked:
            _encode_runs(
                tables, roads, known, view.options, nearest.flag, scratch.marks, out[:, 12:]
            )
        kit.clear_reach(scratch, marked)
    intruder = _find_intruder(view, roads, tables, candidates[OWN])
    if intruder[2] != NO_FLAG:
        _encode_interception(tables, roads, known, agent, view.options, intruder, out[:, 14:])


@helper
def _closeness(steps: float) -> float:
    return 2 / (2 + steps)


@helper
def _encode_context(view: AgentView, survey: Survey, out: Array) -> None:
    agent, row, at = view.agent, out[0], (view.game, view.agent.memory)
    roads, tables = roads_and_tables(view, survey)
    candidates, reports, sites = survey.candidates[view.game], survey.reports[at], survey.sites[at]
    row[0], row[1] = ground(sites[agent.node]), squashed(way_left(sites[agent.home]), 10)
    for index, total in enumerate(survey.totals[view.game]):
        row[2 + index] = squashed(total, view.world.team_specs[agent.team].size)
    nearest = candidates[OPPOSING, 0].flag
    guard = reports[nearest].guard
    if guard >= 0:
        seen = view.sightings[guard]
        row[6] = _closeness(steps_to_flag(tables, roads, nearest, seen.node))
        row[7] = squashed(seen.step - seen.since, 2)
    for teammate in kit.nearest_teammates(view)[:2]:
        row[8] = max(row[8], _closeness(steps_to_flag(tables, roads, nearest, teammate.node)))
    _, age, flag, steps = _find_intruder(view, roads, tables, candidates[OWN])
    if flag != NO_FLAG:
        row[9], row[10] = 1 / (1 + age), _closeness(steps)
        row[11] = squashed(steps_to_flag(tables, roads, flag, agent.node) - steps + age, 2)
    for kind, slot in enumerate(_five_flags(candidates, reports)):
        target = candidates[OWN if kind >= _OWN else OPPOSING, slot]
        report, own = reports[target.flag], row[_FIRST_FLAG + _FLAG_WIDTH * kind :]
        own[0], own[1] = squashed(target.steps, 15), _closeness(target.steps)
        own[2], own[3] = squashed(report.guards, 1), squashed(report.teammates, 1)
        own[4], own[5] = squashed(report.captures, 1), squashed(report.tags, 1)
        own[6] = squashed(report.traffic, 0.15)
