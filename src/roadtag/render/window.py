"""A window on a scene: its clock, its camera and its keys."""

import math
import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol, Self

from roadtag.drawing import Canvas
from roadtag.errors import RoadtagError
from roadtag.render.camera import Camera
from roadtag.render.legend import Legend
from roadtag.render.renderer import Renderer

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
# Another package may install pygame over pygame-ce, so only what both have is used here.
import pygame
from pygame._sdl2 import video

_FRAMES_A_SECOND = 60
_PAN_PIXELS, _ZOOM = 12, 1.15
_DRAG_PIXELS = 5
"""A press that moves less than this is a click."""
_KEYS_AHEAD = 8
_SLOWEST, _FASTEST = 0.25, 4096
_PANS = {
    pygame.K_LEFT: (1, 0),
    pygame.K_RIGHT: (-1, 0),
    pygame.K_UP: (0, 1),
    pygame.K_DOWN: (0, -1),
}


class Closed(BaseException):
    """The window was closed. It is no `Exception`, so that it is never taken for a policy's."""


class Prompt(Protocol):
    """Asks a person for moves. While it does, it gets the keys and clicks first."""

    def draw(self, canvas: Canvas) -> None:
        """Draw the choices on `canvas`."""

    def key(self, name: str) -> bool:
        """Handle the key `name`. Return whether it meant anything here."""

    def click(self, pixel: tuple[int, int]) -> None:
        """Handle a click on the map at `pixel`."""


class Window:
    """A window that plays a `scene` at `speed` steps a second. Close it, or use `with`.

    Attributes:
        time: The step being shown. It has a fraction while agents move between two steps.
        view_locked: Whether a person is playing, so that changing the view would be cheating.
    """

    def __init__(self, scene: Renderer, speed: float) -> None:
        self.scene, self.speed = scene, speed
        self.time, self.paused, self.view_locked = 0.0, False, False
        self._legend, self._clock = Legend(scene), pygame.time.Clock()
        self._single_steps, self._dragged, self._shown = 0, 0.0, None
        self._prompt: Prompt | None = None
        self._typed_ahead: deque[str] = deque(maxlen=_KEYS_AHEAD)
        with suppress(pygame.error):
            pygame.display.init()
        driver = pygame.display.get_driver() if pygame.display.get_init() else None
        # Without a display, SDL silently falls back on a driver that shows nothing.
        if not driver or (
            driver in ("dummy", "offscreen") and not os.environ.get("SDL_VIDEODRIVER")
        ):
            raise RoadtagError(
                "There is no display to open a window on. Write a file instead, with "
                '--out game.html or scene.save(), or use render_mode="rgb_array".'
            )
        self._window = video.Window(f"roadtag: {scene.replay.map.name}", scene.size, resizable=True)
        self._renderer = video.Renderer(self._window, accelerated=0)
        pygame.key.set_repeat(350, 40)

    def close(self) -> None:
        """Close the window."""
        self.__dict__.pop("_renderer", None)  # SDL needs it freed before its window.
        self._window.destroy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        self.close()
        return kind is Closed

    def run(self, advance: Callable[[], bool] = lambda: False) -> None:
        """Play until the window is closed. `advance()` adds a step, or else returns False."""
        while True:
            self._tick(advance)

    def catch_up(self) -> None:
        """Animate the game's latest step. While the window is paused, this does not return."""
        last = self.scene.replay.steps
        self.time = min(max(self.time, last - 1), last)
        self._tick(lambda: False)
        while self.time < last or (self.paused and not self._single_steps):
            self._tick(lambda: False, hold=True)

    def ask(self, prompt: Prompt, done: Callable[[], bool]) -> None:
        """Show the latest step with a `prompt`, until `done()` says that the person has chosen."""
        self._prompt, self.time, self._shown = prompt, self.scene.replay.steps, None
        try:
            while self._typed_ahead and not done():
                prompt.key(self._typed_ahead.popleft())
            while not done():
                self._show()
                self._clock.tick(_FRAMES_A_SECOND)
                self._handle_events(done)
        finally:
            self._prompt, self._shown = None, None

    def _tick(self, advance: Callable[[], bool], hold: bool = False) -> None:
        """Show one frame. With `hold`, a single step that can't be taken yet is kept for later."""
        seconds = min(self._clock.tick(_FRAMES_A_SECOND) / 1000, 0.1)
        self._handle_events()
        wanted = self.time + seconds * self.speed
        if self.paused:  # The agents finish their move, so a pause always rests on a whole step.
            wanted = min(wanted, math.ceil(self.time))
            if self._single_steps and wanted == math.ceil(self.time):
                wanted += 1
        while wanted > self.scene.replay.steps and advance():
            self._handle_events()
            if self.paused:
                wanted = min(wanted, self.scene.replay.steps)
        last = self.scene.replay.steps
        if self._single_steps and math.ceil(self.time) < min(wanted, last):
            self._single_steps -= 1
        elif not hold:
            self._single_steps = 0
        self.time = min(wanted, last)
        self._show()

    def _show(self) -> None:
        scene = self.scene
        state = self.time, scene.replay.lineage, scene.camera
        if state == self._shown:
            return
        self._shown, overlay = state, Canvas(scene.replay.map)  # type: ignore[assignment]
        if self._prompt:
            self._prompt.draw(overlay)
        self._legend.draw(overlay, "Paused" if self.paused else f"{self.speed:g} steps/s")
        pixels = scene.picture(self.time, overlay.marks)
        picture = pygame.image.frombuffer(pixels.data, scene.size, "RGB")
        video.Texture.from_surface(self._renderer, picture).draw(dstrect=picture.get_rect())
        self._renderer.present()

    def _handle_events(self, done: Callable[[], bool] = lambda: False) -> None:
        """Handle input until `done()`. Any later keys are left for the next turn."""
        while not done() and (event := pygame.event.poll()):
            if event.type != pygame.MOUSEMOTION:
                self._shown = None
            if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
                raise Closed
            if event.type == pygame.KEYDOWN:
                self._handle_key(event)
            elif event.type == pygame.WINDOWSIZECHANGED:
                width, height = (min(max(side, 64), 4096) for side in self._window.size)
                self.scene.size = width, height
            else:
                self._handle_mouse(event)

    def _handle_mouse(self, event: pygame.event.Event) -> None:
        if event.type == pygame.MOUSEWHEEL:
            self._zoom(_ZOOM**event.y, pygame.mouse.get_pos())
        elif event.type == pygame.MOUSEBUTTONDOWN:
            self._dragged = 0
        elif event.type == pygame.MOUSEMOTION and any(event.buttons):
            self._dragged += math.hypot(*event.rel)
            self.scene.camera = self.scene.camera.panned(*event.rel)
        elif event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT:
            on_the_map = self._dragged < _DRAG_PIXELS and not self._legend.click(event.pos)
            if on_the_map and self._prompt:
                self._prompt.click(event.pos)

    def _zoom(self, factor: float, pixel: tuple[float, float]) -> None:
        camera = self.scene.camera.zoomed(factor, pixel)
        whole = Camera.fitting(self.scene.replay.map, *self.scene.size)
        if 0.1 < camera.scale / whole.scale < 5000:
            self.scene.camera = camera

    def _handle_key(self, event: pygame.event.Event) -> None:
        scene, name = self.scene, pygame.key.name(event.key).strip("[]")
        typed = event.unicode if event.unicode and event.unicode in "+-=.,0123456789" else name
        if self._prompt and self._prompt.key(typed):
            return
        if name == "escape":
            raise Closed
        if self.view_locked and (typed.isdecimal() or name in ("return", "enter")):
            self._typed_ahead.append(typed)
        elif event.key in _PANS:
            scene.camera = scene.camera.panned(*(_PAN_PIXELS * way for way in _PANS[event.key]))
        elif name in ("page up", "page down"):
            middle = scene.size[0] / 2, scene.size[1] / 2
            self._zoom(_ZOOM if name == "page up" else 1 / _ZOOM, middle)
        elif name == "home":
            scene.camera = None
        elif name == "space":
            self.paused = not self.paused
        elif typed in ("+", "=", "-"):
            self.speed = min(max(self.speed * (0.5 if typed == "-" else 2), _SLOWEST), _FASTEST)
        elif typed == "." and not self._prompt:
            self.paused, self._single_steps = True, self._single_steps + 1
        elif typed == "," and not self._prompt:
            self.paused, self.time = True, max(math.ceil(self.time) - 1, 0)
        elif name == "v" and not self.view_locked:
            views = [None, *scene.replay.members]
            scene.viewer = views[(views.index(scene.viewer) + 1) % len(views)]
        else:
            self._legend.key(name, bool(event.mod & pygame.KMOD_SHIFT))
