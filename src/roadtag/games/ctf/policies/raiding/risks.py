"""Which moves may get a raider tagged, and how often these opponents have really done so."""

from roadtag import kit
from roadtag.games.ctf.policies.entries import within_a_step
from roadtag.games.ctf.policies.raiding.state import NONE, Params, Team
from roadtag.games.ctf.sites import OURS, THEIRS, ground, has_opposing_flag
from roadtag.kit import Array, KnownRoads, Record, helper, routine

# The kinds of risk. All but the last are ways of ending a step where an opponent can step too.
WAIT, PASS, SNEAK, RUSH, COLLIDE = range(5)
"""Staying put; moving, near an opponent on the move; moving after a pause, near a guard who has not
stirred; moving near a guard with no such pause; and stepping onto an opponent's own node."""
_FIRST_GUESSES = 0.1, 0.3, 0.1, 0.5, 1.0
"""The chance of a tag for each kind, before any has been tried."""
_GUESS_WEIGHT = 1.5
_PAUSE = 2
_LONGEST_STEP = 1.7
"""In usual steps."""


@helper
def chance_of_tag(risks: Array, kind: int) -> float:
    """The chance of being tagged for running this kind of risk."""
    if kind == NONE:
        return 0.0
    risk = risks[kind]
    return float((risk.tags + _GUESS_WEIGHT * _FIRST_GUESSES[kind]) / (risk.tries + _GUESS_WEIGHT))


@helper
def learn_risk(risks: Array, kind: int, tagged: bool) -> None:
    """Count the outcome of a risk. Old ones fade, as the opponents may change their ways."""
    risk = risks[kind]
    risk.tries, risk.tags = 0.9 * risk.tries + 1, 0.9 * risk.tags + tagged
    if kind == SNEAK and not tagged:
        risks[RUSH].tries += 0.3  # A guard who sleeps through a pause may sleep through anything.


@helper
def _may_reach(roads: KnownRoads, opponent: int, node: int, looked: bool) -> bool:
    """Where the roads are still unknown, it goes by the straight line."""
    if within_a_step(roads, opponent, node):
        return True
    if (
        roads.complete
        or looked
        or kit.knows(roads.known, roads.nodes[opponent].stay)
        and roads.visited_at[node] != kit.NEVER
    ):
        return False
    squared = kit.squared_distance(roads.nodes[opponent], roads.nodes[node])
    return bool(squared < (_LONGEST_STEP * roads.step_length) ** 2)


@routine
def risk_of(roads: KnownRoads, team: Team, number: int, node: int) -> int:
    """Return the worst kind of risk that an agent runs by standing on `node` next, or NONE."""
    site, plan, worst = roads.sites[node], team.plans[number], NONE
    if ground(site) != THEIRS or has_opposing_flag(site):
        return NONE
    staying, looked = node == team.agents[number].node, plan.waited > 0
    for seen in team.sightings:
        if seen.step == team.step and _may_reach(roads, kit.as_int64(seen.node), node, looked):
            still = team.step - seen.since
            on_guard = still > 0 or has_opposing_flag(roads.sites[seen.node])
            kind = SNEAK if min(still, plan.waited) >= _PAUSE else RUSH if on_guard else PASS
            worst = max(worst, COLLIDE if seen.node == node else WAIT if staying else kind)
    for target in team.targets:
        if target.guarded and not target.guard_seen and not staying:
            if _may_reach(roads, kit.as_int64(target.guard), node, looked):
                worst = max(worst, RUSH)
    return worst


@routine
def _mark_reach(roads: KnownRoads, centre: int, weight: float, danger: Array) -> None:
    """A weight of 0 erases. The opponent's own node is always dangerous."""
    here = roads.nodes[centre]
    for move in range(here.stay, here.stay + here.exits + 1):
        node = roads.moves[move].target
        site = roads.sites[node]
        if ground(site) != OURS and not has_opposing_flag(site):
            if node == centre or kit.knows(roads.known, move):
                cost = 2.0 if node == centre else weight
                danger[node] = max(danger[node], cost) if weight else 0


@routine
def mark_danger(roads: KnownRoads, team: Team, danger: Array, erase: bool) -> None:
    """Write what the search should pay for nodes near opponents into `danger`, or erase it."""
    for target in team.targets:
        if target.guarded:
            weight = 0.0 if erase else chance_of_tag(team.risks, RUSH)
            _mark_reach(roads, kit.as_int64(target.guard), weight, danger)
    for seen in team.sightings:
        if seen.step == team.step:
            weight = 0.0 if erase else chance_of_tag(team.risks, PASS)
            _mark_reach(roads, kit.as_int64(seen.node), weight, danger)
