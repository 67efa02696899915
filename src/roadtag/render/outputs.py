"""The kinds of file that a scene can be saved as."""

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from roadtag.errors import SettingsError, unknown
from roadtag.files import StrPath
from roadtag.render import page, video
from roadtag.render.renderer import Renderer
from roadtag.render.replay_files import SUFFIX, replay_bytes

Writer = Callable[[Renderer, BinaryIO, range, float], None]
"""It takes the scene, the open file, the steps to show, and the speed in steps a second."""


def _png(scene: Renderer, file: BinaryIO, steps: range, speed: float) -> None:
    Image.fromarray(scene.picture(steps[-1])).save(file, "PNG")


def _html(scene: Renderer, file: BinaryIO, steps: range, speed: float) -> None:
    file.write(page.as_html(scene, steps, speed).encode(errors="backslashreplace"))


def _replay(scene: Renderer, file: BinaryIO, steps: range, speed: float) -> None:
    file.write(replay_bytes(scene.replay, scene))


_WRITERS = {".gif": video.gif, ".mp4": video.mp4, ".png": _png, ".html": _html, SUFFIX: _replay}


def writer_for(path: StrPath) -> Writer:
    """Return the writer for the ending of `path`, or raise SettingsError if there is none."""
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise SettingsError(f"{path}: {unknown('ending', suffix, _WRITERS)}")
    if Path(path).expanduser().is_dir():
        raise SettingsError(f"{path} is a folder.")
    return _WRITERS[suffix]
