"""Each env and each policy gets the slices that it asks for, and they hold what they say."""

import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from helpers import go, legal_actions, street

import roadtag
from roadtag import kit

SONAR = str(Path(__file__).parent.parent / "envs" / "sonar.py")
NEW = ["team", "targets", "moves", "context"]


def started(preset="ctf", games=8, **options):
    batch = roadtag.batch_env(preset, num_envs=games, seed=0, **{"map": "kotka"} | options)
    batch.reset()
    return batch


def raid(batch, steps):
    players = [roadtag.player(p, batch, t) for p, t in (("astar", "red"), ("guard", "blue"))]
    for _ in range(steps):
        yield batch.step(np.hstack([each.act_batch() for each in players]))


def test_a_slice_is_the_same_in_any_company_and_order():
    whole = started(observe=started().slices, parts=[SONAR]).slices
    batches = [started(observe=names, parts=[SONAR]) for names in (whole, whole[::-2], None)]
    assert list(batches[1].layout) == whole[::-2]
    for steps in zip(*(raid(batch, 60) for batch in batches), strict=True):
        assert np.abs(steps[0].obs).max() <= 1
        for batch, step in zip(batches[1:], steps[1:], strict=True):
            for name, place in batch.layout.items():
                assert np.array_equal(
                    step.obs[..., place], steps[0].obs[..., batches[0].layout[name]]
                )


def test_a_slice_that_is_not_chosen_is_not_computed():
    class Costly(kit.Part):
        optional_slices = ("costly",)

        def slices(self, moves):
            return {"costly": kit.Block(1, ("value",))}

        def observe(self, games):
            raise ZeroDivisionError

    assert started(parts=[Costly]).layout == started().layout
    with pytest.raises(ZeroDivisionError):
        started(parts=[Costly], observe=["costly"])


@pytest.mark.parametrize(
    ("preset", "observe", "message"),
    [
        ("ctf", ["neighbors"], "Did you mean 'neighbours'"),
        ("ctf", "self", "list of slices"),
        ("ctf", [], "empty"),
        ("ctf", ["self", "self"], "twice"),
        ("ctf", ["critic"], "does not know"),
        ("ctf", ["routes"], "Unknown slice"),
        ("forage", ["team"], "Without shared memory"),
    ],
)
def test_a_wrong_choice_is_refused(preset, observe, message):
    with pytest.raises(roadtag.SettingsError, match=message):
        roadtag.parallel_env(preset, observe=observe)


@pytest.mark.parametrize("parts", [[SONAR], ["broadcast"]])
def test_a_part_does_not_change_how_ppo_plays(parts):
    plain, added = (
        roadtag.play_game("ppo", "astar", map="kotka", seed=3, max_cycles=80, parts=each)
        for each in ([], parts)
    )
    assert plain.red_totals == added.red_totals
    assert plain.red_totals["points"] + plain.blue_totals["points"] > 0


def test_team_describes_teammates_who_are_out_of_sight():
    env = roadtag.parallel_env(map=street(40), team_size=(2, 1), observe=["agent_arc", "team"])
    env.reset(options={"homes": {"red_0": 0, "red_1": 10, "blue_0": 39}})
    slices = env.layout.unpack(go(env, red_1=11)[0]["red_0"])
    assert not slices["agent_arc"]["side"].any()
    team = {name: values.tolist() for name, values in slices["team"].items()}
    assert (team["present"], team["heading_east"][0], team["ground"][0]) == ([1, 0, 0, 0], 1, 1)
    assert [team["east"][0], team["home_east"][0]] == pytest.approx([1100 / 1350, 1000 / 1250])
    steps = 1 + 1.5 * 27  # One to the node that it has seen, and the rest by the straight line.
    assert team["way_left"][0] == pytest.approx(steps / (steps + 10))


def test_targets_count_tags_guards_and_the_captures_that_a_team_knows_of():
    env = roadtag.parallel_env("ctf-open", map=street(12), team_size=1, observe=["targets"])
    env.reset(options={"homes": {"red_0": 0, "blue_0": 11}})
    go(env, blue_0=10)
    for node in [*range(1, 11)] * 3:
        observations = go(env, red_0=node)[0]
    red, blue = (env.layout.unpack(observations[name])["targets"] for name in env.agents)
    assert red["present"].tolist() == [1, 0, 0, 1, 0, 0]
    assert [red["tags"][0], blue["tags"][3], red["tags"][3]] == pytest.approx([3 / 8, 3 / 8, 0])
    assert [red["steps"][0], red["exit_1"][0], red["exit_1"][3]] == pytest.approx(
        [11 / 21, 0.5, -0.5]
    )
    assert red["guards"][0] == pytest.approx(0.5, abs=0.01)

    blind = {"agent_arc": {"range": 0}, "observe": ["targets"], "team_size": 1}
    env = roadtag.parallel_env("ctf-open", map=street(12), **blind)
    env.reset(options={"homes": {"red_0": 0, "blue_0": 5}})
    for node in range(1, 6):
        observations = go(env, red_0=node)[0]
    red, blue = (env.layout.unpack(observations[name])["targets"] for name in env.agents)
    assert [red["captures"][0], blue["captures"][3]] == pytest.approx([1 / 6, 0])


def steps_by_reference(city, visited, flag, step_length):
    """Through visited nodes by road, and on from any other at 1.5 times the straight line."""
    graph = nx.DiGraph(
        [(b, a, {"weight": 1}) for a, b in city.edges.tolist() if a in visited - {flag}]
    )
    graph.add_node(flag)
    for node in set(graph) - (visited - {flag}):
        steps = 1.5 * np.hypot(*(city.xy[node] - city.xy[flag])) / step_length
        graph.add_edge("flag", node, weight=int(8 * steps + 0.5) / 8)
    return nx.single_source_dijkstra_path_length(graph, "flag")


@pytest.mark.parametrize("preset", ["ctf", "ctf-open"])
def test_the_steps_to_each_flag_are_those_of_a_plain_search(preset):
    batch = started(preset, 1, observe=["targets"], team_size=3)
    city, homes = batch.maps[0], batch.homes[0].tolist()
    exits = [edge for home in homes[:3] for edge in city.edges.tolist() if edge[0] == home]
    step_length = np.mean([int(np.hypot(*(city.xy[a] - city.xy[b])) + 1) for a, b in exits])
    visited = set(homes[:3] if preset == "ctf" else range(city.num_nodes))
    for step in raid(batch, 50):
        visited.update(batch.positions[0, :3].tolist())
        tables = [steps_by_reference(city, visited, flag, step_length) for flag in homes]
        observed = batch.layout.unpack(step.obs[0, :3])["targets"]["steps"]
        for node, row in zip(batch.positions[0, :3].tolist(), observed, strict=True):
            steps = np.ravel([sorted(t[node] for t in side) for side in (tables[3:], tables[:3])])
            assert row == pytest.approx(steps / (steps + 10), abs=1e-5)


def test_the_new_slices_depend_on_the_state_and_not_on_how_it_came_about():
    batch = started(observe=NEW, map="grid:12", team_size=7, territory_radius=150)
    start, random, branches = batch.save_state(), np.random.default_rng(0), []
    for _ in range(2):
        batch.restore_state(start)
        masks = batch.observe()[1]
        for _ in range(30):
            observations, masks, *_ = batch.step(legal_actions(random, masks))
        branches.append((batch.save_state(), observations))
    for saved, observations in branches:
        batch.restore_state(saved)
        for each in (batch, batch.copy(), pickle.loads(pickle.dumps(batch))):
            assert np.array_equal(each.observe()[0], observations)


def test_a_critics_input_has_one_length_and_hides_nothing():
    lengths = {
        started(map=city, team_size=size).critic_inputs().shape[2]
        for city, size in (("kotka", 1), ("grid:12", (3, 9)))
    }
    assert lengths == set(started().critic_space.shape)
    env, near = roadtag.parallel_env(map=street(40), team_size=1), []
    for node in (19, 21):
        env.reset(options={"homes": {"red_0": 0, "blue_0": 20}})
        go(env, blue_0=node)
        near += [
            env.critic_layout.unpack(env.critic_inputs()["red_0"])["critic"]["opponent_near"][0]
        ]
    assert near == pytest.approx([250 / 2150, 250 / 2350])


def test_a_step_gives_the_end_of_the_games_that_it_resets():
    batches = [started(max_cycles=9, critic=True, autoreset=mode) for mode in ("same-step", "off")]
    for steps in zip(*(raid(batch, 9) for batch in batches), strict=True):
        assert len(steps[0].final_state) == 8 * steps[0].truncated.all()
    assert batches[0].steps.tolist() == [0] * 8
    assert np.array_equal(steps[0].final_state, batches[1].state())
    assert np.array_equal(steps[0].final_critic_inputs, batches[1].critic_inputs())
    assert np.array_equal(steps[0].final_counts["captures"], batches[1].counts["captures"])
    assert np.array_equal(steps[0].final_masks, steps[1].masks)
    assert np.abs(steps[0].final_critic_inputs).max() <= 1


@pytest.mark.parametrize("learner", ["blue", "red_2"])
def test_a_batch_with_an_opponent_is_a_batch_with_a_player(learner):
    bonuses = {"captures": 2, "progress": 0.5}
    own = started(opponent="astar", learner=learner, bonuses=bonuses, observe=["self"])
    whole, random = started(), np.random.default_rng(0)
    rows = [whole.agents.index(name) for name in own.agents]
    players = [roadtag.player("astar", whole, team) for team in whole.teams]
    observations, masks = whole.observe()
    for _ in range(40):
        actions = np.hstack([each.act_batch() for each in players])
        actions[:, rows] = legal_actions(random, masks[:, rows])
        progress = np.pad(
            whole.layout.unpack(observations)["neighbours"]["progress"], [(0, 0), (0, 0), (1, 0)]
        )
        paid = 0.5 * np.take_along_axis(progress, actions[..., None], 2)[..., 0]
        ours, step = own.step(actions[:, rows]), whole.step(actions)
        observations, masks = step.obs, step.masks
        paid += step.rewards + 2 * (step.events >> 1 & 1)
        assert np.array_equal(ours.obs, observations[:, rows, whole.layout["self"]])
        assert ours.rewards == pytest.approx(paid[:, rows])
    assert np.array_equal(own.positions, whole.positions)
    assert np.array_equal(own.copy().homes, pickle.loads(pickle.dumps(own)).homes)


def test_hooks_read_edges_and_what_a_team_knows():
    read = []

    class Reader(kit.Part):
        def reward(self, games):
            edges, ahead = games.edges_taken, np.array([[2, 3, 9]])
            read.append([edges, games.edge_lengths(edges), games.knows_edges("blue", edges)])
            read[-1] += [
                games.knows_nodes("red", ahead),
                games.last_visits("red", ahead),
                games.last_seen,
            ]
            return 0

    env = roadtag.parallel_env(map=street(12), team_size=1, parts=[Reader], territory_radius=0)
    env.reset(options={"homes": {"red_0": 0, "blue_0": 3}})
    for node in (1, 2, 3):
        go(env, red_0=node)
    assert env.positions["red_0"] == 0  # The capture has sent it home.
    edge = env.map.edges.tolist().index([2, 3])
    expected = [[edge, -1], [100, 0], [True, False], [True, True, False], [2, -1, -1], [2, 3]]
    assert [each[0].tolist() for each in read[-1]] == expected


def test_a_copy_keeps_each_running_games_opponent():
    batch, stay = started(opponent="idle"), np.zeros((8, 5), int)
    batch.step(stay)
    batch.set_opponents("astar")
    for each in (batch.copy(), pickle.loads(pickle.dumps(batch)), batch):
        each.step(stay)
        assert np.array_equal(each.positions, each.homes)
        each.reset()
        each.step(stay)
        assert (each.positions != each.homes).any()


def test_a_random_player_who_joins_late_draws_otherwise_in_each_game():
    batch = roadtag.batch_env(map="grid:9", num_envs=20, seed=0, team_size=1)
    batch.reset(options={"homes": {"red_0": 40}})
    batch.step(np.zeros((20, 2), int))
    assert len(np.unique(roadtag.player("random", batch, "red").act_batch())) > 2
