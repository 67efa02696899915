"""What happens after the move: capture, meetings, the clock."""

from roadtag import kit
from roadtag.games.ctf.meetings import meet, meet_on_the_way
from roadtag.games.ctf.sites import has_opposing_flag
from roadtag.games.ctf.state import GOING_HOME, Ctf, Event
from roadtag.games.ctf.tallies import CAPTURES, TAGS, note_raid
from roadtag.kit import Array, GameState, Kernel, Scratch, World, helper


@helper
def _is_over_a_flag(state: GameState, number: int, flags: Array) -> bool:
    """Flags are numbered as agents are."""
    is_over = False
    for index, flag in enumerate(flags):
        is_opposing = state.agents[index].team != state.agents[number].team
        is_over |= is_opposing and kit.is_over(state, number, flag)
    return is_over


@helper
def _capture(state: GameState, sites: Array, flags: Array) -> None:
    """An agent on an opposing flag scores."""
    for number, agent in enumerate(state.agents):
        at_flag = has_opposing_flag(sites[agent.team, agent.node]) & agent.on_node
        if agent.flies and agent.captures:
            at_flag = _is_over_a_flag(state, number, flags)
        if at_flag and agent.alive and agent.captures:
            kit.emit(state, agent, Event.CAPTURES.value)
            state.teams[agent.team].points += 1
            agent.credit += 1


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
        _capture(state, ctf.sites[game], ctf.flags[game])
        if len(state.travel):
            meet_on_the_way(state, ctf.sites[game], scratch.marks, ctf.crossing_tags)
        else:
            meet(state, ctf.sites[game], scratch.marks, ctf.crossing_tags)
        for number, agent in enumerate(state.agents):
            if agent.events & GOING_HOME:
                tagged = kit.happened(agent, Event.TIMES_TAGGED.value)
                if tagged or kit.happened(agent, Event.CAPTURES.value):
                    flags, tallies = ctf.flags[game], ctf.tallies[game]
                    kind = TAGS if tagged else CAPTURES
                    note_raid(state, world.team_specs, flags, tallies, number, kind)
                kit.place(state, agent, agent.home)
        for team in range(2):
            if state.teams[team].points > 0:
                _credit_defenders(state, team)
                extra = int(state.teams[team].points) * ctf.cycle_increment
                state.game.deadline = min(state.game.deadline + extra, -kit.NEVER)
