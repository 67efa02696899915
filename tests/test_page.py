"""The HTML page, in a real browser."""

import io

import numpy as np
import pytest
from PIL import Image

import roadtag
from roadtag.render.poses import AgentPoses

HOSTILE = "</script><img src=x onerror=alert(1)>"
SIZE = 1000, 720


@pytest.fixture(scope="module")
def scene():
    city = roadtag.RoadMap(**roadtag.load_map("kotka").arguments() | {"name": HOSTILE})
    game = roadtag.record_game("astar", "potential", map=city, seed=3, max_cycles=60)
    scene = game.played_by([HOSTILE, "b"]).scene(size=SIZE)
    scene.add(lambda c, frame: c.circle(frame.xy[0], 60, colour="lime"), HOSTILE, order=12)
    scene.add(lambda c, _: c.line([(np.nan, 0), (np.inf, 0)], opacity=np.nan), "wild")
    return scene


@pytest.fixture
def page(scene, browser, tmp_path):
    scene.save(tmp_path / "game.html")
    address, happenings = (tmp_path / "game.html").as_uri(), []
    with browser.new_page(viewport={"width": 1000, "height": 800}, reduced_motion="reduce") as page:
        for event in ("request", "dialog", "console", "pageerror"):
            page.on(event, lambda what: happenings.append(getattr(what, "url", what)))
        page.goto(address)
        page.get_by_text("Step 0").wait_for()
        footer = page.locator("footer").bounding_box()["height"]
        page.set_viewport_size({"width": SIZE[0], "height": SIZE[1] + round(footer)})
        yield page
        assert happenings == [address]


def shown(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    hidden = "details { visibility: hidden }"
    return np.array(
        Image.open(io.BytesIO(page.locator("#map").screenshot(style=hidden))).convert("RGB")
    )


def differing(one, other):
    """How many blocks of 4 by 4 pixels differ clearly, away from the words in the corners."""
    small = [np.array(Image.fromarray(each).reduce(4), int) for each in (one, other)]
    return int((np.abs(small[0] - small[1]).max(axis=2) > 45)[35:-12].sum())


@pytest.mark.parametrize("viewer", [None, "red", "blue"])
def test_the_page_shows_what_a_picture_does(page, scene, viewer):
    twin = scene.following(lambda: scene.replay)
    twin.viewer = viewer
    page.get_by_label("View").select_option(viewer or "")
    for step in (41, 7):
        page.get_by_label("Step").fill(str(step))
        assert differing(shown(page), twin.picture(step)) <= 3
        assert differing(shown(page), twin.picture(step + 1)) > 30


def test_layer_switches(page, scene):
    twin = scene.following(lambda: scene.replay)
    page.get_by_label("Step").fill("20")
    page.get_by_text("Layers").click()
    for name in ("agents:blue", "roads", HOSTILE):
        page.get_by_label(name, exact=True).uncheck()
        before = twin.picture(20)
        twin.hide(name)
        assert differing(shown(page), twin.picture(20)) <= 3 < differing(shown(page), before)


def test_playing_the_chart_and_the_camera(page, scene):
    page.get_by_label("Speed").select_option("100")
    page.get_by_text("Play", exact=True).click()
    page.get_by_text("Step 60, {:g} : {:g}".format(*scene.replay.scores[-1])).wait_for()
    heights = page.locator("#chart polyline").evaluate_all("l => l.map((e) => e.points[60].y)")
    assert np.argsort(heights).tolist() == np.argsort(-scene.replay.scores[-1]).tolist()
    page.locator("#chart").click()
    page.get_by_text("Step 30,").wait_for()
    twin = scene.following(lambda: scene.replay)
    page.mouse.move(400, 300), page.mouse.down(), page.mouse.move(450, 330), page.mouse.up()
    page.mouse.wheel(0, -300)
    twin.camera = twin.camera.panned(50, 30).zoomed(np.exp(0.6), (450, 330))
    page.wait_for_timeout(200)
    assert differing(shown(page), twin.picture(30)) <= 3
    page.get_by_text("Fit", exact=True).click()
    assert differing(shown(page), scene.picture(30)) <= 3


def test_gliding_agrees_with_the_pictures(page, scene):
    found = page.evaluate("""async () => {
        const painter = new Painter(await unzipped(byId("content").textContent));
        return painter.node.map((_, agent) => painter.pose(agent, 12, 0.2));
    }""")
    poses = AgentPoses(scene.replay, 12, 0.2)
    assert np.abs([each["place"] for each in found] - poses.xy).max() < 1
    turns = np.array([each["turn"] for each in found])
    assert np.abs(np.column_stack([np.cos(turns), np.sin(turns)]) - poses.headings).max() < 0.02


def test_words_stay_words_and_a_phone_fits(page):
    assert page.title() == f"{HOSTILE} v b on {HOSTILE}"
    page.set_viewport_size({"width": 390, "height": 700})
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_two_games_inline_in_a_notebook(scene, browser):
    with browser.new_page(reduced_motion="reduce") as page:
        page.set_content(scene._repr_html_() + scene.replay._repr_html_())
        first, second = (page.frame_locator("iframe").nth(number) for number in (0, 1))
        second.get_by_text("Step 0,").wait_for()
        second.get_by_label("Step").fill("9")
        second.get_by_text("Step 9,").wait_for()
        assert first.locator("#readout").inner_text().startswith("Step 0,")
