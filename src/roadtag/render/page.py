"""One HTML file that plays a game in a browser, with no network."""

import base64
import gzip
import html
import json
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment

from roadtag.drawing.canvas import one_line
from roadtag.drawing.palette import TEAM_COLOURS, THEMES, rgb
from roadtag.drawing.replay_data import ReplayData
from roadtag.engine.records import Array
from roadtag.render import draw_lists
from roadtag.render.line_encoding import encode_lines, encode_streets
from roadtag.render.poses import TURN_BIAS, TURN_FRACTION
from roadtag.render.renderer import Renderer
from roadtag.render.streets import streets_of

_SCRIPTS = "painter.js", "controls.js"
_SHARE_UNIT = 2.0**-14


def _changes(rows: Array) -> Any:
    """For each agent, the differences from step to step, which are small numbers."""
    return np.diff(rows, axis=0, prepend=0).T.tolist()


def _poses(replay: ReplayData, steps: range, metres: float) -> dict[str, Any]:
    """What the page's `pose` works from. Positions are rounded to so many `metres`."""
    rows = replay.agent_steps[steps.start : steps.stop]
    poses = {name: _changes(rows[name]) for name in ("node", "facing", "walked")}
    if not replay.is_mixed:
        return poses
    rows = replay.travel_steps[steps.start : steps.stop]
    units = dict.fromkeys(("x", "y", "reached_x", "reached_y"), metres)
    travel = [
        (unit, _changes(np.rint(rows[name] / unit).astype(np.int64)))
        for name, unit in (units | {"start": _SHARE_UNIT, "end": _SHARE_UNIT}).items()
    ]
    return poses | {"walked": _changes(rows["road"]), "travel": travel}


def _content(scene: Renderer, steps: range, speed: float) -> dict[str, Any]:
    replay, city, camera = scene.replay, scene.replay.map, scene.camera
    layers = [layer for layer in scene if layer.visible or not layer.heavy]
    drawn = draw_lists.encode_layers(scene, layers, steps)
    shapes, canonical = encode_streets(city), streets_of(city).canonical
    named = {row[6] for row in drawn["marks"]} | {layer["colour"] for layer in drawn["layers"]}
    names = sorted(named - {None} | THEMES[scene.theme].keys())
    return drawn | {
        "nodes": encode_lines(one_line(city.xy), shapes.unit).as_json(),
        "streets": shapes.as_json(),
        # How far back each edge's canonical edge is, which is a smaller number than its row.
        "canonical": (np.arange(len(canonical)) - canonical).tolist(),
        **_poses(replay, steps, shapes.unit),
        "scores": replay.scores[steps.start : steps.stop].T.tolist(),
        "firstStep": replay.first_step + steps.start,
        "teams": list(replay.members),
        "teamColours": TEAM_COLOURS,
        "colours": {name: "#" + bytes(rgb(name, scene.theme)).hex() for name in names},
        "camera": camera,
        "viewer": scene.viewer or "",
        "speed": speed,
        "turnFraction": TURN_FRACTION,
        "turnBias": TURN_BIAS,
    }


def as_html(scene: Renderer, steps: range, speed: float) -> str:
    """Return the page for these `steps` of a `scene`, which plays `speed` steps a second.

    Names that come from users are escaped in its HTML, and reach its script only as data.
    """
    replay, here = scene.replay, files(__package__) / "web"
    content = json.dumps(_content(scene, steps, speed), separators=(",", ":"))
    # JSON has no NaN or infinity, so they become null, and a mark that holds one is not drawn.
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


def as_iframe(scene: Renderer, speed: float) -> str:
    """Return the `scene`'s page in an iframe, which keeps it apart from the rest of a notebook."""
    page = html.escape(as_html(scene, range(scene.replay.steps + 1), speed))
    attributes = 'sandbox="allow-scripts" style="width: 100%; height: 620px; border: 0"'
    return f'<iframe title="roadtag" {attributes} srcdoc="{page}"></iframe>'
