"""What a team has not sensed changes neither its observations nor its policy's actions."""

import networkx as nx
import numpy as np
import pytest
from helpers import PRESETS

import roadtag

POLICIES = ["astar", "astar:horizon=4", "potential", "random", "ppo", "guard", "gliders", "flock"]
POLICIES += ["sentry", "pincer", "adaptive"]
STEPS = 40


def make_env(preset, policy, **settings):
    """The optional slices and the graphs are tested along with one of the policies."""
    if policy == "astar":
        settings |= {"observe": roadtag.parallel_env(preset).slices, "graph_nodes": 48}
    return roadtag.parallel_env(preset, team_size=3, **settings)


def as_lists(observation):
    return [
        each.tolist()
        for each in (observation.values() if isinstance(observation, dict) else [observation])
    ]


def red_course(env, policy, homes, blue_actions):
    """Yields, for each step, all that red observes and does."""
    observations, _ = env.reset(seed=5, options={"homes": homes})
    red = roadtag.player(policy, env, "red")
    for step in range(STEPS):
        actions = red.act()
        yield [as_lists(observations[agent]) for agent in red.agents], actions
        observations, *_ = env.step(actions | blue_actions(step))


def red_readings(env):
    return [env.sense(agent) for agent in env.teams["red"]]


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("preset", PRESETS)
def test_an_unseen_opponent(preset, policy):
    envs = [make_env(preset, policy) for _ in range(2)]
    compared = 0
    for seed in range(8):
        envs[0].reset(seed=seed)
        random, blue = np.random.default_rng(seed), envs[0].teams["blue"]
        still = red_course(envs[0], policy, envs[0].homes, lambda _, b=blue: dict.fromkeys(b, 0))
        roaming = red_course(
            envs[1],
            policy,
            envs[0].homes,
            lambda _, b=blue, r=random: {a: r.integers(3) for a in b},
        )
        for one, other in zip(still, roaming, strict=True):
            if red_readings(envs[0]) != red_readings(envs[1]) or envs[0].scores != envs[1].scores:
                break
            assert one == other
            compared += envs[0].positions != envs[1].positions
    assert compared > 30


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("seed", range(3))
def test_unseen_roads(policy, seed):
    env = make_env("ctf", policy)
    env.reset(seed=seed)
    homes, stay = env.homes, dict.fromkeys(env.teams["blue"], 0)
    seen, course = set(), []
    for turn in red_course(env, policy, homes, lambda _: stay):
        course.append(turn)
        for reading in red_readings(env):
            seen.update(reading.nodes, reading.neighbours)

    # Tear up unseen roads, lay short cuts to blue's flags, and add a far suburb.
    graph, random = env.map.to_networkx(), np.random.default_rng(seed)
    unseen = sorted(set(graph) - seen)
    graph.remove_edges_from(list(graph.subgraph(unseen).edges))
    shuffled = random.permutation(unseen).tolist()
    nx.add_cycle(graph, shuffled)
    for node, flag in zip(shuffled, list(homes.values())[3:], strict=False):
        graph.add_edge(node, flag)
    graph.add_node(len(graph), x=50_000.0, y=-9_000.0)
    nx.add_cycle(graph, [shuffled[-1], len(graph) - 1])
    changed = make_env("ctf", policy, map=roadtag.RoadMap.from_networkx(graph))
    assert list(red_course(changed, policy, homes, lambda _: stay)) == course
