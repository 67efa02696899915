"""Find the opponents who have met in a step, and say what comes of it."""

from roadtag import kit
from roadtag.games.ctf.sites import NEUTRAL, OURS, THEIRS, ground
from roadtag.games.ctf.state import Event
from roadtag.kit import Array, GameState, Record, helper, routine

# An agent can have several meetings in a step, so their grounds make a set of bits.
_THEIR_GROUND, _NEUTRAL_GROUND, _OUR_GROUND = (1 << (g - THEIRS) for g in (THEIRS, NEUTRAL, OURS))


@helper
def _ground_of(sites: Array, move: Record) -> int:
    """The bit of a road's ground, which is neutral unless both ends agree."""
    there = ground(sites[move.target])
    return 1 << ((there if ground(sites[move.source]) == there else NEUTRAL) - THEIRS)


@helper
def _emit_outcome(state: GameState, agent: Record, met_on: int) -> None:
    if met_on & _THEIR_GROUND:
        kit.emit(state, agent, Event.TIMES_TAGGED.value)
        state.teams[1 - agent.team].points += 1
        agent.credit -= 1
    elif met_on & _NEUTRAL_GROUND:
        kit.emit(state, agent, Event.STANDOFFS.value)
    if met_on & _OUR_GROUND:
        kit.emit(state, agent, Event.DEFENCES.value)


@helper
def _takes_part(agent: Record) -> bool:
    return bool(agent.alive) & (not kit.happened(agent, Event.CAPTURES.value))


@helper
def _judge(
    state: GameState, sites: Array, marks: Array, crossing_tags: bool, agent: Record
) -> None:
    """Emit what comes of an agent's meetings, on its node and on the edge that it came along."""
    opponents, move, met_on = 1 << (1 - agent.team), state.moves[agent.pose], 0
    if marks[state.nodes[agent.node].stay] & opponents:
        met_on |= 1 << (ground(sites[agent.node]) - THEIRS)
    if crossing_tags and move.reverse >= 0 and marks[move.reverse] & opponents:
        met_on |= _ground_of(sites, move)
    _emit_outcome(state, agent, met_on)


@helper
def meet(state: GameState, sites: Array, marks: Array, crossing_tags: bool) -> None:
    """Find and judge all meetings. Each team sets its bit in `marks` for the nodes that it is on
    and the edges that it came along, so that no pairs of agents need comparing."""
    any_meeting = 0
    for agent in state.agents:
        if _takes_part(agent):
            here, back = state.nodes[agent.node].stay, state.moves[agent.pose].reverse
            any_meeting |= (marks[here] | marks[max(back, 0)] * (back >= 0)) & ~(1 << agent.team)
            marks[here] |= 1 << agent.team
            marks[agent.pose] |= 1 << agent.team
    if any_meeting:
        for agent in state.agents:
            if _takes_part(agent):
                _judge(state, sites[agent.team], marks, crossing_tags, agent)
    for agent in state.agents:
        marks[state.nodes[agent.node].stay] = marks[agent.pose] = 0


@helper
def _grounds_met_on(
    state: GameState, sites: Array, crossing_tags: bool, number: int, index: int
) -> int:
    """The bit of the ground on which an agent on the ground has met an opponent, or 0."""
    agent, other = state.agents[number], state.agents[index]
    met_here = kit.is_over(state, index, agent) if other.flies else kit.share_a_node(agent, other)
    if met_here and agent.on_node:
        return 1 << (ground(sites[agent.node]) - THEIRS)
    met_on_road = met_here or (crossing_tags and kit.passed(state, number, index))
    return _ground_of(sites, state.moves[agent.pose]) * met_on_road


@routine
def _judge_unit(state: GameState, sites: Array, crossing_tags: bool, number: int) -> None:
    """Only an agent that can tag sends another home, and nobody can reach a drone."""
    agent, met_on = state.agents[number], 0
    for index, other in enumerate(state.agents):
        if other.team == agent.team or not _takes_part(other):
            continue
        if other.tags and not agent.flies:
            grounds = _grounds_met_on(state, sites[agent.team], crossing_tags, number, index)
            met_on |= grounds & ~_OUR_GROUND
        if agent.tags and not other.flies:
            grounds = _grounds_met_on(state, sites[other.team], crossing_tags, index, number)
            met_on |= _OUR_GROUND * (grounds == _THEIR_GROUND)
    _emit_outcome(state, agent, met_on)


@helper
def meet_on_the_way(state: GameState, sites: Array, marks: Array, crossing_tags: bool) -> None:
    """`meet`, for units. The marks only pick out the agents that share a node or a road."""
    drones_tag = False
    for agent in state.agents:
        drones_tag |= agent.flies & agent.tags
        marks[state.nodes[agent.node].stay] |= agent.on_node << agent.team
        marks[agent.pose] |= (not agent.flies) << agent.team
    for number, agent in enumerate(state.agents):
        back = state.moves[agent.pose].reverse
        near = marks[state.nodes[agent.node].stay] | marks[agent.pose]
        near |= marks[max(back, 0)] * (back >= 0)
        if (drones_tag or near & ~(1 << agent.team)) and _takes_part(agent):
            _judge_unit(state, sites, crossing_tags, number)
    for agent in state.agents:
        marks[state.nodes[agent.node].stay] = marks[agent.pose] = 0
