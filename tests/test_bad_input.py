"""Bad input gets an error that names it, and leaves the game as it was."""

import math

import networkx as nx
import numpy as np
import pytest
from helpers import graph_of

import roadtag
from roadtag import ActionError, MapError, OrderError, RoadMap, SettingsError


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scenario": "cft"}, "scenario 'cft'"),
        ({"teamsize": 3}, "'teamsize'. Did you mean 'team_size'"),
        ({"team_size": 0}, "team_size"),
        ({"team_size": True}, "team_size"),
        ({"team_size": 2.5}, "team_size"),
        ({"team_size": 10**6}, "team_size"),
        ({"team_size": {"green": 1}}, "team_size.green"),
        ({"arc_map": {"range": -1}}, "arc_map.range"),
        ({"arc_map": {"range": math.nan}}, "arc_map.range.*NaN"),
        ({"agent_arc": {"blue": {"fov": 90}}}, "agent_arc.blue.fov.*radians"),
        ({"agent_arc": {"rnage": 1}}, "Did you mean 'agent_arc.range'"),
        ({"territory_radius": math.nan}, "territory_radius"),
        ({"max_cycles": 0}, "max_cycles"),
        ({"team_spirit": 2}, "team_spirit"),
        ({"map": []}, "map"),
        ({"render_mode": "movie"}, "render_mode 'movie'"),
    ],
)
def test_settings(settings, message):
    with pytest.raises(SettingsError, match=message):
        roadtag.parallel_env(**settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"num_envs": 0}, "num_envs"),
        ({"num_envs": 10**6}, "GB"),
        ({"threads": 0}, "threads"),
        ({"seed": -1}, "seed"),
        ({"seed": [1, 2]}, "2 seeds for 1"),
        ({"autoreset": "never"}, "autoreset"),
    ],
)
def test_batch_settings(settings, message):
    with pytest.raises(SettingsError, match=message):
        roadtag.batch_env(**settings)


@pytest.fixture
def env():
    """A running game that must be unchanged when the test ends."""
    env = roadtag.parallel_env(team_size=1)
    env.reset(seed=0)
    before = env.save_state()
    yield env
    assert env.save_state() == before
    env.step({"red_0": 1, "blue_0": 1})


@pytest.mark.parametrize("action", [9, -1, 2**70, 1.0, math.nan, "1", None, [1], np.array([1, 2])])
def test_an_action_outside_the_space(env, action):
    with pytest.raises(ActionError, match=r"blue_0 .* 0 to 8"):
        env.step({"red_0": 1, "blue_0": action})


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({"red_0": 1}, "No action for blue_0"),
        ({"red_0": 1, "blue_0": 1, "blue_1": 1}, "agent 'blue_1'"),
        ({"red_0": 1, "bleu_0": 1}, "agent 'bleu_0'"),
        ([1, 1], "dict"),
        (np.array([1, 1]), "dict"),
    ],
)
def test_the_wrong_agents(env, actions, message):
    with pytest.raises(ActionError, match=message):
        env.step(actions)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seed": -1}, "seed"),
        ({"seed": 1.5}, "seed"),
        ({"options": {"home": {}}}, "Did you mean 'homes'"),
        ({"options": {"homes": [1, 2]}}, "homes"),
        ({"options": {"homes": {"red_7": 1}}}, "red_7"),
        ({"seed": 9, "options": {"homes": {"red_0": -1}}}, "red_0.*-1"),
        ({"options": {"homes": {"red_0": 10**6}}}, "red_0"),
        ({"options": {"homes": {"red_0": 1.5}}}, "red_0"),
    ],
)
def test_reset(env, arguments, message):
    with pytest.raises(SettingsError, match=message):
        env.reset(**arguments)


def test_unknown_names(env):
    for call, message in [
        (lambda: env.sense("red_1"), "agent 'red_1'"),
        (lambda: env.action_space("x"), "agent 'x'"),
        (lambda: roadtag.player("astr", env, "red"), "Did you mean 'astar'"),
        (lambda: roadtag.player("astar:horizn=2", env, "red"), "Did you mean 'horizon'"),
        (lambda: roadtag.player("astar:horizon", env, "red"), "horizon=12"),
        (lambda: roadtag.player("astar:caution=nan", env, "red"), "caution"),
        (lambda: roadtag.player("astar", env, "green"), "team 'green'"),
        (lambda: env.restore_state(b""), "save_state"),
        (lambda: setattr(env, "max_cycles", -1), "max_cycles"),
    ]:
        with pytest.raises(SettingsError, match=message):
            call()


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        (np.zeros((2, 3), int), r"shape \(2, 2\)"),
        ([[0, 0], [0]], "shape"),
        (np.zeros((2, 2)), "integers"),
        ([[1, 1], [1, 9]], "blue_0 in game 1 is 9"),
        (np.full((2, 2), 2**64 - 1, np.uint64), "0 to 8"),
    ],
)
def test_batch_actions(actions, message):
    batch = roadtag.batch_env(num_envs=2, team_size=1)
    batch.reset()
    before = batch.save_state()
    with pytest.raises(ActionError, match=message):
        batch.step(actions)
    assert batch.save_state() == before


def test_calls_before_reset_and_after_the_end():
    env, aec = (make(team_size=1, max_cycles=1) for make in (roadtag.parallel_env, roadtag.env))
    for call in [
        lambda: env.step({"red_0": 0, "blue_0": 0}),
        lambda: env.sense("red_0"),
        lambda: aec.step(0),
        lambda: roadtag.batch_env().step([[0] * 10]),
        roadtag.player("astar", env, "red").act,
        env.state,
        env.observe,
        env.save_state,
    ]:
        with pytest.raises(OrderError, match=r"Call reset\(\) before"):
            call()
    env.reset()
    env.step({"red_0": 0, "blue_0": 0})
    with pytest.raises(OrderError, match="over"):
        env.step({"red_0": 0, "blue_0": 0})


def test_the_aec_env_refuses_an_action_on_the_agents_own_turn():
    aec = roadtag.env()
    aec.reset(seed=0)
    with pytest.raises(ActionError, match="red_0"):
        aec.step(99)
    assert aec.agent_selection == "red_0"


POINTS = [(0, 0), (1, 0), (2, 0), (3, 0)]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (nx.path_graph(3), "Node 0 has no usable coordinates"),
        (graph_of([(0, 0), (math.nan, 0)], [(0, 1)]), "Node 1 has no usable coordinates"),
        (graph_of(POINTS[:3], [(0, 1), (1, 0), (1, 2)], True), "No edge leaves node 2"),
        (graph_of(POINTS[:3], [(0, 1), (2, 2)]), "No edge leaves node 2"),
        (graph_of(POINTS, [(0, 1), (2, 3)]), "not strongly connected"),
        (graph_of(POINTS[:2], [(0, 1, {"length": -1})]), "length -1"),
        (graph_of(POINTS[:2], []), "no edges"),
        (nx.Graph(), "2 to"),
        (nx.Graph(crs="epsg:4326"), "not metres"),
        ("a string", "networkx graph"),
    ],
)
def test_graphs(graph, message):
    with pytest.raises(MapError, match=message):
        RoadMap.from_networkx(graph)
