"""The state that a part adds to a game, and who may read it."""

from collections.abc import Collection, Sequence
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np

from roadtag.errors import GameError


class Sizes(NamedTuple):
    """What the shapes of fields depend on. `Part.fields` is given one."""

    agents: int
    """The number of agents in a game."""
    teams: tuple[int, ...]
    """The number of agents in each team, so `len(sizes.teams)` is the number of teams."""
    nodes: int
    """The number of nodes of the largest map."""
    memories: int
    """The number of teams or, with a radio, of teams and agents. `agent.memory` is an index."""


class Field(NamedTuple):
    """An array of state, which the engine allocates, zeroes at a reset, copies and records."""

    shape: tuple[int, ...]
    """Its shape in one game. The engine adds a first axis over games."""
    dtype: Any
    """A NumPy dtype, or a `record`."""
    known_to: Literal["all", "team", "agent"] | Collection[str] = ()
    """Whose policies may read it: nobody's by default, all teams', or those of the teams listed.
    With "team" or "agent" it has a row for each agent, which only that agent's team, or only that
    agent, knows."""
    replayed: Literal["always", "once", "never"] = "always"
    """When a replay keeps it. "once" is for what only the start writes, and "never" is for working
    space."""
    writable: bool = False
    """Whether those who know it may write it too."""
    sent_to: str = ""
    """With "agent", the name of an (agents, agents) field of bools. Where its `[i, j]` is true,
    agent j knows agent i's row too."""
    internal: bool = False
    """Whether it is the game's own form of what each team knows. Policies then get it only through
    `Scenario.team_info`, and `check_game` does not take it for a secret."""


def check_field(name: str, field: Field, agents: int, teams: Sequence[str]) -> None:
    """Raise `GameError` if a field cannot be held, or cannot be shown as it says."""
    by_agent = field.known_to in ("team", "agent")
    if not name.isidentifier() or name.startswith("_") or np.dtype(field.dtype).hasobject:
        raise GameError(f"The field {name!r} needs a Python name, and numbers for its dtype.")
    if isinstance(field.shape, tuple) and not all(isinstance(n, Integral) for n in field.shape):
        raise GameError(f"The shape of {name} should hold whole numbers, not {field.shape}.")
    if not isinstance(field.shape, tuple) or (by_agent and field.shape[:1] != (agents,)):
        raise GameError(f"The shape of {name} should be a tuple{', agents first' * by_agent}.")
    if not (by_agent or field.known_to == "all" or set(field.known_to) <= set(teams)):
        raise GameError(f'{name}: known_to is "all", "team", "agent", or a list from {teams}.')
    if field.replayed not in ("always", "once", "never"):
        raise GameError(f'{name}: replayed is "always", "once" or "never".')
    if field.sent_to and field.known_to != "agent":
        raise GameError(f'{name}: sent_to goes with known_to="agent".')
