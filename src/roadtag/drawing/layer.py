"""A named part of a scene."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from roadtag.drawing.canvas import Canvas, Mark
from roadtag.drawing.frame import Frame
from roadtag.errors import SettingsError

Redraw = Literal["always", "once", "adding"]
Teams = Literal["together", "each", "own"]


@dataclass(slots=True)
class Layer:
    """One part of a scene, such as its roads or its agents. Its fields may be changed at any time.

    Attributes:
        name: What `scene[name]`, `show` and `hide` call it.
        draw: A function `draw(canvas, frame)`, which draws one step.
        order: A layer with a higher order covers one with a lower order.
        redraw: With "always", each step is drawn anew. With "once", only the first step is drawn,
            and that stays, which is far quicker. With "adding", what each step draws stays.
        teams: With "together", `draw` is called once. With "each", it is called for each team,
            which is then `frame.team`. "own" is like "each", but a team's view leaves out the
            opponents' part.
        visible: True, False, or the names of the teams to show it for.
        colour: The colour of marks that name none. By default it is the team's, or else "ink".
        opacity: A factor on the opacity of each mark.
        weight: A factor on the width of each line.
        heavy: Whether an HTML page leaves the layer out while it is switched off, to stay small.
    """

    name: str
    draw: Callable[[Canvas, Frame], object]
    order: float = 75
    redraw: Redraw = "always"
    teams: Teams = "together"
    visible: bool | Collection[str] = True
    colour: str | None = None
    opacity: float = 1.0
    weight: float = 1.0
    heavy: bool = False

    def parts(self, teams: Collection[str], viewer: str | None) -> tuple[str | None, ...]:
        """Return those of `teams` that it is drawn for in `viewer`'s view; None means together."""
        if self.teams == "together":
            return (None,)
        return (viewer,) if viewer and self.teams == "own" else tuple(teams)

    def shows(self, team: str | None) -> bool:
        """Return whether the part for `team` is switched on; for None, whether any part is."""
        visible = self.visible
        return bool(visible) and (visible is True or team is None or team in visible)  # type: ignore[operator]

    def marks(self, frame: Frame) -> list[Mark]:
        """Call `draw` for `frame`. Return the marks that it drew."""
        canvas = Canvas(frame.map)
        self.draw(canvas, frame)
        return canvas.marks

    def index_error(self) -> SettingsError:
        """Return the error to raise when one of its marks names an edge or agent out of range."""
        return SettingsError(f"The layer {self.name!r} names no such edge or agent.")
