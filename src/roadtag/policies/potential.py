"""The potential field of the GAMMS tutorial."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from roadtag.engine.atlas import roads_of
from roadtag.engine.jit import Kernel, helper
from roadtag.engine.records import Array, Record, record
from roadtag.engine.streams import uniform
from roadtag.engine.view import Act, Seat, TeamView
from roadtag.games.ctf.sites import ground
from roadtag.games.ctf.state import Briefing
from roadtag.policies.common import Named, bound, follow_seed, new_streams
from roadtag.settings import Finite, Whole
from roadtag.tactics.moves import best_move, place_of
from roadtag.tactics.reynolds import attraction

_SOURCE = record(x="f8", y="f8", pull="f8")


class _Tuning(NamedTuple):
    memory: int
    noise: float


class Potential(Named):
    """Opposing flags pull, intruders pull, and opponents on their own ground push.

    Each force is the inverse of the distance times a uniform random weight. An agent takes the
    neighbour whose displacement has the largest dot product with their sum, plus noise.

    Attributes:
        memory: A sighting expires after this many steps.
        noise: Each dot product gains a uniform draw from 0 to this.
    """

    name = "potential"
    needs_shared_memory = True
    memory: Annotated[Whole, Field(ge=0, le=1_000_000)] = 10
    noise: Annotated[Finite, Field(ge=0)] = 0.1

    def join(self, seat: Seat) -> Act:
        """Take charge of a team."""
        sources = np.empty(2 * seat.view.sightings.shape[1], _SOURCE)
        tuning = _Tuning(self.memory, self.noise)
        return bound(_descend, (seat.view, seat.briefing), tuning, new_streams(seat), sources)


@helper
def _add_source(sources: Array, count: int, place: Record, pull: float) -> int:
    sources[count].x, sources[count].y, sources[count].pull = place.x, place.y, pull
    return count + 1


@helper
def _force_on(agent: Record, sources: Array, mind: Record) -> complex:
    force = 0j
    for source in sources:
        force += attraction(place_of(agent), place_of(source), source.pull * uniform(mind))
    return force


@Kernel
def _descend(
    view: TeamView,
    briefing: Briefing,
    tuning: _Tuning,
    minds: Array,
    sources: Array,
    games: Array,
    actions: Array,
) -> None:
    for game in games:
        mind, count = minds[game], 0
        follow_seed(mind, view.step[game], view.token[game])
        nodes, moves = roads_of(view.atlas, view.map[game])
        for flag in briefing.opposing_flags[game]:
            count = _add_source(sources, count, flag, 1.0)
        for sighting in view.sightings[game]:
            if view.step[game] - sighting.step <= tuning.memory:
                pull = 1.0 * ground(view.sites[game, sighting.node])
                count = _add_source(sources, count, nodes[sighting.node], pull)
        for number, agent in enumerate(view.agents[game]):
            force = _force_on(agent, sources[:count], mind)
            actions[game, number] = best_move(
                nodes, moves, agent, view.legal[game, number], force, 0.0, tuning.noise, mind
            )
