"""What a game gives the engine."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from roadtag.engine.layout import Block, Layout
from roadtag.errors import GameError

_TOTALS = "points payoff replans score opponent_score action_mask illegal_moves".split()
"""Events are counted beside these, in results and in infos."""


class Arc(NamedTuple):
    """A sensor's reach in metres, its field of view in radians, and whether buildings stop it."""

    range: float
    fov: float
    line_of_sight: bool = False


class TeamSpec(NamedTuple):
    """A team and its sensors."""

    name: str
    size: int
    arc_map: Arc
    agent_arc: Arc


@dataclass(frozen=True, eq=False)
class Game:
    """One or two teams, and the parts that run on them. `Scenario.game` makes one.

    Attributes:
        parts: The first is the game's own. It also has `setup`, `perceive` and `base_layout`.
        identity: Differs between two games whose states must not be exchanged.
    """

    name: str
    teams: tuple[TeamSpec, ...]
    parts: tuple[Any, ...]
    settings: Mapping[str, Any]
    identity: str

    @property
    def main(self) -> Any:
        """The game's own part, which holds its settings."""
        return self.parts[0]

    def _names(self, kind: str) -> tuple[str, ...]:
        names = [name for part in self.parts for name in getattr(part, kind)]
        require_distinct(kind, [*(_TOTALS if kind == "events" else ()), *names])
        return tuple(names)

    @property
    def events(self) -> tuple[str, ...]:
        """From event 1 on."""
        return self._names("events")

    @property
    def actions(self) -> tuple[str, ...]:
        """Those that follow the moves."""
        return self._names("actions")

    @property
    def even(self) -> bool:
        """Whether two teams have the same task and means, so that only luck tells them apart."""
        return self.main.symmetric and [team[1:] for team in self.teams] == [self.teams[0][1:]] * 2

    @property
    def sight_range(self) -> float:
        """The longest reach of any sensor that buildings stop."""
        arcs = [arc for team in self.teams for arc in (team.arc_map, team.agent_arc)]
        arcs += [arc for part in self.parts for arc in part.arcs()]
        return max((arc.range for arc in arcs if arc.line_of_sight), default=0.0)

    def layout(self, moves: int) -> Layout:
        """The observation's slices, where there are so many moves."""
        base: Layout = self.main.base_layout(moves)
        added = [each for part in self.parts for each in part.slices(moves).items()]
        require_distinct("slices", [*base, *(name for name, _ in added)])
        for name, _ in (each for each in added if isinstance(each[1][1], str)):
            raise GameError(f"The features of {name} should be a tuple. Is a comma missing?")
        mask = {"action_mask": Block(moves + len(self.actions), ("legal",))}
        blocks = {name: Block(int(slots), tuple(features)) for name, (slots, features) in added}
        return Layout(base.name, base.blocks | mask | blocks, self.settings)


def require_distinct(kind: str, names: list[str]) -> None:
    """Parts share one set of names."""
    for name in (name for number, name in enumerate(names) if name in names[:number]):
        raise GameError(
            f"Among this game's {kind}, something else is named {name!r} too. Rename it."
        )
