"""`flock`: Reynolds's boids, as a baseline with no leader and no shared memory.

Each agent knows only where the flags are and what its own sensors read. It takes a weighted mean of
steering forces: towards the nearest opposing flag, a smooth random turn, three that keep it with
its teammates, and pursuit or evasion of the nearest opponent. It then takes the exit that goes
furthest in the resulting direction.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from roadtag import kit
from roadtag.games.ctf.sites import OURS, ground
from roadtag.games.ctf.state import TeamInfo
from roadtag.games.ctf.way_left import nearest_of
from roadtag.kit import Array, Kernel, PolicyContext, Record, TeamView, helper
from roadtag.tactics import reynolds
from roadtag.tactics.moves import best_move, displacement, point_of

Weight = Annotated[kit.Finite, Field(ge=0, le=1e6)]
_BOID = kit.record(
    angle="f8", seen="i8", others=("i8", (kit.AGENT_SLOTS,)), places=("c16", (kit.AGENT_SLOTS,))
)
"""An agent's wander angle, and the numbers and places of the others that it saw last step."""
_DRIFT = 2.0
"""The width of the uniform step that the wander angle takes, in radians."""


class _Weights(NamedTuple):
    seek: float
    wander: float
    separation: float
    alignment: float
    cohesion: float
    pursuit: float
    evasion: float
    inertia: float


class Flock(kit.ScriptedPolicy):
    """Each agent steers by a weighted mean of behaviours. The weights have no unit.

    Attributes:
        seek: The weight of heading for the nearest opposing flag.
        wander: The weight of turning smoothly at random.
        separation: The weight of moving away from teammates within about a step.
        alignment: The weight of taking the mean heading of the teammates in view.
        cohesion: The weight of heading for the centre of the teammates in view.
        pursuit: The weight of chasing the nearest opponent in view, if it is on our ground.
        evasion: The weight of evading that opponent, if it is anywhere else.
        inertia: The weight of going on as before.
    """

    name = "flock"
    game = "ctf"
    seek: Weight = 1.0
    wander: Weight = 0.6
    separation: Weight = 0.3
    alignment: Weight = 0.3
    cohesion: Weight = 0.2
    pursuit: Weight = 2.0
    evasion: Weight = 0.5
    inertia: Weight = 0.2

    def join(self, context: PolicyContext) -> kit.Act:
        view, scratch = context.view, np.empty((3, kit.AGENT_SLOTS), complex)
        turns, boids = np.zeros(len(view.step), kit.TURN), np.zeros(view.agents.shape, _BOID)
        own = _Weights(**self.model_dump()), kit.new_rngs(context), turns, boids, scratch
        return kit.bind_policy(_choose_actions, (view, context.info), *own)


@helper
def _track_others(
    boid: Record, position: complex, slots: Array, places: Array, velocities: Array
) -> None:
    """Fill in the others' `places`, and their `velocities` from where they were a step ago."""
    for slot, nearby in enumerate(slots):
        places[slot], velocities[slot] = position + complex(nearby.east, nearby.north), math.nan
        for before in range(boid.seen):
            if boid.others[before] == nearby.detail:
                velocities[slot] = places[slot] - boid.places[before]
    boid.seen = len(slots)
    for slot, nearby in enumerate(slots):
        boid.others[slot], boid.places[slot] = nearby.detail, places[slot]


@helper
def _mean_exit_length(moves: Array, here: Record) -> float:
    total = 0.0
    for move in moves[here.stay + 1 : here.stay + 1 + here.exits]:
        total += move.length
    return float(total / here.exits)


@Kernel
def _choose_actions(
    view: TeamView,
    info: TeamInfo,
    weights: _Weights,
    rngs: Array,
    turns: Array,
    boids: Array,
    scratch: Array,
    games: Array,
    actions: Array,
) -> None:
    places, velocities = scratch[0], scratch[1]
    for game in games:
        rng, flags = rngs[game], info.opposing_flags[game]
        kit.follow_seed(rng, view.step[game], view.policy_seed[game])
        anew = kit.begins_anew(turns[game], view.step[game], view.policy_seed[game])
        nodes, moves = kit.roads_of(view.maps, view.map[game])
        for number, agent in enumerate(view.agents[game]):
            boid, slots = boids[game, number], view.in_view[game, number, : agent.in_view]
            draw = kit.uniform(rng)
            boid.angle = math.tau * draw if anew else boid.angle + _DRIFT * (draw - 0.5)
            boid.seen *= not anew
            at, velocity = point_of(agent), displacement(moves[agent.pose])
            speed = _mean_exit_length(moves, nodes[agent.node])
            flag = flags[nearest_of(agent, flags)[0]]
            force = weights.seek * reynolds.seek(at, velocity, point_of(flag), speed)
            force += weights.wander * reynolds.wander(velocity, boid.angle, speed)
            total = weights.seek + weights.wander + weights.inertia

            _track_others(boid, at, slots, places, velocities)
            opponents = 0
            while opponents < len(slots) and slots[opponents].tier == kit.OPPONENT:
                opponents += 1
            if opponents:
                its = velocities[0] if reynolds.is_known(velocities[0]) else 0j
                if ground(info.sites[game, slots[0].node]) == OURS:
                    pursuit = reynolds.pursue(at, velocity, places[0], its, 2 * speed)
                    force += weights.pursuit * pursuit
                    total += weights.pursuit
                else:
                    force += weights.evasion * reynolds.evade(at, velocity, places[0], its, speed)
                    total += weights.evasion
            if opponents < len(slots):
                mates, headings = places[opponents : len(slots)], velocities[opponents : len(slots)]
                separation = reynolds.separation(at, velocity, mates, speed, 1.2 * speed)
                force += weights.separation * separation
                force += weights.alignment * reynolds.alignment(velocity, headings, speed)
                force += weights.cohesion * reynolds.cohesion(at, velocity, mates, speed)
                total += weights.separation + weights.alignment + weights.cohesion
            wanted = velocity + force * (1 / max(total, 1e-9))
            legal = view.legal[game, number]
            actions[game, number] = best_move(nodes, moves, agent, legal, wanted, 0.0, 0.0, rng)
