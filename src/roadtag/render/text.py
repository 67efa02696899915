"""Turn text into masks of pixels, in the DejaVu Sans font that comes with Matplotlib."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from roadtag.engine.records import Array


class TextMask(NamedTuple):
    """Some letters as bytes, with their corner's offset from the middle of the text's left end."""

    mask: Array
    left: float
    top: int


@lru_cache(maxsize=32)
def _font(size: float, bold: bool) -> ImageFont.FreeTypeFont:
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", name), size)


@lru_cache(maxsize=1024)
def _mask_and_length(words: str, size: float, bold: bool) -> tuple[TextMask, float]:
    font = _font(size, bold)
    left, top, right, bottom = map(int, font.getbbox(words, anchor="lm"))
    image = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(image).text((-left, -top), words, 255, font, "lm")
    return TextMask(np.array(image, np.uint8, ndmin=2), left, top), font.getlength(words)


@lru_cache(maxsize=1024)
def text_masks(words: str, size: float, bold: bool) -> tuple[list[TextMask], float]:
    """Return the masks that spell `words`, and their total length in pixels.

    Each digit has a mask of its own, so that a counter that keeps changing is still cached.
    """
    masks, length = [], 0.0
    for part in re.findall(r"\d|\D+", words):
        (mask, left, top), advance = _mask_and_length(part, size, bold)
        masks.append(TextMask(mask, length + left, top))
        length += advance
    return masks, length
