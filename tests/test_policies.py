"""The scripted policies do what they say."""

import numpy as np
import pytest
from helpers import PRESETS, graph_of, random_graph, street

import roadtag
from roadtag.policies import POLICIES as SHIPPED

POLICIES = [name for name, kinds in SHIPPED.items() if kinds[0].game in ("ctf", None)]


def play(env, players, steps):
    for _ in range(steps):
        actions = dict.fromkeys(env.agents, 0)
        for each in players:
            actions |= each.act()
        env.step(actions)


def duel(city, red, blue, preset="ctf", **settings):
    env = roadtag.parallel_env(preset, map=city, team_size=1, **settings)
    env.reset(seed=0, options={"homes": {"red_0": red, "blue_0": blue}})
    return env


@pytest.mark.parametrize("policy", [*POLICIES, "astar:horizon=1,reach=96"])
@pytest.mark.parametrize("preset", PRESETS)
def test_only_legal_moves_on_any_map_and_side(preset, policy):
    random = np.random.default_rng(0)
    graphs = [random_graph(random, size, size % 2, 3 * size) for size in (2, 5, 30, 31)]
    maps = ["helsinki", *map(roadtag.RoadMap.from_networkx, graphs)]
    if policy == "ppo":  # A node with more than 8 exits makes another layout.
        maps = [maps[0], maps[1], maps[2], "grid:4"]
    batch = roadtag.batch_env(
        preset, map=maps, num_envs=20, seed=0, team_size=(7, 2), max_cycles=70
    )
    _, masks = batch.reset()
    players = [roadtag.player(policy, batch, team) for team in ("red", "blue")]
    for _ in range(150):
        actions = np.hstack([each.act_batch() for each in players])
        assert actions.min() >= 0
        assert np.take_along_axis(masks, actions[..., None], axis=2).all()
        masks = batch.step(actions).masks


@pytest.mark.parametrize("policy", sorted(set(POLICIES) - {"idle"}))
def test_a_player_carries_nothing_from_one_game_to_the_next(policy):
    env = roadtag.parallel_env(map="kotka")
    players = [roadtag.player(policy, env, team) for team in ("red", "blue")]
    endings = []
    for seed in (1, 2, 1):
        env.reset(seed=seed)
        play(env, players, 120)
        endings.append((env.positions, env.scores))
    assert endings[0] == endings[2] != endings[1]


def test_random_spreads_evenly_over_legal_actions():
    batch = roadtag.batch_env(map="grid:3", num_envs=5000, seed=0, team_size=1)
    batch.reset(options={"homes": {"red_0": 4}})
    counts = np.bincount(roadtag.player("random", batch, "red").act_batch().ravel())
    assert counts == pytest.approx([1000] * 5, abs=100)


def test_potential_is_pulled_by_a_flag_and_by_an_intruder_until_the_sighting_expires():
    env = duel(street(60), red=10, blue=0, territory_radius=10_000)
    red = roadtag.player("potential:noise=0", env, "red")
    assert env.sense("red_0").neighbours[red.act()["red_0"]] == 9

    # A road from end to end lets blue appear east of red, while its flag lies far to the west.
    ring = graph_of([(100 * n, 0) for n in range(60)], [(n, (n + 1) % 60) for n in range(60)])
    env = duel(roadtag.RoadMap.from_networkx(ring), red=57, blue=0, territory_radius=10_000)
    red = roadtag.player("potential:noise=0,memory=3", env, "red")
    env.step({"red_0": 0, "blue_0": env.sense("blue_0").neighbours.index(59)})
    assert env.sense("red_0").neighbours[red.act()["red_0"]] == 58
    env.step({"red_0": 0, "blue_0": env.sense("blue_0").neighbours.index(0)})
    play(env, [], 3)
    assert env.sense("red_0").neighbours[red.act()["red_0"]] == 56


def test_potential_is_pushed_by_an_opponent_on_its_own_ground():
    env = duel(street(30), red=0, blue=29, territory_radius=10_000, agent_arc={"fov": 6.283})
    for _ in range(16):
        env.step({"red_0": 1, "blue_0": 0})
    for _ in range(11):
        env.step(
            {
                "red_0": 0,
                "blue_0": env.sense("blue_0").neighbours.index(env.positions["blue_0"] - 1),
            }
        )
    assert env.positions == {"red_0": 16, "blue_0": 18}
    red = roadtag.player("potential:noise=0", env, "red")
    targets = [env.sense("red_0").neighbours[red.act()["red_0"]] for _ in range(100)]
    assert targets.count(15) > 75


@pytest.mark.parametrize("seed", range(5))
def test_astar_takes_a_shortest_path_on_known_roads_and_keeps_its_plan(seed):
    env = roadtag.parallel_env("ctf-open", team_size=1, agent_arc={"range": 0})
    env.reset(seed=seed)
    hops = env.map.routes.hops(env.homes["red_0"], env.homes["blue_0"])
    red = roadtag.player("astar", env, "red")
    play(env, [red], 1)
    path = red.controller.path(0)
    assert (len(path), path[0], path[-1]) == (hops, env.positions["red_0"], env.homes["blue_0"])
    play(env, [red], hops - 1)
    assert (env.scores["red"], red.controller.replans[0]) == (1, 1)
    play(env, [red], 1)
    assert red.controller.replans[0] == 2


@pytest.mark.parametrize("policy", ["astar", "astar:horizon=3"])
@pytest.mark.parametrize("seed", range(4))
def test_astar_finds_its_way_through_an_unknown_maze(policy, seed):
    maze = roadtag.grid_map(12, missing=1, seed=seed)
    env = duel(maze, red=0, blue=143, max_cycles=1500, agent_arc={"range": 0})
    red = roadtag.player(policy, env, "red")
    while env.agents and not env.scores["red"]:
        play(env, [red], 1)
        assert policy == "astar" or len(red.controller.path(0)) <= 3
    assert env.scores["red"] == 1


def test_astar_goes_round_a_guard_that_a_careless_one_walks_into():
    tagged = {}
    careless = "astar:caution=0,grudge=0,respite=0"
    for policy in ("astar", careless):
        env = duel("grid:15x7", red=45, blue=59, preset="ctf-open", territory_radius=700)
        for _ in range(3):
            west = env.sense("blue_0").neighbours.index(env.positions["blue_0"] - 1)
            env.step({"red_0": 0, "blue_0": west})
        play(env, [roadtag.player(policy, env, "red")], 100)
        tagged[policy] = env.scores["blue"], env.scores["red"]
    assert tagged["astar"][0] == 0 < tagged["astar"][1]
    assert tagged[careless][0] > 3


def test_astar_gives_up_on_a_flag_behind_a_guard_that_it_cannot_see():
    tagged = {}
    for policy in ("astar:guarding=0", "astar:guarding=0,respite=0"):
        env = duel(street(12), red=0, blue=11, agent_arc={"range": 0}, max_cycles=400)
        env.step({"red_0": 0, "blue_0": 1})
        play(env, [roadtag.player(policy, env, "red")], 399)
        tagged[policy] = env.scores["blue"]
    assert tagged["astar:guarding=0"] <= 5
    assert tagged["astar:guarding=0,respite=0"] > 30


def test_astar_avoids_the_place_where_it_was_tagged():
    captures = {}
    for policy in ("astar:respite=0,guarding=0", "astar:respite=0,guarding=0,grudge=0"):
        env = duel("grid:9x5", red=18, blue=26, preset="ctf-open", agent_arc={"range": 0})
        env.step({"red_0": 0, "blue_0": env.sense("blue_0").neighbours.index(25)})
        play(env, [roadtag.player(policy, env, "red")], 100)
        captures[policy] = env.scores["red"]
    assert list(captures.values()) > [3, 0]
    assert captures[policy] == 0


@pytest.mark.parametrize(
    ("stronger", "weaker", "least"),
    [
        ("astar", "potential", 0.95),
        ("potential", "random", 0.9),
        ("astar", "astar:reach=0,guarding=0", 0.8),
        ("astar", "astar:guarding=0", 0.7),
        ("astar", "astar:caution=0", 0.8),
        ("astar", "astar:respite=0,grudge=0", 0.65),
        ("ppo", "astar", 0.65),
    ],
)
def test_strength(stronger, weaker, least):
    results = roadtag.evaluate([stronger, weaker], maps=["coquimbo", "city:3"], games=60)
    assert results.win_rate(stronger, weaker) >= least
