"""The phases of a step that every game shares, and the means by which its rules act."""

import math

import numpy as np

from roadtag.engine.jit import Kernel, as_int64, helper
from roadtag.engine.packed_maps import scene_of
from roadtag.engine.records import (
    MAX_EVENTS,
    NEVER,
    RUNNING,
    TERMINATED,
    TRUNCATED,
    Array,
    GameState,
    Record,
    World,
)
from roadtag.engine.rng import randint, random_bits

ILLEGAL_MOVE = 0
"""The one event that the engine counts. A game's own are numbered from 1."""
SOME_REWARD, SOME_ENDED = 1, 2
GO_ON, TURN_BACK = 1, 2
"""The moves of a unit that is between nodes."""
DIRECTIONS = 8
"""Those of a drone, counter-clockwise from east."""


@helper
def emit(state: GameState, agent: Record, event: int) -> None:
    """Count an event for `agent` in this step of the game `state`. `event` is its number: a game's
    own are numbered from 1, in the order of its `events`."""
    if not 0 <= event < MAX_EVENTS:
        raise IndexError("emit() was given a number that is no event's.")
    agent.events |= 1 << event
    state.teams[agent.team].event_counts[event] += 1


@helper
def happened(agent: Record, event: int) -> bool:
    """Return whether the event numbered `event` has happened to `agent` in this step."""
    return bool(agent.events >> event & 1)


@helper
def take_pose(state: GameState, agent: Record, pose: int) -> None:
    """Put an agent at the end of a move."""
    agent.pose, agent.node = pose, state.moves[pose].target
    agent.x, agent.y = state.nodes[agent.node].x, state.nodes[agent.node].y


@helper
def place(state: GameState, agent: Record, node: int) -> None:
    """Put `agent` of the game `state` on `node`, with no heading. A node that is not on the map
    raises IndexError."""
    if not 0 <= node < len(state.nodes):
        raise IndexError("place() was given a number that is not a node of the map.")
    take_pose(state, agent, state.nodes[node].stay)
    agent.on_node = not agent.flies


@helper
def start_at(state: GameState, agent: Record, node: int) -> None:
    """For a game's `setup`: put `agent` of the game `state` on its home. That is `node`, unless the
    user or a part has given it one."""
    agent.home = node if agent.home < 0 else agent.home
    place(state, agent, agent.home)
    agent.move = agent.pose


@helper
def end(state: GameState) -> None:
    """Terminate the game `state` with this step."""
    state.game.status = TERMINATED


@helper
def open_exits(state: GameState, agent: Record) -> int:
    """Return how many exits `agent` of the game `state` has, and none once it is removed. Between
    nodes they are going on and turning back, and for a drone the eight directions."""
    exits = as_int64(state.nodes[agent.node].exits)
    if not agent.on_node:
        exits = DIRECTIONS if agent.flies else GO_ON + (state.moves[agent.pose].reverse >= 0)
    return int(exits * agent.alive)


@helper
def destination(state: GameState, agent: Record, action: int) -> int:
    """Return the node that the move `action`, at most `open_exits`, leads `agent` of the game
    `state` towards. For staying and for any flight it is the agent's own `node`."""
    if agent.on_node:
        return as_int64(state.moves[state.nodes[agent.node].stay + action].target)
    if agent.flies or action == 0:
        return as_int64(agent.node)
    road = state.moves[agent.pose]
    return as_int64(road.target if action == GO_ON else road.source)


@helper
def is_harmless(agent: Record) -> bool:
    """Return whether `agent` is a drone that can neither capture nor tag."""
    return bool(agent.flies & (not agent.captures) & (not agent.tags))


@helper
def time_left(game: Record) -> float:
    """The share of a game that remains. It works on record arrays too."""
    length = np.maximum(np.minimum(game.deadline, game.max_cycles), 1)
    return np.maximum(1 - game.step / length, 0.0)  # type: ignore[no-any-return]


@helper
def lead_of(state: GameState, team: int) -> float:
    """A team's score less its opponents'."""
    total = 0.0
    for each in state.teams:
        total += each.score
    own: float = state.teams[team].score
    return own - (total - own)


@Kernel
def clear_games(world: World, units: Array, games: Array, homes: Array) -> None:
    """Draw a map, and clear the state. The game's own `setup` then places the agents."""
    state = world.state
    for number in games:
        game = state.games[number]
        game.policy_seed = random_bits(game)
        game.map = randint(game, len(world.maps.info))
        game.step, game.deadline, game.status = 0, -NEVER, RUNNING
        for index, spec in enumerate(world.team_specs):
            team = state.teams[number, index]
            team.score = team.points = 0
            team.last_discovery = team.visited_hash = team.exits_met = team.exit_centimetres = 0
            for event in range(len(team.event_counts)):
                team.event_counts[event] = 0
            for member in range(spec.first, spec.first + spec.size):
                agent, unit = state.agents[number, member], units[member]
                agent.team, agent.alive, agent.events, agent.credit = index, True, 0, 0
                agent.home, agent.node, agent.pose, agent.move = homes[member], 0, 0, 0
                agent.captures, agent.tags, agent.flies = (
                    unit.captures,
                    unit.tags,
                    unit.altitude > 0,
                )
                agent.memory = len(world.team_specs) + member if unit.has_radio else index
                agent.on_node, state.by_x[number, member] = not agent.flies, member
        for memory in range(state.known.shape[1]):
            for word in range(state.known.shape[2]):
                state.known[number, memory, word] = -1 if world.team_specs[0].roads_known else 0
            for node in range(world.maps.info[game.map].nodes):
                state.visited_at[number, memory, node] = NEVER
        for sighting in state.sightings[number]:
            sighting.node, sighting.step, sighting.since, sighting.previous = 0, NEVER, 0, -1
            sighting.x = sighting.y = 0
        for member, travel in enumerate(state.travel[number]):
            travel.road, travel.read_x, travel.visited_hash = -1, math.nan, 0
            travel.start = travel.end = travel.carry = travel.reached_x = travel.reached_y = 0
            travel.direction, travel.speed = 0, units[member].speed


@Kernel
def any_astray(world: World, games: Array) -> bool:
    """Whether users' code has left anything out of range that the engine would index with."""
    for game in games:
        if not 0 <= world.state.games[game].map < len(world.maps.info):
            return True
        state = scene_of(world, game)
        for number, agent in enumerate(state.agents):
            nodes = agent.node, world.state.sightings[game, number].node
            if max(nodes) >= len(state.nodes) or not -1 <= agent.home < len(state.nodes):
                return True
            if max(agent.pose, agent.move) >= len(state.moves):
                return True
            if agent.on_node and state.moves[agent.pose].target != agent.node:
                return True
            if agent.memory >= len(state.known) or not (agent.on_node or len(state.travel)):
                return True
            if agent.team != (number >= world.team_specs[0].size):
                return True
    return False


@Kernel
def first_outside(actions: Array, num_actions: int) -> int:
    """The flat position of the first action that is outside the action space, or -1."""
    for game in range(actions.shape[0]):
        for agent in range(actions.shape[1]):
            if not 0 <= actions[game, agent] < num_actions:
                return int(game * actions.shape[1] + agent)
    return -1


@helper
def open_actions(state: GameState, legal: Array, num_moves: int) -> None:
    """Allow each agent's exits and every added action, for the parts' `allow` hooks to narrow."""
    for number in range(len(legal) if legal.shape[1] else 0):
        agent, row = state.agents[number], legal[number]
        exits = open_exits(state, agent)
        for action in range(len(row)):
            row[action] = (action <= exits) | (agent.alive & (action >= num_moves))


@helper
def begin_step(state: GameState) -> None:
    """Count a step, in which no points have been won yet."""
    state.game.step += 1
    for team in state.teams:
        team.points = 0


@helper
def move_chosen(
    state: GameState,
    actions: Array,
    legal: Array,
    chosen: Array,
    num_moves: int,
    game: int,
    number: int,
) -> int:
    """Return the move that an agent makes. A masked action is counted, and means staying.

    With units, or with parts that bar moves or add actions, `legal` is the mask, and `chosen` is
    told each action for the rules to read. In other games, both are empty.
    """
    agent, action = state.agents[number], actions[game, number]
    allowed = True
    if legal.shape[2]:
        allowed = legal[game, number, action]
        chosen[game, number] = action * allowed
        action *= action < num_moves
    allowed &= action <= open_exits(state, agent)
    agent.credit, agent.events = 0, (not allowed) << ILLEGAL_MOVE
    state.teams[agent.team].event_counts[ILLEGAL_MOVE] += not allowed
    return int(action * allowed)


@Kernel
def move_agents(
    world: World, actions: Array, legal: Array, chosen: Array, num_moves: int, games: Array
) -> None:
    """Move all agents at once, each by a whole edge."""
    for game in games:
        state = scene_of(world, game)
        begin_step(state)
        for number, agent in enumerate(state.agents):
            action = move_chosen(state, actions, legal, chosen, num_moves, game, number)
            take_pose(state, agent, state.nodes[agent.node].stay + action)
            agent.move = agent.pose


@Kernel
def compute_rewards(
    records: tuple[Array, Array, Array],
    team_specs: Array,
    rewards: Array,
    events: Array,
    team_spirit: float,
    rivalry: float,
    games: Array,
) -> int:
    """Turn this step's points into scores and rewards, list the events, and read the clock.

    It takes the `records` of the games, the teams and the agents, which are quicker to pass than
    the world. Returns the flags SOME_REWARD and SOME_ENDED, so that most steps can skip work.
    """
    flags = 0
    for number in games:
        game, teams, agents = records[0][number], records[1][number], records[2][number]
        total = 0.0
        for team in teams:
            team.score += team.points
            total += team.points
        for index, spec in enumerate(team_specs):
            members = agents[spec.first : spec.first + spec.size]
            credited = 0.0
            for agent in members:
                credited += agent.credit
            gain = teams[index].points - rivalry * (total - teams[index].points)
            for member in range(spec.size):
                # The shifts add up to nothing, so the team's mean reward stays its gain.
                reward = gain + (1 - team_spirit) * (spec.size * members[member].credit - credited)
                rewards[number, spec.first + member] = reward
                events[number, spec.first + member] = members[member].events
                flags |= SOME_REWARD * (reward != 0)
        if game.status == RUNNING and game.step >= min(game.deadline, game.max_cycles):
            game.status = TRUNCATED
        flags |= SOME_ENDED * (game.status != RUNNING)
    return flags
