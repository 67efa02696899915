"""The window's list of keys and layers."""

import string

from roadtag.drawing import Canvas, Layer
from roadtag.drawing.palette import TEAM_COLOURS
from roadtag.render.captions import panel, shortened
from roadtag.render.renderer import Renderer

_KEYS = (
    ("space", "pause"),
    (",  .", "step back, step on"),
    ("-  +", "slower, faster"),
    ("drag", "pan; or the arrows"),
    ("wheel", "zoom; Home fits"),
    ("v", "each team's view"),
    ("shift", "a layer, team by team"),
)
_LEFT, _ROW, _TOP = -238, 19, -52
_SWITCHES = -52, -30


class Legend:
    """The panel that Tab opens. It lists the keys, and switches layers by letter or by click."""

    def __init__(self, scene: Renderer) -> None:
        self._scene, self.open = scene, False
        self._letters: dict[str, str] = {}

    def _rows(self) -> list[tuple[str, Layer]]:
        """Each layer's letter, from the top down. The layers most often switched choose first."""
        layers = list(self._scene)
        for layer in sorted(layers, key=lambda each: each.teams != "own" or not each.visible):
            if layer.name not in self._letters:
                taken = {"v", *self._letters.values()}
                letters = layer.name.lower() + string.ascii_lowercase
                free = (each for each in letters if each in string.ascii_lowercase)
                self._letters[layer.name] = next((each for each in free if each not in taken), "")
        return [(self._letters[layer.name], layer) for layer in reversed(layers)]

    def draw(self, canvas: Canvas, status: str) -> None:
        """Draw the panel in the top right corner of `canvas`, headed by `status`."""
        corner, rows = canvas.pinned(1, 1), self._rows()
        bottom = _TOP - _ROW * (len(rows) + len(_KEYS)) - 8 if self.open else -44
        corner.polygons(panel(_LEFT - 12, -10, -10, bottom), colour="panel", opacity=0.92)
        corner.text((_LEFT, -27), status, 12, 0)
        corner.text((-22, -27), "Tab: keys, layers", 12, 1, colour="muted")
        if not self.open:
            return
        lines = [(key, layer.name, layer.shows(None)) for key, layer in rows]
        for number, (key, words, on) in enumerate([*lines, *((*each, False) for each in _KEYS)]):
            height = _TOP - _ROW * number - 8 * (number >= len(rows))
            corner.text((_LEFT, height), key, 12, 0, True, colour="accent")
            left = _LEFT + (24 if number < len(rows) else 56)
            colour = "ink" if on else "muted"
            corner.text((left, height), shortened(words, 22), 12, 0, colour=colour)
        for number, (_, layer) in enumerate(rows):
            teams = () if layer.teams == "together" else self._scene.replay.members
            for team, left, colour in zip(teams, _SWITCHES, TEAM_COLOURS, strict=False):
                width = 0 if layer.shows(team) else 1
                corner.circle((left, _TOP - _ROW * number), 5.5, colour=colour, width=width)

    def key(self, name: str, shift: bool) -> None:
        """Handle the key `name`. With `shift`, a layer cycles from all teams to each alone."""
        self.open ^= name == "tab"
        teams = list(self._scene.replay.members)
        for layer in (layer for letter, layer in self._rows() if letter and letter == name):
            if shift and layer.teams != "together":
                turns = [teams, *([team] for team in teams)]
                shown = [team for team in teams if layer.shows(team)]
                layer.visible = turns[(turns.index(shown) + 1) % len(turns) if shown else 0]
            else:
                layer.visible = not layer.visible

    def click(self, pixel: tuple[int, int]) -> bool:
        """Handle a click at `pixel`. Return whether it was on the legend."""
        camera, rows = self._scene.camera, self._rows()
        x, y = (pixel[0] - camera.width) / camera.pixel_ratio, -pixel[1] / camera.pixel_ratio
        row = round((_TOP - y) / _ROW)
        if x < _LEFT - 12 or row >= (len(rows) + len(_KEYS)) * self.open:
            return False
        if row < 0:
            self.open = not self.open
        elif row < len(rows):
            layer = rows[row][1]
            switches = zip(self._scene.replay.members, _SWITCHES, strict=False)
            team = next((team for team, left in switches if abs(x - left) < 11), None)
            if team and layer.teams != "together":
                self._scene.switch(f"{layer.name}:{team}", not layer.shows(team))
            else:
                layer.visible = not layer.visible
        return True
