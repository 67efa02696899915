"""What must not matter: colours, agent numbers, node numbers, batch size, slot and threads."""

import networkx as nx
import numpy as np
import pytest
from helpers import PRESETS, legal_actions, stacked

import roadtag

CROWDED = {"team_size": 6, "territory_radius": 150, "team_spirit": 0.5, "max_cycles": 150}


def assert_same_course(first, second, twin_of, node_in_second=lambda node: node):
    random = np.random.default_rng(0)
    observations, infos = first.reset(seed=3)
    homes = {twin_of[agent]: node_in_second(home) for agent, home in first.homes.items()}
    twins, _ = second.reset(seed=4, options={"homes": homes})
    while first.agents:
        for agent, twin in twin_of.items():
            np.testing.assert_array_equal(observations[agent], twins[twin])
        actions = {a: legal_actions(random, infos[a]["action_mask"]) for a in first.agents}
        observations, rewards, *_, infos = first.step(actions)
        twins, twin_rewards, *_ = second.step({twin_of[a]: act for a, act in actions.items()})
        assert {twin_of[a]: reward for a, reward in rewards.items()} == pytest.approx(twin_rewards)
    assert first.counts["red"]["times_tagged"] > 0


@pytest.mark.parametrize("preset", ["ctf", "ctf-open"])
@pytest.mark.parametrize("swap_colours", [False, True])
def test_colours_and_agent_numbers(preset, swap_colours):
    first, second = (roadtag.parallel_env(preset, map="grid:8", **CROWDED) for _ in range(2))
    colour = {"red": "blue", "blue": "red"} if swap_colours else {"red": "red", "blue": "blue"}
    shuffled = [3, 0, 5, 1, 2, 4]
    twin_of = {f"{t}_{n}": f"{colour[t]}_{shuffled[n]}" for t in colour for n in range(6)}
    assert_same_course(first, second, twin_of)


@pytest.mark.parametrize("preset", ["ctf", "ctf-open"])
def test_observations_hold_no_node_numbers_or_absolute_places(preset):
    graph = roadtag.grid_map(8).to_networkx()
    order = np.random.default_rng(1).permutation(len(graph)).tolist()
    moved = nx.DiGraph()
    for node in order:
        moved.add_node(node, x=graph.nodes[node]["x"] + 4096, y=graph.nodes[node]["y"] - 512)
    moved.add_edges_from(graph.edges)
    first, second = (
        roadtag.parallel_env(preset, map=roadtag.RoadMap.from_networkx(each), **CROWDED)
        for each in (graph, moved)
    )
    assert_same_course(first, second, {a: a for a in first.possible_agents}, order.index)


@pytest.mark.parametrize("preset", PRESETS)
def test_one_seed_is_one_game_at_any_batch_size_and_thread_count(preset):
    settings = {"map": ["kotka", "grid:12"], "max_cycles": 12}
    wide, threaded = (
        roadtag.batch_env(preset, num_envs=400, seed=100, threads=threads, **settings)
        for threads in (1, 3)
    )
    narrow = roadtag.batch_env(preset, num_envs=2, seed=[499, 107], **settings)
    single = roadtag.parallel_env(preset, **settings)
    random = np.random.default_rng(0)
    (obs, masks), _, _ = wide.reset(), threaded.reset(), narrow.reset()
    np.testing.assert_array_equal(stacked(single.reset(seed=107)[0]), obs[7])
    for _ in range(30):
        actions = legal_actions(random, masks)
        step = wide.step(actions)
        np.testing.assert_equal(threaded.step(actions), step)
        np.testing.assert_array_equal(narrow.step(actions[[399, 7]]).obs, step.obs[[399, 7]])
        observations, rewards, *_ = single.step(dict(zip(single.agents, actions[7], strict=True)))
        assert list(rewards.values()) == step.rewards[7].tolist()
        if not single.agents:
            np.testing.assert_array_equal(stacked(observations), step.final_obs[7])
            observations, _ = single.reset()
        np.testing.assert_array_equal(stacked(observations), step.obs[7])
        masks = step.masks
