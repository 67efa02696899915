"""Recording, and the replay file."""

import copy
import io
import json
import pickle
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from helpers import go, legal_actions, random_graph, street, wander

import roadtag
from roadtag import Replay

STORED = Path(__file__).parent / "stored" / "game-1.replay"
ARRAYS = "nodes actions events rewards scores alive seen edges reached homes".split()


def same(one, other):
    return all(np.array_equal(getattr(one, name), getattr(other, name)) for name in ARRAYS)


@pytest.fixture(scope="module")
def game():
    return roadtag.record_game("astar", "potential", map="kotka", seed=3, max_cycles=120)


def test_a_replay_holds_what_the_env_said():
    env = roadtag.parallel_env(
        map="grid:7", team_size=3, max_cycles=700, team_spirit=0, record=True
    )
    env.reset(seed=5)
    random, nodes, actions, rewards, scores = np.random.default_rng(0), [env.positions], [], [], []
    while env.agents:
        actions.append({agent: int(random.integers(6)) for agent in env.agents})
        rewards.append(env.step(actions[-1])[1])
        nodes.append(env.positions)
        scores.append(env.scores)
    replay = env.replay()
    for array, rows in zip(
        (replay.nodes, replay.actions, replay.scores[1:]), (nodes, actions, scores), strict=True
    ):
        assert array.tolist() == [list(row.values()) for row in rows]
    assert np.allclose(replay.rewards, [list(row.values()) for row in rewards])
    for event, count in env.counts["red"].items():
        assert replay.happened(event)[:, :3].sum() == count > 0 or event == "standoffs"
    sent_home = sum(map(replay.happened, ("captures", "times_tagged", "standoffs"))) > 0
    assert np.array_equal(replay.nodes[1:], np.where(sent_home, replay.homes, replay.reached))
    assert (replay.about["seed"], replay.agents) == (5, env.possible_agents)


def test_the_file_opens_whole_and_its_map_plays_the_same(game, tmp_path):
    game.save(tmp_path / "é.replay")
    loaded = Replay.load(tmp_path / "é.replay")
    assert same(loaded, game)
    assert loaded.about["players"] == {"red": "astar", "blue": "potential"}
    assert np.array_equal(loaded.state["flags"], game.state["flags"])
    assert np.abs(loaded.map.lonlat - game.map.lonlat).max() < 1e-9
    assert np.abs(loaded.map.shapes.lengths() - game.map.shapes.lengths()).max() < 2
    for viewer in (None, "red", "blue"):
        ours, theirs = (each.scene(viewer=viewer).picture(77.5) / 1 for each in (game, loaded))
        assert np.abs(ours - theirs).mean() < 0.2
    env = roadtag.parallel_env(map=loaded.map, record=True, **loaded.about["settings"])
    env.reset(seed=loaded.about["seed"])
    for actions in loaded.actions.tolist():
        env.step(dict(zip(loaded.agents, actions, strict=True)))
    assert same(env.replay(), game)
    loaded.save(tmp_path / "again.replay")
    assert same(Replay.load(tmp_path / "again.replay"), game)
    assert np.array_equal(np.load(tmp_path / "é.replay")["node"], game.nodes)


@pytest.mark.parametrize("seed", range(6))
def test_awkward_graphs_survive(seed, tmp_path):
    graph = random_graph(np.random.default_rng(seed), 12, on_lattice=seed % 2, extra_edges=25)
    arcs = {"range": float("inf"), "fov": 6.283}
    city = roadtag.RoadMap.from_networkx(graph)
    game = roadtag.record_game("random", "astar", map=city, max_cycles=9, arc_map=arcs)
    for name in ("a.html", "a.replay"):
        game.save(tmp_path / name)
    loaded = Replay.load(tmp_path / "a.replay")
    assert (loaded.map.digest, loaded.team_specs) == (city.digest, game.team_specs)
    assert np.array_equal(loaded.map.shapes.points, city.shapes.points)
    assert loaded.scene().picture(3.5).any()


def test_a_file_of_format_1_still_opens():
    replay = Replay.load(STORED)
    assert repr(replay) == "<Replay of 40 steps on kotka: astar 15, potential 2>"
    assert int(replay.nodes.sum()) == 79087
    assert {"paths", "territories", "flashes"} <= {layer.name for layer in replay.scene()}
    assert replay.scene(viewer="blue").picture().std() > 0


def test_a_long_game_is_small(tmp_path):
    game = roadtag.record_game("astar", "astar", team_size=10)
    for name, limit in (("a.replay", 300_000), ("a.html", 2_000_000)):
        game.save(tmp_path / name)
        assert (tmp_path / name).stat().st_size < limit


def rewritten(path, name, change):
    with zipfile.ZipFile(STORED) as source, zipfile.ZipFile(path, "w") as target:
        for entry in source.namelist():
            content = source.read(entry)
            target.writestr(entry, change(content) if entry == name else content)
    return path


def as_npy(array, **options):
    np.save(file := io.BytesIO(), array, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("header.json", lambda b: json.dumps(json.loads(b) | {"version": 99}), "Upgrade roadtag"),
        ("header.json", lambda b: b.replace(b"roadtag-replay", b"other"), "not a roadtag replay"),
        ("node.npy", lambda b: as_npy(np.load(io.BytesIO(b)) + 10**6), "off the map"),
        ("facing.npy", lambda b: as_npy(np.zeros(3)), "wrong shape"),
        ("homes.npy", lambda b: as_npy(np.array([print]), allow_pickle=True), "pickle"),
        ("drawings.json", lambda b: b.replace(b'"edges":[', b'"edges":[999999,'), "not there"),
        ("map.npz", lambda b: b[:-40], "damaged"),
    ],
    ids=["newer", "format", "node", "shape", "pickle", "drawing", "map"],
)
def test_a_bad_file_is_named(name, change, message, tmp_path):
    with pytest.raises(roadtag.ReplayError, match=message):
        Replay.load(rewritten(tmp_path / "bad.replay", name, change))


def test_a_cut_or_missing_file_is_named(tmp_path):
    (tmp_path / "cut.replay").write_bytes(STORED.read_bytes()[:5000])
    for name, message in (("cut.replay", "cut short"), ("none.replay", "no replay file")):
        with pytest.raises(roadtag.ReplayError, match=message):
            Replay.load(tmp_path / name)


def test_a_batch_records_the_chosen_games_across_resets(tmp_path):
    settings = {"map": ["grid:9", "kotka"], "max_cycles": 30, "team_size": 70}
    batch = roadtag.batch_env(
        num_envs=16, seed=10, threads=2, record=tmp_path, record_games=[13, 2], **settings
    )
    random, (_, masks), given = np.random.default_rng(0), batch.reset(), []
    for _ in range(30):
        given.append(legal_actions(random, masks))
        masks = batch.step(given[-1]).masks
    env = roadtag.parallel_env(record=True, **settings)
    env.reset(seed=23)
    for actions in given:
        env.step(dict(zip(env.agents, actions[13].tolist(), strict=True)))
    ended = batch.replay()
    assert same(ended, env.replay())
    assert sorted(same(Replay.load(path), ended) for path in tmp_path.iterdir()) == [False, True]
    batch.step(legal_actions(random, masks))
    assert (batch.replay(2).steps, ended.steps, ended.about["seed"]) == (1, 30, 23)
    with pytest.raises(roadtag.SettingsError, match="not among record_games"):
        batch.replay(3)


def test_a_search_ahead_leaves_only_the_course_that_was_taken():
    env = roadtag.parallel_env(map=street(20), team_size=1, record=True)
    env.reset(options={"homes": {"red_0": 5, "blue_0": 19}})
    go(env, red_0=6)
    fork = env.save_state()
    go(env, red_0=7), go(env, red_0=8)
    abandoned, twin = env.save_state(), copy.deepcopy(env)
    env.restore_state(fork)
    go(env, red_0=5), go(env, red_0=4), go(env, red_0=3)
    go(twin, red_0=9)
    assert env.replay().nodes[:, 0].tolist() == [5, 6, 5, 4, 3]
    assert twin.replay().nodes[:, 0].tolist() == [5, 6, 7, 8, 9]
    env.restore_state(abandoned)
    go(env, red_0=7)
    assert (env.replay().first_step, env.replay().nodes[:, 0].tolist()) == (3, [8, 7])


def test_a_recording_env_pickles():
    env = roadtag.parallel_env(map="grid:8", render_mode="rgb_array")
    env.reset(seed=0)
    wander(env, np.random.default_rng(0), 4)
    env.scene.hide("trails")
    env.render()
    twin = pickle.loads(pickle.dumps(env))
    for each in (env, twin):
        wander(each, np.random.default_rng(1), 3)
    assert same(env.replay(), twin.replay())
    assert np.array_equal(env.render(), twin.render())


def test_every_interface_records_and_renders(tmp_path):
    from roadtag.envs.rllib import RoadtagMultiAgentEnv
    from roadtag.envs.torchrl import RoadtagTorchEnv

    settings = {"map": "grid:8", "max_cycles": 3, "render_mode": "rgb_array", "record": tmp_path}
    gym, aec = gymnasium.make("roadtag/ctf-v0", **settings), roadtag.env(**settings)
    vector = gymnasium.make_vec("roadtag/ctf-v0", 3, record_games=[1, 2], **settings)
    sb3, rllib = roadtag.sb3_env(**settings), RoadtagMultiAgentEnv(settings)
    torch = RoadtagTorchEnv(**settings)
    for env in (gym, aec, vector, sb3, rllib):
        env.reset()
    for _ in range(3):
        gym.step(1), vector.step(np.ones(3, int)), sb3.step(np.ones(sb3.num_envs, int))
        rllib.step(dict.fromkeys(rllib.agents, 1))
        for _ in range(10):
            aec.step(1)
    torch.rollout(3)
    for env in (gym.unwrapped, aec, sb3, rllib, torch):
        assert (env.replay().steps, env.render().shape) == (3, (720, 1280, 3))
        env.close()
    assert gym.unwrapped.replay().about["players"] == {"blue": "astar"}
    assert len(vector.render()) == 2
    assert len(list(tmp_path.glob("*.replay"))) == 7


def test_replay_needs_recording():
    env = roadtag.parallel_env(map="grid:5")
    env.reset()
    with pytest.raises(roadtag.OrderError, match="record=True"):
        env.replay()


def test_the_harness_saves_the_chosen_games(tmp_path):
    raider = Path(__file__).parent.parent / "policies" / "raider.py"
    policies = {"A*": "astar", "mine": raider, "ppo": "ppo"}
    run = {"maps": "kotka", "games": 6, "max_cycles": 40, "out": tmp_path}
    results = roadtag.evaluate(policies, replays=1, **run)
    assert len(list((tmp_path / "replays").iterdir())) == 6
    roadtag.evaluate(policies, replays=lambda game: game.red == "mine", **run)
    files = sorted((tmp_path / "replays").iterdir())
    assert len(files) == 10
    for file in files:
        game, replay = results.games[int(file.name[:5])], Replay.load(file)
        assert replay.about["players"] == {"red": game.red, "blue": game.blue}
        assert replay.about["seed"] == game.seed
        assert replay.scores[-1].tolist() == [game.red_totals["points"], game.blue_totals["points"]]
    with pytest.raises(roadtag.SettingsError, match="need a folder"):
        roadtag.evaluate(policies, replays=1)


def test_a_game_that_cannot_be_played_again_gets_no_false_replay(tmp_path, caplog):
    def fickle(agent, memory, random):
        import secrets

        return secrets.choice(agent.neighbours)

    roadtag.evaluate([fickle, "astar"], maps="grid:5", games=2, out=tmp_path, replays=1)
    assert not (tmp_path / "replays").exists()
    assert "went otherwise" in caplog.text


@pytest.mark.parametrize(
    ("label", "shown"),
    [
        ("/home/me/c++/mine.py:raid:style=a/b", "mine.py:raid:style=a/b"),
        ("/home/me/attack.py:raid+/home/me/best.onnx", "attack.py:raid+best.onnx"),
        ("scout+warden", "scout+warden"),
    ],
)
def test_a_players_name_has_no_folders(label, shown):
    game = roadtag.record_game("idle", "idle", map="grid:5", max_cycles=2)
    assert game.played_by([label, "idle"]).players == [shown, "idle"]


def test_a_file_holds_no_bytes_but_the_fields(tmp_path):
    game = roadtag.record_game("idle", "idle", map="grid:5", max_cycles=2)
    game.save(tmp_path / "game.replay")
    flags = roadtag.Replay.load(tmp_path / "game.replay").state["flags"]
    assert flags.tolist() == game.state["flags"].tolist()
    assert flags.dtype.itemsize == sum(flags.dtype[name].itemsize for name in flags.dtype.names)
