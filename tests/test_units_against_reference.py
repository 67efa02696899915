"""With speeds, kinds of unit, drones and a radio, the engine agrees with the slow reference."""

import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest
import shapely
from helpers import random_graph
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st
from reference_units import ReferenceUnits

import roadtag
from roadtag.engine.records import NEVER
from roadtag.engine.rng import as_uniform, scrambled
from roadtag.games.ctf import sites

TEAMS, CLASSES = ("red", "blue"), ("primary", "residential", "service")
FOVS = st.sampled_from([0.5, 1.0, 2.5, math.pi, 4.0, math.tau])
ARC_MAP = st.fixed_dictionaries({"range": st.sampled_from([0, 130, 260, math.inf]), "fov": FOVS})
AGENT_ARC = st.fixed_dictionaries(
    {"range": st.sampled_from([60, 260, 900]), "fov": FOVS, "miss": st.sampled_from([0, 0, 0.9])}
)
ANY_UNIT = {
    "count": st.integers(1, 2),
    "arc_map": ARC_MAP,
    "agent_arc": AGENT_ARC,
    "captures": st.sampled_from([True, True, False]),
    "tags": st.sampled_from([True, True, False]),
}
VEHICLE = st.fixed_dictionaries(
    ANY_UNIT
    | {
        "speed": st.sampled_from([None, 25, 50, 50, 130.7, 900]),
        "obeys_limits": st.sampled_from([False, False, True]),
        "roads": st.sampled_from([None, None, CLASSES[:2]]),
    }
)
DRONE = st.fixed_dictionaries(
    ANY_UNIT
    | {
        "flies": st.just(True),
        "speed": st.sampled_from([31, 90]),
        "altitude": st.sampled_from([40, 120]),
    }
)
RADIO = st.none() | st.fixed_dictionaries(
    {"range": st.sampled_from([1, 150, 300, math.inf]), "loss": st.sampled_from([0, 0, 0.5])}
)
SETTINGS = st.fixed_dictionaries(
    {
        "units": st.fixed_dictionaries(
            dict.fromkeys(TEAMS, st.lists(VEHICLE | VEHICLE | DRONE, min_size=1, max_size=3))
        ),
        "radio": st.fixed_dictionaries(dict.fromkeys(TEAMS, RADIO)),
        "territory_radius": st.sampled_from([0, 200, math.inf]),
        "crossing_tags": st.sampled_from([True, True, False]),
        "team_spirit": st.sampled_from([1.0, 0.3]),
    }
)


def unequal_roads(random, size):
    """Bent roads from a few metres to 5,900 m long, some one-way."""
    graph = random_graph(random, size, on_lattice=False, extra_edges=random.integers(size))
    graph.remove_edges_from([(node, node) for node in graph])
    for source, target in graph.edges:
        ends = [(graph.nodes[n]["x"], graph.nodes[n]["y"]) for n in (source, target)]
        if graph.has_edge(target, source) and graph.edges[target, source]:
            back = graph.edges[target, source]
            graph.edges[source, target].update(back, geometry=back["geometry"].reverse())
            continue
        bends = np.mean(ends, axis=0) + random.normal(0, 40, (random.integers(3), 2))
        graph.edges[source, target].update(
            geometry=shapely.LineString([ends[0], *bends, ends[1]]),
            length=float(random.choice([3, 50, 100, 100, 150, 217.3, 400, 5900])),
            road_class=str(random.choice(CLASSES, p=[0.45, 0.45, 0.1])),
            speed_limit=float(random.choice([90, 180])),
        )
    return graph


def reference_of(env, graph, chosen):
    def chance(kind, agent, other):
        luck = dict(zip(env.possible_agents, env.engine.world.state.travel["luck"][0], strict=True))
        with np.errstate(over="ignore"):
            first = scrambled(luck[agent]) if kind == "miss" else luck[agent]
            return as_uniform(scrambled(first + luck[other]))

    units = {}
    for team in TEAMS:
        kinds = [kind for kind in chosen["units"][team] for _ in range(kind["count"])]
        for name, kind in zip(env.teams[team], kinds, strict=True):
            units[name] = {"altitude": 0, "roads": None, "obeys_limits": False} | kind
            units[name]["speed"] = kind["speed"] or math.inf
            for sensor in ("arc_map", "agent_arc"):
                units[name][sensor] = tuple(
                    kind[sensor].get(k, 0) for k in ("range", "fov", "miss")
                )
    radios = {team: own and (own["range"], own["loss"]) for team, own in chosen["radio"].items()}
    return ReferenceUnits(
        graph, env.homes, units, radios, chance, max_cycles=env.max_cycles, **chosen_rules(chosen)
    )


def chosen_rules(chosen):
    return {key: value for key, value in chosen.items() if key not in ("units", "radio")}


def compare_memories(env, reference, agent):
    state, number = env.engine.world.state, env.possible_agents.index(agent)
    row, expected = state.agents["memory"][0, number], reference.memories[agent]
    moves = env.engine.spec.packed_maps.moves
    known = np.unpackbits(state.known[0, row].view(np.uint8), bitorder="little")[: len(moves)] > 0
    assert set(moves[known][["source", "target"]].tolist()) == expected.roads
    visits = state.visited_at[0, row].tolist()
    assert {node: step for node, step in enumerate(visits) if step != NEVER} == expected.visits
    sightings = state.sightings[0].reshape(-1, len(env.possible_agents))[max(int(row) - 1, 0)]
    for other, seen in zip(env.possible_agents, sightings, strict=True):
        if reference.team(other) != reference.team(agent):
            found = seen["step"], seen["x"], seen["y"]
            assert found == pytest.approx(expected.sightings.get(other, (NEVER, 0, 0)))
    # Each visited node is one step further from a flag than its best exit, however it was learnt.
    own = sites.as_numbers(env.engine.fields["sites"][0, row])
    for node in (node for node in expected.visits if not sites.has_opposing_flag(own)[node]):
        best = min(int(own.eighths_left[each]) for each in reference.neighbours(node)[1:])
        assert own.eighths_left[node] == min(best + sites.STEP, sites.FARTHEST)


def compare_one_game(graph, chosen, seed, steps=30):
    city = roadtag.RoadMap.from_networkx(graph)
    env = roadtag.parallel_env(map=city, max_cycles=steps, **chosen)
    observations, infos = env.reset(seed=seed)
    reference, random, seen = (
        reference_of(env, graph, chosen),
        np.random.default_rng(seed),
        Counter(),
    )
    while True:
        reference.remember()
        assert env.positions == reference.positions
        assert env.scores == reference.scores
        for agent in env.possible_agents:
            assert env.xy[agent] == pytest.approx(reference.xy[agent])
            reading = env.sense(agent)
            assert reading._replace(edges=set(reading.edges)) == reference.sense(agent)
            assert infos[agent]["action_mask"].nonzero()[0].tolist() == reference.legal(agent)
            assert env.observation_space(agent).contains(observations[agent])
            features, stands = env.layout.unpack(observations[agent]), reference.stands(agent)
            assert features["unit"]["on_node"] == stands
            assert features["arc_map"]["present"].sum() == min(len(reading.nodes) - stands, 8)
            assert np.count_nonzero(features["agent_arc"]["side"]) == min(len(reading.agents), 4)
            compare_memories(env, reference, agent)
        if not env.agents:
            break
        # Most go on along their roads, and a few choose a masked action.
        actions = {
            agent: 1 if agent in reference.between and draw < 0.7
            else int(random.integers(9) if draw > 0.95 else random.choice(reference.legal(agent)))
            for agent, draw in zip(env.agents, random.random(len(env.agents)), strict=True)
        }  # fmt: skip
        observations, rewards, _, _, infos = env.step(actions)
        assert rewards == pytest.approx(reference.step(actions)[0])
        seen["groups", len(reference.groups())] += 1
    assert {team: env.counts[team]["illegal_moves"] for team in TEAMS} == reference.masked
    return env, seen


@settings(max_examples=30, phases=[Phase.generate])
@given(seed=st.integers(0, 2**32), size=st.integers(4, 16), chosen=SETTINGS)
def test_generated_games(seed, size, chosen):
    graph = unequal_roads(np.random.default_rng(seed), size)
    kept = graph.edge_subgraph(e for e in graph.edges if graph.edges[e]["road_class"] != CLASSES[2])
    assume(not nx.is_directed_acyclic_graph(kept))  # Or a unit would be refused.
    compare_one_game(graph, chosen, seed)


def test_a_crowd_brings_every_kind_of_event_and_changing_groups():
    arcs = {
        "arc_map": {"range": 260, "fov": 1.0},
        "agent_arc": {"range": 260, "fov": 2.5, "miss": 0.5},
    }
    able = {"captures": True, "tags": True} | arcs
    units = [
        {"count": 4, "speed": 30} | able,
        {"count": 3, "speed": 70} | able,
        {"count": 1, "speed": 60, "flies": True, "altitude": 90, "captures": False, "tags": False}
        | arcs,
    ]
    chosen = {
        "units": {"red": units, "blue": units},
        "radio": {team: {"range": 220, "loss": 0.1} for team in TEAMS},
        "territory_radius": 85,
    }
    env, seen = compare_one_game(unequal_roads(np.random.default_rng(4), 30), chosen, 0, steps=80)
    totals = Counter(env.counts["red"]) + Counter(env.counts["blue"])
    assert set(totals) == set(env.counts["red"])
    assert len(seen) > 3
