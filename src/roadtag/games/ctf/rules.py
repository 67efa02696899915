"""What happens after the move: capture, meetings, the clock."""

from roadtag.engine.atlas import scene_of
from roadtag.engine.jit import Kernel, helper
from roadtag.engine.records import NEVER, Array, Record, Scene, Scratch, World
from roadtag.engine.stepping import emit, happened, place
from roadtag.games.ctf.state import NEUTRAL, Ctf, Event, has_flag


@helper
def _capture(scene: Scene, sites: Array) -> None:
    """An agent on an opposing flag scores."""
    for agent in scene.agents:
        if has_flag(sites[agent.node], 1 - agent.team):
            emit(scene, agent, Event.CAPTURES.value)
            scene.teams[agent.team].points += 1
            agent.credit += 1


@helper
def _judge(scene: Scene, sites: Array, marks: Array, crossing_tags: bool, agent: Record) -> None:
    """Emit what comes of an agent's meetings, on its node and on the edge that it came along."""
    opponents, move = 1 - agent.team, scene.moves[agent.pose]
    on_node = marks[scene.nodes[agent.node].stay] >> opponents & 1 == 1
    on_edge = crossing_tags and move.reverse >= 0 and marks[move.reverse] >> opponents & 1 == 1
    if not (on_node or on_edge):
        return
    node_ground = sites[agent.node].owner
    edge_ground = node_ground if sites[move.source].owner == node_ground else NEUTRAL
    if (on_node and node_ground == opponents) or (on_edge and edge_ground == opponents):
        emit(scene, agent, Event.TIMES_TAGGED.value)
        scene.teams[opponents].points += 1
        agent.credit -= 1
    elif (on_node and node_ground == NEUTRAL) or (on_edge and edge_ground == NEUTRAL):
        emit(scene, agent, Event.STANDOFFS.value)
    if (on_node and node_ground == agent.team) or (on_edge and edge_ground == agent.team):
        emit(scene, agent, Event.DEFENCES.value)


@helper
def _meet(scene: Scene, sites: Array, marks: Array, crossing_tags: bool) -> None:
    """Each team marks its nodes and edges, so that no pairs of agents need comparing."""
    for agent in scene.agents:
        if not happened(agent, Event.CAPTURES.value):
            marks[scene.nodes[agent.node].stay] |= 1 << agent.team
            marks[agent.pose] |= 1 << agent.team
    for agent in scene.agents:
        if not happened(agent, Event.CAPTURES.value):
            _judge(scene, sites, marks, crossing_tags, agent)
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


_GOING_HOME = 1 << Event.CAPTURES | 1 << Event.TIMES_TAGGED | 1 << Event.STANDOFFS


@Kernel
def apply_rules(world: World, ctf: Ctf, scratch: Scratch, games: Array) -> None:
    """Everything is judged before anyone is sent home, so the order of agents cannot matter."""
    for game in games:
        scene = scene_of(world, game)
        _capture(scene, ctf.sites[game])
        _meet(scene, ctf.sites[game], scratch.marks, ctf.crossing_tags)
        for agent in scene.agents:
            if agent.events & _GOING_HOME:
                place(scene, agent, agent.home)
        for team in range(2):
            if scene.teams[team].points > 0:
                _credit_defenders(scene, team)
                extra = int(scene.teams[team].points) * ctf.cycle_increment
                scene.game.deadline = min(scene.game.deadline + extra, -NEVER)
