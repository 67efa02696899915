"""Forage: its settings, its state and how it is drawn."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
import pydantic

from roadtag import kit
from roadtag.games.forage import rules, senses
from roadtag.games.forage import state as game
from roadtag.games.forage.state import KINDS, PLAYERS, Forage
from roadtag.kit import Array, Block, Canvas, Field, Frame, Layer

MAX_AGENTS = 100
Share = Annotated[kit.Finite, pydantic.Field(ge=0, le=1)]
# Okabe and Ito's colours. Each kind also has its own place round the node.
_COLOURS = "#999999", "#009e73", "#56b4e9", "#f0e442", "#cc79a7", "#e69f00"


class Channel(kit.Settings):
    """The team's broadcasts."""

    range: kit.Range = math.inf
    loss: Share = 0.0


def _stones(canvas: Canvas, frame: Frame) -> None:
    heaps = frame.state["heaps"]
    nodes = frame.sensed.nodes if frame.viewer else np.flatnonzero(heaps.any(axis=1))
    for kind, colour in enumerate(_COLOURS):
        corner = 5 * math.cos(kind * math.tau / KINDS), 5 * math.sin(kind * math.tau / KINDS)
        there = canvas.at(frame.map.xy[nodes[heaps[nodes, kind] > 0]], pixels=True)
        there.line([corner, corner], colour=colour, width=7)


def _levels(canvas: Canvas, frame: Frame) -> None:
    for number, level in enumerate(frame.state["foragers"]["level"][:PLAYERS].tolist()):
        canvas.riding([number], pixels=True).text((0, 18), level, 12, bold=True)


def _key(canvas: Canvas, frame: Frame) -> None:
    corner, carried = canvas.pinned(0, 1), frame.state["foragers"]["stones"].sum(axis=0).tolist()
    for kind, (name, colour) in enumerate(zip(game.STONES, _COLOURS, strict=True)):
        height = -126 - 19 * kind
        corner.line([(29, height)] * 2, colour=colour, width=9)
        corner.text((44, height), f"{name}: {carried[kind]} carried", 12, 0, colour="muted")


class ForageScenario(kit.Scenario):
    """Six agents gather stones for rituals that raise their level. The rest are helpers, whom the
    coordinator, red_0, recruits. They learn of each other only through broadcasts.

    Actions: moves; then take and drop for each stone, ritual, recruit, and three words to say.
    Observations: the common slices without the team's memory, `forager`, `stones` and `heard`.
    Rewards: 1 for each level that an agent gains.
    Ending: terminated when all six are at level 8; truncated at step 2,000.
    """

    density: Annotated[kit.Finite, pydantic.Field(ge=0, le=20)] = 0.1
    regrowth: Share = 0.005
    broadcast: Channel = Channel()
    map: Any = "grid:20"
    team_size: kit.TeamSizes = kit.TeamSizes(red=12, blue=12)
    arc_map: kit.ArcSettings = kit.ArcSettings(fov=2.0)
    agent_arc: kit.ArcSettings = kit.ArcSettings(fov=2.0)
    roads_known: bool = True
    max_cycles: kit.Cycles = 2000

    name = "forage"
    teams = ("red",)
    shared_memory = False
    requires = {"teams": teams, "roads_known": True}
    baseline = "shared-inventory"
    events = game.EVENTS
    actions = game.ACTIONS
    layers = (
        Layer("stones", _stones, 55),
        Layer("levels", _levels, 73),
        kit.flashes({"levels": "level up", "recruits": ""}),
        Layer("key", _key, 91),
    )
    start = rules.start
    rule = rules.apply_rules
    allow = senses.look_and_allow
    observe = senses.observe

    @pydantic.model_validator(mode="after")
    def _six_and_helpers(self) -> Self:
        if not PLAYERS <= self.team_size.red <= MAX_AGENTS:
            raise ValueError(
                f"team_size counts the six and the helpers, so it is 6 to {MAX_AGENTS}"
            )
        return self

    def own_parts(self) -> list[kit.Part]:
        """A draft holds the stones and the level, one more number, and two for each agent."""
        values = game.STAMPED + 1 + 2 * self.team_size.red
        return [kit.Broadcast(values=values, range=self.broadcast.range, loss=self.broadcast.loss)]

    def fields(self, sizes: kit.Sizes) -> Mapping[str, Field]:
        """The arrays of `Forage`."""
        return {
            "heaps": Field((sizes.nodes, 8), np.uint8),
            "stock": Field((KINDS,), game.STOCK),
            "foragers": Field((sizes.agents,), game.FORAGER, "agent"),
        }

    def slices(self, moves: int) -> Mapping[str, Block]:
        """See senses.py."""
        return senses.SLICES

    def bind(self, arrays: Mapping[str, Array], plan: Any) -> Forage:
        """For the kernels."""
        own = [arrays[name] for name in Forage._fields[:6]]
        places = plan.action_numbers[game.ACTIONS[0]], plan.layout["forager"].start
        any_stones = arrays["heaps"].view(np.uint64).reshape(arrays["heaps"].shape[:2])
        return Forage._make([*own, any_stones, self.density, self.regrowth, *places])

    def state(self, games: kit.Games) -> Array:
        """Each agent's level and stones."""
        foragers = games["foragers"]
        return np.dstack(
            [foragers["level"] / game.TOP_LEVEL, foragers["stones"] / (foragers["stones"] + 3.0)]
        )
