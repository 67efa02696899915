"""Bring capture the flag's own memories up to date, after the sensors have run."""

from roadtag import kit
from roadtag.games.ctf.state import Ctf
from roadtag.games.ctf.tallies import merge_tallies
from roadtag.games.ctf.way_left import learn_own_nodes, learn_visits
from roadtag.kit import Array, GameState, Inline, Scratch, World, inline_jit


@inline_jit
def _opposing_flags(world: World, flags: Array, team: int) -> Array:
    others = world.team_specs[1 - team]
    return flags[others.first : others.first + others.size]


@inline_jit
def _follow_radio(world: World, state: GameState, ctf: Ctf, scratch: Scratch, game: int) -> None:
    for turn in range(kit.num_merges(state)):
        into, source = kit.merge_of(state, turn)
        if source != kit.NO_MEMORY:
            merge_tallies(ctf.tallies[game, into], ctf.tallies[game, source])
    for number in range(len(state.agents) * (state.game.has_merged and not ctf.roads_known)):
        if state.travel[number].has_news:
            memory, team = len(state.teams) + number, state.agents[number].team
            flags = _opposing_flags(world, ctf.flags[game], team)
            learn_visits(state, memory, ctf.sites[game, memory], flags, scratch)


@Inline
def remember(world: World, ctf: Ctf, scratch: Scratch, game: int) -> None:
    """Update the estimates of the way left. With known roads or no shared memory, they never
    change."""
    state = kit.scene_of(world, game)
    _follow_radio(world, state, ctf, scratch, game)
    for team, spec in enumerate(world.team_specs):
        flags, first = _opposing_flags(world, ctf.flags[game], team), spec.first
        while first < spec.first + spec.size and spec.shared_memory and not ctf.roads_known:
            memory = state.agents[first].memory
            agents = state.agents[first : first + (spec.size if memory == team else 1)]
            learn_own_nodes(state, agents, ctf.sites[game, memory], flags, scratch)
            first += len(agents)
