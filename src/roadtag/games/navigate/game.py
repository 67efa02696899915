"""Navigate: its settings, its state and how it is drawn."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
import pydantic

from roadtag import kit
from roadtag.games.navigate import observation, rules
from roadtag.games.navigate.state import Course, TeamInfo
from roadtag.kit import Array, Canvas, Field, Frame, Layer, Slice


def _obstacles(canvas: Canvas, frame: Frame) -> None:
    nodes = frame.state["believed" if frame.viewer else "obstacles"]
    there = canvas.at(frame.map.xy[nodes[nodes != kit.NOWHERE]], pixels=True)
    there.rectangle((-9, -9), (9, 9), colour="muted")
    there.lines(kit.CROSS, colour="paper")


def _goal(canvas: Canvas, frame: Frame) -> None:
    there = canvas.at(frame.map.xy[frame.state["goal"]], pixels=True)
    there.circle((0, 0), 8, width=2)
    there.polygons(kit.FLAG)


class NavigateScenario(kit.Scenario):
    """One agent makes for a goal. Now and then the goal and an obstacle each move a node.

    Actions: 0 stays, and k takes the k-th exit. A move into an obstacle is masked.

    Observations: the standard slices, `goal`, `obstacles` and `approach`.

    Rewards: 1 at the goal, less `step_cost` for each step.

    Ending: the game is terminated at the goal, and truncated at step 200.

    Attributes:
        obstacles: How many nodes are blocked.
        obstacles_known: If false, the agent knows of an obstacle only by sensing it.
        move_chance: The chance in each step that one obstacle and the goal move.
        step_cost: What is taken from each step's reward.
    """

    obstacles: Annotated[kit.Whole, pydantic.Field(ge=0, le=10_000)] = 5
    obstacles_known: bool = True
    move_chance: Annotated[kit.Finite, pydantic.Field(ge=0, le=1)] = 0.3
    step_cost: kit.Finite = 0.01
    map: Any = "grid:20"
    team_size: kit.TeamSizes = kit.TeamSizes(red=1, blue=1)
    roads_known: bool = True
    max_cycles: kit.Cycles = 200

    name = "navigate"
    teams = ("red",)
    requires = {"teams": teams, "roads_known": True}
    baseline = "astar"
    recipe = {"opponents": [baseline, "random"], "early_bonuses": {"progress": 0.02}}
    events = ("arrivals",)
    layers = (
        Layer("obstacles", _obstacles, 58),
        Layer("goal", _goal, 60, colour="accent"),
        kit.flashes({"arrivals": "+1"}),
    )
    node_features = observation.NODE_FEATURES
    setup = rules.start
    rule = rules.apply_rules
    remember = rules.sense_obstacles
    allow = rules.bar_obstacles

    @pydantic.model_validator(mode="after")
    def _one_agent(self) -> Self:
        if self.team_size.red != 1:
            raise ValueError("navigate has one agent, so team_size should be 1")
        return self

    def settings_without_effect(self) -> dict[str, str]:
        alone = dict.fromkeys(("agent_arc", "team_spirit", "radio"), "navigate has only one agent")
        return super().settings_without_effect() | alone

    def fields(self, sizes: kit.Sizes) -> Mapping[str, Field]:
        return {
            "goal": Field((), np.int32, "all"),
            "obstacles": Field((self.obstacles,), np.int32),
            "believed": Field((self.obstacles,), np.int32, "all"),
        }

    def slices(self, moves: int) -> Mapping[str, Slice]:
        return observation.slices(moves)

    def bind(self, arrays: Mapping[str, Array], spec: kit.EnvInfo) -> Course:
        return self.gather(
            Course, arrays, hops=spec.hops, units=spec.unit_records, skyline=spec.skyline
        )

    def team_info(self, arrays: Mapping[str, Array], team: int) -> TeamInfo:
        return self.gather(TeamInfo, arrays)

    def state(self, games: kit.Games) -> Array:
        # The places of the goal and the obstacles.
        return games.scaled_xy(np.column_stack([games["goal"], np.maximum(games["obstacles"], 0)]))
