"""Layers, views and pixels."""

import itertools
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import shapely
from helpers import go, street
from pettingzoo.test import render_test
from PIL import Image, ImageSequence

import roadtag
from roadtag.drawing import perception
from roadtag.drawing.palette import THEMES, rgb
from roadtag.drawing.regions import nearest_regions
from roadtag.engine.jit import Kernel, type_of
from roadtag.render.poses import AgentPoses

WHITE = {"colour": "#ffffff"}


@pytest.fixture(scope="module")
def game():
    return roadtag.record_game("astar", "potential", map="kotka", seed=3, max_cycles=60)


def bare(game, draw, **style):
    """One layer alone, at a pixel a metre, with (0, 0) in the middle."""
    scene = game.scene(size=(722, 720))
    scene.hide(*(layer.name for layer in scene))
    scene.add(draw, **style)
    scene.look_at(0, 0, 722)
    return scene


def ink(scene, step=0):
    paper = rgb("paper")[0]
    return (scene.picture(step)[..., 0] - float(paper)) / (255 - paper)


def test_pettingzoos_render_test():
    render_test(lambda render_mode: roadtag.env(map="grid:6", team_size=2, render_mode=render_mode))


@pytest.mark.parametrize("seed", range(8))
def test_shapes_cover_what_shapely_says(game, seed):
    points = np.random.default_rng(seed).uniform(-480, 480, (6, 2))
    hull, window = shapely.MultiPoint(points).convex_hull, shapely.box(-361, -360, 361, 360)
    cases = [
        (lambda c, _: c.polygon(hull.exterior.coords[:-1], **WHITE), hull),
        (lambda c, _: c.line(points, width=9, **WHITE), shapely.LineString(points).buffer(4.5)),
        (
            lambda c, _: c.circle(points[0] / 2, 200, **WHITE),
            shapely.Point(points[0] / 2).buffer(200),
        ),
        (lambda c, _: c.rectangle((0, 0), points[1], **WHITE), shapely.box(0, 0, *points[1])),
    ]
    for draw, shape in cases:
        covered, expected = ink(bare(game, draw)), shape.intersection(window)
        assert covered.sum() == pytest.approx(expected.area, rel=0.01)
        rows, columns = np.indices(covered.shape) + 0.5
        centre = [np.average(each, weights=covered) for each in (columns - 361, 360 - rows)]
        assert centre == pytest.approx(expected.centroid.coords[0], abs=0.7)


def test_a_translucent_line_is_no_darker_where_it_crosses_itself(game):
    knot = [(-90, -90), (90, 90), (90, -90), (-90, 90), (-90, -90), (90, 90)]
    covered = ink(bare(game, lambda c, _: c.line(knot, width=7, opacity=0.5, **WHITE)))
    assert covered.max() == pytest.approx(0.5, abs=0.02)


def test_wild_coordinates_do_no_harm(game):
    def wild(canvas, frame):
        for x in (np.nan, np.inf, -1e300, 1e8, -1e8):
            canvas.line([(x, 400), (5, 400), (0, x)][:2])
            canvas.polygon([(x, 400), (0, 500), (9, 900)])
            canvas.text((x, 400), "far")

    assert not ink(bare(game, wild)).any()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda c, _: c.roads([10**6]), "no such edge"),
        (lambda c, _: c.riding([-1]).circle((0, 0), 5), "no such edge or agent"),
        (lambda c, _: c.line([1, 2, 3]), "Expected points"),
        (lambda c, _: c.circle((0, 0), 5, colour="reddish"), "Unknown colour 'reddish'"),
        (lambda c, _: c.path([0, 99]), "No edge leads from node 0"),
    ],
    ids=["edge", "agent", "points", "colour", "path"],
)
def test_a_layers_mistake_is_named_in_every_output(game, draw, message, tmp_path):
    for name in ("a.png", "a.html", "a.gif"):
        with pytest.raises(roadtag.RoadtagError, match=message):
            bare(game, draw).save(tmp_path / name, (0, 1))
    assert not list(tmp_path.iterdir())


def test_order_style_and_switches(game):
    scene = bare(game, lambda c, _: c.circle((0, 0), 50), name="low", order=1, colour="#ff0000")
    scene.add(lambda c, _: c.circle((0, 0), 50), "high", order=2, redraw="once", colour="#00ff00")

    def middle():
        return scene.picture(0)[360, 361].tolist()

    assert middle() == [0, 255, 0]
    scene["high"].order = 0
    assert middle() == [255, 0, 0]
    scene["low"].opacity, scene["high"].colour = 0.5, "#0000ff"
    assert middle() == pytest.approx([128, 0, 128], abs=1)
    scene.hide("low")
    assert middle() == [0, 0, 255]
    with pytest.raises(roadtag.SettingsError, match="Did you mean 'trails'"):
        scene.hide("trail")


def test_every_layer_draws_and_switches_by_team():
    game = roadtag.record_game("astar", "astar", map="kotka", seed=3, max_cycles=60)
    step = game.happened("captures")[:, :5].any(1) & game.happened("captures")[:, 5:].any(1)
    step = int(step.argmax()) + 1
    scene = game.scene(show=["names", "control"], size=(2000, 2000))
    whole = scene.picture(step)
    for layer in scene:
        parts = [""] if layer.teams == "together" else ["", ":red", ":blue"]
        pictures = [whole]
        for part in parts:
            scene.hide(layer.name + part)
            pictures.append(scene.picture(step))
            scene.show(layer.name + part)
        assert len({each.tobytes() for each in pictures}) == len(pictures), layer.name
    assert np.array_equal(scene.picture(step), whole)


def test_a_picture_does_not_depend_on_those_before(game):
    scene = game.scene(viewer="red")
    for step in (30, 31, 60, 59, 5, 0, 45.5):
        assert np.array_equal(scene.picture(step), game.scene(viewer="red").picture(step))


def test_what_is_drawn_as_sensed_is_what_the_sensors_read():
    arcs = {"range": 300, "red": {"fov": 2}}
    env = roadtag.parallel_env(
        "tutorial", map="helsinki", team_size=4, arc_map=arcs, agent_arc=arcs, record=True
    )
    env.reset(seed=1)
    players = [roadtag.player("random", env, team) for team in env.teams]
    known, shown = {team: set() for team in env.teams}, {team: set() for team in env.teams}
    for step in range(40):
        for team, members in env.teams.items():
            frame, readings = env.scene.frame(step, team, team), list(map(env.sense, members))
            edges = {edge for each in readings for edge in each.edges}
            assert set(map(tuple, env.map.edges[frame.sensed.edges].tolist())) == edges
            assert set(frame.sensed.nodes) == {node for each in readings for node in each.nodes}
            pairs = {
                (r.node, node) for r in readings for node in r.agents.values() if node != r.node
            }
            assert set(map(tuple, frame.sensed.sightings.tolist())) == pairs
            seen = {name for each in readings for name in each.agents}
            assert env.scene.frame(step, team, None).agents.keys() == seen | set(members)
            known[team] |= edges | {(r.node, node) for r in readings for node in r.neighbours[1:]}
            shown[team] |= set(map(tuple, env.map.edges[frame.new_edges].tolist()))
            assert shown[team] == known[team]
        env.step(players[0].act() | players[1].act())


def test_a_teams_view_hides_what_it_has_not_sensed():
    def pictures(blue_route, viewer):
        env = roadtag.parallel_env(map=street(30), team_size=1, record=True)
        env.reset(options={"homes": {"red_0": 0, "blue_0": 20}})
        for step, node in enumerate(blue_route):
            roadtag.player("astar", env, "blue").act()
            go(env, red_0=step + 1, blue_0=node)
        scene = env.replay().scene(viewer=viewer, show=["names"])
        return np.stack([scene.picture(time) for time in (1, 1.5, 3)])

    east, west = [21, 22, 23], [19, 18, 18]
    assert np.array_equal(pictures(east, "red"), pictures(west, "red"))
    assert not np.array_equal(pictures(east, None), pictures(west, None))


def test_agents_glide_along_the_streets(game):
    for step, phase in itertools.product(range(20), (0.25, 0.6)):
        for edge, place in zip(game.edges[step], AgentPoses(game, step, phase).xy, strict=True):
            if edge >= 0:
                expected = shapely.LineString(game.map.shapes[edge]).interpolate(
                    phase, normalized=True
                )
                assert place == pytest.approx(expected.coords[0], abs=1e-6)


def test_the_sensing_kernel_always_gets_the_same_types(game, tmp_path, monkeypatch):
    types, call = {}, Kernel.call

    def noting_types(kernel, *arguments):
        types.setdefault(kernel, set()).add(tuple(map(type_of, arguments)))
        return call(kernel, *arguments)

    game.save(tmp_path / "a.replay")
    arcs = {"range": 150, "line_of_sight": True}
    xy, edges = np.asfortranarray(game.map.xy, np.float32), np.asfortranarray(game.map.edges, "u8")
    batch = roadtag.batch_env(map="grid:5", num_envs=3, record=True, record_games=[1, 2])
    batch.reset()
    replays = [
        game,
        pickle.loads(pickle.dumps(game, protocol=5)),
        roadtag.Replay.load(tmp_path / "a.replay"),
        batch.replay(2),
        roadtag.record_game("idle", "idle", map="kotka", max_cycles=1, agent_arc=arcs),
        roadtag.record_game(
            "idle", "idle", map=roadtag.RoadMap(xy, edges), max_cycles=1, team_size=1
        ),
    ]
    monkeypatch.setattr(Kernel, "call", noting_types)
    for scene in (*(replay.scene(viewer="red") for replay in replays), batch.scene):
        scene.picture()
    assert len(types[perception._sense]) == 1


def test_lines_may_hold_arrays_of_any_type(game):
    flag = roadtag.kit.FLAG
    odd = replace(
        flag, points=np.asfortranarray(flag.points, "f4"), starts=flag.starts.astype("i2")
    )
    expected = ink(bare(game, lambda c, _: c.polygons(flag)))
    assert expected.any()
    assert np.array_equal(ink(bare(game, lambda c, _: c.polygons(odd))), expected)


def test_importing_roadtag_loads_no_drawing_library():
    program = "import roadtag, sys; print({'pygame', 'matplotlib', 'PIL'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_territories_are_the_rules_ground(game):
    homes, city = game.map.xy[game.homes], game.map
    rings = nearest_regions(city, homes, np.arange(10) < 5, 300)
    inside = sum(
        shapely.contains_xy(shapely.Polygon(rings[n]), *city.xy.T) for n in range(len(rings))
    )
    metres = np.linalg.norm(city.xy[:, None] - homes, axis=2)
    assert np.array_equal(inside % 2, (metres.argmin(1) < 5) & (metres.min(1) < 300))


def test_an_added_layer_goes_into_a_replay(game, tmp_path):
    bare(game, lambda c, _: c.circle((0, 0), 9, **WHITE), name="mine").save(tmp_path / "a.replay")
    scene = roadtag.Replay.load(tmp_path / "a.replay").scene()
    assert len(scene["mine"].marks(scene.frame(3, None, None))) == 1
    assert scene["paths"].visible


def test_a_strategy_draws_a_layer_of_its_own(tmp_path):
    def drawing(agent, memory, random):
        if memory.watched and memory.step == 1:
            memory.layer("force").arrow((0, 0), (100, 0), **WHITE)
            memory.layer("roads").dots([(0, 0)])
        return agent.node

    roadtag.record_game(drawing, "idle", map="grid:5", max_cycles=3).save(tmp_path / "a.replay")
    scene = bare(roadtag.Replay.load(tmp_path / "a.replay"), lambda c, _: None)
    scene.show("force")
    assert [ink(scene, step)[360, 400] > 0.9 for step in range(3)] == [False, True, False]
    scene.viewer = "blue"
    assert not ink(scene, 1).any()
    assert scene["roads (policy)"].teams == "own"


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
EYES = {
    "typical": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize(("theme", "eye"), list(itertools.product(THEMES, EYES)))
def test_colours_stay_apart_for_colour_blind_readers(theme, eye):
    def lab(role):
        linear = (np.array(rgb(role, theme)) / 255) ** 2.2
        to_xyz = [[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]
        x, y, z = np.cbrt(to_xyz @ np.clip(EYES[eye] @ linear, 0, 1))
        return np.array([116 * y, 500 * (x - y), 200 * (y - z)])

    def apart(one, other):
        return np.linalg.norm(lab(one) - lab(other))

    assert apart("red", "blue") > 70
    for team, other in itertools.product(("red", "blue"), ("road", "paper", "accent")):
        assert apart(team, other) > 25, (team, other)


def test_the_video_files_hold_the_game(game, tmp_path):
    import imageio_ffmpeg

    scene = game.scene(size=(321, 241))
    for name in ("a.gif", "a.MP4", "a.png"):
        scene.save(tmp_path / name, steps=(10, 20), speed=5)
    assert np.array_equal(Image.open(tmp_path / "a.png"), scene.picture(20))
    frames = [
        (np.array(each.convert("RGB"), int), each.info["duration"])
        for each in ImageSequence.Iterator(Image.open(tmp_path / "a.gif"))
    ]
    assert sum(duration for _, duration in frames) == 3000
    assert np.abs(frames[2][0] - scene.picture(10.5)).mean() < 1
    about, *frames = imageio_ffmpeg.read_frames(tmp_path / "a.MP4")
    assert (about["codec"], about["size"], len(frames)) == ("h264", (320, 240), 90)
    last = np.frombuffer(frames[-1], np.uint8).reshape(240, 320, 3).astype(int)
    errors = [np.abs(last - scene.picture(step)[:240, :320]).mean() for step in (20, 15)]
    assert errors[0] < min(5, errors[1])
