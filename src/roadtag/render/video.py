"""GIF and MP4. Frames go to ffmpeg as they are drawn, so a long game needs no more memory."""

import math
import shutil
import signal
import subprocess
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import numpy as np

from roadtag.errors import RoadtagError, SettingsError
from roadtag.render.renderer import Renderer

# A GIF counts in hundredths of a second, so its rate divides 100.
GIF_RATE, MP4_RATE = 20, 30
MAX_FRAMES = 500_000
_PALETTE_FRAMES = 16


def _times(steps: range, speed: float, rate: int) -> list[float]:
    """The step to draw in each video frame. The last step is held for a second."""
    count = math.ceil((len(steps) - 1) * rate / speed)
    if count > MAX_FRAMES:
        raise SettingsError(
            f"That is over {MAX_FRAMES:,} frames. Raise the speed, or take fewer steps."
        )
    return [steps[0] + round(n * speed / rate, 9) for n in range(count)] + [steps[-1]] * rate


def _encode(scene: Renderer, times: Iterable[float], rate: int, more: Sequence[str | Path]) -> None:
    from imageio_ffmpeg import get_ffmpeg_exe

    source = f"-f rawvideo -pix_fmt rgb24 -s {scene.size[0]}x{scene.size[1]} -r {rate} -i -"
    command = [get_ffmpeg_exe(), "-v", "error", *source.split(), *more]
    # Its error messages come through a pipe, since on a full disk a log file would stay empty.
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as ffmpeg,
        ThreadPoolExecutor(1) as reader,
    ):
        assert ffmpeg.stdin
        assert ffmpeg.stderr
        log = reader.submit(ffmpeg.stderr.read)
        with suppress(BrokenPipeError), ffmpeg.stdin:
            for time in times:
                ffmpeg.stdin.write(scene.picture(time).data)
    if status := ffmpeg.returncode:
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        cause = log.result().decode(errors="replace").strip()
        raise RoadtagError(f"ffmpeg failed to write {more[-1]} ({ending}). {cause:.500}".strip())


def _copy(made: Path, file: BinaryIO) -> None:
    with made.open("rb") as source:
        shutil.copyfileobj(source, file)


def gif(scene: Renderer, file: BinaryIO, steps: range, speed: float) -> None:
    """Write a GIF. With one palette and no dithering, a frame stores only what has changed."""
    times = _times(steps, speed, GIF_RATE)
    with TemporaryDirectory() as folder:
        palette, made = Path(folder, "palette.png"), Path(folder, "made.gif")
        samples = np.linspace(steps[0], steps[-1], _PALETTE_FRAMES).tolist()
        _encode(scene, samples, GIF_RATE, ["-vf", "palettegen=max_colors=128", palette])
        use = "paletteuse=dither=none:diff_mode=rectangle"
        _encode(scene, times, GIF_RATE, ["-i", palette, "-lavfi", use, made])
        _copy(made, file)


def mp4(scene: Renderer, file: BinaryIO, steps: range, speed: float) -> None:
    """Write H.264 in the form that browsers and slides play, which needs an even size."""
    options = "-vf crop=trunc(iw/2)*2:trunc(ih/2)*2 -c:v libx264 -preset veryfast -crf 20"
    options += " -pix_fmt yuv420p -movflags +faststart"
    with TemporaryDirectory() as folder:
        made = Path(folder, "made.mp4")
        _encode(scene, _times(steps, speed, MP4_RATE), MP4_RATE, [*options.split(), made])
        _copy(made, file)
