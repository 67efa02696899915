"""Graph observations equal a networkx reference, and work in every interface."""

import gymnasium
import networkx as nx
import numpy as np
import pytest
from graph_reference import known_graph, nearest_part
from gymnasium.utils.env_checker import check_env
from helpers import legal_actions, random_graph, wander
from pettingzoo.test import api_test, parallel_api_test

import roadtag
from roadtag.games.ctf import CtfScenario

SMALL = {"map": "grid:8", "max_cycles": 6, "team_size": 2, "graph_nodes": 12}


class Alone(CtfScenario):
    shared_memory = False


def check_against_reference(env, size, steps=25):
    env.reset(seed=1)
    random, whole, spec = np.random.default_rng(0), env.map.to_networkx(), env.scenario
    known = {team: nx.DiGraph() for team in env.teams}
    for _ in range(steps):
        graphs = env.graphs(nodes=size)
        readings = {agent: env.sense(agent) for agent in env.possible_agents}
        for team, members in env.teams.items():
            known_graph(known[team], [readings[agent] for agent in members])
        for row, (agent, reading) in enumerate(readings.items()):
            if not env.engine.world.state.agents["alive"][0, row]:
                assert graphs.nodes[row].tolist() == [reading.node] + [-1] * (size - 1)
                continue
            roads = known[agent.partition("_")[0]]
            roads = roads if spec.shared_memory else known_graph(nx.DiGraph(), [reading])
            hops, edges = nearest_part(
                whole if spec.roads_known else roads, env.map, reading.node, size
            )
            nodes = graphs.nodes[row].tolist()
            assert nodes == [*hops, *[-1] * (size - len(hops))]
            listed = [(nodes[a], nodes[b]) for a, b in graphs.edges[row].tolist() if a >= 0]
            assert sorted(listed) == sorted(edges)
            lengths = [whole.edges[edge]["length"] for edge in listed]
            assert graphs.lengths[row, : len(listed)] == pytest.approx(lengths)
            assert not graphs.lengths[row, len(listed) :].any()
            slots = [nodes.index(node) if node in hops else -1 for node in reading.neighbours]
            assert graphs.actions[row].tolist() == slots + [-1] * (
                len(env.action_names) - len(slots)
            )
            features = dict(
                zip(env.graph_features, graphs.features[row, : len(hops)].T, strict=True)
            )
            assert features["hops"] == pytest.approx([n / (n + 5) for n in hops.values()])
            offsets = env.map.xy[list(hops)] - env.map.xy[reading.node]
            east = offsets[:, 0] / (np.hypot(*offsets.T) + 250)
            assert features["east"] == pytest.approx(east, abs=1e-5)
            for other, node in reading.agents.items():
                if node in hops:
                    kind = "teammates" if other[0] == agent[0] else "opponent"
                    assert features[kind][nodes.index(node)] >= (0.5 if kind == "teammates" else 1)
            assert not graphs.features[row, len(hops) :].any()
            assert np.abs(graphs.features).max() <= 1
        wander(env, random, 1)
        if not env.agents:
            break


@pytest.mark.parametrize("scenario", ["ctf", "ctf-open", Alone, "siege", "navigate", "forage"])
def test_graphs_equal_the_reference(scenario):
    check_against_reference(roadtag.parallel_env(scenario, map="kotka"), 32)


@pytest.mark.parametrize("size", [1, 3, 200])
def test_dense_graphs_with_one_way_edges_equal_the_reference(size):
    graph = random_graph(np.random.default_rng(size), 40, size == 3, extra_edges=150)
    check_against_reference(roadtag.parallel_env(map=graph, team_size=2), size, 10)


def test_a_batch_gives_each_games_graphs_on_any_number_of_threads():
    settings = {"map": ["kotka", "grid:9"], "num_envs": 220, "seed": 0}
    batches = [roadtag.batch_env(threads=threads, **settings) for threads in (1, 2)]
    env = roadtag.parallel_env(map=settings["map"])
    env.reset(seed=219)
    masks, _ = (each.reset()[1] for each in batches)
    actions = legal_actions(np.random.default_rng(0), masks)
    env.step(dict(zip(env.agents, actions[-1].tolist(), strict=True)))
    for batch in batches:
        batch.step(actions)
    for one, two, single in zip(*(each.graphs(nodes=16) for each in (*batches, env)), strict=True):
        assert np.array_equal(one, two)
        assert np.array_equal(one[-1], single)


@pytest.mark.parametrize("nodes", [0, 5000, "many", 2.5])
def test_a_wrong_size_is_refused(nodes):
    with pytest.raises(roadtag.SettingsError, match="nodes in a graph"):
        roadtag.parallel_env(map="grid:5", graph_nodes=nodes)


@pytest.mark.filterwarnings("ignore")
def test_pettingzoo_and_gymnasium_accept_the_dict():
    parallel_api_test(roadtag.parallel_env(**SMALL), num_cycles=10)
    api_test(roadtag.env(**SMALL), num_cycles=10)
    for name in ("roadtag/ctf-v0", "roadtag/ctf-team-v0"):
        check_env(gymnasium.make(name, **SMALL).unwrapped, skip_render_check=True)
    env = roadtag.parallel_env(**SMALL, observe=["self"])
    observation = env.reset(seed=0)[0]["blue_1"]
    assert observation in env.observation_space("blue_1")
    assert np.array_equal(observation["edges"], env.graphs(nodes=12).edges[3])


def test_an_ended_games_last_graph_is_not_the_next_games_first():
    modes = "SameStep", "NextStep"
    envs = [gymnasium.make_vec("roadtag/ctf-v0", 3, autoreset_mode=m, **SMALL) for m in modes]
    for env in envs:
        env.reset(seed=0)
    for _ in range(6):
        (fresh, *_, info), (last, *_) = (env.step(np.ones(3, int)) for env in envs)
    assert fresh in envs[0].observation_space
    assert all(np.array_equal(info["final_obs"][2][key], last[key][2]) for key in last)
    assert not np.array_equal(fresh["features"], last["features"])


def test_torchrl_and_rllib_give_the_graphs():
    from torchrl.envs import check_env_specs

    from roadtag.envs.rllib import RoadtagMultiAgentEnv
    from roadtag.envs.torchrl import RoadtagTorchEnv

    env = RoadtagTorchEnv(num_envs=3, seed=0, critic=True, **SMALL)
    check_env_specs(env)
    last = env.rollout(4)["next", "blue"][:, -1]
    assert np.array_equal(last["graph", "edges"], env.batch.graphs(nodes=12).edges[:, 2:])
    assert np.array_equal(last["critic_inputs"], env.batch.critic_inputs()[:, 2:])
    assert roadtag.to_pyg(last["graph"]).num_graphs == 6
    rllib = RoadtagMultiAgentEnv(SMALL)
    assert rllib.reset(seed=0)[0]["red_1"] in rllib.observation_spaces["red_1"]


def test_the_pyg_batch_is_the_one_that_pyg_would_make():
    import torch
    from torch_geometric.data import Batch, Data
    from torch_geometric.nn import GCNConv, global_mean_pool

    batch = roadtag.batch_env(map="kotka", num_envs=2, seed=0)
    batch.reset()
    graphs, each = batch.graphs(nodes=40), []
    for nodes, features, edges, lengths, _ in zip(
        *(a.reshape(20, *a.shape[2:]) for a in graphs), strict=True
    ):
        real = edges[:, 0] >= 0
        arrays = features[nodes >= 0], edges[real].T.astype(np.int64), lengths[real, None]
        each.append(Data(*map(torch.tensor, arrays)))
    ours, theirs = roadtag.to_pyg(graphs), Batch.from_data_list(each)
    assert all(torch.equal(ours[key], theirs[key]) for key in theirs.keys())  # noqa: SIM118
    assert torch.equal(ours[7].edge_index, each[7].edge_index)
    assert torch.equal(ours.action_index[:, 0], ours.ptr[:-1])
    hidden = GCNConv(ours.num_node_features, 4)(ours.x, ours.edge_index)
    assert global_mean_pool(hidden, ours.batch).shape == (20, 4)
    with pytest.raises(roadtag.SettingsError, match="graph_nodes"):
        roadtag.to_pyg(batch.observe()[0])
