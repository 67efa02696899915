"""What the single and the batched env have in common."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Box

from roadtag.engine.engine import Engine, SavedState
from roadtag.engine.exclusive import exclusive
from roadtag.engine.homes import UNPLACED
from roadtag.engine.observations.global_state import global_state
from roadtag.engine.observations.graphs import Graphs
from roadtag.engine.observations.layout import Layout
from roadtag.engine.observations.observer import Observer
from roadtag.engine.recorder import Recorder
from roadtag.engine.records import Array
from roadtag.engine.scenario import MAX_CYCLES, Scenario
from roadtag.engine.spec import EnvSpec
from roadtag.engine.teams import names_of
from roadtag.engine.units.starts import usable_edges
from roadtag.envs.rendering import RecordOption, Watcher, recorded_games
from roadtag.errors import MapError, SettingsError, unknown
from roadtag.maps.routes import checked_node
from roadtag.render import Replay, Scene
from roadtag.settings import whole_number


class BaseEnv:
    """What the single env and the batch have in common. Each holds one engine.

    Args:
        scenario: The game and its settings.
        spec: The same on its loaded maps.
        layout: What the agents observe.
        num_games: How many games run side by side.
        threads: How many threads share a step.
        render_mode: "human", "rgb_array" or None.
        record: True to keep games for `replay`, or a folder to save them in too.
        record_games: The indices of the games to record and render. None means game 0.
        agents: The place on the agents axis of those whom the caller moves.

    Attributes:
        scenario: The game and its settings.
        possible_agents: The agents' names, red's first: "red_0", "red_1" and so on.
    """

    def __init__(
        self,
        scenario: Scenario,
        spec: EnvSpec,
        layout: Layout,
        num_games: int,
        threads: int,
        render_mode: str | None,
        record: RecordOption,
        record_games: Iterable[int] | None = None,
        agents: slice = slice(None),
    ) -> None:
        self.scenario, self.render_mode = scenario, render_mode
        games = recorded_games(record_games, num_games)
        recording = record or render_mode or record_games is not None
        recorder = Recorder(spec, num_games, games) if recording else None
        self.engine = Engine(spec, num_games, threads, recorder, layout, agents)
        self._observers: dict[Layout, Observer] = {}
        self.watcher = Watcher(self.engine, render_mode, record)
        self.possible_agents = list(self.engine.spec.agents)

    @property
    def layout(self) -> Layout:
        """The observation's named slices, as in `observation[env.layout["self"]]`."""
        return self.engine.observer.layout

    @property
    def slices(self) -> list[str]:
        """The names of all the slices that `observe` may choose in this game."""
        catalogue = self.engine.spec.catalogue
        return [*catalogue.default, *catalogue.optional]

    @property
    def graph_features(self) -> tuple[str, ...]:
        """The names of the features of a graph's nodes, in their order."""
        return self.engine.spec.graph_shape(1).features

    @property
    def critic_layout(self) -> Layout:
        """The named slices of a row of `critic_inputs()`."""
        return self.engine.spec.catalogue.critic

    @property
    def critic_space(self) -> Box:
        """The space of one agent's row of `critic_inputs()`: a float32 vector in [-1, 1]."""
        return Box(-1, 1, (self.critic_layout.size,), np.float32)

    @property
    def teams(self) -> dict[str, list[str]]:
        """The names of each team's agents, by the team's name."""
        return names_of(self.engine.spec.teams)

    @property
    def action_names(self) -> list[str]:
        """The name of each action: "stay", "exit_1" and so on, then any that the game adds."""
        spec = self.engine.spec
        return ["stay", *(f"exit_{n}" for n in range(1, spec.num_moves)), *spec.action_numbers]

    def knowledge(self, team: str = "red") -> dict[str, Array]:
        """Read the game's own state, as far as one team knows it.

        Args:
            team: "red" or "blue".

        Returns:
            The fields by name. Each is a live view with a first axis over games, so copy it to keep
            its values.

        Raises:
            SettingsError: The game has no such team.
        """
        return self.engine.batch.knowledge(self.engine.team_number(team))

    @property
    def max_cycles(self) -> int:
        """The step at which a game is truncated at the latest. It may be assigned."""
        return int(self.engine.world.state.games["max_cycles"][0])

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        steps = whole_number("max_cycles", steps, 1, MAX_CYCLES)
        self.engine.world.state.games["max_cycles"] = steps

    @cached_property
    def state_space(self) -> Box:
        """The space of one game's `state()`: a float32 vector in [-1, 1]."""
        # The shape of a state does not depend on its values, so an unstarted one will do.
        return Box(
            -1, 1, global_state(self.engine, self.engine.all_games[:1]).shape[1:], np.float32
        )

    def _observer_of(self, layout: Layout) -> Observer:
        if layout not in self._observers:
            self._observers[layout] = self.engine.new_observer(layout, self.engine.observer.agents)
        return self._observers[layout]

    @exclusive
    def _graphs(self, nodes: int, edges: int | None) -> Graphs:
        self.engine.require_started("graphs()")
        spec = self.engine.spec
        observer = self._observer_of(spec.catalogue.layout_of((), spec.graph_shape(nodes, edges)))
        return self.engine.graphs(observer, self.engine.all_games)

    @exclusive
    def _critic_inputs(self, games: Array) -> Array:
        self.engine.require_started("critic_inputs()")
        inputs: Array = self.engine.read(self._observer_of(self.critic_layout), games)[0]
        return inputs

    def _by_agent(self, field: str, call: str) -> Array:
        self.engine.require_started(f"reading {call}")
        return self.engine.world.state.agents[field].astype(np.int64)

    def _xy(self) -> Array:
        self.engine.require_started("reading xy")
        agents = self.engine.world.state.agents
        return np.stack([agents["x"], agents["y"]], axis=-1)

    def _homes_from_options(self, options: dict[str, Any] | None, *also: str) -> Array | None:
        if not options:
            return None
        if not isinstance(options, dict):
            raise SettingsError(f"options should be a dict (got {options!r:.80}).")
        # PettingZoo's own tests pass the key "options".
        for key in options.keys() - {"homes", "options", *also}:
            raise SettingsError(unknown("reset option", key, ["homes", *also]))
        return None if options.get("homes") is None else self._checked_homes(options["homes"])

    def _checked_homes(self, homes: object) -> Array:
        """Turn `{agent: node}` into an array with a node or UNPLACED for each agent."""
        city, *others = self.engine.spec.maps
        if not isinstance(homes, Mapping):
            raise SettingsError(f"homes should map agents to nodes (got {homes!r:.80}).")
        if others:
            raise SettingsError("homes needs a single map, since it names nodes by number.")
        nodes = np.full(len(self.possible_agents), UNPLACED)
        for name, node in homes.items():
            try:
                number, node = self.engine.agent_number(name), checked_node(node, city.num_nodes)
            except MapError as error:
                raise SettingsError(f"The home of {name}: {error}") from None
            kind, nodes[number] = self.engine.spec.kinds[number], node
            if kind.roads and node not in usable_edges(city, kind)[:, 0]:
                raise SettingsError(
                    f"The home of {name}: no road that it may use leaves node {node}."
                )
        return nodes

    @exclusive
    def save_state(self) -> SavedState:
        """Take a snapshot of the whole state, with the random streams, for searching ahead.

        Returns:
            An opaque object that `restore_state` takes any number of times. It does not hold the
            plans of any `Player`.

        Raises:
            OrderError: The env has not been reset.
        """
        return self.engine.save()

    @exclusive
    def restore_state(self, saved: SavedState) -> None:
        """Go back to a saved state. `observe()` then gives its observations.

        Args:
            saved: From `save_state` of this env, or of one with the same settings, maps and size.

        Raises:
            SettingsError: The state is from an env that differs from this one.
        """
        self.engine.restore(saved)

    @exclusive
    def copy(self) -> Self:
        """Return an independent env in the same state. It shares the maps and the spaces."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, engine=self.engine.copy(), _observers={})
        twin.watcher = self.watcher.for_copy(twin.engine)
        return twin

    def replay(self, game: int | None = None) -> Replay:
        """Get the recording of a game.

        Args:
            game: In a batch, one of `record_games`. By default it is the first of them.

        Returns:
            The game so far. If that has not had a step yet, it is the game before, so after an
            automatic reset this is the game that has just ended.

        Raises:
            OrderError: The env has neither `record` nor a `render_mode`, or has not been reset.
            SettingsError: That game is not being recorded.
        """
        return self.watcher.replay(game)

    @property
    def scene(self) -> Scene:
        """What `render` draws of the first recorded game: its layers, size, view and camera.

        Changes to it last through resets.
        """
        return self.watcher.scene()

    def close(self) -> None:
        """Close the window, if there is one."""
        self.watcher.close()

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        """Observers are bound to an engine's memory, so a copy makes its own."""
        return self.__dict__ | {"_observers": {}}
