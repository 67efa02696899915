"""The record of one game."""

from dataclasses import dataclass, field
from typing import Literal

Colour = Literal["red", "blue"]
COLOURS: tuple[Colour, Colour] = ("red", "blue")


@dataclass(frozen=True, slots=True)
class Forfeit:
    """Why a game was given up. Two are equal if the same side failed in the same way."""

    side: Colour
    reason: Literal["error", "hang", "crash"]
    step: int
    traceback: str = field(compare=False)
    command: str = field(default="", compare=False)
    """Plays the game again, with no time limit and where a debugger can reach it."""


@dataclass(frozen=True, slots=True)
class Game:
    """One game. `env.reset(seed=seed)` on its map gives its layout."""

    scenario: str
    map: str
    layout: int
    seed: int
    red: str
    blue: str
    """Empty in a game for one team."""
    red_totals: dict[str, float]
    """Points, how often each event happened to the team, and `replans` if it counts them.
    Empty for a forfeited game."""
    blue_totals: dict[str, float]
    forfeit: Forfeit | None = None
    microseconds: tuple[float, float] = field(default=(0.0, 0.0), compare=False)
    """For each of red's decisions, and of blue's. Timings play no part in equality."""

    @property
    def sides(self) -> list[tuple[str, dict[str, float], float]]:
        """Red's policy, totals and microseconds, then blue's."""
        red, blue = self.microseconds
        return [(self.red, self.red_totals, red), (self.blue, self.blue_totals, blue)]

    @property
    def loser_by_forfeit(self) -> str | None:
        """The policy that forfeited, if one did."""
        return getattr(self, self.forfeit.side) if self.forfeit else None

    @property
    def payoff(self) -> float:
        """Red's total reward. Unless the totals say otherwise, that is its lead."""
        if "payoff" in self.red_totals:
            return self.red_totals["payoff"]
        return self.red_totals["points"] - self.blue_totals["points"]

    @property
    def winner(self) -> Colour | None:
        """None for a draw, and in a game for one team."""
        if not self.blue:
            return None
        if self.forfeit:
            return "blue" if self.forfeit.side == "red" else "red"
        lead = self.red_totals["points"] - self.blue_totals["points"]
        return None if not lead else "red" if lead > 0 else "blue"
