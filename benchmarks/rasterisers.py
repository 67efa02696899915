"""Frames a second with our rasteriser, with Skia and with Cairo, on the same marks.

python benchmarks/rasterisers.py [MAP...]

It needs `pip install skia-python pycairo`, and the system libraries that those need. Each library
takes the place of the kernels under the scene's own painter, so the layers and the cached
background are the same for all. A library keeps every path that it has built, skips the streets
that are out of sight, and is not charged for turning its four bytes a pixel into RGB. It strokes a
mark both as one path and line by line, and the quicker way counts.
"""

import sys
import time
from functools import lru_cache
from pathlib import Path

import cairo
import numpy as np
import skia
from matplotlib import get_data_path

import roadtag
from roadtag.drawing.palette import rgb
from roadtag.render.painter import Painter

SIZE, ROUNDS = (1280, 720), 5
ZOOMS = 1, 2, 4, 8, 16, 64


@lru_cache(maxsize=4)
def boxes_of(lines):
    """The lowest and the highest corner of each line."""
    return [each.reduceat(lines.points, lines.starts[:-1]) for each in (np.minimum, np.maximum)]


class LibraryPainter(Painter):
    """What Skia's painter and Cairo's share. With `joined`, a mark is stroked as one path."""

    def __init__(self, joined: bool) -> None:
        super().__init__(*SIZE)
        self.joined = joined
        self.paths_of = lru_cache(maxsize=512)(self.paths_of)

    def paths_of(self, lines):
        """A path for each line, and one of them all."""
        paths = [self.polyline(lines[number].tolist()) for number in range(len(lines))]
        return paths, self.join(paths)

    def blank(self, theme):
        red, green, blue = rgb("paper", theme)
        pixels = np.full(SIZE[::-1], 255 << 24 | red << 16 | green << 8 | blue, np.uint32)
        return pixels[..., None].view(np.uint8)

    def _paint_lines(self, brush, lines, chosen, places, headings, x, y, scale, unit, width):
        paths, whole = self.paths_of(lines)
        if len(chosen):
            (low, high), (across, down) = boxes_of(lines), self.size
            west_south = (-x - width) / unit, (y - down - width) / unit
            east_north = (across - x + width) / unit, (y + width) / unit
            in_sight = ((high[chosen] > west_south) & (low[chosen] < east_north)).all(axis=1)
            paths = [paths[number] for number in chosen[in_sight].tolist()]
            whole = self.join(paths) if self.joined else None
        origins = places * (scale, -scale) + (x, y)
        turns = (headings if len(headings) else np.tile((1.0, 0.0), (len(places), 1))) * unit
        matrices = np.column_stack([origins, turns])
        if len(places) > 100:  # These are the nodes' dots, most of which are out of sight.
            matrices = matrices[((origins > -width) & (origins - width < SIZE)).all(axis=1)]
        paths = [whole] if self.joined or not width else paths
        if width and len(lines.points) == 2 and not np.ptp(lines.points, axis=0).any():
            self.dots(matrices[:, :2].tolist(), width)
        else:
            self.draw(paths, matrices.tolist(), width / unit)
        return True

    def _paint_text(self, brush, text, places, x, y, unit):
        size, scale = text.size * self._pixel_ratio, self._camera.scale
        for east, north in places.tolist():
            left, middle = x + east * scale + text.x * unit, y - north * scale - text.y * unit
            self.write(text, size, left, middle + 0.35 * size)


class SkiaPainter(LibraryPainter):
    def begin(self, image, *rest):
        super().begin(image, *rest)
        self.surface = skia.Surface(image, skia.kBGRA_8888_ColorType, skia.kPremul_AlphaType)
        self.canvas, self.pen = self.surface.getCanvas(), skia.Paint(AntiAlias=True)
        self.pen.setStrokeCap(skia.Paint.kRound_Cap)
        self.pen.setStrokeJoin(skia.Paint.kBevel_Join)

    def _brush(self, colour, opacity):
        self.pen.setARGB(round(255 * opacity), *rgb(colour, self._theme))

    def polyline(self, points):
        return skia.Path.Polygon([skia.Point(*point) for point in points], False)

    def join(self, paths):
        whole = skia.Path()
        for path in paths:
            whole.addPath(path)
        return whole

    def draw(self, paths, matrices, width):
        self.pen.setStyle(skia.Paint.kStroke_Style if width else skia.Paint.kFill_Style)
        self.pen.setStrokeWidth(width)
        for x, y, cosine, sine in matrices:
            self.canvas.setMatrix(skia.Matrix.MakeAll(cosine, -sine, x, -sine, -cosine, y, 0, 0, 1))
            for path in paths:
                self.canvas.drawPath(path, self.pen)
        self.canvas.resetMatrix()

    def dots(self, centres, width):
        self.pen.setStyle(skia.Paint.kFill_Style)
        for x, y in centres:
            self.canvas.drawCircle(x, y, width / 2, self.pen)

    def write(self, text, size, x, y):
        blob, length = skia_text(text.words, size, text.bold)
        self.pen.setStyle(skia.Paint.kFill_Style)
        if length:
            self.canvas.drawTextBlob(blob, x - text.align * length, y, self.pen)


@lru_cache
def skia_font(size, bold):
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return skia.Font(
        skia.Typeface.MakeFromFile(str(Path(get_data_path(), "fonts/ttf", name))), size
    )


@lru_cache(maxsize=1024)
def skia_text(words, size, bold):
    font = skia_font(size, bold)
    return skia.TextBlob.MakeFromString(words, font), font.measureText(words)


class CairoPainter(LibraryPainter):
    def begin(self, image, *rest):
        super().begin(image, *rest)
        surface = cairo.ImageSurface.create_for_data(image, cairo.FORMAT_RGB24, *SIZE)
        self.pen = cairo.Context(surface)
        self.pen.set_antialias(cairo.ANTIALIAS_FAST)
        self.pen.set_tolerance(0.5)
        self.pen.set_line_cap(cairo.LINE_CAP_ROUND)
        self.pen.set_line_join(cairo.LINE_JOIN_BEVEL)

    def _brush(self, colour, opacity):
        self.pen.set_source_rgba(*(each / 255 for each in rgb(colour, self._theme)), opacity)

    def polyline(self, points):
        for point in points:
            self.pen.line_to(*point)
        return self.taken_path()

    def join(self, paths):
        for path in paths:
            self.pen.append_path(path)
        return self.taken_path()

    def taken_path(self):
        path = self.pen.copy_path()
        self.pen.new_path()
        return path

    def draw(self, paths, matrices, width):
        self.pen.set_line_width(width)
        for x, y, cosine, sine in matrices:
            self.pen.set_matrix(cairo.Matrix(cosine, -sine, -sine, -cosine, x, y))
            for path in paths:
                self.pen.append_path(path)
                self.pen.stroke() if width else self.pen.fill()
        self.pen.identity_matrix()

    def dots(self, centres, width):
        for x, y in centres:
            self.pen.arc(x, y, width / 2, 0, 2 * np.pi)
            self.pen.fill()

    def write(self, text, size, x, y):
        self.pen.select_font_face("DejaVu Sans", cairo.FONT_SLANT_NORMAL, int(text.bold))
        self.pen.set_font_size(size)
        self.pen.move_to(x - text.align * self.pen.text_extents(text.words).x_advance, y)
        self.pen.show_text(text.words)
        self.pen.new_path()


def scene_with(replay, painter):
    scene = replay.scene(size=SIZE)
    scene._painter = painter
    return scene


def still_rate(scene) -> float:
    """Every fifth step of the game, with the whole map in view and the background cached."""
    scene.camera, steps = None, range(0, scene.replay.steps, 5)
    scene.picture(0)
    start = time.process_time()
    for step in steps:
        scene.picture(step)
    return len(steps) / (time.process_time() - start)


def panning_rate(scene, zoom) -> float:
    """The camera moves in every frame, so that the background is painted every time."""
    scene.camera = None
    scene.camera = scene.camera.zoomed(zoom, (640, 360))
    start = time.process_time()
    for frame in range(10):
        scene.camera = scene.camera.panned(5, 3)
        scene.picture(100 + frame / 10)
    return 10 / (time.process_time() - start)


def main(*sources: str) -> None:
    print("| Map | Rasteriser | Still camera | Panning | Difference from ours |")
    print("|---" * 5 + "|")
    for city in map(roadtag.load_map, sources or ["la-serena"]):
        replay = roadtag.record_game("astar", "astar", map=city, team_size=10)
        painters = [("roadtag", Painter(*SIZE))]
        for name, kind in (("Skia", SkiaPainter), ("Cairo", CairoPainter)):
            painters += [(name, kind(joined)) for joined in (True, False)]
        scenes = [(name, scene_with(replay, painter)) for name, painter in painters]
        best = {name: np.zeros(1 + len(ZOOMS)) for name, _ in scenes}
        for _ in range(ROUNDS):
            for name, scene in scenes:
                rates = [still_rate(scene), *(panning_rate(scene, zoom) for zoom in ZOOMS)]
                best[name] = np.maximum(best[name], rates)
        ours = replay.scene(size=SIZE).picture(100).astype(int)
        for name, scene in dict(scenes).items():
            scene.camera = None
            picture = scene.picture(100)
            # The mean difference of a colour byte shows that the same picture was drawn.
            gap = np.abs(ours - (picture if name == "roadtag" else picture[..., 2::-1])).mean()
            still, *panning = best[name]
            print(f"| {city.name} | {name} | {still:,.0f} | {min(panning):.0f} | {gap:.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
