"""Start a new game: homes, flags and territories."""

from roadtag import kit
from roadtag.games.ctf.sites import (
    NEUTRAL,
    OURS,
    THEIRS,
    clear_site,
    ground,
    set_ground,
    set_opposing_flag,
)
from roadtag.games.ctf.state import Ctf
from roadtag.games.ctf.way_left import count_steps, guess_way_left
from roadtag.kit import Array, GameState, Kernel, Record, Scratch, World, helper


@helper
def _lies_after(flag: Record, x: float, y: float) -> bool:
    return bool(flag.x > x or (flag.x == x and flag.y > y))


@helper
def _plant_flag(state: GameState, flags: Array, count: int, home: int) -> None:
    """Add a flag to the `count` planted so far, keeping them in order of place."""
    x, y = state.nodes[home].x, state.nodes[home].y
    while count > 0 and _lies_after(flags[count - 1], x, y):
        flags[count] = flags[count - 1]
        count -= 1
    flags[count].x, flags[count].y, flags[count].node = x, y, home


@helper
def _claim_ground(
    world: World, state: GameState, sites: Array, radius: float, scratch: Scratch
) -> None:
    """A node less than `radius` from a home is the nearest home's, unless the teams tie."""
    nearest = scratch.distances
    for node in range(len(state.nodes)):
        nearest[node] = radius * radius
        clear_site(sites[0, node])
        clear_site(sites[1, node])
    for agent in state.agents:
        ours, theirs = sites[agent.team], sites[1 - agent.team]
        set_opposing_flag(theirs[agent.home])
        count = kit.nodes_around(world.maps, state.game.map, agent, radius, scratch.nodes)
        for node in scratch.nodes[:count]:
            distance = kit.squared_distance(agent, state.nodes[node])
            if distance < nearest[node]:
                nearest[node] = distance
                set_ground(ours[node], OURS)
                set_ground(theirs[node], THEIRS)
            elif distance == nearest[node] and ground(ours[node]) != OURS:
                set_ground(ours[node], NEUTRAL)
                set_ground(theirs[node], NEUTRAL)


@Kernel
def set_up(world: World, ctf: Ctf, scratch: Scratch, games: Array) -> None:
    """Draw the homes that are not given, and derive the rest from them."""
    for game in games:
        state = kit.scene_of(world, game)
        kit.draw_homes(state, ctf.territory_radius, scratch)
        _claim_ground(world, state, ctf.sites[game], ctf.territory_radius, scratch)
        state.game.deadline = ctf.min_cycles
        for team, spec in enumerate(world.team_specs):
            flags = ctf.flags[game, spec.first : spec.first + spec.size]
            theirs = ctf.sites[game, 1 - team]
            for count in range(spec.size):
                _plant_flag(state, flags, count, state.agents[spec.first + count].home)
            if ctf.roads_known:
                count_steps(state.nodes, state.entries, flags, theirs, scratch.nodes)
            elif not spec.shared_memory:
                guess_way_left(state.nodes, theirs, flags)
        for agent in state.agents:
            own, teams = ctf.sites[game, agent.memory], ctf.sites[game, agent.team]
            for node in range(len(state.nodes) * (agent.memory != agent.team)):
                own[node] = teams[node]
