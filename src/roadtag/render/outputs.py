"""The files that a scene can be saved as."""

from collections.abc import Callable
from pathlib import Path

from PIL import Image

from roadtag.errors import SettingsError, unknown
from roadtag.files import StrPath, atomic_write
from roadtag.render import page, video
from roadtag.render.replay import SUFFIX
from roadtag.render.replay_files import replay_bytes
from roadtag.render.scene import Scene

Writer = Callable[[Scene, Path, range, float], None]


def _png(scene: Scene, path: Path, steps: range, speed: float) -> None:
    image = Image.fromarray(scene.picture(steps[-1]))
    with atomic_write(path) as file:
        image.save(file, "PNG")


def _html(scene: Scene, path: Path, steps: range, speed: float) -> None:
    text = page.as_html(scene, steps, speed)
    with atomic_write(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def _replay(scene: Scene, path: Path, steps: range, speed: float) -> None:
    content = replay_bytes(scene.replay, scene)
    with atomic_write(path) as file:
        file.write(content)


_WRITERS = {".gif": video.gif, ".mp4": video.mp4, ".png": _png, ".html": _html, SUFFIX: _replay}


def writer_for(path: StrPath) -> Writer:
    """By the file's ending."""
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise SettingsError(f"{path}: {unknown('ending', suffix, _WRITERS)}")
    if Path(path).expanduser().is_dir():
        raise SettingsError(f"{path} is a folder.")
    return _WRITERS[suffix]
