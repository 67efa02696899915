"""Boids: no leader, no shared memory."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from roadtag.engine.atlas import roads_of
from roadtag.engine.jit import Kernel, helper
from roadtag.engine.records import Array, Record, record
from roadtag.engine.sensing import AGENT_SLOTS, OPPONENT
from roadtag.engine.streams import uniform
from roadtag.engine.view import Act, Seat, TeamView
from roadtag.games.ctf.memory import nearest_of
from roadtag.games.ctf.sites import OURS, ground
from roadtag.games.ctf.state import Briefing
from roadtag.policies.common import TURN, Named, begins_anew, bound, follow_seed, new_streams
from roadtag.settings import Finite
from roadtag.tactics import reynolds
from roadtag.tactics.moves import best_move, displacement, place_of

Weight = Annotated[Finite, Field(ge=0, le=1e6)]
_BOID = record(angle="f8", seen="i8", others=("i8", (AGENT_SLOTS,)), places=("c16", (AGENT_SLOTS,)))
_DRIFT = 2.0


class _Weights(NamedTuple):
    seek: float
    wander: float
    separation: float
    alignment: float
    cohesion: float
    pursuit: float
    evasion: float
    inertia: float


class Flock(Named):
    """Each agent steers by its own sensors and the flags' places alone.

    Attributes:
        seek: Towards the nearest opposing flag.
        wander: At random, smoothly.
        separation: Away from teammates within a step.
        alignment: With the teammates that it sees.
        cohesion: Towards them.
        pursuit: Of the nearest opponent in view, on our ground.
        evasion: Of that opponent, elsewhere.
        inertia: The weight of going on as before.
    """

    name = "flock"
    seek: Weight = 1.0
    wander: Weight = 0.6
    separation: Weight = 0.3
    alignment: Weight = 0.3
    cohesion: Weight = 0.2
    pursuit: Weight = 2.0
    evasion: Weight = 0.5
    inertia: Weight = 0.2

    def join(self, seat: Seat) -> Act:
        """Take charge of a team."""
        view, lists = seat.view, np.empty((3, AGENT_SLOTS), complex)
        kept = new_streams(seat), np.zeros(len(view.step), TURN), np.zeros(view.agents.shape, _BOID)
        return bound(_fly, (view, seat.briefing), _Weights(**self.model_dump()), *kept, lists)


@helper
def _look(boid: Record, position: complex, spots: Array, places: Array, velocities: Array) -> None:
    """A sensor gives no velocity, so that comes from the agent's reading of the step before."""
    for slot, spot in enumerate(spots):
        places[slot], velocities[slot] = position + complex(spot.east, spot.north), math.nan
        for before in range(boid.seen):
            if boid.others[before] == spot.detail:
                velocities[slot] = places[slot] - boid.places[before]
    boid.seen = len(spots)
    for slot, spot in enumerate(spots):
        boid.others[slot], boid.places[slot] = spot.detail, places[slot]


@helper
def _own_stride(moves: Array, here: Record) -> float:
    total = 0.0
    for move in moves[here.stay + 1 : here.stay + 1 + here.exits]:
        total += move.length
    return float(total / here.exits)


@Kernel
def _fly(
    view: TeamView,
    briefing: Briefing,
    weights: _Weights,
    minds: Array,
    turns: Array,
    boids: Array,
    lists: Array,
    games: Array,
    actions: Array,
) -> None:
    for game in games:
        mind, flags = minds[game], briefing.opposing_flags[game]
        follow_seed(mind, view.step[game], view.token[game])
        anew = begins_anew(turns[game], view.step[game], view.token[game])
        nodes, moves = roads_of(view.atlas, view.map[game])
        for number, agent in enumerate(view.agents[game]):
            boid, spots = boids[game, number], view.in_view[game, number, : agent.in_view]
            boid.angle = (
                math.tau * uniform(mind) if anew else boid.angle + _DRIFT * (uniform(mind) - 0.5)
            )
            boid.seen *= not anew
            at, velocity = place_of(agent), displacement(moves[agent.pose])
            speed, flag = _own_stride(moves, nodes[agent.node]), flags[nearest_of(agent, flags)[0]]
            force = weights.seek * reynolds.seek(at, velocity, place_of(flag), speed)
            force += weights.wander * reynolds.wander(velocity, boid.angle, speed)
            total = weights.seek + weights.wander + weights.inertia

            _look(boid, at, spots, lists[0], lists[1])
            foes = 0
            while foes < len(spots) and spots[foes].tier == OPPONENT:
                foes += 1
            if foes:
                its = lists[1, 0] if reynolds.is_there(lists[1, 0]) else 0j
                if ground(view.sites[game, spots[0].node]) == OURS:
                    force += weights.pursuit * reynolds.pursue(
                        at, velocity, lists[0, 0], its, 2 * speed
                    )
                    total += weights.pursuit
                else:
                    force += weights.evasion * reynolds.evade(at, velocity, lists[0, 0], its, speed)
                    total += weights.evasion
            if foes < len(spots):
                mates, headings = lists[0, foes : len(spots)], lists[1, foes : len(spots)]
                force += weights.separation * reynolds.separation(
                    at, velocity, mates, speed, 1.2 * speed
                )
                force += weights.alignment * reynolds.alignment(velocity, headings, speed)
                force += weights.cohesion * reynolds.cohesion(at, velocity, mates, speed)
                total += weights.separation + weights.alignment + weights.cohesion
            wanted = velocity + force * (1 / max(total, 1e-9))
            actions[game, number] = best_move(
                nodes, moves, agent, view.legal[game, number], wanted, 0.0, 0.0, mind
            )
