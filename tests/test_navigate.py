"""Navigate, and `astar` in it."""

import gymnasium
import networkx as nx
import numpy as np
import pytest
from helpers import played_out

import roadtag


def test_each_step_follows_the_rules():
    env, moved, steps = gymnasium.make("roadtag/navigate-v0", map="grid:5", record=True), 0, 0
    random, city = np.random.default_rng(0), roadtag.load_map("grid:5")
    for seed in range(60):
        _, info = env.reset(seed=seed)
        rewards, masks, over = [], [info["action_mask"]], False
        while not over:
            _, reward, terminated, truncated, info = env.step(int(random.integers(5)))
            rewards.append(reward), masks.append(info["action_mask"])
            over = terminated or truncated
        game = env.unwrapped.replay()
        nodes, goals, obstacles = (
            game.nodes[:, 0].tolist(),
            game.state["goal"],
            game.state["obstacles"],
        )
        assert len({nodes[0], goals[0], *obstacles[0]}) == 7
        assert rewards == pytest.approx([-0.01] * (game.steps - 1) + [terminated - 0.01], abs=1e-6)
        for step, action in enumerate(game.actions[:, 0].tolist()):
            exits = city.neighbours(nodes[step])
            legal = [node not in obstacles[step] for node in exits]
            assert masks[step].tolist() == legal + [0] * (9 - len(exits))
            assert nodes[step + 1] == (exits[action] if masks[step][action] else nodes[step])
            assert (nodes[step + 1] == goals[step]) == (terminated and step + 1 == game.steps)
            before, after = ([goals[n], *obstacles[n]] for n in (step, step + 1))
            assert all(b in city.neighbours(a) for a, b in zip(before, after, strict=True))
            assert (obstacles[step] != obstacles[step + 1]).sum() <= 1
            assert len({*after}) == 6
            assert nodes[step + 1] not in after[1:]
            moved, steps = moved + (before != after), steps + 1
    assert moved / steps == pytest.approx(0.3, abs=0.03)


def test_unknown_obstacles_are_believed_where_they_were_sensed():
    env = roadtag.parallel_env("navigate", obstacles=40, obstacles_known=False, move_chance=1)
    env.reset(seed=0)
    walker, believed = roadtag.player("random", env, "red"), {}
    while env.agents:
        reading = env.sense("red_0")
        in_sight = {*reading.nodes, *reading.neighbours}
        believed = {number: node for number, node in believed.items() if node not in in_sight}
        truth = enumerate(env.engine.fields["obstacles"][0].tolist())
        believed |= {number: node for number, node in truth if node in in_sight}
        assert env.knowledge()["believed"][0].tolist() == [believed.get(n, -1) for n in range(40)]
        env.step(walker.act())
    assert 3 < len(believed) < 40


@pytest.mark.parametrize(
    ("policy", "settings"),
    [
        ("astar", {}),
        ("astar:horizon=4", {}),
        ("astar", {"obstacles_known": False, "obstacles": 60}),
        ("astar", {"map": "coquimbo"}),
    ],
    ids=["default", "receding", "unknown", "city"],
)
def test_astar_arrives_and_never_plans_through_a_known_obstacle(policy, settings):
    def watch(batch, players):
        believed, running = (
            batch.knowledge()["believed"],
            batch.engine.world.state.games["status"] == 0,
        )
        for game in running[:60].nonzero()[0]:
            path = players[0].controller.path(0, game)
            assert not set(path) & set(believed[game].tolist())
            assert len(path) <= 4 or "horizon" not in policy

    batch, step = played_out("navigate", policy, games=500, watch=watch, **settings)
    assert step.terminated.mean() >= 0.99
    assert not batch.counts["illegal_moves"].any()


@pytest.mark.parametrize("city", ["grid:20", "helsinki", "kotka"])
def test_astar_takes_a_shortest_path_when_nothing_moves(city):
    settings = {
        "move_chance": 0,
        "obstacles": 15,
        "map_settings": {"bidirectional": city == "kotka"},
    }
    env = roadtag.parallel_env("navigate", map=city, **settings)
    planner, solved = roadtag.player("astar", env, "red"), 0
    for seed in range(40):
        env.reset(seed=seed)
        graph, known = env.map.to_networkx(), env.knowledge()
        graph.remove_nodes_from(known["believed"][0].tolist())
        if nx.has_path(graph, *(ends := (env.positions["red_0"], known["goal"].item()))):
            while env.agents:
                env.step(planner.act())
            assert env.steps == nx.shortest_path_length(graph, *ends)
            assert planner.controller.replans == 1
            solved += 1
    assert solved > 10


def test_its_path_and_its_count_are_drawn():
    scene = roadtag.record_game("astar", scenario="navigate", seed=2).scene()
    paths, count = (scene[name].marks(scene.frame(1, None, "red")) for name in ("paths", "replans"))
    assert len(paths[0].shape) > 1
    assert count[0].shape.words.startswith("plans made: ")
