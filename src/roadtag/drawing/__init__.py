"""What layers are written with. Nothing here makes pixels; `render` does."""

from roadtag.drawing.canvas import Canvas
from roadtag.drawing.frame import Frame
from roadtag.drawing.layer import Layer

__all__ = ["Canvas", "Frame", "Layer"]
