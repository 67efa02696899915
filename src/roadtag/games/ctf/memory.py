"""A team's estimate of the way left to an opposing flag, learned as it walks."""

import math

from roadtag.engine.atlas import scene_of, squared_distance
from roadtag.engine.jit import Kernel, helper
from roadtag.engine.records import Array, Record, Scratch, World
from roadtag.engine.sensing import stride
from roadtag.games.ctf.state import UNESTIMATED, Ctf, has_flag


@helper
def straight_steps(place: Record, flags: Array, metres_a_step: float) -> float:
    """The steps to the nearest of the flags, were there a straight road."""
    nearest = math.inf
    for flag in flags:
        nearest = min(nearest, squared_distance(place, flag))
    return math.sqrt(nearest) / metres_a_step


@Kernel
def learn_way_left(world: World, ctf: Ctf, scratch: Scratch, games: Array) -> None:
    """LRTA*: a node is first guessed at by the straight line, and once an agent stands on it,
    it is one step more than its best exit."""
    for game in games:
        scene = scene_of(world, game)
        learned = scratch.distances
        for number in range(len(scene.agents)):
            agent = scene.agents[number]
            others, here = world.sides[1 - agent.team], scene.nodes[agent.node]
            flags = ctf.flags[game, others.first : others.first + others.size]
            way_left, best = ctf.way_left[game, agent.team], math.inf
            for move in range(here.stay + 1, here.stay + here.exits + 1):
                node = scene.moves[move].target
                if way_left[node] == UNESTIMATED:
                    metres_a_step = stride(scene.teams[agent.team])
                    way_left[node] = straight_steps(scene.nodes[node], flags, metres_a_step)
                best = min(best, way_left[node])
            on_flag = has_flag(ctf.sites[game, agent.node], 1 - agent.team)
            learned[number] = 0.0 if on_flag else best + 1
        # Written only now, so that the order of agents cannot matter.
        for number in range(len(scene.agents)):
            ctf.way_left[game, scene.agents[number].team, scene.agents[number].node] = learned[number]
