"""Capture the flag: its settings, and how it plugs into the engine."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Annotated

import numpy as np
import pydantic

from roadtag.engine.encoding import HALF_WAY_POINTS
from roadtag.engine.game import Field, Game
from roadtag.engine.layout import Layout
from roadtag.engine.records import NEVER, Array, World
from roadtag.games.ctf.layers import LAYERS
from roadtag.games.ctf.observation import ctf_layout, perceive
from roadtag.games.ctf.rules import apply_rules
from roadtag.games.ctf.setup import set_up
from roadtag.games.ctf.sites import SITE_FIELDS, ground
from roadtag.games.ctf.state import FLAG, Briefing, Ctf, Event
from roadtag.games.scenario import MAX_CYCLES, Cycles, Range, Scenario
from roadtag.settings import Whole


class CtfScenario(Scenario):
    """The settings of capture the flag. The defaults are the `ctf` preset."""

    territory_radius: Range = 500.0
    crossing_tags: bool = True
    min_cycles: Cycles | None = None
    cycle_increment: Annotated[Whole, pydantic.Field(ge=0, le=MAX_CYCLES)] = 0

    def game(self) -> "CaptureTheFlag":
        """The game that these settings describe."""
        return CaptureTheFlag(self)


class CaptureTheFlag(Game):
    """Each agent's home is a flag of its team, and the roads round it are the team's ground.

    Actions: 0 stays; k takes the k-th exit, counter-clockwise from east.
    Observations: the slices of `env.layout`; docs/observations.md lists their features.
    Rewards: the team's points less the opponents' in that step. Reaching an opposing flag scores
    1, and so does meeting an opponent on one's own ground. Either sends the intruder home.
    Ending: truncated when the clock runs out.
    """

    name = "ctf"
    events = tuple(event.name.lower() for event in Event)
    site_fields = SITE_FIELDS
    setup = set_up
    rules = (apply_rules,)
    perceive = perceive
    layers = LAYERS

    def __init__(self, scenario: CtfScenario) -> None:
        self.settings = scenario.model_dump(exclude={"map"})
        self.teams, self.max_cycles = scenario.team_specs(), scenario.max_cycles
        self.roads_known, self.team_spirit = scenario.roads_known, scenario.team_spirit
        self._constants = (
            scenario.territory_radius,
            scenario.crossing_tags,
            scenario.roads_known,
            scenario.min_cycles or -NEVER,
            scenario.cycle_increment,
        )
        self.identity = repr((self.name, self.teams, self.team_spirit, self._constants))

    def layout(self, num_actions: int) -> Layout:
        """The observation's slices."""
        return ctf_layout(num_actions, self.roads_known)

    def fields(self, max_nodes: int) -> Mapping[str, Field]:
        """The arrays of `Ctf`."""
        return {"flags": Field((sum(team.size for team in self.teams),), FLAG, fixed=True)}

    def bind(self, arrays: Sequence[Array]) -> Ctf:
        """The state and the constants that kernels read."""
        return Ctf(arrays[0], *self._constants)

    def briefing(self, own: Ctf, team: int) -> Briefing:
        """Where the flags are."""
        flags = np.split(own.flags, [self.teams[0].size], axis=1)
        return Briefing(flags[team], flags[1 - team], own.territory_radius)

    def global_state(self, world: World, own: Ctf) -> Array:
        """For each agent its place, heading, home and ground; then the time and red's lead."""
        games, agents, atlas = world.state.games, world.state.agents, world.atlas
        maps = atlas.maps[games["map"], None]
        poses = atlas.moves[maps["first_move"] + agents["pose"]]
        homes = atlas.nodes[maps["first_node"] + agents["home"]]
        half_span = np.maximum(maps["columns"], maps["rows"]) * maps["cell_size"] / 2
        sites = world.state.sites[np.arange(len(games))[:, None], agents["team"], agents["node"]]
        per_agent = [
            (agents["x"] - maps["west"]) / half_span - 1,
            (agents["y"] - maps["south"]) / half_span - 1,
            poses["east"],
            poses["north"],
            (homes["x"] - maps["west"]) / half_span - 1,
            (homes["y"] - maps["south"]) / half_span - 1,
            ground(SimpleNamespace(facts=sites["facts"].astype(np.int64))),
        ]
        time_left = 1 - games["step"] / np.minimum(games["deadline"], games["max_cycles"])
        lead = world.state.teams["score"] @ (1, -1)
        columns = [
            np.stack(per_agent, axis=-1).reshape(len(games), -1),
            np.maximum(time_left, 0),
            lead / (np.abs(lead) + HALF_WAY_POINTS),
        ]
        return np.column_stack(columns).astype(np.float32)
