"""The observation says what docs/observations.md says."""

import networkx as nx
import numpy as np
import pytest
from helpers import go, street, wander

import roadtag


def start(city, homes, **settings):
    sizes = [sum(name.startswith(team) for name in homes) for team in ("red", "blue")]
    env = roadtag.parallel_env(settings.pop("preset", "ctf"), map=city, team_size=sizes, **settings)
    env.reset(seed=0, options={"homes": homes})
    return env


def features(env, agent="red_0"):
    return env.layout.unpack(env.observe()[0][agent])


def test_the_length_is_the_same_on_every_map_and_team_size():
    envs = [
        roadtag.parallel_env(map=name, team_size=size)
        for name, size in [("la-serena", 5), ("nauru", (1, 30)), ("grid:3", 1)]
    ]
    assert {env.observation_space("blue_0").shape for env in envs} == {(envs[0].layout.size,)}
    covered = np.concatenate(
        [np.arange(envs[0].layout.size)[part] for part in envs[0].layout.values()]
    )
    assert covered.tolist() == list(range(envs[0].layout.size))


def test_each_exit_has_its_block_in_action_order():
    env = start("grid:9", {"red_0": 40, "blue_0": 41}, territory_radius=150)
    exits = features(env)["neighbours"]
    assert env.sense("red_0").neighbours == [40, 41, 49, 39, 31]
    assert exits["open"].tolist() == [1, 1, 1, 1, 0, 0, 0, 0]
    assert exits["east"][:4].tolist() == [1, 0, -1, 0]
    assert exits["north"][:4].tolist() == [0, 1, 0, -1]
    assert exits["length"][:4] == pytest.approx([100 / 350] * 4)
    assert exits["flag"][:4].tolist() == [1, 0, 0, 0]
    assert exits["ground"][:4].tolist() == [-1, 1, 1, 1]
    assert exits["opponent_near"][:4] == pytest.approx([1, 0.68, 0.36, 0.68])
    assert exits["progress"].argmax() == 0
    assert features(env)["action_mask"]["legal"].tolist() == [1] * 5 + [0] * 4


def test_heading_time_and_visits():
    env = start(street(20), {"red_0": 3, "blue_0": 19}, max_cycles=10)
    go(env, red_0=4)
    own, exits, flags = (features(env)[name] for name in ("self", "neighbours", "flags"))
    assert (own["alive"], own["heading_east"], own["heading_north"]) == (1, 1, 0)
    assert own["time_left"] == pytest.approx(0.9)
    assert own["way_left"] == pytest.approx(22 / 32)  # a step, then 1.5 times 14 more
    assert exits["unvisited"][:2].tolist() == [1, 0]
    assert exits["recency"][:2] == pytest.approx([0, 10 / 11])
    assert flags["east"] == pytest.approx([1, -1])
    assert flags["distance"] == pytest.approx([1500 / 1750, 100 / 350])
    go(env)
    assert features(env)["self"]["heading_east"] == 0


def test_a_full_arc_map_keeps_the_nearest_nodes():
    env = start("grid:9", {"red_0": 40, "blue_0": 0})
    nodes = features(env)["arc_map"]
    assert len(env.sense("red_0").nodes) == 21
    squashed = [metres / (metres + 250) for metres in [100] * 4 + [100 * 2**0.5] * 4]
    assert np.hypot(nodes["east"], nodes["north"]) == pytest.approx(squashed, abs=1e-3)
    assert nodes["roads"].tolist() == [0.5] * 8


def test_a_full_agent_arc_keeps_opponents_first_then_the_nearest():
    mates = {f"red_{number}": number for number in range(4)}
    env = start(street(9), mates | {"blue_0": 8, "blue_1": 6}, agent_arc={"range": 1000})
    seen = features(env)["agent_arc"]
    assert len(env.sense("red_0").agents) == 5
    assert seen["side"].tolist() == [1, 1, -1, -1]
    assert seen["east"] == pytest.approx([d / (d + 250) for d in (600, 800, 100, 200)])


def test_a_teammates_sighting_is_shared_at_once_and_fades():
    env = start(street(30), {"red_0": 0, "red_1": 20, "blue_0": 22})
    assert env.sense("red_0").agents == {}
    assert features(env)["memory"]["freshness"][0] == 1
    go(env, blue_0=23)
    memory = features(env)["memory"]
    assert 0.8 < memory["freshness"][0] < 1
    assert memory["east"][0] == pytest.approx(2200 / 2450)
    assert memory["ground"][0] == -1
    for _ in range(20):
        go(env)
    assert not features(env)["memory"]["freshness"].any()


@pytest.mark.parametrize("city", ["kotka", "grid:1x300"])
def test_in_a_crowd_each_agent_recalls_the_nearest_sightings(city):
    env = roadtag.parallel_env(map=city, team_size=60, agent_arc={"range": 9999, "fov": 6.283})
    env.reset(seed=0)
    xy = env.map.xy[list(env.positions.values())]
    for number in range(60):
        memory = features(env, f"red_{number}")["memory"]
        nearest = np.sort(np.hypot(*(xy[60:] - xy[number]).T))[: len(memory["east"])]
        squashed = np.hypot(memory["east"], memory["north"])
        assert squashed == pytest.approx(nearest / (nearest + 250), abs=1e-5)


def test_known_roads_add_true_route_distances():
    env = roadtag.parallel_env("ctf-open", map_settings={"bidirectional": False})
    env.reset(seed=1)
    wander(env, np.random.default_rng(0), 30)
    assert "routes" not in roadtag.parallel_env("ctf").layout
    for feature, team in (("to_opposing_flag", "blue"), ("to_own_flag", "red")):
        steps = np.min([env.map.routes.hops_to(env.homes[a]) for a in env.teams[team]], axis=0)
        for agent in env.teams["red"]:
            expected = steps[env.sense(agent).neighbours]
            given = features(env, agent)["routes"][feature][: len(expected)]
            assert given == pytest.approx(expected / (expected + 10))


def test_following_progress_alone_escapes_a_dead_end():
    city = roadtag.grid_map(12, missing=0.45, seed=2)
    env = start(city, {"red_0": 0, "blue_0": 143}, max_cycles=3000, territory_radius=0)
    while env.agents and not env.scores["red"]:
        exits = features(env)["neighbours"]
        env.step({"red_0": 1 + np.argmax(exits["progress"] + 9 * exits["open"]), "blue_0": 0})
    assert env.scores["red"] == 1


@pytest.mark.parametrize("city", ["helsinki", "city:4", roadtag.grid_map(9, missing=1, seed=1)])
def test_the_way_left_is_the_shortest_through_the_nodes_stood_on(city):
    env = roadtag.parallel_env(map=city, map_settings={"bidirectional": False}, team_size=3)
    env.reset(seed=2)
    red, random = roadtag.player("astar", env, "red"), np.random.default_rng(0)
    walked, guesses = nx.DiGraph(), {}
    for _ in range(120):
        steps = env.engine.fields["sites"][0, 0]["eighths_left"] / 8
        for node in (env.positions[agent] for agent in red.agents):
            walked.add_edges_from((node, onward) for onward in env.map.neighbours(node)[1:])
        frontier = [node for node in walked if not walked.out_degree(node)]
        backwards = walked.reverse()
        backwards.add_weighted_edges_from(
            ("flag", node, guesses.setdefault(node, steps[node])) for node in frontier
        )
        expected = nx.single_source_dijkstra_path_length(backwards, "flag")
        assert {node: steps[node] for node in walked} == {node: expected[node] for node in walked}
        wandering = {agent: random.integers(4) for agent in env.agents}
        env.step(wandering | ({} if random.random() < 0.5 else red.act()))
