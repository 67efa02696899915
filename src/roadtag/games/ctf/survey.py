"""What a team can tell about each flag, and which flags matter most to each of its agents.

The optional slices of capture the flag describe what is worked out here.
"""

import math
from typing import Any, NamedTuple

from roadtag import kit
from roadtag.games.ctf.flag_distances import (
    Roads,
    Tables,
    guess,
    prepare_flag,
    refresh,
    steps_to_flag,
    tables_at,
)
from roadtag.games.ctf.tallies import CAPTURES, TAGS, recent
from roadtag.kit import AgentView, Array, Scratch, helper, record, routine

OPPOSING, OWN = 0, 1
CANDIDATES = 5
"""An agent weighs this many flags of each side, the nearest in a straight line."""
NO_FLAG = -1
REPORT = record(guards="f4", teammates="f4", captures="f4", tags="f4", traffic="f4", guard="i4")
"""Of one flag. `guards` are the opponents last seen near it, each counting for less as its sighting
ages, and `guard` is the one who counts most, or -1. `teammates` are the team's agents near it.
`captures` and `tags` are the recent ones. `traffic` is the raids in a step that it would get if
every agent raided the flag that is nearest to its home."""
CANDIDATE = record(flag="i4", steps="f4")
_NEAR = 250.0
"""An agent within this many metres of a flag counts as being there."""
_HALF_WAY_AGE = 60
"""A guard who was last seen this many steps ago counts half."""


class Survey(NamedTuple):
    """What the encoders of the optional slices get as `own`."""

    flags: Array
    sites: Array
    tallies: Array
    roads_known: bool
    tables: Tables
    """With first axes (games, memories)."""
    reports: Array
    """(games, memories, flags)."""
    candidates: Array
    """(games, 2, CANDIDATES): the OPPOSING and OWN flags of the agent that is being encoded,
    fewest steps first. NO_FLAG pads."""
    totals: Array
    """(games, 4): the team's recent captures and times tagged, and then its opponents'."""
    team_features: Array
    """(games, features): the part of the slice `critic` that a whole team shares."""


@kit.inline_jit
def roads_and_tables(view: AgentView, survey: Survey) -> tuple[Roads, Tables]:
    """What `steps_to_flag` takes, for the team of the agent in `view`."""
    state, flags = view.state, survey.flags[view.game]
    roads = Roads(state.nodes, state.moves, state.entries, flags, survey.roads_known)
    return roads, tables_at(survey.tables, view.game, view.agent.memory)


@routine
def _estimate_traffic(
    tables: Tables, roads: Roads, reports: Array, first_blue: int, scratch: Scratch
) -> None:
    for flag, report in enumerate(reports):
        report.traffic = 0
        if roads.known:
            prepare_flag(tables, roads, flag, scratch)
    for number, home in enumerate(roads.flags):
        first, last = (first_blue, len(reports)) if number < first_blue else (0, first_blue)
        nearest, least = first, math.inf
        for flag in range(first, last):
            steps = guess(tables, roads, flag, home.node)
            steps = steps_to_flag(tables, roads, flag, home.node) if roads.known else steps
            if steps < least:
                nearest, least = flag, steps
        reports[nearest].traffic += 1 / max(least, 1.0)


@helper
def _survey_flags(view: AgentView, survey: Survey, roads: Roads, tables: Tables) -> None:
    state, team, step = view.state, view.agent.team, view.state.game.step
    spec, memory = view.world.team_specs[team], view.agent.memory
    agents = state.agents[spec.first : spec.first + spec.size]
    reports = survey.reports[view.game, memory]
    visits = state.visited_at[memory], kit.visited_hash(state, view.agent)
    if refresh(tables, roads, state.game.map, agents, visits[0], visits[1]):
        _estimate_traffic(tables, roads, reports, view.world.team_specs[1].first, view.scratch)
    tallies, totals = survey.tallies[view.game, memory], survey.totals[view.game]
    totals[0] = totals[1] = totals[3] = 0
    totals[2] = recent(tallies[len(reports), CAPTURES], step)
    for flag, report in enumerate(reports):
        report.captures = recent(tallies[flag, CAPTURES], step)
        report.tags = recent(tallies[flag, TAGS], step)
        at = 2 * (spec.first <= flag < spec.first + spec.size)
        totals[at], totals[at + 1] = totals[at] + report.captures, totals[at + 1] + report.tags
        report.guards, report.teammates, report.guard, most = 0, 0, -1, 0.0
        place = roads.flags[flag]
        for number, agent in enumerate(state.agents):
            seen = view.sightings[number]
            if agent.team == team:
                counts = agent.alive & (agent.memory == memory) & (not kit.is_harmless(agent))
                report.teammates += counts & (kit.squared_distance(agent, place) < _NEAR**2)
            elif seen.step != kit.NEVER and not kit.is_harmless(agent):
                squared = kit.squared_distance(seen, place)
                if squared < _NEAR**2:
                    weight = _HALF_WAY_AGE / (_HALF_WAY_AGE + step - seen.step)
                    report.guards += weight
                    if weight - 1e-9 * squared > most:
                        report.guard, most = number, weight - 1e-9 * squared


@helper
def _rank_flags(view: AgentView, roads: Roads, tables: Tables, team: int, ranked: Array) -> None:
    spec, agent, nearby = view.world.team_specs[team], view.agent, view.scratch.nearby[:CANDIDATES]
    count = min(spec.size, CANDIDATES)
    if spec.size > CANDIDATES:
        filled = 0
        for flag in range(spec.first, spec.first + spec.size):
            east, north = roads.flags[flag].x - agent.x, roads.flags[flag].y - agent.y
            filled = kit.keep_nearest(nearby, filled, 0, east, north, flag, 0)
    for slot in range(count):
        flag = kit.as_int64(nearby[slot].node) if spec.size > CANDIDATES else spec.first + slot
        prepare_flag(tables, roads, flag, view.scratch)
        steps, at = steps_to_flag(tables, roads, flag, agent.node), slot
        while at > 0 and ranked[at - 1].steps > steps:
            ranked[at] = ranked[at - 1]
            at -= 1
        ranked[at].flag, ranked[at].steps = flag, steps
    for slot in range(count, CANDIDATES):
        ranked[slot].flag = NO_FLAG


@helper
def _fetch_ahead(view: AgentView, survey: Survey) -> None:
    """Start loading the entries that the same agent of the next game will read."""
    state, agent = view.next_state, view.next_state.agents[view.number]
    at = view.next_game, agent.memory
    tables = survey.tables.sites[at]
    kit.prefetch_neighbours(state, agent, survey.sites[at])
    kit.prefetch(survey.sites[at], agent.home)
    here = state.nodes[agent.node]
    for action in range(4):
        there = state.moves[kit.as_index(here.stay + min(action, here.exits))].target
        kit.prefetch(tables, there * tables.shape[1])
        kit.prefetch(tables, (there + 1) * tables.shape[1] - 1)
        kit.prefetch(state.nodes, there)


@helper
def prepare_survey(view: AgentView, survey: Any) -> None:
    """Fill in the team's `reports` and `totals`, and the agent's `candidates`."""
    roads, tables = roads_and_tables(view, survey)
    if view.next_game != view.game:
        _fetch_ahead(view, survey)
    if view.first:
        _survey_flags(view, survey, roads, tables)
    for side in (OPPOSING, OWN):
        team = view.agent.team if side == OWN else 1 - view.agent.team
        _rank_flags(view, roads, tables, team, survey.candidates[view.game, side])
