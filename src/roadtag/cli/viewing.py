"""`roadtag play` and `roadtag replay`."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from roadtag.cli import options
from roadtag.cli.options import NAMES, Blue, Changes, Map, Scenario, given
from roadtag.errors import SettingsError
from roadtag.evaluation.single_game import LiveGame
from roadtag.render import Replay, Scene
from roadtag.render.scene import DEFAULT_SPEED, Speed
from roadtag.settings import checked

Out = Annotated[
    list[Path] | None,
    Option("--out", "-o", help="Write a .gif, .mp4, .png, .html or .replay instead. Repeatable."),
]
View = Annotated[str | None, Option(help="Show only what this team has sensed.")]
Hide = Annotated[list[str] | None, Option(help="Layers to hide, as in trails,arc_map:blue.")]
Show = Annotated[list[str] | None, Option(help="Layers to show, such as names.")]
Theme = Annotated[str, Option(help="The colours: dark or light.")]
Size = Annotated[str, Option(metavar="WxH", help="The picture's size in pixels.")]
Pace = Annotated[float, Option("--speed", help="How many steps to show in a second.")]
Steps = Annotated[
    str | None, Option(metavar="FIRST:LAST", help="Write only these steps. A PNG shows the last.")
]


def play_command(
    red: Annotated[str, Argument(help=f"Red's policy: human (you), {NAMES}.")],
    blue: Blue = None,
    scenario: Scenario = "ctf",
    city: Map = None,
    team_size: options.TeamSize = None,
    max_cycles: options.MaxCycles = None,
    seed: options.GameSeed = 0,
    changes: Changes = None,
    out: Out = None,
    view: View = None,
    hide: Hide = None,
    show: Show = None,
    theme: Theme = "dark",
    size: Size = "1280x720",
    speed: Pace = DEFAULT_SPEED,
    steps: Steps = None,
) -> None:
    """Watch a game in a window, play it yourself, or save it as a video."""
    _check(out, speed, steps)
    settings = given(changes, map=city, team_size=team_size, max_cycles=max_cycles)
    game = LiveGame([red, blue], scenario, seed, settings)
    scene = Scene(game.present, size=_size(size), viewer=view, theme=theme)
    # A policy's layers are not known until it has drawn.
    _switch(scene, hide, show, later=True)
    try:
        if out and not game.people:
            game.play_out()
            _switch(scene, hide, show)
        else:
            game.show(scene, speed)
    except SettingsError:
        out = None
        raise
    finally:
        # A game that failed or was cut short is still worth seeing.
        if game.present().steps:
            print(_outcome(game.present()))
            _write(scene, out, speed, steps)


def replay_command(
    file: Annotated[Path, Argument(help="A .replay file.")],
    out: Out = None,
    view: View = None,
    hide: Hide = None,
    show: Show = None,
    theme: Theme = "dark",
    size: Size = "1280x720",
    speed: Pace = DEFAULT_SPEED,
    steps: Steps = None,
) -> None:
    """Watch a recorded game in a window, or save it as a video."""
    _check(out, speed, steps)
    replay = Replay.load(file)
    scene = Scene(replay, size=_size(size), viewer=view, theme=theme)
    _switch(scene, hide, show)
    print(_outcome(replay))
    if out:
        _write(scene, out, speed, steps)
    else:
        scene.open(speed)


def _check(out: list[Path] | None, speed: float, steps: str | None) -> None:
    """Refuse wrong options before the game is played, so that it is not played in vain."""
    from roadtag.render.outputs import writer_for

    checked("speed", speed, Speed)
    for path in out or ():
        writer_for(path)
    if steps is not None and not (out and re.fullmatch(r"\d*(:\d*)?", steps)):
        raise SettingsError(f"--steps goes with --out, and reads like 100:250 (got {steps!r}).")


def _size(text: str) -> Any:
    if not (found := re.fullmatch(r"\s*(\d+)\s*[x×]\s*(\d+)\s*", text, re.I)):  # noqa: RUF001
        raise SettingsError(f"--size reads like 1280x720 (got {text!r}).")
    return found.groups()


def _switch(
    scene: Scene, hide: list[str] | None, show: list[str] | None, later: bool = False
) -> None:
    for names, on in ((hide, False), (show, True)):
        for name in filter(None, map(str.strip, ",".join(names or ()).split(","))):
            scene.switch(name, on, defer=later)


def _outcome(replay: Replay) -> str:
    text = repr(replay)[len("<Replay of ") : -1]
    return "".join(each if each.isprintable() else "\ufffd" for each in text)


def _write(scene: Scene, out: list[Path] | None, speed: float, steps: str | None) -> None:
    end, (first, colon, last) = scene.replay.steps, (steps or ":").partition(":")
    last = last if colon else first
    span = min(int(first or 0), end), min(int(last or end), end)
    for path in out or ():
        print(f"Writing {path}", file=sys.stderr)
        scene.save(path, span, speed)
