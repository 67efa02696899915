"""Boids: no leader, no shared memory."""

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
from roadtag.tactics.moves import best_move, displacement, place_of

Weight = Annotated[kit.Finite, Field(ge=0, le=1e6)]
_BOID = kit.record(
    angle="f8", seen="i8", others=("i8", (kit.AGENT_SLOTS,)), places=("c16", (kit.AGENT_SLOTS,))
)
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


class Flock(kit.ScriptedPolicy):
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
        view, lists = context.view, np.empty((3, kit.AGENT_SLOTS), complex)
        kept = (
            kit.new_rngs(context),
            np.zeros(len(view.step), kit.TURN),
            np.zeros(view.agents.shape, _BOID),
        )
        return kit.bind_policy(
            _fly, (view, context.info), _Weights(**self.model_dump()), *kept, lists
        )


@helper
def _look(boid: Record, position: complex, slots: Array, places: Array, velocities: Array) -> None:
    """A sensor gives no velocity, so that comes from the agent's reading of the step before."""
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
def _fly(
    view: TeamView,
    info: TeamInfo,
    weights: _Weights,
    rngs: Array,
    turns: Array,
    boids: Array,
    lists: Array,
    games: Array,
    actions: Array,
) -> None:
    for game in games:
        rng, flags = rngs[game], info.opposing_flags[game]
        kit.follow_seed(rng, view.step[game], view.policy_seed[game])
        anew = kit.begins_anew(turns[game], view.step[game], view.policy_seed[game])
        nodes, moves = kit.roads_of(view.maps, view.map[game])
        for number, agent in enumerate(view.agents[game]):
            boid, slots = boids[game, number], view.in_view[game, number, : agent.in_view]
            boid.angle = (
                math.tau * kit.uniform(rng)
                if anew
                else boid.angle + _DRIFT * (kit.uniform(rng) - 0.5)
            )
            boid.seen *= not anew
            at, velocity = place_of(agent), displacement(moves[agent.pose])
            speed, flag = (
                _mean_exit_length(moves, nodes[agent.node]),
                flags[nearest_of(agent, flags)[0]],
            )
            force = weights.seek * reynolds.seek(at, velocity, place_of(flag), speed)
            force += weights.wander * reynolds.wander(velocity, boid.angle, speed)
            total = weights.seek + weights.wander + weights.inertia

            _look(boid, at, slots, lists[0], lists[1])
            foes = 0
            while foes < len(slots) and slots[foes].tier == kit.OPPONENT:
                foes += 1
            if foes:
                its = lists[1, 0] if reynolds.is_there(lists[1, 0]) else 0j
                if ground(info.sites[game, slots[0].node]) == OURS:
                    force += weights.pursuit * reynolds.pursue(
                        at, velocity, lists[0, 0], its, 2 * speed
                    )
                    total += weights.pursuit
                else:
                    force += weights.evasion * reynolds.evade(at, velocity, lists[0, 0], its, speed)
                    total += weights.evasion
            if foes < len(slots):
                mates, headings = lists[0, foes : len(slots)], lists[1, foes : len(slots)]
                force += weights.separation * reynolds.separation(
                    at, velocity, mates, speed, 1.2 * speed
                )
                force += weights.alignment * reynolds.alignment(velocity, headings, speed)
                force += weights.cohesion * reynolds.cohesion(at, velocity, mates, speed)
                total += weights.separation + weights.alignment + weights.cohesion
            wanted = velocity + force * (1 / max(total, 1e-9))
            actions[game, number] = best_move(
                nodes, moves, agent, view.legal[game, number], wanted, 0.0, 0.0, rng
            )
