"""The result of one game."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

Colour = Literal["red", "blue"]
COLOURS: tuple[Colour, Colour] = ("red", "blue")


@dataclass(frozen=True, slots=True)
class Forfeit:
    """Why a policy lost a game without finishing it.

    Two forfeits are equal if the same side failed in the same way at the same step.

    Attributes:
        side: The team that the policy played.
        reason: "error" if it raised or gave an invalid answer, "hang" if it ran out of time, or
            "crash" if its process died.
        step: The step of the game at which that happened, from 0.
        traceback: Where in the policy's code it happened.
        command: A shell command or a line of Python that plays the game again, with no time limit
            and where a debugger can reach it.
    """

    side: Colour
    reason: Literal["error", "hang", "crash"]
    step: int
    traceback: str = field(compare=False)
    command: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class GameResult:
    """The result of one game.

    Attributes:
        scenario: The scenario's name.
        map: The map's name.
        layout: The number of the game's start among those of its tournament, from 0.
        seed: `env.reset(seed=seed)` on the same map gives the same start.
        red: The name of red's policy.
        blue: The name of blue's policy. It is empty in a game for one team.
        red_totals: Red's `points`, how often each event happened to the team, and `replans` if the
            policy counts them. It is empty for a forfeited game.
        blue_totals: The same for blue.
        forfeit: Why the game was forfeited, or None.
        microseconds: The mean time of one agent's decision, for red and for blue. It plays no part
            when results are compared.
    """

    scenario: str
    map: str
    layout: int
    seed: int
    red: str
    blue: str
    red_totals: dict[str, float]
    blue_totals: dict[str, float]
    forfeit: Forfeit | None = None
    microseconds: tuple[float, float] = field(default=(0.0, 0.0), compare=False)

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
        """Red's total reward. Between equal teams, that is its lead in points."""
        if "payoff" in self.red_totals:
            return self.red_totals["payoff"]
        return self.red_totals["points"] - self.blue_totals["points"]

    @property
    def winner(self) -> Colour | None:
        """The team that won. It is None for a draw, and in a game for one team."""
        if not self.blue:
            return None
        if self.forfeit:
            return "blue" if self.forfeit.side == "red" else "red"
        lead = self.red_totals["points"] - self.blue_totals["points"]
        return None if not lead else "red" if lead > 0 else "blue"


def mean_totals(policy: str, games: Iterable[GameResult]) -> dict[str, float]:
    """Return the mean of each of a policy's totals, and of its `microseconds`, over some games."""
    columns = defaultdict(list)
    for game in games:
        for name, totals, microseconds in game.sides:
            if name == policy and totals:
                for key, value in (totals | {"microseconds": microseconds}).items():
                    columns[key].append(value)
    return {key: fmean(values) for key, values in columns.items()}
