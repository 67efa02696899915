"""With a radio, nothing that is known only beyond an agent's reach changes what it is given."""

import numpy as np
import pytest
from helpers import legal_actions, played_out, street

import roadtag

DRONE = {"speed": 100, "flies": True}
MIXED = [{"count": 2, "speed": 45}, {"speed": 90, "agent_arc": {"miss": 0.5}}, DRONE]


def given_to(env, agent):
    """All that an agent's policy can have: every slice, its graph and its readings."""
    number = env.possible_agents.index(agent)
    graph = [each[number].tolist() for each in env.graphs(24)]
    return env.observe()[0][agent].tolist(), graph, env.sense(agent)


@pytest.mark.parametrize("game", ["ctf", "ctf-open"])
def test_what_distant_teammates_do_and_see_changes_nothing(game):
    """red_0 and a few others roam the south-west of a wide grid, and the rest the north-east, where
    they do different things in the two games. No score tells of them."""
    homes = {"red_0": 0, "red_3": 42, "blue_0": 23, "blue_3": 3}
    homes |= {"red_1": 399, "red_2": 357, "blue_1": 376, "blue_2": 396}
    near = [name for name, home in homes.items() if home < 200]
    units = [kind | {"captures": False, "tags": False} for kind in MIXED]
    settings = {"map": "grid:20", "units": units, "radio": {"range": 300, "loss": 0.2}}
    slices = roadtag.parallel_env(game, **settings).slices
    envs = [roadtag.parallel_env(game, observe=slices, **settings) for _ in range(2)]
    for env in envs:
        env.reset(seed=1, options={"homes": homes})
    randoms = [np.random.default_rng(seed) for seed in range(3)]
    recalls = False
    for _ in range(40):
        recalls |= envs[0].observe()[0]["red_3"][envs[0].layout["memory"]].any()
        assert [given_to(envs[0], name) for name in near] == [
            given_to(envs[1], name) for name in near
        ]
        masks = envs[0].observe()[1]
        shared = {name: legal_actions(randoms[2], masks[name]["action_mask"]) for name in near}
        for env, random in zip(envs, randoms, strict=False):
            env.step({name: int(random.integers(9)) for name in homes} | shared)
    assert given_to(envs[0], "red_1") != given_to(envs[1], "red_1")
    assert recalls


def test_news_travels_through_others_and_is_carried_along():
    """Each is 200 m from the next, and only the last sees blue."""
    homes = {"red_0": 0, "red_1": 2, "red_2": 4, "red_3": 9, "blue_0": 10}

    def knowing(radio, moves):
        env = roadtag.parallel_env(
            map=street(12), team_size=(4, 1), radio=radio, agent_arc={"range": 100}
        )
        observations, _ = env.reset(options={"homes": homes})
        for _ in range(moves):
            observations, *_ = env.step(dict.fromkeys(env.agents, 0) | {"red_3": 2})
        recalled = (env.layout.unpack(observations[name])["memory"] for name in env.teams["red"])
        return [bool(each["freshness"][0]) for each in recalled]

    assert knowing(200, 2) == [False, False, False, True]
    assert knowing(200, 3) == [True, True, True, True]
    assert knowing(199, 4) == [False, False, True, True]
    assert knowing({"loss": 1}, 4) == [False, False, False, True]


def test_a_strategy_for_one_agent_has_only_that_agents_memory():
    def report(agent, memory, random):
        memory.notes[agent.name] = True
        told = memory.teammates, memory.sightings, memory.knows(8), memory.way_left(agent.node)
        expected = {
            "red_0": ({"red_0": 0, "red_1": 2}, {}, False),
            "red_1": ({"red_0": 0, "red_1": 2}, {}, False),
            "red_2": ({"red_2": 9}, {"blue_0": (10, 0)}, True),
        }
        assert told[:3] == expected[agent.name]
        assert (told[3] > 8, len(memory.notes)) == (agent.name != "red_2", 1)
        return "stay"

    env = roadtag.parallel_env(map=street(12), team_size=(3, 1), radio=200)
    env.reset(options={"homes": {"red_0": 0, "red_1": 2, "red_2": 9, "blue_0": 10}})
    assert roadtag.player(report, env, "red").act() == dict.fromkeys(env.teams["red"], 0)


def test_links_are_lost_at_the_given_rate():
    radio = {"range": 500, "loss": 0.3}
    batch = roadtag.batch_env(map=street(4), team_size=2, radio=radio, num_envs=4000, seed=0)
    in_reach = batch.layout.unpack(batch.reset()[0])["radio"]["in_reach"]
    assert in_reach.mean() == pytest.approx(0.7, abs=0.02)
    np.testing.assert_array_equal(in_reach[:, 0], in_reach[:, 1])


def test_flag_tables_are_the_same_however_their_visits_came():
    """One observer follows the game through every merge, and another joins it at the end."""
    settings = {"map": "grid:12", "radio": 300, "observe": ["moves", "context", "targets"]}
    batch, step = played_out("ctf-mixed", "random", "random", games=8, max_cycles=120, **settings)
    np.testing.assert_array_equal(batch.copy().observe()[0], step.obs)


def test_recon_beats_a_plain_raider():
    settings = {"map": "kotka", "max_cycles": 300}
    results = roadtag.evaluate(["recon", "policies/raider.py"], "ctf-mixed", games=12, **settings)
    assert results.summary("recon").win_rate > 0.7
    assert results.summary("recon").illegal_moves == 0


def test_ppo_beats_recon():
    results = roadtag.evaluate(["ppo", "recon"], "ctf-mixed", games=16, map="kotka", max_cycles=300)
    assert results.summary("ppo").margin > 0
    assert results.summary("ppo").illegal_moves == 0
    assert not [each for each in results.mismatches if "radio" in each or "units" in each]


@pytest.mark.parametrize(("game", "radio"), [("ctf", 300), ("ctf-mixed", None)])
def test_results_say_when_a_network_has_another_radio_than_in_training(game, radio):
    results = roadtag.evaluate(["ppo", "idle"], game, games=2, map="grid:6", radio=radio)
    assert ["radio is" in each for each in results.mismatches] == [True]


def test_recon_acts_on_each_agents_own_memory():
    homes = {"red_0": 0, "red_1": 399, "blue_0": 24, "blue_1": 376}
    units, played = [{"count": 2, "speed": 50, "captures": True}], []
    for seed in range(2):
        env = roadtag.parallel_env(map="grid:20", units=units, radio=300)
        env.reset(seed=0, options={"homes": homes})
        red, random = roadtag.player("recon", env, "red"), np.random.default_rng(seed)
        played.append([])
        for _ in range(40):
            played[-1].append(red.act())
            env.step(played[-1][-1] | {"blue_0": 0, "blue_1": int(random.integers(3))})
    own, other = ([[each[name] for each in game] for game in played] for name in ("red_0", "red_1"))
    assert (own[0] == own[1], other[0] == other[1]) == (True, False)
