"""`potential`: the potential-field baseline of the GAMMS tutorial.

Opposing flags pull an agent, as do opponents on our ground, and opponents on their own ground push
it. Each force is the inverse of the distance times a uniform random weight. The agent takes the
move whose displacement has the largest dot product with the sum of the forces, plus noise. It
remembers no roads, so it gets stuck where they lead away from a flag.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from roadtag import kit
from roadtag.games.ctf.sites import ground
from roadtag.games.ctf.state import TeamInfo
from roadtag.kit import Array, Kernel, PolicyContext, Record, TeamView, helper
from roadtag.tactics.moves import best_move, point_of
from roadtag.tactics.reynolds import attraction

_SOURCE = kit.record(x="f8", y="f8", pull="f8")


class Potential(kit.ScriptedPolicy):
    """Opposing flags pull, intruders pull, and opponents on their own ground push.

    Attributes:
        memory: An opponent exerts a force for this many steps after it was seen.
        noise: Each move's dot product, which has no unit, gains a uniform draw from 0 to this.
    """

    name = "potential"
    game = "ctf"
    needs_shared_memory = True
    memory: Annotated[kit.Whole, Field(ge=0, le=1_000_000)] = 10
    noise: Annotated[kit.Finite, Field(ge=0)] = 0.1

    def join(self, context: PolicyContext) -> kit.Act:
        sources = np.empty(2 * context.view.sightings.shape[1], _SOURCE)
        views, rngs = (context.view, context.info), kit.new_rngs(context)
        return kit.bind_policy(_choose_actions, views, self.memory, self.noise, rngs, sources)


@helper
def _add_source(sources: Array, count: int, place: Record, pull: float) -> int:
    sources[count].x, sources[count].y, sources[count].pull = place.x, place.y, pull
    return count + 1


@helper
def _force_on(agent: Record, sources: Array, rng: Record) -> complex:
    force = 0j
    for source in sources:
        force += attraction(point_of(agent), point_of(source), source.pull * kit.uniform(rng))
    return force


@Kernel
def _choose_actions(
    view: TeamView,
    info: TeamInfo,
    memory: int,
    noise: float,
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
            if view.step[game] - sighting.step <= memory:
                # Our ground is 1, so it pulls; theirs is -1, and neutral ground is 0.
                pull = float(ground(info.sites[game, sighting.node]))
                count = _add_source(sources, count, nodes[sighting.node], pull)
        for number, agent in enumerate(view.agents[game]):
            force = _force_on(agent, sources[:count], rng)
            legal = view.legal[game, number]
            actions[game, number] = best_move(nodes, moves, agent, legal, force, 0.0, noise, rng)
