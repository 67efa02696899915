"""What the single and the batched env have in common."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Box

from roadtag.engine.engine import Engine, Outputs, SavedState
from roadtag.engine.exclusive import exclusive
from roadtag.engine.homes import UNPLACED
from roadtag.engine.observations.global_state import global_state
from roadtag.engine.observations.layout import Layout
from roadtag.engine.recorder import Recorder
from roadtag.engine.records import Array
from roadtag.engine.scenario import MAX_CYCLES, Scenario
from roadtag.engine.teams import names_of
from roadtag.envs.rendering import Record, Watcher, recorded_games
from roadtag.errors import MapError, SettingsError, unknown
from roadtag.games.presets import load_spec
from roadtag.maps.routes import checked_node
from roadtag.settings import whole_number


class BaseEnv:
    """Holds an engine, and offers what needs no knowledge of how results are laid out."""

    def __init__(
        self,
        scenario: Scenario,
        num_games: int,
        threads: int,
        render_mode: str | None,
        record: Record,
        record_games: Iterable[int] | None = None,
    ) -> None:
        self.scenario, self.render_mode = scenario, render_mode
        games = recorded_games(record_games, num_games)
        spec, recording = load_spec(scenario), record or render_mode or record_games is not None
        recorder = Recorder(spec, num_games, games) if recording else None
        self.engine = Engine(spec, num_games, threads, recorder)
        self.watcher = Watcher(self.engine, render_mode, record)
        self.possible_agents = list(self.engine.spec.agents)

    @property
    def layout(self) -> Layout:
        """The observation's named slices."""
        return self.engine.spec.layout

    @property
    def teams(self) -> dict[str, list[str]]:
        """Each team's agents."""
        return names_of(self.engine.spec.teams)

    @property
    def action_names(self) -> list[str]:
        """What each action means."""
        spec = self.engine.spec
        return ["stay", *(f"exit_{n}" for n in range(1, spec.num_moves)), *spec.action_numbers]

    def knowledge(self, team: str = "red") -> dict[str, Array]:
        """Live views of the game's own fields that a team knows, with a first axis over games."""
        return self.engine.batch.knowledge(self.engine.team_number(team))

    @property
    def max_cycles(self) -> int:
        """The step at which a game is truncated at the latest. It may be assigned."""
        return int(self.engine.world.state.games["max_cycles"][0])

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        self.engine.world.state.games["max_cycles"] = whole_number(
            "max_cycles", steps, 1, MAX_CYCLES
        )

    @cached_property
    def state_space(self) -> Box:
        """The space of one game's `state()`."""
        # The shape of a state does not depend on its values, so an unstarted one will do.
        return Box(-1, 1, global_state(self.engine).shape[1:], np.float32)

    @exclusive
    def _observe(self) -> Outputs:
        self.engine.require_started("observe()")
        outputs = self.engine.blank_outputs()
        self.engine.observe(self.engine.all_games, outputs)
        return outputs

    def _new_observation_space(self) -> Box:
        return Box(-1, 1, (self.layout.size,), np.float32)

    def _homes_in(self, options: dict[str, Any] | None, also: tuple[str, ...] = ()) -> Array | None:
        if not options:
            return None
        if not isinstance(options, dict):
            raise SettingsError(f"options should be a dict (got {options!r:.80}).")
        # PettingZoo's own tests pass the key "options".
        for key in options.keys() - {"homes", "options", *also}:
            raise SettingsError(unknown("reset option", key, ["homes", *also]))
        return None if options.get("homes") is None else self._checked_homes(options["homes"])

    def _checked_homes(self, homes: object) -> Array:
        """Turn `{agent: node}` into a node for each agent."""
        city, *others = self.engine.spec.maps
        if not isinstance(homes, Mapping):
            raise SettingsError(f"homes should map agents to nodes (got {homes!r:.80}).")
        if others:
            raise SettingsError("homes needs a single map, since it names nodes by number.")
        nodes = np.full(len(self.possible_agents), UNPLACED)
        for name, node in homes.items():
            try:
                nodes[self.engine.agent_number(name)] = checked_node(node, city.num_nodes)
            except MapError as error:
                raise SettingsError(f"The home of {name}: {error}") from None
        return nodes

    @exclusive
    def save_state(self) -> SavedState:
        """The whole state, to hand to `restore_state` any number of times."""
        return self.engine.save()

    @exclusive
    def restore_state(self, saved: SavedState) -> None:
        """Go back to a state saved by this env, or by one with the same settings and maps."""
        self.engine.restore(saved)

    @exclusive
    def copy(self) -> Self:
        """An independent env in the same state. It shares the maps and the spaces."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, engine=self.engine.copy())
        twin.watcher = self.watcher.following(twin.engine)
        return twin

    def close(self) -> None:
        """Close the window, if there is one."""
        self.watcher.close()

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()
