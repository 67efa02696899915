"""Replays and pictures of games with units and a radio."""

import io
import json
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import shapely
from helpers import street
from PIL import Image
from test_page import differing
from test_replays import as_npy, same

import roadtag
from roadtag import Replay
from roadtag.drawing.canvas import Canvas
from roadtag.engine.packed_maps import move_of
from roadtag.render.poses import AgentPoses
from roadtag.render.unit_symbols import symbols_of

STORED = Path(__file__).parent / "stored" / "game-2.replay"
CAR, DRONE = {"speed": 30}, {"speed": 70, "flies": True}
SCOUT = {"speed": 80, "agent_arc": {"range": 700, "fov": 6.28, "miss": 1}}
MIXED = {"units": [CAR | {"count": 2}, SCOUT, DRONE], "radio": {"range": 600, "loss": 0.2}}


def play(env, steps, watch=lambda: None):
    players = [roadtag.player("random", env, team) for team in env.teams]
    for _ in range(steps):
        watch()
        env.step(players[0].act() | players[1].act())
    return env.replay()


@pytest.fixture(scope="module")
def game():
    city, random = roadtag.load_map("helsinki"), np.random.default_rng(0)
    varied = {
        "road_classes": random.integers(9, size=city.num_edges),
        "speed_limits": random.uniform(5, 99, city.num_edges),
        "building_heights": random.uniform(2, 60, len(city.buildings)),
    }
    city = roadtag.RoadMap(**city.arguments() | varied)
    return roadtag.record_game("random", "random", map=city, max_cycles=40, seed=1, **MIXED)


@pytest.fixture(scope="module")
def raid():
    """Red's car leaves x = 0, waits, turns back, and then drives into blue's, which left x = 400.
    Red's drone flies east from x = 100."""
    env = roadtag.parallel_env(map=street(12), units=[{"speed": 40}, DRONE], record=True)
    env.reset(options={"homes": {"red_0": 0, "red_1": 1, "blue_0": 4, "blue_1": 11}})
    moves = [1, 1, 0, 2, 2] + [1] * 7 + [0], [1] * 9 + [0, 5, 1, 1], [2] + [0] * 12, [0] * 13
    for actions in zip(*moves, strict=True):
        env.step(dict(zip(env.agents, actions, strict=True)))
    return env.replay()


def marks(scene, layer, step, viewer, team):
    return scene[layer].marks(scene.frame(step, viewer, team))


def test_a_replay_and_a_view_hold_what_the_engine_did():
    env = roadtag.parallel_env(map="helsinki", record=True, **MIXED)
    env.reset(seed=1)
    state, city, missed = env.engine.world.state, env.map, []
    moves = move_of(np.arange(city.num_edges), city.edges[:, 0])

    def watch():
        replay, agents = env.replay(), state.agents[0]
        assert replay.xy[-1].tolist() == [list(each) for each in agents[["x", "y"]].tolist()]
        assert np.array_equal(replay.on_node[-1], agents["on_node"])
        groups = nx.Graph([(n, n if k < 0 else k) for n, k in enumerate(replay.links[-1].tolist())])
        sharing = [set(np.flatnonzero(agents["memory"] == each)) for each in set(agents["memory"])]
        assert sorted(map(sorted, nx.connected_components(groups))) == sorted(map(sorted, sharing))
        for number, (team, members) in enumerate(env.teams.items()):
            frame = env.scene.frame(replay.steps, team, team)
            known = state.known[0, number][moves >> 6] >> (moves & 63) & 1
            assert np.array_equal(frame.known_edges, known)
            assert np.array_equal(frame.xy, replay.xy[-1, replay.members[team]])
            pairs = {(replay.agents[a], replay.agents[b]) for a, b in frame.sensed.pairs.tolist()}
            assert pairs == {(name, other) for name in members for other in env.sense(name).agents}
        metres = np.hypot(*(replay.xy[-1, 4:7] - replay.xy[-1, 2]).T)
        missed.extend(~replay.seen[-1, 4:7][metres < 700])

    replay = play(env, 25, watch)
    assert any(missed)
    assert not all(missed)
    assert 0 < replay.on_node.mean() < 0.75


def test_a_long_game_goes_back_to_a_saved_state():
    env = roadtag.parallel_env(map=street(12), record=True, max_cycles=600, **MIXED)
    env.reset(seed=0)
    start, saved = play(env, 5), env.save_state()
    assert np.array_equal(play(env, 520).travel_steps[:6], start.travel_steps)
    env.restore_state(saved)
    assert np.array_equal(env.replay().travel_steps, start.travel_steps)


def test_units_glide_wait_and_turn_back(raid):
    east = [AgentPoses(raid, step, 0.25).xy[:2, 0] for step in range(5)]
    assert np.allclose(east, [(10, 117.5), (50, 187.5), (80, 257.5), (70, 327.5), (50, 397.5)])
    assert [AgentPoses(raid, step, 0.5).headings[0, 0] for step in (2, 3, 4)] == [1, -1, 1]
    assert np.allclose(AgentPoses(raid, 3, 0.5).wakes(np.array([0])).points, [(80, 0), (60, 0)])


def test_units_and_their_trails_keep_to_the_streets(game):
    streets = shapely.multilinestrings([shapely.LineString(line) for line in game.map.shapes])
    scene, xy, reached = game.scene(), game.xy, game.reached_xy
    for step in range(0, 40, 3):
        middle = AgentPoses(game, step, 0.5).xy
        assert shapely.distance(streets, shapely.points(middle[:3])).max() < 1e-6
        assert np.allclose(middle[3], (xy[step, 3] + reached[step, 3]) / 2)
        assert np.allclose(AgentPoses(game, step, 1 - 1e-9).xy, reached[step], atol=1e-4)
    trails = [mark.shape for mark in marks(scene, "trails", 20, None, "red")[:2]]
    drawn = shapely.multilinestrings([shapely.LineString(line) for each in trails for line in each])
    passed = [AgentPoses(game, step, 0.3).xy[:4] for step in range(12, 20)]
    moved = (xy[12:20, :4] != reached[12:20, :4]).any(axis=-1)
    assert shapely.distance(drawn, shapely.points(passed)[moved]).max() < 1e-6


def test_an_event_flashes_where_it_happened(raid):
    (step,), (agent,) = raid.happened("times_tagged").nonzero()
    scene = raid.scene()
    ((event, *_),) = scene.frame(step + 1, None, "red").events()
    (cross,) = marks(scene, "flashes", step + 1, None, "red")
    assert (event, agent, raid.xy[step + 1, 0, 0]) == ("times_tagged", 0, 0)
    assert cross.placement.at[0, 0] == raid.reached_xy[step, 0, 0] == pytest.approx(360)


def test_each_unit_has_its_own_sensors(game, raid):
    reach = {
        number: np.hypot(*mark.shape.points.T).max()
        for mark in marks(game.scene(), "agent_arc", 9, None, "red")
        if mark.placement.agents is not None
        for number in mark.placement.agents.tolist()
    }
    assert reach == pytest.approx({0: 250, 1: 250, 2: 700, 3: 120 * np.sqrt(3)})
    waiting = marks(raid.scene(), "arc_map", 3, None, "red")[0]
    assert (waiting.placement.agents.tolist(), waiting.shape.points[:, 0].min()) == ([0], 0)


def test_no_two_kinds_or_teams_look_alike(game):
    kinds = (game.units[0],) * 6 + (game.units[3],) * 2
    scene = game.scene(size=(64, 64))
    scene.hide(*(layer.name for layer in scene))
    for is_moving in (False, True):
        pictures = []
        for symbol in (*symbols_of(kinds, 0), *symbols_of(kinds, 1)):
            canvas = Canvas(game.map)
            symbol.draw(canvas.pinned(0.5, 0.5), is_moving, "ink")
            pictures.append(scene.picture(0, canvas.marks)[..., 0] > 100)
        apart = (np.array(pictures)[:, None] != pictures).sum(axis=(2, 3))
        assert (apart[~np.eye(16, dtype=bool)] > 8).all()
    key = [mark.shape for mark in marks(game.scene(), "units", 0, None, None)]
    assert "3: drone, 70 m a step, sees 208 m" in [getattr(each, "words", "") for each in key]


def test_only_a_game_with_a_radio_has_that_layer(game, raid):
    plain = roadtag.record_game("random", "random", map="grid:5", max_cycles=2)
    names = [{layer.name for layer in each.scene()} for each in (game, raid, plain)]
    assert [each & {"radio", "units"} for each in names] == [{"radio", "units"}, {"units"}, set()]
    assert (plain.travel_steps.size, plain.on_node.all(), plain.links.max()) == (0, True, -1)
    scene, step = game.scene(viewer="red"), (game.links >= 0).sum(axis=1).argmax()
    whole = scene.picture(step)
    scene.hide("radio:blue")
    assert game.links[step, 4:].max() >= 0
    assert np.array_equal(scene.picture(step), whole)
    scene.hide("radio:red")
    assert not np.array_equal(scene.picture(step), whole)


def test_the_page_agrees_with_the_pictures_between_two_steps(game, browser, tmp_path):
    scene = game.scene(size=(1000, 720), hide=["units"])
    scene.save(tmp_path / "a.html", steps=(10, 16))
    with browser.new_page(viewport={"width": 1000, "height": 720}, reduced_motion="reduce") as page:
        page.goto((tmp_path / "a.html").as_uri())
        page.get_by_text("Step 10").wait_for()
        for viewer, step, phase in (("", 2, 0.3), ("blue", 5, 0.6)):
            places, picture = page.evaluate(
                """async (view) => {
                const game = await unzipped(byId("content").textContent);
                const painter = new Painter(game), canvas = new OffscreenCanvas(1, 1);
                const [x, y, scale, width, height] = game.camera;
                painter.draw(canvas, { x, y, scale, width, height, pixel: 1, ...view });
                return [
                    painter.node.map((_, n) => painter.pose(n, view.step, view.phase).place),
                    new Uint8Array(await (await canvas.convertToBlob()).arrayBuffer()).join(),
                ]}""",
                {"viewer": viewer, "step": step, "phase": phase},
            )
            assert np.abs(places - AgentPoses(game, 10 + step, phase).xy).max() < 1.5
            marked = Image.open(io.BytesIO(bytes(map(int, picture.split(",")))))
            paper = Image.new("RGBA", marked.size, "#0f141b")
            drawn = np.array(Image.alpha_composite(paper, marked).convert("RGB"))
            scene.viewer = viewer or None
            assert differing(drawn, scene.picture(10 + step + phase)) <= 3
            assert differing(drawn, scene.picture(10 + step)) > 30


def test_the_file_opens_whole_and_its_map_plays_the_same(game, tmp_path):
    game.save(tmp_path / "a.replay")
    loaded = Replay.load(tmp_path / "a.replay")
    assert same(loaded, game)
    assert loaded.team_specs == game.team_specs
    assert np.array_equal(loaded.travel_steps, game.travel_steps)
    for name in ("lengths", "road_classes", "speed_limits", "building_heights"):
        assert np.array_equal(getattr(loaded.map, name), getattr(game.map, name))
    ours, theirs = (each.scene(viewer="red").picture(17.5) / 1 for each in (game, loaded))
    assert np.abs(ours - theirs).mean() < 0.2
    env = roadtag.parallel_env(map=loaded.map, record=True, **loaded.about["settings"])
    env.reset(seed=loaded.about["seed"])
    for actions in loaded.actions.tolist():
        env.step(dict(zip(loaded.agents, actions, strict=True)))
    assert np.array_equal(env.replay().nodes[:, :3], game.nodes[:, :3])
    assert np.array_equal(env.replay().travel_steps["end"], game.travel_steps["end"])
    assert np.abs(env.replay().xy - game.xy).max() < 2


def travel_with(field, value):
    def change(content):
        travel = np.load(io.BytesIO(content))
        travel[field][3] = value
        return as_npy(travel)

    return "travel.npy", change


def unit_with(place, value):
    def change(content):
        header = json.loads(content)
        header["teams"][0][4][-1][place] = value
        return json.dumps(header)

    return "header.json", change


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (*travel_with("x", np.nan), "off the map"),
        (*travel_with("reached_y", 1e30), "off the map"),
        (*travel_with("road", 10**6), "off the map"),
        (*travel_with("reached", -1), "off the map"),
        (*travel_with("end", 1.5), "beyond the end"),
        (*travel_with("start", 1), "backwards"),
        (*travel_with("on_node", True), "drone stands"),
        (*travel_with("link", 0), "no teammate"),
        ("travel.npy", lambda b: as_npy(np.load(io.BytesIO(b))[1:]), "wrong shape"),
        ("travel.npy", lambda b: as_npy(np.load(io.BytesIO(b))["x"]), "wrong shape"),
        ("travel.npy", lambda b: None, "travel"),
        (*unit_with(0, 7), "do not add up"),
        (*unit_with(3, "Infinity"), "no speed"),
        (*unit_with(4, -1), "teams"),
        (*unit_with(8, ["canal"]), "damaged"),
    ],
)
def test_a_bad_file_is_named(name, change, message, tmp_path):
    path = tmp_path / "bad.replay"
    with zipfile.ZipFile(STORED) as source, zipfile.ZipFile(path, "w") as target:
        for entry in source.namelist():
            if content := (change if entry == name else bytes)(source.read(entry)):
                target.writestr(entry, content)
    with pytest.raises(roadtag.ReplayError, match=message):
        Replay.load(path)


def test_analysis_reads_true_moves(raid):
    study = roadtag.analyse(raid, k=1)
    assert study.moves["red_0"].symbols.ravel()[:6].tolist() == [1, 1, 0, 2, 1, 1]
    assert study.moves["red_1"].symbols.ravel().tolist() == [1] * 9 + [0, 2, 1, 1]
    (contests,) = study.contests.values()
    assert contests.nonzero()[0].tolist() == [3, 4]
    assert study.moves["red_0"].ages[0, raid.happened("times_tagged")[:, 0].argmax() + 1] == 0
    assert np.isnan(list(study.control.values())).all()
    assert "Control counts edges" in str(study)
    assert "Control counts edges" in marks(raid.scene(), "control", 1, None, "red")[0].shape.words
    plain = roadtag.record_game("idle", "idle", map=street(12), team_size=2, max_cycles=2)
    with pytest.raises(roadtag.SettingsError, match="same units"):
        roadtag.analyse(raid, plain.played_by(raid.players))
