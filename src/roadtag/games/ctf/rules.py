"""What happens after the move: capture, meetings, the clock."""

from roadtag import kit
from roadtag.games.ctf.sites import NEUTRAL, OURS, THEIRS, ground, has_opposing_flag
from roadtag.games.ctf.state import GOING_HOME, Ctf, Event
from roadtag.games.ctf.tallies import CAPTURES, TAGS, note_raid
from roadtag.kit import Array, GameState, Kernel, Record, Scratch, World, helper

# An agent can have two meetings in a step, so their grounds make a set of bits.
_THEIR_GROUND, _NEUTRAL_GROUND, _OUR_GROUND = (1 << (g - THEIRS) for g in (THEIRS, NEUTRAL, OURS))


@helper
def _capture(state: GameState, sites: Array) -> None:
    """An agent on an opposing flag scores."""
    for agent in state.agents:
        if has_opposing_flag(sites[agent.team, agent.node]) and agent.alive:
            kit.emit(state, agent, Event.CAPTURES.value)
            state.teams[agent.team].points += 1
            agent.credit += 1


@helper
def _judge(
    state: GameState, sites: Array, marks: Array, crossing_tags: bool, agent: Record
) -> None:
    """Emit what comes of an agent's meetings, on its node and on the edge that it came along."""
    opponents, move = 1 << (1 - agent.team), state.moves[agent.pose]
    here, met_on = ground(sites[agent.node]), 0
    if marks[state.nodes[agent.node].stay] & opponents:
        met_on |= 1 << (here - THEIRS)
    if crossing_tags and move.reverse >= 0 and marks[move.reverse] & opponents:
        met_on |= 1 << ((here if ground(sites[move.source]) == here else NEUTRAL) - THEIRS)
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
def _meet(state: GameState, sites: Array, marks: Array, crossing_tags: bool) -> None:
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
def _credit_defenders(state: GameState, team: int) -> None:
    """The points for a step's tags are shared by the defenders who made them."""
    tags, defenders = 0, 0
    for agent in state.agents:
        tags += agent.team != team and kit.happened(agent, Event.TIMES_TAGGED.value)
        defenders += agent.team == team and kit.happened(agent, Event.DEFENCES.value)
    for agent in state.agents:
        if agent.team == team and kit.happened(agent, Event.DEFENCES.value):
            agent.credit += tags / defenders


@Kernel
def apply_rules(world: World, ctf: Ctf, scratch: Scratch, games: Array) -> None:
    """Everything is judged before anyone is sent home, so the order of agents cannot matter."""
    for turn, game in enumerate(games):
        following = games[min(turn + 1, len(games) - 1)]
        for agent in world.state.agents[following]:
            kit.prefetch(ctf.sites[following, agent.team], agent.node)
        state = kit.scene_of(world, game)
        _capture(state, ctf.sites[game])
        _meet(state, ctf.sites[game], scratch.marks, ctf.crossing_tags)
        for number, agent in enumerate(state.agents):
            if agent.events & GOING_HOME:
                step, tagged = state.game.step, kit.happened(agent, Event.TIMES_TAGGED.value)
                if tagged or kit.happened(agent, Event.CAPTURES.value):
                    seen = tagged or world.state.sightings[game, number].step == step - 1
                    flags, tallies = ctf.flags[game], ctf.tallies[game]
                    kind = TAGS if tagged else CAPTURES
                    note_raid(world.team_specs, flags, tallies, step, agent, kind, seen)
                kit.place(state, agent, agent.home)
        for team in range(2):
            if state.teams[team].points > 0:
                _credit_defenders(state, team)
                extra = int(state.teams[team].points) * ctf.cycle_increment
                state.game.deadline = min(state.game.deadline + extra, -kit.NEVER)
