"""A team's estimate of the steps from any node to each single flag, its own flags included.

It follows the rule of way_left.py, which gives only the way to the nearest opposing flag. These
tables are far larger, so they are no part of a game's state. Whoever needs them keeps their own,
and each is brought up to date when it is read. A table depends on nothing but the flags and the set
of nodes that the team has stood on, so it is right after any reset, restored state or missed step.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from roadtag import kit
from roadtag.games.ctf.sites import SITE, clear_site, estimate, is_estimated, set_explored, way_left
from roadtag.games.ctf.way_left import USUAL_STEP_LENGTH, WINDING, carry_back, count_steps
from roadtag.kit import Array, Record, Scratch, helper, record, routine

_HEADER = record(start_hash="u8", visited_hash="u8", visits="i4", step_length="f8")
_NOT_BEGUN = -1


class Tables(NamedTuple):
    """The tables of one team in one game or, with more axes in front, of many."""

    sites: Array
    """(nodes, flags): a node's entries lie together, since an agent reads several flags at once."""
    visits: Array
    """(nodes,): the nodes that the team has stood on, in the order in which they were taken in."""
    is_listed: Array
    """(nodes,): whether each node is in `visits`."""
    progress: Array
    """(flags,): how many of `visits` each flag's table has taken in."""
    header: Array
    """(1,): what tells whether the tables are still those of this game."""


class Roads(NamedTuple):
    """What the tables are made from."""

    nodes: Array
    moves: Array
    entries: Array
    flags: Array
    """The flags of both teams, red's first."""
    known: bool
    """Whether the team knows the whole map."""


def new_tables(shape: tuple[int, ...], nodes: int, flags: int) -> Tables:
    """Tables with these first axes. Their memory is taken only as they are filled."""
    kinds = ((nodes, flags), SITE), ((nodes,), "u4"), ((nodes,), "?"), ((flags,), "i4")
    return Tables(*(np.zeros((*shape, *own), kind) for own, kind in (*kinds, ((1,), _HEADER))))


@kit.inline_jit
def tables_at(tables: Tables, game: int, memory: int) -> Tables:
    """One memory's tables in one game."""
    sites, visits, is_listed, progress, header = tables
    at = game, memory
    return Tables(sites[at], visits[at], is_listed[at], progress[at], header[at])


@helper
def _list_visit(tables: Tables, node: int) -> None:
    header = tables.header[0]
    if not tables.is_listed[node]:
        tables.is_listed[node], tables.visits[header.visits] = True, node
        header.visits += 1
        header.visited_hash ^= kit.node_hash(node)


@routine
def _list_all_visits(tables: Tables, visited_at: Array) -> None:
    for node, step in enumerate(visited_at):
        if step != kit.NEVER:
            _list_visit(tables, node)


@routine
def _begin(tables: Tables, roads: Roads, agents: Array, visited_at: Array) -> None:
    header, metres, exits = tables.header[0], 0.0, 0
    header.visits = header.visited_hash = 0
    for flag in range(len(tables.progress)):
        tables.progress[flag] = _NOT_BEGUN
    for node in range(len(roads.nodes)):
        tables.is_listed[node] = False
        for site in tables.sites[node]:
            clear_site(site)
    _list_all_visits(tables, visited_at[: len(roads.nodes)])
    # A step's length is taken from the roads at the homes, if they are known from the start.
    for agent in agents:
        home = roads.nodes[agent.home]
        if visited_at[agent.home] != kit.NEVER and agent.memory == agent.team and not agent.flies:
            for move in roads.moves[home.stay + 1 : home.stay + 1 + home.exits]:
                metres, exits = metres + int(move.length + 1), exits + 1
    header.step_length = metres / exits if exits else USUAL_STEP_LENGTH


@helper
def refresh(
    tables: Tables,
    roads: Roads,
    map_number: int,
    agents: Array,
    visited_at: Array,
    visited_hash: Any,
) -> bool:
    """Take in where a team has been. Call it before `steps_to_flag` in each step.

    Returns:
        Whether the tables were begun anew, as they are for a new game.
    """
    header, start_hash = tables.header[0], kit.node_hash(map_number)
    for flag in roads.flags:
        start_hash = start_hash * np.uint64(31) + kit.node_hash(flag.node)
    if header.start_hash == start_hash:
        for agent in agents:
            if visited_at[agent.node] != kit.NEVER:
                _list_visit(tables, agent.node)
        if header.visited_hash != visited_hash and not roads.known:  # Some came by radio.
            _list_all_visits(tables, visited_at[: len(roads.nodes)])
        if roads.known or header.visited_hash == visited_hash:
            return False
    _begin(tables, roads, agents, visited_at)
    header.start_hash = start_hash
    return True


@helper
def guess(tables: Tables, roads: Roads, flag: int, node: int) -> float:
    """The steps from a node to a flag, going by the straight line."""
    metres = math.sqrt(kit.squared_distance(roads.nodes[node], roads.flags[flag]))
    return float(WINDING * metres / tables.header[0].step_length)


@routine
def _catch_up(tables: Tables, roads: Roads, flag: int, scratch: Scratch) -> None:
    sites, header, found = tables.sites[:, flag], tables.header[0], 0
    if roads.known:
        count_steps(roads.nodes, roads.entries, roads.flags[flag : flag + 1], sites, scratch.nodes)
        tables.progress[flag] = len(roads.nodes)
        return
    for node in tables.visits[max(tables.progress[flag], 0) : header.visits]:
        here = roads.nodes[node]
        for move in roads.moves[here.stay : here.stay + here.exits + 1]:
            if not is_estimated(sites[move.target]):
                estimate(sites[move.target], 0, guess(tables, roads, flag, move.target))
        if node != roads.flags[flag].node:
            set_explored(sites[node])
            scratch.moves[found], found = node, found + 1
    carry_back(roads.nodes, roads.moves, roads.entries, sites, scratch, found)
    tables.progress[flag] = header.visits


@helper
def prepare_flag(tables: Tables, roads: Roads, flag: int, scratch: Scratch) -> None:
    """Bring one flag's table up to date. It overwrites `scratch`, whose marks must be clear."""
    if tables.progress[flag] < tables.header[0].visits:
        _catch_up(tables, roads, flag, scratch)


@helper
def steps_to_flag(tables: Tables, roads: Roads, flag: int, node: int) -> float:
    """The steps from a node to a flag whose table has been prepared."""
    site = tables.sites[node, flag]
    return way_left(site) if is_estimated(site) else guess(tables, roads, flag, node)


@helper
def progress_of(tables: Tables, roads: Roads, agent: Record, move: Record, flag: int) -> float:
    """The steps by which one of an agent's options nears a flag. For a drone it is the cosine to
    the straight line."""
    if agent.flies:
        return kit.towards(move, roads.flags[flag].x - agent.x, roads.flags[flag].y - agent.y)
    before = steps_to_flag(tables, roads, flag, move.source)
    return before - steps_to_flag(tables, roads, flag, move.target)
