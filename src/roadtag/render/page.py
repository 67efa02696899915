"""One HTML file that plays a game. It fetches nothing."""

import base64
import gzip
import html
import json
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment

from roadtag.drawing.palette import TEAM_COLOURS, THEMES, rgb
from roadtag.maps.lines import Lines
from roadtag.render import draw_lists
from roadtag.render.packing import pack, pack_streets
from roadtag.render.scene import Scene
from roadtag.render.stance import BIAS, TURNING
from roadtag.render.streets import streets_of

_SCRIPTS = "painter.js", "controls.js"


def _content(scene: Scene, steps: range, speed: float) -> dict[str, Any]:
    replay, camera = scene.replay, scene.camera
    city, moments = replay.map, replay.moments[steps.start : steps.stop]
    drawn = draw_lists.bind(
        scene, (each for each in scene if each.visible or not each.heavy), steps
    )
    shapes, twins = pack_streets(city), streets_of(city).twins
    named = {row[6] for row in drawn["marks"]} | {layer["colour"] for layer in drawn["layers"]}
    colours = sorted(named - {None} | THEMES[scene.theme].keys())
    return drawn | {
        "nodes": draw_lists.as_json(
            pack(Lines(city.xy, np.array([0, city.num_nodes])), shapes.unit)
        ),
        "streets": draw_lists.as_json(shapes),
        "twins": (np.arange(len(twins)) - twins).tolist(),
        **{
            name: np.diff(moments[name], axis=0, prepend=0).T.tolist()
            for name in ("node", "facing", "walked")
        },
        "scores": replay.scores[steps.start : steps.stop].T.tolist(),
        "firstStep": replay.first_step + steps.start,
        "teams": list(replay.members),
        "teamColours": TEAM_COLOURS,
        "colours": {
            name: "#{:02x}{:02x}{:02x}".format(*rgb(name, scene.theme)) for name in colours
        },
        "camera": camera,
        "viewer": scene.viewer or "",
        "speed": speed,
        "turning": TURNING,
        "bias": BIAS,
    }


def as_html(scene: Scene, steps: range, speed: float) -> str:
    """The whole page. Users' words are escaped in its HTML, and are data to its script."""
    replay, here = scene.replay, files(__package__) / "web"
    content = json.dumps(_content(scene, steps, speed), separators=(",", ":"))
    # JSON has no word for these, and a mark that holds one is not drawn.
    content = json.dumps(json.loads(content, parse_constant=lambda _: None), separators=(",", ":"))
    template = Environment(autoescape=True).from_string((here / "page.html").read_text("utf-8"))
    return template.render(
        title=f"{' v '.join(replay.players)} on {replay.map.name}",
        teams=list(replay.members),
        theme=THEMES[scene.theme],
        scheme=scene.theme,
        content=base64.b64encode(gzip.compress(content.encode(), 7, mtime=0)).decode(),
        script="\n".join((here / name).read_text("utf-8") for name in _SCRIPTS),
    )


def in_a_frame(scene: Scene, speed: float) -> str:
    """For a notebook, where the page gets a document of its own."""
    page = html.escape(as_html(scene, range(scene.replay.steps + 1), speed))
    style = "width: 100%; height: 620px; border: 0"
    return (
        f'<iframe title="roadtag" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
    )
