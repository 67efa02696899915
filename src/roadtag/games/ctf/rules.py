"""What happens after the move: capture, meetings, the clock."""

from roadtag.engine.atlas import scene_of
from roadtag.engine.cache_hints import prefetch
from roadtag.engine.jit import Kernel, helper
from roadtag.engine.records import NEVER, Array, Record, Scene, Scratch, World
from roadtag.engine.stepping import emit, happened, place
from roadtag.games.ctf.sites import NEUTRAL, OURS, THEIRS, ground, has_opposing_flag
from roadtag.games.ctf.state import GOING_HOME, Ctf, Event

# An agent can have two meetings in a step, so their grounds make a set of bits.
_THEIR_GROUND, _NEUTRAL_GROUND, _OUR_GROUND = (1 << (g - THEIRS) for g in (THEIRS, NEUTRAL, OURS))


@helper
def _capture(scene: Scene) -> None:
    """An agent on an opposing flag scores."""
    for agent in scene.agents:
        if has_opposing_flag(scene.sites[agent.team, agent.node]) and agent.alive:
            emit(scene, agent, Event.CAPTURES.value)
            scene.teams[agent.team].points += 1
            agent.credit += 1


@helper
def _judge(scene: Scene, marks: Array, crossing_tags: bool, agent: Record) -> None:
    """Emit what comes of an agent's meetings, on its node and on the edge that it came along."""
    opponents, move, sites = 1 << (1 - agent.team), scene.moves[agent.pose], scene.sites[agent.team]
    here, met_on = ground(sites[agent.node]), 0
    if marks[scene.nodes[agent.node].stay] & opponents:
        met_on |= 1 << (here - THEIRS)
    if crossing_tags and move.reverse >= 0 and marks[move.reverse] & opponents:
        met_on |= 1 << ((here if ground(sites[move.source]) == here else NEUTRAL) - THEIRS)
    if met_on & _THEIR_GROUND:
        emit(scene, agent, Event.TIMES_TAGGED.value)
        scene.teams[1 - agent.team].points += 1
        agent.credit -= 1
    elif met_on & _NEUTRAL_GROUND:
        emit(scene, agent, Event.STANDOFFS.value)
    if met_on & _OUR_GROUND:
        emit(scene, agent, Event.DEFENCES.value)


@helper
def _takes_part(agent: Record) -> bool:
    return bool(agent.alive) & (not happened(agent, Event.CAPTURES.value))


@helper
def _meet(scene: Scene, marks: Array, crossing_tags: bool) -> None:
    """Each team marks its nodes and edges, so that no pairs of agents need comparing."""
    any_meeting = 0
    for agent in scene.agents:
        if _takes_part(agent):
            here, back = scene.nodes[agent.node].stay, scene.moves[agent.pose].reverse
            any_meeting |= (marks[here] | marks[max(back, 0)] * (back >= 0)) & ~(1 << agent.team)
            marks[here] |= 1 << agent.team
            marks[agent.pose] |= 1 << agent.team
    if any_meeting:
        for agent in scene.agents:
            if _takes_part(agent):
                _judge(scene, marks, crossing_tags, agent)
    for agent in scene.agents:
        marks[scene.nodes[agent.node].stay] = marks[agent.pose] = 0


@helper
def _credit_defenders(scene: Scene, team: int) -> None:
    """The points for a step's tags are shared by the defenders who made them."""
    tags, defenders = 0, 0
    for agent in scene.agents:
        tags += agent.team != team and happened(agent, Event.TIMES_TAGGED.value)
        defenders += agent.team == team and happened(agent, Event.DEFENCES.value)
    for agent in scene.agents:
        if agent.team == team and happened(agent, Event.DEFENCES.value):
            agent.credit += tags / defenders


@Kernel
def apply_rules(world: World, ctf: Ctf, scratch: Scratch, games: Array) -> None:
    """Everything is judged before anyone is sent home, so the order of agents cannot matter."""
    for turn, game in enumerate(games):
        following = games[min(turn + 1, len(games) - 1)]
        for agent in world.state.agents[following]:
            prefetch(world.state.sites[following, agent.team], agent.node)
        scene = scene_of(world, game)
        _capture(scene)
        _meet(scene, scratch.marks, ctf.crossing_tags)
        for agent in scene.agents:
            if agent.events & GOING_HOME:
                place(scene, agent, agent.home)
        for team in range(2):
            if scene.teams[team].points > 0:
                _credit_defenders(scene, team)
                extra = int(scene.teams[team].points) * ctf.cycle_increment
                scene.game.deadline = min(scene.game.deadline + extra, -NEVER)
