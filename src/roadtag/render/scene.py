"""The scene that users hold: a renderer that can also save files and open a window."""

from typing import Annotated

from pydantic import Field

from roadtag.errors import SettingsError
from roadtag.files import StrPath, atomic_write
from roadtag.render.renderer import Renderer
from roadtag.settings import Finite, Whole, checked

DEFAULT_SPEED = 6.0
Speed = Annotated[Finite, Field(ge=0.1, le=10_000)]


class Scene(Renderer):
    """A stack of named layers over one game, which gives pictures, files and a window.

    Get one from `replay.scene()` or `env.scene`. `scene["roads"]` is the `Layer` of that name, and
    iterating gives all layers from the bottom up. A notebook shows a scene inline. `size`,
    `viewer` and `theme` are also attributes, which may be assigned at any time.

    Args:
        replay: The game's `Replay`; or, for a game that is still going on, a function that
            returns its replay so far.
        size: The width and height of pictures, each from 64 to 4,096 pixels.
        viewer: A team's name, to show only what that team has sensed. None shows everything.
        theme: "dark" or "light".
        hide: Layers to switch off, such as "trails", or "trails:blue" for one team's part.
        show: Layers to switch on, named in the same way.

    Raises:
        SettingsError: The size is out of range, or the viewer, the theme or a layer is unknown.

    Example:
        >>> import roadtag
        >>> game = roadtag.record_game("random", "idle", map="grid:5", max_cycles=3)
        >>> scene = game.scene(size=(320, 240), viewer="red", hide=["trails"])
        >>> scene.picture(1.5).shape
        (240, 320, 3)
    """

    def save(
        self, path: StrPath, steps: tuple[int, int] | None = None, speed: float = DEFAULT_SPEED
    ) -> None:
        """Write a .png, .gif, .mp4, .html or .replay file.

        Args:
            path: The file, whose ending chooses the format. It appears only once it is complete.
            steps: The first and the last step to show; by default the whole game. A PNG shows the
                last of them, and a replay always holds the whole game.
            speed: How many steps a second a video or a page plays.

        Raises:
            SettingsError: The ending is unknown, or the steps or the speed are out of range.
            RoadtagError: ffmpeg could not write the video.
        """
        from roadtag.render.outputs import writer_for

        write, end = writer_for(path), self._checked_replay().steps
        first, last = checked("steps", steps or (0, end), tuple[Whole, Whole])
        if not 0 <= first <= last <= end:
            raise SettingsError(f"This game has steps 0 to {end}, not {first} to {last}.")
        speed = checked("speed", speed, Speed)
        with atomic_write(path) as file:
            write(self, file, range(first, last + 1), speed)

    def open(self, speed: float = DEFAULT_SPEED) -> None:
        """Play the game in a window, and return when the window is closed.

        Args:
            speed: How many steps a second it plays at first.

        Raises:
            RoadtagError: There is no display.
        """
        from roadtag.render.window import Window

        with Window(self, checked("speed", speed, Speed)) as window:
            window.run()

    def _repr_html_(self) -> str:
        from roadtag.render.page import as_iframe

        return as_iframe(self, DEFAULT_SPEED)
