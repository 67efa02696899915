"""Each rule on a straight street, where the outcome can be worked out by eye."""

import itertools

import numpy as np
import pytest
from helpers import go, street

import roadtag


def duel(length=11, red=0, blue=None, **settings):
    """With the defaults: red owns nodes 0 to 2, blue owns 8 to 10, and the rest is neutral."""
    settings = {"team_size": 1, "territory_radius": 300} | settings
    env = roadtag.parallel_env(map=street(length), **settings)
    env.reset(
        seed=0, options={"homes": {"red_0": red, "blue_0": length - 1 if blue is None else blue}}
    )
    return env


def walk(env, agent, node):
    while (here := env.positions[agent]) != node:
        go(env, **{agent: here + (1 if node > here else -1)})


def test_capture_beats_a_defender_on_the_flag():
    env = duel()
    walk(env, "red_0", 9)
    rewards = go(env, red_0=10)[1]
    assert (env.scores, rewards) == ({"red": 1, "blue": 0}, {"red_0": 1, "blue_0": -1})
    assert env.positions == {"red_0": 0, "blue_0": 10}


def test_an_intruder_is_tagged_and_the_defender_stays():
    env = duel()
    walk(env, "red_0", 8)
    go(env, red_0=9, blue_0=9)
    assert (env.scores, env.positions) == ({"red": 0, "blue": 1}, {"red_0": 0, "blue_0": 9})


@pytest.mark.parametrize(
    ("red", "crossing_tags", "blue_score", "positions"),
    [(8, True, 1, [0, 8]), (8, False, 0, [9, 8]), (7, True, 0, [0, 10])],
    ids=["on blue's edge", "switched off", "on an edge with one neutral end"],
)
def test_swapping_places(red, crossing_tags, blue_score, positions):
    env = duel(crossing_tags=crossing_tags)
    walk(env, "red_0", red)
    walk(env, "blue_0", red + 1)
    go(env, red_0=red + 1, blue_0=red)
    assert env.scores == {"red": 0, "blue": blue_score}
    assert list(env.positions.values()) == positions


def test_a_tie_between_the_teams_is_neutral_ground():
    env = duel(length=5, territory_radius=1000)
    go(env, red_0=1, blue_0=3)
    go(env, red_0=2, blue_0=2)
    assert (env.scores, env.positions) == ({"red": 0, "blue": 0}, {"red_0": 0, "blue_0": 4})


def test_points_extend_the_clock_up_to_max_cycles():
    env = duel(length=2, min_cycles=3, cycle_increment=2, max_cycles=9)
    go(env, red_0=1)
    while env.agents:
        go(env)
    assert env.steps == 5
    env.reset()
    while env.agents:
        env.step({"red_0": 1, "blue_0": 0})
    assert env.steps == 9


def test_team_spirit_shifts_reward_and_keeps_the_mean():
    env = roadtag.parallel_env(map=street(4), team_size=(2, 1), team_spirit=0.5)
    env.reset(options={"homes": {"red_0": 2, "red_1": 0, "blue_0": 3}})
    assert go(env, red_0=3)[1] == {"red_0": 1.5, "red_1": 0.5, "blue_0": -1}


def least_gap(env):
    homes = env.map.xy[list(env.homes.values())]
    return min(np.hypot(*(a - b)) for a, b in itertools.combinations(homes, 2))


def test_the_default_map_has_room_for_ten_against_ten():
    env = roadtag.parallel_env(team_size=10)
    layouts = set()
    for seed in range(50):
        env.reset(seed=seed)
        assert least_gap(env) >= 500
        layouts.add(tuple(env.homes.values()))
    assert len(layouts) == 50


@pytest.mark.parametrize(("side", "team_size", "gap"), [(21, 8, 500), (21, 10, 400), (4, 8, 100)])
def test_a_small_map_spreads_homes_as_it_can(side, team_size, gap):
    env = roadtag.parallel_env(map=roadtag.grid_map(side), team_size=team_size)
    for seed in range(30):
        env.reset(seed=seed)
        assert least_gap(env) >= gap


def test_more_agents_than_nodes_still_start():
    env = roadtag.parallel_env(map=street(3), team_size=4)
    env.reset(seed=0)
    assert set(env.homes.values()) == {0, 1, 2}


def test_given_homes_are_kept_and_the_rest_avoid_them():
    env = roadtag.parallel_env()
    env.reset(seed=0, options={"homes": {"blue_2": np.int64(700)}})
    assert env.homes["blue_2"] == 700
    assert least_gap(env) >= 500
