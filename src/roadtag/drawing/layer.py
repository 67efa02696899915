"""A named part of the scene."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from roadtag.drawing.canvas import Canvas, Mark
from roadtag.drawing.frame import Frame

Redraw = Literal["always", "once", "adding"]
Teams = Literal["together", "each", "own"]


@dataclass(slots=True)
class Layer:
    """Its fields may be changed at any time.

    Attributes:
        draw: `draw(canvas, frame)`.
        order: Higher layers cover lower ones.
        redraw: "always" draws each step anew; "once" draws the first step only, and that stays;
            with "adding", what each step draws stays.
        teams: With "each", `draw` is called for each team, which is then `frame.team`. "own" is
            the same, but a team's view leaves out its opponents'.
        visible: True, False, or the teams to show it for.
        colour: For marks that name none; by default the team's, or ink.
        opacity: Multiplies that of each mark.
        weight: Multiplies the width of each line.
        heavy: A page holds it only if it is visible, and not merely switched off.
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
        """The teams that it is drawn for in a view; None stands for all together."""
        if self.teams == "together":
            return (None,)
        return (viewer,) if viewer and self.teams == "own" else tuple(teams)

    def shows(self, team: str | None) -> bool:
        """Whether that part is switched on."""
        visible = self.visible
        return bool(visible) and (visible is True or team is None or team in visible)  # type: ignore[operator]

    def marks(self, frame: Frame) -> list[Mark]:
        """What it draws for a frame."""
        canvas = Canvas(frame.map)
        self.draw(canvas, frame)
        return canvas.marks
