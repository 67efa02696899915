"""Siege and line of sight, against plain Python."""

import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest
import shapely
from helpers import go, graph_of, played_out, random_graph

import roadtag


def clear_line(city):
    footprints = shapely.union_all(
        [shapely.Polygon(city.buildings[n]).buffer(0) for n in range(len(city.buildings))]
    )
    shapely.prepare(footprints)
    return lambda a, b: a == b or not footprints.intersects(shapely.LineString(city.xy[[a, b]]))


def test_line_of_sight_is_shapelys_for_both_arc_sensors():
    arcs = {"range": 350, "fov": 2.5}
    blocked = arcs | {"red": {"line_of_sight": True}}
    envs = [
        roadtag.parallel_env(map="helsinki", team_size=12, arc_map=each, agent_arc=each)
        for each in (arcs, blocked)
    ]
    clear, hidden = clear_line(envs[0].map), Counter()
    for env in envs:
        env.reset(seed=0)
    players = [roadtag.player("random", envs[0], team) for team in envs[0].teams]
    for _ in range(12):
        for agent in envs[0].agents:
            plain, found = (env.sense(agent) for env in envs)
            nodes = [n for n in plain.nodes if "blue" in agent or clear(plain.node, n)]
            assert found.nodes == nodes
            assert found.edges == [edge for edge in plain.edges if set(edge) <= set(nodes)]
            assert found.agents == {name: at for name, at in plain.agents.items() if at in nodes}
            hidden.update(
                nodes=len(plain.nodes) - len(nodes), agents=len(plain.agents) - len(found.agents)
            )
        actions = players[0].act() | players[1].act()
        for env in envs:
            env.step(actions)
    assert min(hidden.values()) > 100


def maps():
    random = np.random.default_rng(0)
    graph = random_graph(random, 120, on_lattice=False, extra_edges=40)
    return {
        "siege": roadtag.RoadMap.from_networkx(graph),
        "siege-sight": roadtag.load_map("helsinki"),
    }


@pytest.mark.parametrize("preset", ["siege", "siege-sight"])
def test_each_step_follows_the_rules(preset):
    city, totals = maps()[preset], Counter()
    hops = dict(nx.all_pairs_shortest_path_length(city.to_networkx()))
    clear = clear_line(city) if preset == "siege-sight" else lambda a, b: True

    def sees(a, b, metres):
        return math.dist(city.xy[a], city.xy[b]) <= metres and clear(a, b)

    env = roadtag.parallel_env(preset, map=city, team_size=(6, 4), record=True)
    reds, blues = env.teams.values()
    for seed in range(25):
        env.reset(seed=seed)
        known = {key: each[0].tolist() for key, each in env.knowledge("blue").items()}
        flags = [
            node for node, real in zip(known["candidates"], known["real"], strict=True) if real
        ]
        assert (len(set(known["candidates"])), len(flags)) == (5, 3)
        assert "real" not in env.knowledge("red")
        players = (
            roadtag.player("scout:caution=2", env, "red"),
            roadtag.player("random", env, "blue"),
        )
        alive, discovered = set(env.agents), set()
        while env.agents:
            _, rewards, terminated, truncated, infos = env.step(players[0].act() | players[1].act())
            at, replay = env.positions, env.replay()
            attackers, defenders = alive & set(reds), alive & set(blues)
            new = {f for f in flags if any(sees(at[a], f, 400) for a in attackers)} - discovered
            discovered |= new
            contacts = nx.Graph(
                (a, d) for a in attackers for d in defenders if hops[at[a]][at[d]] <= 1
            )
            tagged = {
                name
                for name, hit in zip(
                    replay.agents,
                    replay.happened("tags")[-1] | replay.happened("times_tagged")[-1],
                    strict=True,
                )
                if hit
            }
            pairs = len(nx.max_weight_matching(contacts, maxcardinality=True))
            assert (
                len(tagged)
                == 2 * pairs
                == 2 * len(nx.max_weight_matching(contacts.subgraph(tagged), True))
            )
            captors = {
                a for a in attackers - tagged if any(hops[at[a]][f] <= 2 for f in discovered)
            }
            alive -= tagged | captors
            payoff = 0.1 * len(new) - 0.5 * pairs + len(captors)
            assert list(rewards.values()) == pytest.approx([payoff] * 6 + [-payoff] * 4)
            assert {a for a in replay.agents if infos[a]["action_mask"].sum() > 1} == alive
            watched = {
                a
                for a in alive & set(reds)
                if any(sees(at[d], at[a], 250) for d in alive & set(blues))
                or any(sees(tower, at[a], 450) for tower in known["candidates"])
            }
            seen = {name for name, flag in zip(replay.agents, replay.seen[-1], strict=True) if flag}
            assert seen == watched | alive & set(blues)
            over = not (alive & set(reds) and alive & set(blues))
            assert (terminated["red_0"], truncated["red_0"]) == (
                over,
                not over and env.steps == 100,
            )
            totals.update(
                tags=pairs, captures=len(captors), contested=contacts.number_of_edges() > pairs
            )
        assert env.scores["blue"] == -env.scores["red"]
    assert min(totals.values()) >= 5


def test_a_tie_between_attackers_is_drawn_fairly():
    star = graph_of([(0, 0), (100, 0), (0, 100), (-100, 0)], [(0, 1), (0, 2), (0, 3)])
    env = roadtag.parallel_env(
        "siege", map=roadtag.RoadMap.from_networkx(star), team_size=(3, 1), record=True
    )
    tagged = np.zeros(4)
    for seed in range(600):
        env.reset(seed=seed, options={"homes": {"blue_0": 0, "red_0": 1, "red_1": 2, "red_2": 3}})
        go(env)
        tagged += env.replay().happened("times_tagged")[0]
    assert tagged == pytest.approx([200, 200, 200, 0], abs=40)


def test_the_baselines_do_their_jobs():
    def payoff(red, blue):
        return played_out("siege", red, blue)[1].scores[:, 0].mean()

    assert payoff("scout", "warden") > payoff("scout:caution=0", "warden") + 0.2
    assert payoff("scout", "random") > 4
    assert payoff("scout", "warden") < 2
