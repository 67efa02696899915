"""Capture the flag: its settings, and how its pieces plug into the engine."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pydantic

from roadtag import kit
from roadtag.games.ctf import observation
from roadtag.games.ctf.layers import LAYERS
from roadtag.games.ctf.optional_slices import OptionalSlices
from roadtag.games.ctf.questions import CtfMemory, CtfSituation
from roadtag.games.ctf.remembering import remember
from roadtag.games.ctf.rules import apply_rules
from roadtag.games.ctf.setup import set_up
from roadtag.games.ctf.sites import SITE, as_numbers, ground
from roadtag.games.ctf.state import FLAG_PLACE, Ctf, Event, TeamInfo
from roadtag.games.ctf.tallies import TALLY
from roadtag.kit import Array, Field, Slice


class CtfScenario(kit.Scenario):
    """Two teams raid each other's flags. Each agent's home is a flag of its team, and the roads
    round it are the team's ground.

    Actions: 0 stays, and k takes the k-th exit, counter-clockwise from east.

    Observations: the standard slices with features of its own, and `flags`; with known roads, also
    `routes`.

    Rewards: the team's points less the opponents' in that step. Reaching an opposing flag scores
    1, and so does meeting an opponent on one's own ground. Either sends the intruder home.

    Ending: the game is truncated when the clock runs out.

    Attributes:
        territory_radius: The metres of ground round each home.
        crossing_tags: Whether opponents who swap places along an edge meet.
        min_cycles: An end before `max_cycles`, in steps, which each point puts off.
        cycle_increment: The steps by which each point puts that end off.
    """

    territory_radius: kit.Range = 500.0
    crossing_tags: bool = True
    min_cycles: kit.Cycles | None = None
    cycle_increment: Annotated[kit.Whole, pydantic.Field(ge=0, le=kit.MAX_CYCLES)] = 0

    name = "ctf"
    requires = {"teams": ("red", "blue")}
    abilities = "captures", "tags"
    events = tuple(event.name.lower() for event in Event)
    slice_order = "self", "arc_map", "agent_arc", "memory", "flags", "neighbours"
    layers = LAYERS
    baseline = "astar"
    goal_event = "captures"
    networks = Path(__file__).parent / "networks"
    recipe = {
        "opponents": {"astar": 3.0, "potential": 1.0},
        "observe": ("moves", "context", "action_mask"),
        "learning_rate": 0.006,
        "self_play": 0.0,
        "live_self_play": 0.4,
        "bonuses": {"defences": 0.5, "standoffs": 0.3},
        "early_bonuses": {"progress": 0.3},
    }
    node_features = observation.NODE_FEATURES
    memory_class = CtfMemory
    situation_class = CtfSituation
    setup = set_up
    rule = apply_rules
    remember = remember

    @property
    def layout_name(self) -> str:
        return f"ctf{'-open' * self.roads_known}{'-mixed' * bool(self.units)}-v0"

    def default_policy(self) -> str:
        is_plain = all(team.is_plain for team in self.team_specs())
        return self.baseline if is_plain or self.baseline != "astar" else "recon"

    def settings_without_effect(self) -> dict[str, str]:
        if self.min_cycles is None:
            return {"cycle_increment": "it puts off min_cycles, which is not set"}
        if self.min_cycles > self.max_cycles:
            reason = f"games end at max_cycles, {self.max_cycles:,}, before min_cycles"
            return {"min_cycles": reason, "cycle_increment": reason}
        return {}

    def fields(self, sizes: kit.Sizes) -> Mapping[str, Field]:
        tallies = sizes.memories, sizes.agents + 1, 2
        return {
            "flags": Field((sizes.agents,), FLAG_PLACE, "all", "once"),
            "sites": Field((sizes.memories, sizes.nodes), SITE, replayed="never", internal=True),
            "tallies": Field(tallies, TALLY, replayed="never", internal=True),
        }

    def all_parts(self) -> tuple[kit.Part, ...]:
        # Not in `own_parts`, which a subclass may replace.
        return *super().all_parts(), *[OptionalSlices()] * self.shared_memory

    def slices(self, moves: int) -> Mapping[str, Slice]:
        return observation.slices(moves, self.roads_known)

    def bind(self, arrays: Mapping[str, Array], spec: kit.EnvInfo) -> Ctf:
        return self.gather(Ctf, arrays, min_cycles=self.min_cycles or -kit.NEVER)

    def team_info(self, arrays: Mapping[str, Array], team: int) -> TeamInfo:
        flags = np.split(arrays["flags"], [self.team_size.red], axis=1)
        own = {name: arrays[name][:, team] for name in ("sites", "tallies")}
        own["own_sites"] = np.split(arrays["sites"][:, 2:], [self.team_size.red], axis=1)[team]
        return self.gather(
            TeamInfo, arrays, own_flags=flags[team], opposing_flags=flags[1 - team], **own
        )

    def state(self, games: kit.Games) -> Mapping[str, Any]:
        # In place of `alive`: whose ground each agent stands on.
        sites = games.at_own_nodes("sites")
        return {"agents": ground(as_numbers(sites))}
