"""Words as masks of pixels."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from roadtag.engine.records import Array


class Piece(NamedTuple):
    """A mask, and its corner's offset from the middle of the left end of the words."""

    mask: Array
    left: float
    top: int


@lru_cache(maxsize=32)
def _font(size: float, bold: bool) -> ImageFont.FreeTypeFont:
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", name), size)


@lru_cache(maxsize=1024)
def _piece(words: str, size: float, bold: bool) -> tuple[Piece, float]:
    font = _font(size, bold)
    left, top, right, bottom = map(int, font.getbbox(words, anchor="lm"))
    image = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(image).text((-left, -top), words, 255, font, "lm")
    return Piece(np.array(image, np.uint8, ndmin=2), left, top), font.getlength(words)


@lru_cache(maxsize=1024)
def set_words(words: str, size: float, bold: bool) -> tuple[list[Piece], float]:
    """The pieces and their whole length. Digits are set one by one, so a clock costs no more
    than a label."""
    pieces, length = [], 0.0
    for part in re.findall(r"\d|\D+", words):
        (mask, left, top), advance = _piece(part, size, bold)
        pieces.append(Piece(mask, length + left, top))
        length += advance
    return pieces, length
