"""The window and human play: through SDL's event queue, and then on a real X server."""

import os
import shutil
import subprocess
import sys
import time

import imageio_ffmpeg
import pygame
import pytest
from helpers import street
from typer.testing import CliRunner

import roadtag
from roadtag.cli import app
from roadtag.render.window import Window


def key(name, mod=0):
    return pygame.event.Event(pygame.KEYDOWN, key=pygame.key.key_code(name), mod=mod, unicode="")


def click(pixel):
    return [
        pygame.event.Event(kind, pos=pixel, button=pygame.BUTTON_LEFT)
        for kind in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP)
    ]


@pytest.fixture
def user(monkeypatch):
    """Runs `script(window)`, a yield a frame, posting what it yields. Then the window closes."""

    def install(script):
        show, running = Window._show, []

        def show_and_act(window):
            show(window)
            running.append(running[0] if running else script(window))
            assert len(running) < 2000
            for event in next(running[0], [pygame.event.Event(pygame.QUIT)]) or ():
                pygame.event.post(event)

        monkeypatch.setattr(Window, "_show", show_and_act)

    pygame.display.init()
    pygame.event.clear()
    return install


def until(condition):
    while not condition():
        yield


def test_time_keys(user):
    def script(window):
        yield from until(lambda: window.time > 1)
        yield [key("space")]
        yield from until(lambda: window.time == int(window.time))
        rest = window.time
        yield from [None] * 5
        assert window.time == rest
        yield [key(".")]
        yield from until(lambda: window.time == rest + 1)
        yield from [None] * 5
        assert (window.time, window.scene.replay.steps) == (rest + 1, rest + 1)
        yield [key(","), key(","), key("="), key("="), key("-")]
        assert (window.time, window.speed) == (rest - 1, 12)
        yield [key("space"), *[key("=")] * 6]
        yield from until(lambda: window.time == 50)

    user(script)
    played = roadtag.watch("astar", "random", map="grid:9", max_cycles=50, seed=2)
    unseen = roadtag.record_game("astar", "random", map="grid:9", max_cycles=50, seed=2)
    assert played.nodes.tolist() == unseen.nodes.tolist()


def test_camera_view_and_layer_keys(user):
    scene, finished = roadtag.record_game("astar", "astar", max_cycles=3).scene(), []

    def script(window):
        whole, corner = scene.camera, scene.camera.to_map(pygame.mouse.get_pos())
        yield [pygame.event.Event(pygame.MOUSEWHEEL, y=3)]
        assert scene.camera.scale > 1.5 * whole.scale
        assert scene.camera.to_map(pygame.mouse.get_pos()) == pytest.approx(corner)
        yield [key("home"), pygame.event.Event(pygame.MOUSEMOTION, rel=(30, -8), buttons=(1, 0, 0))]
        assert scene.camera.to_pixels(whole) == pytest.approx((670, 352))
        yield [key("t"), key("p", pygame.KMOD_SHIFT), key("v")]
        assert (scene["trails"].visible, scene["paths"].visible) == (False, ["red"])
        assert scene.viewer == "red"
        yield [key("tab"), *click((1100, 52))]
        assert not scene["credit"].visible
        row = [layer.name for layer in scene][::-1].index("agents")
        yield click((1250, 52 + 19 * row))
        assert scene["agents"].visible == ("red",)
        finished.append(True)

    user(script)
    scene.open()
    assert finished


def test_a_person_moves_by_keys_and_clicks(user):
    def script(window):
        def turn(step):
            yield from until(lambda: window._prompt and window.time == step)

        def on(node):
            return click(window.scene.camera.to_pixels(window.scene.replay.map.xy[node]))

        yield from turn(0)
        yield [key("v"), key("7"), key("0"), key("backspace"), key("1"), key("0")]
        assert window.scene.viewer == "red"
        yield from turn(1)
        first, second = window.scene.replay.nodes[1, :2]
        yield [*on(first - 1), key("return")]
        yield from turn(2)
        yield [key("0")]
        yield on(second + 3)
        for step in (3, 4):
            yield from turn(step)
            yield [key("0")]
        yield from turn(5)

    user(script)
    settings = {"map": street(400), "team_size": (2, 1), "speed": 50, "seed": 1}
    game = roadtag.watch("human", "idle", "ctf-open", **settings)
    assert (game.nodes - game.homes)[:, :2].T.tolist() == [[0, 1, 0, 0, 0, 0], [0, 0, 0, 1, 2, 3]]


def test_two_people_each_see_their_own_view(user):
    views = []

    def script(window):
        for name in "1221":
            yield from until(lambda: window._prompt)
            views.append(window.scene.viewer)
            yield [key(name)]
        yield from until(lambda: not window.view_locked)
        views.append(window.scene.viewer)

    user(script)
    game = roadtag.watch("human", "human", map="grid:30", team_size=1, max_cycles=2, speed=50)
    assert game.actions.tolist() == [[1, 2], [2, 1]]
    assert views == ["red", "blue", "red", "blue", None]


def test_an_env_goes_on_when_its_window_is_closed(user):
    times = []

    def script(window):
        while window.time < 2:
            times.append(window.time)
            yield

    user(script)
    env = roadtag.parallel_env(map="grid:6", render_mode="human", max_cycles=200)
    env.reset()
    while env.agents:
        env.step(dict.fromkeys(env.agents, 1))
    assert any(0 < time < 1 for time in times)
    assert times == sorted(times)


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


def test_play_and_replay_write_files(tmp_path):
    file, pictures = tmp_path / "a.replay", [tmp_path / "a.png", tmp_path / "b.png"]
    look = "--view blue --hide paths,agents:red --size 400x300 --theme light --steps 12".split()
    game = "--map grid:8 --max-cycles 20 --seed 4".split()
    played = run("play", "astar", "random", *game, "-o", file, "-o", pictures[0], *look)
    assert run("replay", file, "-o", pictures[1], *look).stdout == played.stdout
    same = roadtag.play_game("astar", "random", map="grid:8", max_cycles=20, seed=4)
    assert f"astar {same.red_totals['points']}, random" in played.stdout
    assert all(pygame.image.load(each).get_size() == (400, 300) for each in pictures)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o a.avi", "Unknown ending '.avi'"),
        ("-o a.png --size big", "1280x720"),
        ("-o a.png --size 9x9", "size"),
        ("-o a.png --view green", "Unknown viewer"),
        ("-o a.png --hide trail", "Did you mean 'trails'"),
        ("-o a.png --steps 9:2", "not 5 to 2"),
        ("-o a.gif --speed 0", "speed"),
    ],
)
def test_bad_options_are_named(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(roadtag.SettingsError, match=message):
        run("play", "idle", "idle", "--map", "grid:5", "--max-cycles", 5, *options.split())
    assert not list(tmp_path.iterdir())


def test_the_window_needs_no_name_that_only_pygame_ce_has():
    code = (
        "import pygame, roadtag\n"
        "for name in ('Event', 'Window'): vars(pygame).pop(name, None)\n"
        "env = roadtag.parallel_env(map='grid:5', render_mode='human')\n"
        "env.reset(); print(env.watcher._window._window.size); env.close()"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert done.stdout.endswith("(1280, 720)\n"), done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs a shell with ulimit")
@pytest.mark.parametrize(
    ("trap", "cause"), [("trap '' XFSZ", "File too large"), ("", "File size limit exceeded")]
)
def test_a_video_with_no_room_names_the_cause(trap, cause, tmp_path, monkeypatch):
    """As on a full disk, this ffmpeg cannot write to any file, its log included."""
    ffmpeg, real = tmp_path / "ffmpeg", imageio_ffmpeg.get_ffmpeg_exe()
    ffmpeg.write_text(f'#!/bin/sh\n{trap}\nulimit -c 0; ulimit -f 0\nexec "{real}" "$@"\n')
    ffmpeg.chmod(0o755)
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", str(ffmpeg))
    options = "--map grid:5 --max-cycles 2 --size 64x64 -o".split()
    with pytest.raises(roadtag.RoadtagError, match=cause):
        run("play", "idle", "idle", *options, tmp_path / "a.mp4")
    assert not (tmp_path / "a.mp4").exists()


def test_with_no_display_the_way_out_is_named():
    hidden = "SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR"
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    command = [sys.executable, "-m", "roadtag", "play", "idle", "idle", "--map", "grid:5"]
    if sys.platform != "linux":
        pytest.skip("other systems always have a display")
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert (done.returncode, "--out game.html" in done.stderr) == (2, True)


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool on the PATH")
    command = "Xvfb -displayfd 1 -noreset -nolisten tcp -screen 0 1280x720x24".split()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield os.environ | {
            "DISPLAY": f":{server.stdout.readline().strip()}",
            "SDL_VIDEODRIVER": "x11",
        }
        server.terminate()


def test_a_person_plays_on_a_real_display(display, tmp_path):
    def xdotool(words):
        subprocess.run(["xdotool", *words.split()], env=display, check=True, timeout=60)

    words = f"play human idle --map grid:6 --team-size 1 --speed 100 --out {tmp_path / 'a.replay'}"
    with subprocess.Popen([sys.executable, "-m", "roadtag", *words.split()], env=display) as game:
        try:
            xdotool(f"search --sync --all --onlyvisible --pid {game.pid} --class . sleep 1")
            xdotool("mousemove 640 300 sleep 0.5")  # With no window manager, keys follow the mouse.
            xdotool("key --delay 300 1 0 2")
            time.sleep(3)
            for _ in range(2):  # Anywhere on the map is an order to go there, or to stay.
                xdotool("mousemove 640 300 click 1 sleep 0.5")
            xdotool("key Escape")
            assert game.wait(60) == 0
        finally:
            game.kill()
    actions = roadtag.Replay.load(tmp_path / "a.replay").actions[:, 0].tolist()
    assert actions[:3] == [1, 0, 2]
    assert len(actions) >= 5
