"""Siege: its settings, its state and how it is drawn."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pydantic

from roadtag import kit
from roadtag.games.siege import observation, rules
from roadtag.games.siege.state import BLUE, DISCOVERED, EVENTS, FALSE, Siege, TeamInfo
from roadtag.kit import Array, Canvas, Field, Frame, Layer, Slice

Count = Annotated[kit.Whole, pydantic.Field(ge=1, le=30)]
HopCount = Annotated[kit.Whole, pydantic.Field(ge=0, le=10_000)]


class AllRound(kit.Settings):
    """A sensor with no heading."""

    range: kit.Range
    line_of_sight: bool = False


def _towers(canvas: Canvas, frame: Frame) -> None:
    reach = min(float(frame.replay.about["settings"]["tower"]["range"]), 1e5)
    towers = canvas.at(frame.map.xy[frame.state["candidates"]])
    towers.circle((0, 0), reach, opacity=0.07)
    towers.circle((0, 0), reach, opacity=0.3, width=1)


def _candidates(canvas: Canvas, frame: Frame) -> None:
    """Red's view has a question mark until a candidate is checked."""
    places = frame.map.xy[frame.state["candidates"]]
    status = frame.state["status"]
    real = frame.state["real"]
    told = (status != 0) | (frame.viewer != "red")
    canvas.dots(places, colour="muted", width=7)
    canvas.at(places[~told], pixels=True).text((0, 16), "?", 17, bold=True)
    canvas.at(places[status == FALSE], pixels=True).text((0, 14), "no flag", 11, colour="muted")
    canvas.at(places[told & real], pixels=True).polygons(kit.FLAG, colour="blue")
    canvas.at(places[status == DISCOVERED], pixels=True).polygons(
        kit.FLAG, colour="accent", width=2
    )


class SiegeScenario(kit.Scenario):
    """Red attacks, and blue defends. Some of the candidate flags are real; a tower stands on each.

    Actions: 0 stays, and k takes the k-th exit.

    Observations: the standard slices, `siege` and `approach`.

    Rewards: red gets 0.1 for discovering a flag, -0.5 for being tagged, 1 for a capture. Blue gets
    the opposite. A tag takes both agents out of the game, and a capture the attacker.

    Ending: the game is terminated when a team has nobody left, and truncated at step 100.

    Attributes:
        candidates: How many candidate flags there are.
        flags: How many of them are real.
        tower: The `range` in metres, and the `line_of_sight`, of a tower's sensor.
        discovery: The same for the sensor with which an attacker checks candidates.
        tag_hops: An attacker is tagged within this many steps of a defender.
        capture_hops: An attacker captures within this many steps of a discovered flag.
        spread: The candidates lie within this many steps of a random node.
    """

    candidates: Count = 5
    flags: Count = 3
    tower: AllRound = AllRound(range=450)
    discovery: AllRound = AllRound(range=400)
    tag_hops: HopCount = 1
    capture_hops: HopCount = 2
    spread: HopCount = 14
    agent_arc: kit.ArcSettings = kit.ArcSettings(fov=math.tau)
    roads_known: bool = True
    max_cycles: kit.Cycles = 100

    name = "siege"
    symmetric = False
    rivalry = 0.0
    requires = {"teams": ("red", "blue"), "roads_known": True, "shared_memory": True}
    baseline = "scout+warden"
    recipe = {
        "opponents": {baseline: 3, "random": 1},
        "early_bonuses": {"to_flag": 0.02, "to_candidate": 0.01},
        "observe": "self neighbours siege approach moves context action_mask".split(),
    }
    networks = Path(__file__).parent / "networks"
    abilities = "captures", "tags"
    events = EVENTS
    goal_event = "captures"
    layers = (
        Layer("towers", _towers, 15, "once", colour="blue"),
        Layer("candidates", _candidates, 60),
        kit.flashes(
            rings={"captures": "+1", "discoveries": "+0.1", "tags": ""}, crosses=["times_tagged"]
        ),
    )
    node_features = observation.NODE_FEATURES
    setup = rules.set_up
    rule = rules.apply_rules
    sense = rules.watch
    remember = observation.find_targets

    @pydantic.model_validator(mode="after")
    def _enough_candidates(self) -> Self:
        if self.flags > self.candidates:
            raise ValueError("flags should be at most candidates")
        return self

    def fields(self, sizes: kit.Sizes) -> Mapping[str, Field]:
        # The last three are working space for pairing.
        each, (attackers, defenders) = (self.candidates,), sizes.teams
        return {
            "candidates": Field(each, np.int32, "all", "once"),
            "real": Field(each, np.bool_, ["blue"], "once"),
            "status": Field(each, np.int8, "all"),
            "targets": Field((sizes.agents, 3), np.int32, replayed="never", internal=True),
            "costs": Field((defenders, attackers), np.float64, replayed="never"),
            "ledger": Field((attackers,), kit.LEDGER, replayed="never"),
            "partners": Field((defenders,), np.int64, replayed="never"),
        }

    def slices(self, moves: int) -> Mapping[str, Slice]:
        return observation.slices(moves)

    def arcs(self) -> list[kit.Arc]:
        # A tower's sensor, and an attacker's for flags.
        return [kit.Arc(s.range, math.tau, s.line_of_sight) for s in (self.tower, self.discovery)]

    def bind(self, arrays: Mapping[str, Array], spec: kit.EnvInfo) -> Siege:
        arcs, units = kit.arc_records(*self.arcs()), spec.unit_records
        return self.gather(
            Siege, arrays, hops=spec.hops, arcs=arcs, units=units, skyline=spec.skyline
        )

    def team_info(self, arrays: Mapping[str, Array], team: int) -> TeamInfo:
        real = arrays["real"].view(np.int8) if team == BLUE else arrays["status"]
        return self.gather(TeamInfo, arrays, real=real)

    def state(self, games: kit.Games) -> Array:
        # Each candidate's place, whether it is real, and whether red knows.
        return np.dstack([games.scaled_xy(games["candidates"]), games["real"], games["status"]])
