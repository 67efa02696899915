"""Forage: its settings, its state and how it is drawn."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
import pydantic

from roadtag import kit
from roadtag.games.forage import observation, rules, senses
from roadtag.games.forage.state import (
    ACTIONS,
    EVENTS,
    FORAGER,
    KINDS,
    PLAYERS,
    STAMPED,
    STOCK,
    STONES,
    TOP_LEVEL,
    Forage,
)
from roadtag.kit import Array, Canvas, Field, Frame, Layer, Slice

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
    for kind, (name, colour) in enumerate(zip(STONES, _COLOURS, strict=True)):
        height = -126 - 19 * kind
        corner.line([(29, height)] * 2, colour=colour, width=9)
        corner.text((44, height), f"{name}: {carried[kind]} carried", 12, 0, colour="muted")


class ForageScenario(kit.Scenario):
    """Six agents gather stones for rituals that raise their level. The rest are helpers, whom the
    coordinator, red_0, recruits. They learn of each other only through broadcasts.

    Actions: the moves; then take and drop for each stone, ritual, recruit, and three words to say.

    Observations: the standard slices without the team's memory, `forager`, `stones` and `heard`.

    Rewards: 1 for each level that an agent gains.

    Ending: the game is terminated when all six are at level 8, and truncated at step 2,000.

    Attributes:
        density: The stones on the map at the start, for each node.
        regrowth: The chance in each step, for each stone missing from the ground, that one grows.
        broadcast: The `range` of a message in metres, and its `loss`, the chance of missing it.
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
    events = EVENTS
    actions = ACTIONS
    layers = (
        Layer("stones", _stones, 55),
        Layer("levels", _levels, 73),
        kit.flashes({"levels": "level up", "recruits": ""}),
        Layer("key", _key, 91),
    )
    start = rules.start
    rule = rules.apply_rules
    remember = senses.look
    allow = senses.allow

    @pydantic.model_validator(mode="after")
    def _six_and_helpers(self) -> Self:
        if not PLAYERS <= self.team_size.red <= MAX_AGENTS:
            raise ValueError(
                f"team_size counts the six and the helpers, so it is 6 to {MAX_AGENTS}"
            )
        return self

    def own_parts(self) -> list[kit.Part]:
        # A draft holds the stones and the level, one more number, and two for each agent.
        values = STAMPED + 1 + 2 * self.team_size.red
        return [kit.Broadcast(values=values, range=self.broadcast.range, loss=self.broadcast.loss)]

    def fields(self, sizes: kit.Sizes) -> Mapping[str, Field]:
        return {
            "heaps": Field((sizes.nodes, 8), np.uint8),
            "stock": Field((KINDS,), STOCK),
            "foragers": Field((sizes.agents,), FORAGER, "agent"),
        }

    def slices(self, moves: int) -> Mapping[str, Slice]:
        return observation.slices()

    def bind(self, arrays: Mapping[str, Array], spec: kit.EnvInfo) -> Forage:
        any_stones = arrays["heaps"].view(np.uint64).reshape(arrays["heaps"].shape[:2])
        first_action = spec.action_numbers[ACTIONS[0]]
        own = {"any_stones": any_stones, "first_action": first_action}
        return self.gather(Forage, arrays, units=spec.unit_records, skyline=spec.skyline, **own)

    def state(self, games: kit.Games) -> Array:
        # Each agent's level and stones.
        foragers = games["foragers"]
        return np.dstack(
            [foragers["level"] / TOP_LEVEL, foragers["stones"] / (foragers["stones"] + 3.0)]
        )
