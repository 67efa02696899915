"""Capture the flag: its settings, and how it plugs into the engine."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Annotated, Any

import numpy as np
import pydantic

from roadtag.engine.layout import Layout
from roadtag.engine.records import NEVER
from roadtag.games.ctf.layers import LAYERS
from roadtag.games.ctf.observation import ctf_layout, perceive
from roadtag.games.ctf.rules import apply_rules
from roadtag.games.ctf.setup import set_up
from roadtag.games.ctf.sites import ground
from roadtag.games.ctf.state import FLAG, Briefing, Ctf, Event
from roadtag.kit import Array, Cycles, Field, Games, Range, Scenario, Sizes, Whole
from roadtag.kit.scenario import MAX_CYCLES


class CtfScenario(Scenario):
    """Each agent's home is a flag of its team, and the roads round it are the team's ground.

    Actions: 0 stays; k takes the k-th exit, counter-clockwise from east.
    Observations: the slices of `env.layout`; docs/observations.md lists their features.
    Rewards: the team's points less the opponents' in that step. Reaching an opposing flag scores
    1, and so does meeting an opponent on one's own ground. Either sends the intruder home.
    Ending: truncated when the clock runs out.
    """

    territory_radius: Range = 500.0
    crossing_tags: bool = True
    min_cycles: Cycles | None = None
    cycle_increment: Annotated[Whole, pydantic.Field(ge=0, le=MAX_CYCLES)] = 0

    name = "ctf"
    requires = {"teams": ("red", "blue")}
    baseline = "astar"
    recipe = {
        "opponents": {"astar": 3.0, "potential": 1.0},
        "bonuses": {"defences": 0.5, "standoffs": 0.3},
        "early_bonuses": {"progress": 0.3},
    }
    events = tuple(event.name.lower() for event in Event)
    layers = LAYERS
    setup = set_up
    rule = apply_rules
    perceive = perceive

    def settings_without_effect(self) -> dict[str, str]:
        """The clock's settings depend on each other."""
        if self.min_cycles is None:
            return {"cycle_increment": "it puts off min_cycles, which is not set"}
        if self.min_cycles > self.max_cycles:
            reason = f"games end at max_cycles, {self.max_cycles:,}, before min_cycles"
            return {"min_cycles": reason, "cycle_increment": reason}
        return {}

    def base_layout(self, moves: int) -> Layout:
        """The engine's slices with features of its own, and more slices."""
        return ctf_layout(moves, self.roads_known)

    def fields(self, sizes: Sizes) -> Mapping[str, Field]:
        """The arrays of `Ctf`."""
        return {"flags": Field((sizes.agents,), FLAG, "all", "once")}

    def bind(self, arrays: Mapping[str, Array], plan: Any) -> Ctf:
        """The state and the constants that kernels read."""
        rules = self.territory_radius, self.crossing_tags, self.roads_known, self.shared_memory
        clock, mask = (self.min_cycles or -NEVER, self.cycle_increment), plan.layout["action_mask"]
        return Ctf(arrays["flags"], *rules, *clock, mask.start)

    def perceiving(self, own: Ctf, plan: Any) -> Ctf:
        """Its own kernel takes what the rules do."""
        return own

    def briefing(self, known: Mapping[str, Array], team: int) -> Briefing:
        """Where the flags are."""
        flags = np.split(known["flags"], [self.team_size.red], axis=1)
        return Briefing(flags[team], flags[1 - team], self.territory_radius)

    def agent_state(self, games: Games) -> Any:
        """Whose ground each agent stands on."""
        return ground(SimpleNamespace(facts=games.sites["facts"].astype(np.int64)))
