"""The engine agrees with the slow reference, step by step."""

import math

import numpy as np
import pytest
from helpers import random_graph
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import ReferenceGame

import roadtag
from roadtag.engine import spec
from roadtag.engine.sensors import arc_tables
from roadtag.games.ctf import CtfScenario

TEAMS = ("red", "blue")
ARC = st.tuples(
    st.sampled_from([0, 100, 150, 250, 500, math.inf]),
    st.sampled_from([0, 0.5, 1.0, math.pi / 2, math.pi, 4.0, math.tau]),
)
ARCS = st.fixed_dictionaries(
    {
        sensor: st.fixed_dictionaries(dict.fromkeys(TEAMS, ARC))
        for sensor in ("arc_map", "agent_arc")
    }
)
RULES = st.fixed_dictionaries(
    {
        "territory_radius": st.sampled_from([0, 100, 200, 500, math.inf]),
        "crossing_tags": st.booleans(),
        "max_cycles": st.integers(10, 30),
        "min_cycles": st.none() | st.integers(3, 20),
        "cycle_increment": st.integers(0, 2),
        "team_spirit": st.sampled_from([1.0, 0.3, 0.0]),
    }
)


def known_roads(env, team):
    """The nodes and edges in a team's memory."""
    moves = env.engine.spec.packed_maps.moves
    words = env.engine.world.state.known[0, TEAMS.index(team)]
    known = np.unpackbits(words.view(np.uint8), bitorder="little")[: len(moves)].astype(bool)
    return set(zip(moves["source"][known].tolist(), moves["target"][known].tolist(), strict=True))


def compare_one_game(graph, sizes, arcs, rules, seed):
    sensors = {
        sensor: {team: {"range": reach, "fov": fov} for team, (reach, fov) in by_team.items()}
        for sensor, by_team in arcs.items()
    }
    city = roadtag.RoadMap.from_networkx(graph)
    # Parsed directly, since load_scenario refuses the clocks in which a setting has no effect.
    env = roadtag.parallel_env(
        CtfScenario.parse({"map": city, "team_size": sizes} | sensors | rules)
    )
    observations, infos = env.reset(seed=seed)
    reference = ReferenceGame(graph, env.homes, arcs, **rules)
    random, over = np.random.default_rng(seed), False
    sensed = {team: set() for team in TEAMS}
    while True:
        assert env.positions == reference.positions
        assert env.scores == reference.scores
        for agent in env.possible_agents:
            reading = env.sense(agent)
            assert reading._replace(edges=set(reading.edges)) == reference.sense(agent)
            assert env.observation_space(agent).contains(observations[agent])
            mask = infos[agent]["action_mask"]
            assert mask.nonzero()[0].tolist() == list(range(len(reading.neighbours)))
            features = env.layout.unpack(observations[agent])
            owner = reference.ground(reading.node)
            ground = 0 if owner is None else 1 if owner == reference.team(agent) else -1
            assert features["self"]["ground"] == ground
            assert features["arc_map"]["present"].sum() == min(len(reading.nodes) - 1, 8)
            assert np.count_nonzero(features["agent_arc"]["side"]) == min(len(reading.agents), 4)
            sensed[reference.team(agent)] |= {
                *((node, node) for node in reading.nodes + reading.neighbours),
                *((reading.node, node) for node in reading.neighbours),
                *reading.edges,
            }
        for team in TEAMS:
            assert known_roads(env, team) == sensed[team]
        if over:
            break
        # One more than the exits, so that some actions are masked.
        limits = {
            a: min(len(env.sense(a).neighbours) + 1, env.action_space(a).n) for a in env.agents
        }
        actions = {agent: int(random.integers(limit)) for agent, limit in limits.items()}
        observations, rewards, terminations, truncations, infos = env.step(actions)
        expected_rewards, over = reference.step(actions)
        assert rewards == pytest.approx(expected_rewards)
        assert set(truncations.values()) == {over}
        assert not any(terminations.values())
    assert {team: env.counts[team]["illegal_moves"] for team in TEAMS} == reference.masked
    return env


@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32),
    size=st.integers(2, 40),
    on_lattice=st.booleans(),
    sizes=st.tuples(st.integers(1, 5), st.integers(1, 5)),
    arcs=ARCS,
    rules=RULES,
)
def test_generated_games(seed, size, on_lattice, sizes, arcs, rules):
    random = np.random.default_rng(seed)
    graph = random_graph(random, size, on_lattice, extra_edges=random.integers(2 * size))
    compare_one_game(graph, sizes, arcs, rules, seed)


DEFAULT_ARCS = dict.fromkeys(("arc_map", "agent_arc"), dict.fromkeys(TEAMS, (250, 1.0)))


@pytest.mark.parametrize("seed", range(3))
def test_crowds_bring_every_kind_of_event(seed):
    graph = roadtag.grid_map(11, missing=0.25, seed=seed).to_networkx()
    rules = {"territory_radius": 120, "max_cycles": 40, "team_spirit": 0.5}
    env = compare_one_game(graph, (27, 24), DEFAULT_ARCS, rules, seed)
    assert all(count > 0 for counts in env.counts.values() for count in counts.values())


def test_a_node_with_more_than_eight_exits():
    graph = random_graph(np.random.default_rng(0), 30, False, extra_edges=200)
    env = compare_one_game(graph, (3, 3), DEFAULT_ARCS, {"max_cycles": 30}, 0)
    assert env.action_space("red_0").n > 9


def test_poses_beyond_the_arc_table_read_the_same(monkeypatch):
    graph = roadtag.grid_map(9, jitter=0.3, seed=77).to_networkx()
    arcs = dict.fromkeys(("arc_map", "agent_arc"), dict.fromkeys(TEAMS, (math.inf, 1.0)))
    tabulated = compare_one_game(graph, (3, 3), arcs, {"max_cycles": 30}, 1)
    spec._arc_tables.cache_clear()
    monkeypatch.setattr(arc_tables, "WORDS_A_POSE", 0)
    monkeypatch.setattr(arc_tables, "SPARE_WORDS", 300)
    direct = compare_one_game(graph, (3, 3), arcs, {"max_cycles": 30}, 1)
    spec._arc_tables.cache_clear()
    assert not direct.engine.spec.tables.poses["last"].all()
    np.testing.assert_equal(direct.observe()[0], tabulated.observe()[0])
