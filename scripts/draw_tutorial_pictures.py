"""Follow docs/tutorial.md, and copy the pictures that it makes to docs/images.

`make pictures` runs this. It takes a few minutes, most of them training. It prints what the reader
would see, so that the tables and figures in the tutorial can be brought up to date with it.
"""

import contextlib
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parent.parent / "docs"
PICTURES = "game.png", "red-view.png", "town.png", "run/curve.png"
LARGEST = 900, 700
# The tutorial's other commands install roadtag or open a window.
COMMANDS = "roadtag map ", "roadtag train "


def follow_tutorial():
    text, names = (DOCS / "tutorial.md").read_text("utf-8"), {"__name__": "__main__"}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(compile(code, "tutorial.md", "exec"), names)
        elif language == "sh" and code.startswith(COMMANDS):
            subprocess.run([sys.executable, "-m", *shlex.split(code)], check=True)


def keep_small_copy(path):
    picture = Image.open(path).convert("RGB")
    picture.thumbnail(LARGEST, Image.Resampling.LANCZOS)
    # A palette of 256 colours makes the file several times smaller.
    picture = picture.quantize(method=Image.Quantize.FASTOCTREE)
    picture.save(DOCS / "images" / path.name, optimize=True)


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    follow_tutorial()
    for name in PICTURES:
        keep_small_copy(Path(name))
