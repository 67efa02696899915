"""What layers are written with. A layer only lists shapes, and `roadtag.render` paints them."""

from roadtag.drawing.canvas import Canvas
from roadtag.drawing.frame import Frame
from roadtag.drawing.layer import Layer

__all__ = ["Canvas", "Frame", "Layer"]
