"""Travel time, kinds of unit and the settings that describe them, in every game."""

import itertools
import math

import numpy as np
import pytest
from helpers import graph_of, legal_actions, played_out

import roadtag
from roadtag import PolicyError, SettingsError, kit

STAY, GO_ON, TURN_BACK, EAST = 0, 1, 2, 1
DRONE = {"speed": 80, "flies": True}


def road(*lengths, directed=False, **attributes):
    """One street from west to east."""
    places = [(x, 0) for x in itertools.accumulate(lengths, initial=0)]
    graph = graph_of(places, itertools.pairwise(range(len(places))), directed)
    for number, edge in enumerate(graph.edges):
        graph.edges[edge].update({key: values[number] for key, values in attributes.items()})
    if directed:
        graph.add_edge(len(lengths), 0)
    return roadtag.RoadMap.from_networkx(graph)


def duel(city, red, blue, homes, **settings):
    env = roadtag.parallel_env(map=city, units={"red": [red], "blue": [blue]}, **settings)
    env.reset(seed=0, options={"homes": dict(zip(("red_0", "blue_0"), homes, strict=True))})
    return env


def play(env, red, blue=STAY):
    return env.step({"red_0": red, "blue_0": blue})[4]["red_0"]["action_mask"].nonzero()[0].tolist()


def steps_to_reach(env, node):
    while env.positions["red_0"] != node:
        play(env, EAST)
    return env.steps


@pytest.mark.parametrize("speed", [7, 25, 100 / 3, 59.9])
def test_a_route_takes_its_length_over_the_speed(speed):
    lengths = 60, 5900, 61, 100, 333.3, 90, 90, 90
    env = duel(road(*lengths, 100), {"speed": speed}, {}, (0, 9), max_cycles=2000)
    assert steps_to_reach(env, 8) == math.ceil(sum(lengths) / speed - 1e-9)


def test_an_edge_takes_at_least_a_step_and_waiting_saves_no_time():
    env = duel(road(5, 5, 5, 1000, 100), {"speed": 100}, {}, (0, 5))
    assert steps_to_reach(env, 3) == 3
    twin = env.copy()
    play(env, EAST), play(twin, STAY), play(twin, EAST)
    assert (env.xy["red_0"], twin.xy["red_0"]) == ((215, 0), (115, 0))


def test_between_nodes_it_may_wait_go_on_or_turn_back_unless_the_road_is_one_way():
    env = duel(road(100, 100), {"speed": 30}, {}, (0, 2))
    assert play(env, EAST) == [STAY, GO_ON, TURN_BACK]
    places = [(play(env, action), env.xy["red_0"][0])[1] for action in (1, 0, 2, 1)]
    assert places == pytest.approx([60, 60, 30, 0])
    env = duel(road(100, 100, directed=True), {"speed": 30}, {}, (0, 2))
    assert play(env, EAST) == [STAY, GO_ON]


@pytest.mark.parametrize("crossing_tags", [True, False])
def test_opponents_meet_when_they_pass_or_overtake(crossing_tags):
    rules = {"territory_radius": math.inf, "crossing_tags": crossing_tags}
    city = road(2000, 400, 100)  # The middle edge is blue's ground.
    head_on = duel(city, {"speed": 70}, {"speed": 100}, (0, 3), **rules)
    steps_to_reach(head_on, 1)
    behind = head_on.copy()
    for red, blue in [(EAST, 1), (GO_ON, 2), (GO_ON, GO_ON)]:
        play(head_on, red, blue)
    assert head_on.counts["red"]["times_tagged"] == crossing_tags
    # Blue turns round at the edge's western end while red is away, and red then overtakes it.
    for red, blue in [(2, 1), (STAY, 2), *[(STAY, GO_ON)] * 3, (STAY, EAST), (STAY, STAY)]:
        play(behind, red, blue)
    play(behind, TURN_BACK, STAY), play(behind, EAST, STAY)
    assert behind.xy["red_0"][0] < behind.xy["blue_0"][0] == 2100
    play(behind, GO_ON, STAY)
    assert behind.counts["red"]["times_tagged"] == crossing_tags


def test_limits_bind_and_classes_bar():
    classes = "primary", "primary", "service", "service"
    city = road(100, 100, 100, 100, speed_limit=(36, 360, 50, 50), road_class=classes)
    unit = {"speed": 50, "obeys_limits": True, "roads": ["primary"]}
    env = duel(city, unit, {}, (0, 4))
    assert steps_to_reach(env, 2) == 10 + 2
    assert play(env, STAY) == [STAY, 2]
    units = {"red": [unit], "blue": [{}], "step_seconds": 2.5}
    env = roadtag.parallel_env(map=city, units=units)
    env.reset(options={"homes": {"red_0": 0, "blue_0": 4}})
    assert steps_to_reach(env, 1) == 4
    with pytest.raises(SettingsError, match="no road that it may use leaves node 3"):
        env.reset(options={"homes": {"red_0": 3}})


@pytest.mark.parametrize("game", ["ctf", "siege"])
def test_a_unit_that_is_kept_to_some_roads_starts_and_stays_on_them(game):
    units = [{"count": 2, "speed": 60, "roads": "primary"}, {"count": 2}]
    batch, _ = played_out(game, "random", "random", games=20, map="city:1", units=units)
    city = batch.engine.spec.maps[0]
    main = city.edges[city.road_classes == roadtag.maps.ROAD_CLASSES.index("primary")]
    for nodes in (batch.homes, batch.positions):
        assert np.isin(nodes[:, [0, 1, 4, 5]], main).all()
        assert not np.isin(nodes[:, [2, 3, 6, 7]], main).all()
    if game == "ctf":
        flags = batch.knowledge()["flags"]["node"]
        np.testing.assert_array_equal(np.sort(flags), np.sort(batch.homes))


@pytest.mark.parametrize("game", ["ctf", "siege", "navigate", "forage"])
def test_units_with_no_speed_play_the_plain_game(game):
    plain = roadtag.batch_env(game, num_envs=6, seed=1, max_cycles=40)
    units = [{"count": len(plain.teams["red"])}]
    mixed = roadtag.batch_env(game, num_envs=6, seed=1, max_cycles=40, units=units)
    (_, masks), random = plain.reset(), np.random.default_rng(0)
    mixed.reset()
    for _ in range(60):
        actions = (random.random(masks.shape) * masks).argmax(axis=-1)
        expected, step = plain.step(actions), mixed.step(actions)
        masks = expected.masks
        for name, place in plain.layout.items():
            np.testing.assert_array_equal(
                step.obs[..., mixed.layout[name]], expected.obs[..., place]
            )
        np.testing.assert_array_equal(step.rewards, expected.rewards)


@pytest.mark.parametrize(
    ("game", "size", "more"), [("siege", 3, {"radio": 500}), ("navigate", 0, {}), ("forage", 6, {})]
)
def test_every_game_conforms_with_speeds_and_drones(game, size, more):
    units = [{"count": size, "speed": 35}] * bool(size) + [DRONE]
    assert roadtag.check_game(game, units=units, map="grid:12", **more).ok


def test_in_siege_hops_count_the_share_of_a_long_edge():
    units = {"red": [{"speed": 1000}], "blue": [{}]}
    env = roadtag.parallel_env(
        "siege", map=road(4000, 100), units=units, candidates=1, flags=1, discovery={"range": 0}
    )
    env.reset(seed=0, options={"homes": {"red_0": 0, "blue_0": 2}})
    while env.agents:
        play(env, EAST)
    assert (env.steps, env.counts["blue"]["tags"]) == (4, 1)


def test_in_forage_stones_are_handled_only_on_nodes():
    env = roadtag.parallel_env("forage", units=[{"count": 6, "speed": 30}], density=20)
    env.reset(seed=0)
    masks = env.step(dict.fromkeys(env.agents, 1))[4]
    legal = {env.action_names[action] for action in masks["red_0"]["action_mask"].nonzero()[0]}
    assert legal == {"stay", "exit_1", "exit_2", "say_0", "say_1", "say_2"}


def test_navigates_astar_takes_the_quickest_road():
    graph = graph_of([(0, 0), (100, 50), (200, 50), (300, 0)], [(0, 1), (1, 2), (2, 3), (0, 3)])
    graph.edges[0, 3]["length"] = 5900
    still = {"map": roadtag.RoadMap.from_networkx(graph), "obstacles": 0, "move_chance": 0}
    for units, most in (([{"speed": 50}], 7), ([DRONE], 4)):
        _, step = played_out("navigate", "astar", units=units, max_cycles=most, **still)
        assert step.terminated.all()


class Toll(kit.Part):
    def reward(self, games):
        met = games.meetings.any(axis=2)
        return 1000.0 * met - games.edge_lengths(games.edges_taken) + 0.5 * games.on_node


def test_a_numpy_hook_sees_each_edge_once_and_every_meeting():
    unable = {"speed": 40, "tags": False, "captures": False}
    env = duel(road(100, 100, 100, 100), unable, unable, (1, 2), parts=[Toll], territory_radius=0)
    rewards = [env.step({"red_0": 1, "blue_0": blue})[1]["blue_0"] for blue in (2, 1)]
    assert rewards == [0, 1000]
    assert env.step({"red_0": 0, "blue_0": 1})[1]["blue_0"] == 0.5 - 100


def test_colours_do_not_matter():
    units = [
        {"count": 2, "speed": 45},
        {"speed": 90, "agent_arc": {"range": 400, "miss": 0.8}},
        DRONE,
    ]
    settings = {"map": roadtag.grid_map(7, jitter=0.3), "units": units, "territory_radius": 130}
    first, second = (
        roadtag.batch_env(num_envs=1, radio={"range": 250, "loss": 0.3}, seed=5, **settings)
        for _ in range(2)
    )
    homes, random = [0, 10, 20, 30, 44, 6, 24, 48], np.random.default_rng(0)
    names = first.possible_agents
    seen, masks = first.reset(options={"homes": dict(zip(names, homes, strict=True))})
    twins, _ = second.reset(
        options={"homes": dict(zip(np.roll(names, 4).tolist(), homes, strict=True))}
    )
    for _ in range(400):
        np.testing.assert_array_equal(np.roll(twins, 4, axis=1), seen)
        actions = legal_actions(random, masks) if random.random() < 0.4 else np.ones((1, 8), int)
        step, twin = first.step(actions), second.step(np.roll(actions, 4, axis=1))
        np.testing.assert_array_equal(np.roll(twin.rewards, 4, axis=1), step.rewards)
        seen, masks, twins = step.obs, step.masks, twin.obs
    assert step.scores.all()


def test_a_sensor_misses_with_the_square_of_the_distance():
    sensor = {"range": 400, "miss": 0.8}
    for metres, expected in ((100, 0.05), (200, 0.2), (400, 0.8)):
        batch = roadtag.batch_env(
            map=road(metres), num_envs=4000, team_size=1, agent_arc=sensor, seed=0
        )
        missed = batch.layout.unpack(batch.reset()[0])["agent_arc"]["side"][..., 0] == 0
        assert missed.mean() == pytest.approx(expected, abs=0.02)
        assert missed.all(axis=1).mean() == pytest.approx(expected**2, abs=0.02)


def test_an_observation_says_what_the_agent_is_and_what_it_sees():
    env = duel(road(100), {"speed": 50, "tags": False}, DRONE, (0, 1))
    own = env.layout.unpack(env.observe()[0]["red_0"])
    kind = "speed", "flies", "captures", "tags"
    assert [own["unit"][name] for name in kind] == [0.5, 0, 1, 0]
    assert [own["units_seen"][name][0] for name in kind] == pytest.approx([80 / 130, 1, 0, 0])
    assert own["travel"]["steps"][:3].tolist() == pytest.approx([0, 2 / 5, 0])
    assert not own["memory"]["freshness"].any()


def test_units_give_the_team_sizes_and_settings_merge():
    scenario = roadtag.load_scenario(
        "ctf-mixed", units={"red": [{"count": 2}]}, radio={"loss": 0.5}
    )
    assert [(team.size, team.radio) for team in scenario.team_specs()] == [
        (n, (1000, 0.5)) for n in (2, 5)
    ]
    assert roadtag.load_scenario(scenario, units=[{"count": 7}]).team_size.red == 7
    assert roadtag.load_scenario(scenario, radio={"blue": None}).team_specs()[1].radio is None
    plain = roadtag.load_scenario("ctf-mixed", units=None, radio=None)
    assert plain.team_specs() == roadtag.load_scenario("ctf").team_specs()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"units": [{"speed": 0}]}, r"units.red.0.speed: .*greater than 0"),
        ({"units": {"blue": [{}, {"speed": math.nan}]}}, r"units.blue.1.speed: .*NaN"),
        ({"units": [{"sped": 3}]}, r"units.red.0.sped.*units.red.0.speed"),
        ({"units": [{"count": 2}], "team_size": 3}, "add up to 2, but team_size gives red 3"),
        ({"units": [{"count": 1500}, {"count": 1500}]}, "up to 2,000 agents"),
        ({"units": []}, "1 to 32 kinds"),
        ({"units": [{"roads": []}]}, "can use no road"),
        ({"units": [{"roads": ["motorway"]}]}, "units.red.0 can use no road of grid:4x4"),
        ({"units": [{"roads": ["primery"]}]}, "primary"),
        ({"units": [{"flies": True}]}, "needs a speed"),
        ({"units": [{"altitude": 50}]}, "altitude would have no effect"),
        ({"units": [DRONE | {"altitude": -5}]}, "units.red.0.altitude"),
        ({"units": [DRONE | {"obeys_limits": True}]}, "no effect on a unit that flies"),
        ({"units": {"red": [{}], "step_seconds": 3}}, "step_seconds would have no effect"),
        ({"units": [DRONE | {"arc_map": {"line_of_sight": True}}]}, "has no buildings"),
        ({"arc_map": {"miss": 0.5}}, "only agents can be missed"),
        ({"agent_arc": {"miss": 0.5, "range": math.inf}}, "the range is infinite"),
        ({"radio": {"range": -1}}, "radio.red.range"),
        ({"radio": {"loss": 2}}, "radio.red.loss"),
        ({"radio": True}, "radio.red.range: .*a number"),
        ({"radio": {"rnage": 5}}, "radio.red.rnage.*radio.red.range"),
        ({"scenario": "forage", "radio": 300}, "share no memory"),
        ({"scenario": "navigate", "radio": 300}, "only one agent"),
        ({"scenario": "navigate", "units": [{"tags": False}]}, "units.red.0.tags would have no"),
        ({"scenario": "navigate", "units": {"blue": [{}]}}, "units.blue would have no effect"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, message):
    with pytest.raises(SettingsError, match=message):
        roadtag.parallel_env(map="grid:4", **settings)


@pytest.mark.parametrize(
    ("policy", "settings", "message"),
    [
        ("astar", {"units": [{"speed": 30}]}, "every edge to be one step.*Use recon"),
        ("potential", {"radio": 300}, "all that its team knows"),
        ("policies/squad.py:Squad", {"radio": 300}, "all that its team knows"),
        ("policies/steered.py", {"units": [DRONE]}, "cannot play red"),
        ("scout", {"scenario": "siege", "units": [{"speed": 30}]}, "Use random"),
    ],
)
def test_what_cannot_play_units_says_so(policy, settings, message):
    with pytest.raises(PolicyError, match=message):
        roadtag.player(policy, roadtag.parallel_env(map="grid:9", **settings), "red")


def test_strategies_that_name_nodes_play_units():
    settings = {"scenario": "ctf-mixed", "map": "grid:12", "max_cycles": 80}
    for policy, radio in (("policies/raider.py", 400), ("policies/squad.py:Squad", None)):
        totals = roadtag.play_game(policy, "idle", radio=radio, **settings).red_totals
        assert (totals["illegal_moves"], totals["captures"] > 2) == (0, True)


def test_a_strategy_turns_back_waits_and_flies():
    orders = {"red_0": [1, "stay", 1, 0], "red_1": ["north", (1e6, 80), 0, "stay"]}

    def follow(agent, memory, random):
        if agent.name == "red_0" and memory.step:
            assert (agent.on_node, agent.neighbours, agent.choices) == (
                False,
                (0, 1),
                (1, 0, "stay"),
            )
        return orders[agent.name][memory.step]

    units = {"red": [{"speed": 30}, DRONE], "blue": [{}]}
    env = roadtag.parallel_env(map="grid:4", units=units, roads_known=True)
    env.reset(options={"homes": {"red_0": 0, "red_1": 1, "blue_0": 15}})
    red, places = roadtag.player(follow, env, "red"), []
    for _ in range(4):
        env.step(red.act() | {"blue_0": 0})
        places.append([*env.xy["red_0"], *env.xy["red_1"]])
    back = 80 - 80 * math.sqrt(0.5)
    expected = [
        [30, 0, 100, 80],
        [30, 0, 180, 80],
        [60, 0, 100 + back, back],
        [30, 0, 100 + back, back],
    ]
    np.testing.assert_allclose(places, expected, atol=1e-9)
    for wrong, message in ((("red_0", 15), "may go to"), (("red_1", (math.nan, 0)), "is a drone")):
        player = roadtag.player(
            lambda a, m, r, w=wrong: w[1] if a.name == w[0] else "stay", env, "red"
        )
        with pytest.raises(PolicyError, match=message):
            player.act()
