"""The phases that every game shares, and the means for its rules to act."""

from roadtag.engine.atlas import scene_of
from roadtag.engine.jit import Kernel, helper
from roadtag.engine.records import (
    MAX_EVENTS,
    NEVER,
    RUNNING,
    TERMINATED,
    TRUNCATED,
    Array,
    Record,
    Scene,
    World,
)
from roadtag.engine.streams import below, random_bits, scrambled

ILLEGAL_MOVE = 0
"""The one event that the engine emits. A game numbers its own from 1."""
SOME_REWARD, SOME_ENDED = 1, 2


@helper
def emit(scene: Scene, agent: Record, event: int) -> None:
    """Note that this happened to the agent in this step."""
    if not 0 <= event < MAX_EVENTS:
        raise IndexError("emit() was given a number that is no event's.")
    agent.events |= 1 << event
    scene.teams[agent.team].tally[event] += 1


@helper
def happened(agent: Record, event: int) -> bool:
    """Whether this happened to the agent in this step."""
    return bool(agent.events >> event & 1)


@helper
def _take_pose(scene: Scene, agent: Record, pose: int) -> None:
    agent.pose, agent.node = pose, scene.moves[pose].target
    agent.x, agent.y = scene.nodes[agent.node].x, scene.nodes[agent.node].y


@helper
def place(scene: Scene, agent: Record, node: int) -> None:
    """Put an agent on a node, with no heading."""
    if not 0 <= node < len(scene.nodes):
        raise IndexError("place() was given a number that is not a node of the map.")
    _take_pose(scene, agent, scene.nodes[node].stay)


@helper
def start_at(scene: Scene, agent: Record, node: int) -> None:
    """For a game's `setup`: place an agent on its home. That is this node, unless it has one."""
    agent.home = node if agent.home < 0 else agent.home
    place(scene, agent, agent.home)
    agent.reached = agent.node


@helper
def end(scene: Scene) -> None:
    """Terminate the game with this step."""
    scene.game.status = TERMINATED


@helper
def open_exits(scene: Scene, agent: Record) -> int:
    """Actions up to this number are legal."""
    return int(scene.nodes[agent.node].exits * agent.alive)


@Kernel
def begin(world: World, games: Array, seeded: bool, roads_known: bool, homes: Array) -> None:
    """Draw a map and clear the state. The game's own set-up then places the agents."""
    state = world.state
    for number in games:
        game = state.games[number]
        if seeded:
            game.stream = scrambled(game.stream)
        game.token = random_bits(game)
        game.map = below(game, len(world.atlas.maps))
        game.step, game.deadline, game.status = 0, -NEVER, RUNNING
        info = world.atlas.maps[game.map]
        for index in range(len(world.sides)):
            team, side = state.teams[number, index], world.sides[index]
            team.score = team.points = 0
            team.last_discovery = team.exits_met = team.exit_centimetres = 0
            for event in range(len(team.tally)):
                team.tally[event] = 0
            for word in range(state.known.shape[2]):
                state.known[number, index, word] = -1 if roads_known else 0
            for node in range(info.nodes):
                state.sites[number, index, node].visited_at = NEVER
            for member in range(side.first, side.first + side.size):
                agent, sighting = state.agents[number, member], state.sightings[number, member]
                agent.team, agent.alive, agent.events, agent.credit = index, True, 0, 0
                agent.home, agent.node, agent.pose, agent.reached = homes[member], 0, 0, 0
                sighting.node, sighting.step = 0, NEVER
                state.by_x[number, member] = member


@Kernel
def any_astray(world: World, games: Array) -> bool:
    """Whether users' code has left anything that the engine would index with out of range."""
    for game in games:
        if not 0 <= world.state.games[game].map < len(world.atlas.maps):
            return True
        scene = scene_of(world, game)
        for number, agent in enumerate(scene.agents):
            nodes = agent.node, agent.reached, world.state.sightings[game, number].node
            if max(nodes) >= len(scene.nodes) or not -1 <= agent.home < len(scene.nodes):
                return True
            if agent.pose >= len(scene.moves) or scene.moves[agent.pose].target != agent.node:
                return True
            if agent.team != (number >= world.sides[0].size):
                return True
    return False


@Kernel
def first_outside(actions: Array, num_actions: int) -> int:
    """The flat position of the first action that is outside the space, or -1."""
    for game in range(actions.shape[0]):
        for agent in range(actions.shape[1]):
            if not 0 <= actions[game, agent] < num_actions:
                return int(game * actions.shape[1] + agent)
    return -1


@Kernel
def move(world: World, actions: Array, games: Array) -> None:
    """Move all agents at once. A masked action is counted, and means stay."""
    for game in games:
        scene = scene_of(world, game)
        scene.game.step += 1
        for team in scene.teams:
            team.points = 0
        for number in range(len(scene.agents)):
            agent, action = scene.agents[number], actions[game, number]
            legal = 0 <= action <= open_exits(scene, agent)
            _take_pose(scene, agent, scene.nodes[agent.node].stay + action * legal)
            agent.reached, agent.credit, agent.events = agent.node, 0, (not legal) << ILLEGAL_MOVE
            scene.teams[agent.team].tally[ILLEGAL_MOVE] += not legal


@helper
def lead_of(own: float, total: float) -> float:
    """A team's figure less its opponents', given the total of both."""
    return own - (total - own)


@Kernel
def settle(
    world: World, rewards: Array, events: Array, team_spirit: float, rivalry: float, games: Array
) -> int:
    """Turn this step's points into scores and rewards, list the events, and read the clock.
    Returns what is new."""
    news = 0
    for number in games:
        game, teams = world.state.games[number], world.state.teams[number]
        total = 0.0
        for team in teams:
            team.score += team.points
            total += team.points
        for index in range(len(teams)):
            side = world.sides[index]
            members = world.state.agents[number, side.first : side.first + side.size]
            credited = 0.0
            for agent in members:
                credited += agent.credit
            gain = teams[index].points - rivalry * (total - teams[index].points)
            for member in range(side.size):
                # The shifts add up to nothing, so the team's mean reward stays its gain.
                reward = gain + (1 - team_spirit) * (side.size * members[member].credit - credited)
                rewards[number, side.first + member] = reward
                events[number, side.first + member] = members[member].events
                news |= SOME_REWARD * (reward != 0)
        if game.status == RUNNING and game.step >= min(game.deadline, game.max_cycles):
            game.status = TRUNCATED
        news |= SOME_ENDED * (game.status != RUNNING)
    return news
