"""The potential field of the GAMMS tutorial."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from roadtag import kit
from roadtag.games.ctf.sites import ground
from roadtag.games.ctf.state import TeamInfo
from roadtag.kit import Array, Kernel, PolicyContext, Record, TeamView, helper
from roadtag.tactics.moves import best_move, place_of
from roadtag.tactics.reynolds import attraction

_SOURCE = kit.record(x="f8", y="f8", pull="f8")


class _Params(NamedTuple):
    memory: int
    noise: float


class Potential(kit.ScriptedPolicy):
    """Opposing flags pull, intruders pull, and opponents on their own ground push.

    Each force is the inverse of the distance times a uniform random weight. An agent takes the
    neighbour whose displacement has the largest dot product with their sum, plus noise.

    Attributes:
        memory: A sighting expires after this many steps.
        noise: Each dot product gains a uniform draw from 0 to this.
    """

    name = "potential"
    game = "ctf"
    needs_shared_memory = True
    memory: Annotated[kit.Whole, Field(ge=0, le=1_000_000)] = 10
    noise: Annotated[kit.Finite, Field(ge=0)] = 0.1

    def join(self, context: PolicyContext) -> kit.Act:
        sources = np.empty(2 * context.view.sightings.shape[1], _SOURCE)
        params = _Params(self.memory, self.noise)
        return kit.bind_policy(
            _descend, (context.view, context.info), params, kit.new_rngs(context), sources
        )


@helper
def _add_source(sources: Array, count: int, place: Record, pull: float) -> int:
    sources[count].x, sources[count].y, sources[count].pull = place.x, place.y, pull
    return count + 1


@helper
def _force_on(agent: Record, sources: Array, rng: Record) -> complex:
    force = 0j
    for source in sources:
        force += attraction(place_of(agent), place_of(source), source.pull * kit.uniform(rng))
    return force


@Kernel
def _descend(
    view: TeamView,
    info: TeamInfo,
    params: _Params,
    rngs: Array,
    sources: Array,
    games: Array,
    actions: Array,
) -> None:
    for game in games:
        rng, count = rngs[game], 0
        kit.follow_seed(rng, view.step[game], view.policy_seed[game])
        nodes, moves = kit.roads_of(view.maps, view.map[game])
        for flag in info.opposing_flags[game]:
            count = _add_source(sources, count, flag, 1.0)
        for sighting in view.sightings[game]:
            if view.step[game] - sighting.step <= params.memory:
                pull = 1.0 * ground(info.sites[game, sighting.node])
                count = _add_source(sources, count, nodes[sighting.node], pull)
        for number, agent in enumerate(view.agents[game]):
            force = _force_on(agent, sources[:count], rng)
            actions[game, number] = best_move(
                nodes, moves, agent, view.legal[game, number], force, 0.0, params.noise, rng
            )
