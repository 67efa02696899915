"""One game, through PettingZoo's parallel API."""

import copy
import operator
import struct
from collections.abc import Mapping
from typing import Any, ClassVar, Self, Unpack

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete
from pettingzoo import ParallelEnv

from roadtag.engine.engine import SavedState
from roadtag.engine.exclusive import exclusive
from roadtag.engine.movement import SOME_ENDED, SOME_REWARD
from roadtag.engine.observations.global_state import global_state
from roadtag.engine.observations.graphs import Graphs
from roadtag.engine.observations.observer import taken
from roadtag.engine.records import RUNNING, TERMINATED, Array
from roadtag.engine.scenario import Scenario, ScenarioSettings
from roadtag.engine.sensors.readings import Reading, sense
from roadtag.engine.spec import Slices
from roadtag.envs.base import BaseEnv
from roadtag.envs.rendering import METADATA, RecordOption
from roadtag.envs.seeds import checked_seed
from roadtag.envs.spaces import space_of
from roadtag.errors import ActionError, OrderError, unknown
from roadtag.games.presets import ScenarioSource, lists_settings, load_scenario, load_spec
from roadtag.maps import RoadMap

Observations = dict[str, Any]
Infos = dict[str, dict[str, Any]]
StepResult = tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]


def plain_score(score: float) -> float:
    """Return `score` as an int if it is whole, or else rounded to hide floating-point error."""
    score = round(float(score), 9)
    return int(score) if score.is_integer() else score


def _only_action(actions: Mapping[str, Any]) -> tuple[Any]:
    return (actions["red_0"],)


class RoadtagParallelEnv(BaseEnv, ParallelEnv):  # type: ignore[misc]
    """One game, through PettingZoo's parallel API. Make one with `roadtag.parallel_env`.

    Args:
        scenario: The game and its settings.
        render_mode: "human", "rgb_array" or None.
        record: True to keep the game for `replay`, or a folder to save each game in too.
        observe: The slices of the observation, or None for the default ones.
        graph_nodes: The size of the graph in the observation, or None for no graph.

    Attributes:
        possible_agents: The agents' names, red's first: "red_0", "red_1" and so on.
        agents: The same while a game is running, and otherwise empty. All agents end together.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "roadtag_v0",
        "is_parallelizable": True,
    } | METADATA

    def __init__(
        self,
        scenario: Scenario,
        render_mode: str | None = None,
        record: RecordOption = False,
        observe: Slices = None,
        graph_nodes: int | None = None,
    ) -> None:
        spec = load_spec(scenario)
        layout = spec.chosen_layout(observe, graph_nodes)
        super().__init__(scenario, spec, layout, 1, 1, render_mode, record)
        self.agents: list[str] = []
        self._random: np.random.Generator | int | None = None  # Or the seed to make it from.
        self._names = names = tuple(self.possible_agents)
        actions = self.engine.spec.num_actions
        self.observation_spaces = dict.fromkeys(names, space_of(layout))
        self.action_spaces: dict[str, Discrete[Any]] = {name: Discrete(actions) for name in names}
        # `step` copies these, which is quicker than building new dicts.
        self._no_rewards, self._no_flags = dict.fromkeys(names, 0.0), dict.fromkeys(names, False)
        self._packing = f"{len(names)}q"
        self._in_order: Any = operator.itemgetter(*names) if len(names) > 1 else _only_action

    def observation_space(self, agent: str) -> Box | Dict:
        """Return the space of `agent`, as of all: float32 in [-1, 1], shape (layout.size,). With
        `graph_nodes` it is a `Dict`, which has that vector as `observation`."""
        self.engine.agent_number(agent)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "Discrete[Any]":
        """Return the space of `agent`: 0 stays; k takes exit k, counter-clockwise from east."""
        self.engine.agent_number(agent)
        return self.action_spaces[agent]

    @exclusive
    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """Start a new game.

        Args:
            seed: From 0 to 2**64 - 1. With None the random stream goes on, or at first is unseeded.
            options: `{"homes": {agent: node}}` fixes where some or all of the agents start.

        Returns:
            The observations and the infos, by agent, as `step` gives them.

        Raises:
            SettingsError: The seed or an option is not valid.
        """
        seeds = None if seed is None else [checked_seed(seed)]
        outputs = self.engine.observer.blank_outputs()
        self.engine.reset(self.engine.all_games, outputs, seeds, self._homes_from_options(options))
        self.agents = list(self._names)
        if seeds:
            self._random = seeds[0]
        if self.render_mode == "human":
            self.render()
        return self._by_name(*outputs)

    @exclusive
    def step(self, actions: Mapping[str, Any]) -> StepResult:
        """Move all agents at once.

        Args:
            actions: An integer for every agent, by name. An action that the mask rules out leaves
                the agent where it is, and is counted in `illegal_moves`.

        Returns:
            Five new dicts by agent: observations, rewards, terminations, truncations and infos. An
            observation is float32, shape (features,). An info has `action_mask`, which is int8,
            shape (actions,). In the last step it also has `score`, `opponent_score` and the team's
            `counts`.

        Raises:
            ActionError: An action is missing or outside the action space. The game is unchanged.
            OrderError: The game is over, or the env has not been reset.
        """
        engine, names = self.engine, self._names
        if not (self.agents and engine.started):
            engine.require_started("step()")
            raise OrderError("The game is over. Call reset() before another step().")
        try:
            struct.pack_into(self._packing, engine.actions, 0, *self._in_order(actions))  # type: ignore[arg-type]
        except (LookupError, TypeError, struct.error):
            raise self._what_is_wrong(actions) from None
        if len(actions) != len(names):
            raise self._what_is_wrong(actions)
        engine.check_actions()

        outputs = engine.observer.blank_outputs()
        flags = engine.step(engine.all_games, outputs)
        observations, infos = self._by_name(*outputs)
        terminations, truncations = self._no_flags.copy(), self._no_flags.copy()
        if flags & SOME_REWARD:
            rewards = dict(zip(names, engine.rewards.tolist()[0], strict=True))
        else:
            rewards = self._no_rewards.copy()
        if flags & SOME_ENDED:
            terminated = engine.world.state.games["status"][0] == TERMINATED
            (terminations if terminated else truncations).update(dict.fromkeys(names, True))
            self._add_outcome(infos)
            self.agents = []
        if engine.recorder and (flags & SOME_ENDED or self.render_mode):
            self.watcher.after_step(engine.all_games, flags & SOME_ENDED)
        return observations, rewards, terminations, truncations, infos

    def observe(self) -> tuple[Observations, Infos]:
        """Return the present observations and infos by agent, for example after `restore_state`."""
        return self._by_name(*self._encoded())

    @exclusive
    def _encoded(self) -> tuple[Array, Array]:
        self.engine.require_started("observe()")
        self.engine.observe(self.engine.all_games, outputs := self.engine.observer.blank_outputs())
        return outputs

    def _by_name(self, observations: Array, masks: Array) -> tuple[Observations, Infos]:
        # This is a third of a step. A copied dict never grows, and any keyword slows zip down.
        rows: dict[str, Any] = self._no_flags.copy()
        infos: dict[str, Any] = self._no_flags.copy()
        for name, row, mask in zip(self._names, observations[0], masks[0]):  # noqa: B905
            rows[name] = row
            infos[name] = {"action_mask": mask}
        if (engine := self.engine).observer.layout.graph:
            whole = engine.completed(observations, engine.all_games, engine.observer)
            rows = {name: taken(whole, (0, number)) for number, name in enumerate(self._names)}
        return rows, infos

    def _what_is_wrong(self, actions: Any) -> ActionError:
        """Return the error that explains why `step` could not read these actions."""
        if not isinstance(actions, Mapping):
            return ActionError(f"step() takes a dict of actions by agent, not {actions!r:.80}.")
        for name in actions:
            if name not in self._names:
                return ActionError(unknown("agent", name, self._names))
        if missing := [name for name in self._names if name not in actions]:
            return ActionError(f"No action for {', '.join(missing[:10])}. Action 0 stays.")
        for number, name in enumerate(self._names):
            try:
                struct.pack("q", operator.index(actions[name]))
            except (TypeError, struct.error):
                return self.engine.bad_action(0, number, actions[name])
        return ActionError(f"Cannot read the actions {actions!r:.80}.")

    def _add_outcome(self, infos: Infos) -> None:
        scores, counts = self.scores, self.counts
        for team, members in self.teams.items():
            against = sum(scores.values()) - scores[team]
            for name in members:
                infos[name].update(counts[team], score=scores[team], opponent_score=against)

    @property
    def scores(self) -> dict[str, float]:
        """Each team's points so far, by the team's name."""
        scores = self.engine.world.state.teams["score"][0].tolist()
        return dict(zip(self.engine.spec.team_names, map(plain_score, scores), strict=True))

    @property
    def counts(self) -> dict[str, dict[str, int]]:
        """How often each event has happened in this game, as `counts[team][event]`."""
        spec, tallies = self.engine.spec, self.engine.world.state.teams["event_counts"][0].tolist()
        return {
            team: dict(zip(spec.events, tally, strict=False))
            for team, tally in zip(spec.team_names, tallies, strict=True)
        }

    @property
    def np_random(self) -> np.random.Generator:
        """A generator for wrappers, which `reset(seed)` seeds. The game never draws from it."""
        self._random = np.random.default_rng(self._random)
        return self._random

    @property
    def steps(self) -> int:
        """The number of steps played in this game."""
        return int(self.engine.world.state.games["step"][0])

    @property
    def map(self) -> RoadMap:
        """The map of this game. With several maps, it may change at each reset."""
        return self.engine.spec.maps[int(self.engine.world.state.games["map"][0])]

    @property
    def positions(self) -> dict[str, int]:
        """The node of every agent, by name. It hides nothing, so policies should not read it.
        Between nodes it is the last that the agent stood on, and for a drone the nearest."""
        return self._named(self._by_agent("node", "positions")[0].tolist())

    @property
    def xy(self) -> dict[str, tuple[float, float]]:
        """Where every agent is in metres east and north, by name, also between nodes."""
        return self._named(map(tuple, self._xy()[0].tolist()))

    @property
    def homes(self) -> dict[str, int]:
        """The node that every agent started on, by name."""
        return self._named(self._by_agent("home", "homes")[0].tolist())

    def _named(self, rows: Any) -> dict[str, Any]:
        return dict(zip(self._names, rows, strict=True))

    def graphs(self, nodes: int = 32, edges: int | None = None) -> Graphs:
        """Build each agent's graph of the known nodes that are fewest hops away.

        Args:
            nodes: The slots for nodes in each graph.
            edges: The slots for edges; see `BatchEnv.graphs`.

        Returns:
            Padded arrays, each with a first axis that follows `possible_agents`.
        """
        return Graphs(*(array[0] for array in self._graphs(nodes, edges)))

    def critic_inputs(self) -> dict[str, Array]:
        """Return a centralised critic's input for each agent, by name: a float32 vector in
        `critic_space`. It hides nothing, and has one length on all maps and for all team sizes."""
        return self._named(self._critic_inputs(self.engine.all_games)[0])

    @exclusive
    def sense(self, agent: str) -> Reading:
        """Read one agent's three sensors exactly, without the observation's limits.

        Args:
            agent: Its name, such as "red_0".

        Returns:
            Its `node` and `neighbours`, and the `nodes`, `edges` and `agents` that it sees.

        Raises:
            SettingsError: There is no such agent.
            OrderError: The env has not been reset.
        """
        return sense(self.engine, 0, agent)

    @exclusive
    def state(self) -> Array:
        """Return the whole game as a float32 vector in `state_space`, for a centralised critic."""
        self.engine.require_started("state()")
        state: Array = global_state(self.engine, self.engine.all_games)[0]
        return state

    @exclusive
    def restore_state(self, saved: SavedState) -> None:
        """Go back to a saved state. `observe()` then gives its observations.

        Args:
            saved: From `save_state` of this env, or of one with the same settings and maps.

        Raises:
            SettingsError: The state is from an env that differs from this one.
        """
        self.engine.restore(saved)
        running = self.engine.world.state.games["status"][0] == RUNNING
        self.agents = list(self._names) if running else []

    def copy(self) -> Self:
        """Return an independent env in the same state. It shares the maps and the spaces."""
        twin = super().copy()
        twin.agents, twin._random = self.agents.copy(), copy.deepcopy(self._random)
        return twin

    def render(self, mode: str | None = None) -> Array | None:
        """Draw the game. In "human" mode, every step does this by itself.

        Args:
            mode: Ignored, since the env's `render_mode` decides. RLlib passes it.

        Returns:
            In "rgb_array" mode a uint8 picture, shape (height, width, 3). Otherwise None.
        """
        return self.watcher.render()


@lists_settings
def parallel_env(
    scenario: ScenarioSource = "ctf",
    *,
    observe: Slices = None,
    graph_nodes: int | None = None,
    render_mode: str | None = None,
    record: RecordOption = False,
    **settings: Unpack[ScenarioSettings],
) -> RoadtagParallelEnv:
    """Make a PettingZoo parallel env, in which all agents act at once.

    Args:
        scenario: A preset's name, a YAML file, a game of your own, or a `load_scenario` result.
        observe: The names of the slices that make up the observation, in order. Only these are
            computed. By default they are the game's standard ones. A layout, such as a policy
            file's, gives its slices and its graph.
        graph_nodes: With a number, each observation is a dict. It has the vector as `observation`,
            and the `features`, `edges`, `lengths` and `actions` of a graph of so many nodes.
        render_mode: "human" for a window, or "rgb_array" for pictures, which needs no display.
        record: True keeps the game for `replay()`. A folder also gets a file for each game that
            ends.
        **settings: Settings that replace the scenario's, such as `map="kotka"` or `team_size=3`.
            They are listed below.

    Returns:
        The env. Call `reset()` before the first `step()`.

    Raises:
        SettingsError: A setting is unknown, is out of range, or would have no effect.
        MapError: The map cannot be loaded or played on.

    Example:
        >>> import roadtag
        >>> env = roadtag.parallel_env("ctf", map="kotka", team_size=2, max_cycles=20)
        >>> observations, infos = env.reset(seed=0)
        >>> env.agents
        ['red_0', 'red_1', 'blue_0', 'blue_1']
        >>> while env.agents:
        ...     masks = {agent: infos[agent]["action_mask"] for agent in env.agents}
        ...     actions = {agent: env.action_space(agent).sample(masks[agent]) for agent in masks}
        ...     observations, rewards, terminations, truncations, infos = env.step(actions)
        >>> env.steps
        20
    """
    chosen = load_scenario(scenario, **settings)
    return RoadtagParallelEnv(chosen, render_mode, record, observe, graph_nodes)
