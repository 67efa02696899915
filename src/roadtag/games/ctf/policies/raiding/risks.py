"""Which moves may get a raider tagged, and how often these opponents have really done so.

A move is a *risk* if it ends on the opponents' ground, on a node that one of them can also reach in
this step. The team keeps a tally for each kind of risk, and so learns what these opponents punish.
"""

from roadtag import kit
from roadtag.games.ctf.policies.entries import within_a_step
from roadtag.games.ctf.policies.raiding.state import NONE, Team, is_near
from roadtag.games.ctf.sites import OURS, THEIRS, ground, has_opposing_flag
from roadtag.games.ctf.way_left import nearest_of
from roadtag.kit import Array, KnownRoads, helper, routine

# The kinds of risk, from the mildest to the worst.
WAIT = 0
"""Staying put."""
PASS = 1
"""Any move that is none of those below."""
SNEAK = 2
"""Taking an entry after a pause, during which the guard has not stirred."""
RUSH = 3
"""Taking an entry next to a guard, with no such pause."""
COLLIDE = 4
"""Stepping onto an opponent's own node."""
KINDS = 5

_FIRST_GUESSES = 0.1, 0.1, 0.1, 0.5, 1.0
"""The chance of a tag for each kind, before any has been tried."""
_GUESS_WEIGHT = 2.0
"""A first guess counts as this many tries."""
_KEPT = 0.9
"""The share of a tally that each new try leaves, since the opponents may change their ways."""
PAUSE = 2
"""A guard who has not stirred after this many steps is taken to be asleep."""
_LONGEST_STEP = 1.5
"""In usual steps."""
_TRAP_RISK = 0.3
"""The chance of a tag that is assumed for a trap."""
_GRUDGE = 60
"""A trap is avoided for this many steps."""


@helper
def chance_of_tag(risks: Array, kind: int) -> float:
    """Return the chance of being tagged for running this kind of risk, or 0 for NONE."""
    if kind == NONE:
        return 0.0
    risk = risks[kind]
    return float((risk.tags + _GUESS_WEIGHT * _FIRST_GUESSES[kind]) / (risk.tries + _GUESS_WEIGHT))


@helper
def learn_risk(risks: Array, kind: int, tagged: bool) -> None:
    """Count the outcome of a risk that an agent has run."""
    risk = risks[kind]
    risk.tries, risk.tags = _KEPT * risk.tries + 1, _KEPT * risk.tags + tagged
    if kind == SNEAK and not tagged:
        risks[RUSH].tries += 0.3  # A guard who sleeps through a pause may sleep through anything.


@routine
def _may_reach(roads: KnownRoads, source: int, target: int, looked: bool) -> bool:
    """Whether one step may lead from one node to another. Until the agent has `looked` round, it
    assumes that unexplored nodes are joined if they are close."""
    if within_a_step(roads, source, target):
        return True
    explored = roads.visited_at[source] != kit.NEVER or roads.visited_at[target] != kit.NEVER
    if roads.complete or looked or explored:
        return False
    squared = kit.squared_distance(roads.nodes[source], roads.nodes[target])
    return bool(squared < (_LONGEST_STEP * roads.step_length) ** 2)


@helper
def risk_of(roads: KnownRoads, team: Team, number: int, node: int) -> int:
    """Return the worst kind of risk that an agent runs by standing on `node` next, or NONE."""
    site = roads.sites[node]
    exposed = (team.alert or team.wary) and ground(site) == THEIRS and not has_opposing_flag(site)
    return _worst_risk(roads, team, number, node) if exposed else NONE


@routine
def _worst_risk(roads: KnownRoads, team: Team, number: int, node: int) -> int:
    plan, worst = team.plans[number], NONE
    staying, looked = node == team.agents[number].node, plan.waited > 0
    # The way to one flag may lead past another, so it is the nearest that counts.
    nearest = nearest_of(roads.nodes[node], team.opposing_flags)[0]
    target, flag = team.targets[nearest], team.opposing_flags[nearest]
    entering = is_near(roads, roads.nodes[node], flag) and not staying
    entering = entering and _may_reach(roads, node, kit.as_int64(flag.node), looked)
    for seen in team.sightings:
        if seen.step == team.step and _may_reach(roads, kit.as_int64(seen.node), node, looked):
            kind = WAIT if staying else PASS
            if seen.node == node:
                kind = COLLIDE
            elif entering and (target.guarded or seen.node == flag.node):
                kind = SNEAK if min(team.step - seen.since, plan.waited) >= PAUSE else RUSH
            worst = max(worst, kind)
    # A moving agent sees only ahead, so a guard who is out of sight may well be there still.
    if entering and target.guarded and not target.guard_seen:
        worst = max(worst, RUSH)
    return worst


@helper
def note_trap(team: Team, node: int) -> None:
    """Remember a node on which an agent was stopped, in place of the oldest such trap."""
    oldest = 0
    for index in range(len(team.traps)):
        oldest = index if team.traps[index].step < team.traps[oldest].step else oldest
    team.traps[oldest].node, team.traps[oldest].step = node, team.step


@routine
def mark_danger(roads: KnownRoads, team: Team, danger: Array, goal: int, weight: float) -> None:
    """Make a search for the node `goal` go round guards and traps. A `weight` of 0 erases."""
    for number, target in enumerate(team.targets):
        # A guard on the goal covers all entries alike, so there is no point in going round it.
        if target.guarded and target.guard != goal:
            on_flag, here = (
                target.guard == team.opposing_flags[number].node,
                roads.nodes[target.guard],
            )
            for move in range(here.stay, here.stay + here.exits + 1):
                node = roads.moves[move].target
                exposed = ground(roads.sites[node]) != OURS and node != goal
                if exposed and kit.knows(roads.known, move):
                    kind = COLLIDE if move == here.stay else RUSH if on_flag else PASS
                    danger[node] = weight * max(danger[node], chance_of_tag(team.risks, kind))
    for trap in team.traps:
        if team.step - trap.step < _GRUDGE:
            danger[trap.node] = weight * (danger[trap.node] + _TRAP_RISK)
