"""One game, through PettingZoo's parallel API."""

import copy
import operator
import struct
from collections.abc import Mapping
from typing import Any, ClassVar, Self, Unpack

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv

from roadtag.engine.engine import SavedState
from roadtag.engine.exclusive import exclusive
from roadtag.engine.movement import SOME_ENDED, SOME_REWARD
from roadtag.engine.observations.global_state import global_state
from roadtag.engine.records import RUNNING, TERMINATED, Array
from roadtag.engine.scenario import Scenario, ScenarioSettings
from roadtag.engine.sensors.readings import Reading, sense
from roadtag.envs.base import BaseEnv
from roadtag.envs.rendering import METADATA, Record
from roadtag.envs.seeds import checked_seed
from roadtag.errors import ActionError, OrderError, unknown
from roadtag.games.presets import ScenarioSource, lists_settings, load_scenario
from roadtag.maps import RoadMap
from roadtag.render import Replay, Scene

Observations = dict[str, Array]
Infos = dict[str, dict[str, Any]]
StepResult = tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]


def plain_score(score: float) -> float:
    """A whole score as an int; any other without the dust of adding tenths."""
    score = round(float(score), 9)
    return int(score) if score.is_integer() else score


def _only_action(actions: Mapping[str, Any]) -> tuple[Any]:
    return (actions["red_0"],)


class RoadtagParallelEnv(BaseEnv, ParallelEnv):  # type: ignore[misc]
    """A batch of one, with dicts keyed by agent. Make one with `roadtag.parallel_env`."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": "roadtag_v0",
        "is_parallelizable": True,
    } | METADATA

    def __init__(
        self, scenario: Scenario, render_mode: str | None = None, record: Record = False
    ) -> None:
        super().__init__(scenario, 1, 1, render_mode, record)
        self.agents: list[str] = []
        self._random: np.random.Generator | int | None = None  # Or the seed to make it from.
        self._names = names = tuple(self.possible_agents)
        actions = self.engine.spec.num_actions
        self.observation_spaces = dict.fromkeys(names, self._new_observation_space())
        self.action_spaces: dict[str, Discrete[Any]] = {name: Discrete(actions) for name in names}
        # Copying a dict is quicker than building one.
        self._no_rewards, self._no_flags = dict.fromkeys(names, 0.0), dict.fromkeys(names, False)
        self._packing = f"{len(names)}q"
        self._in_order: Any = operator.itemgetter(*names) if len(names) > 1 else _only_action

    def observation_space(self, agent: str) -> Box:
        """The same for every agent."""
        self.engine.agent_number(agent)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "Discrete[Any]":
        """0 stays; k takes the k-th exit, counter-clockwise from east."""
        self.engine.agent_number(agent)
        return self.action_spaces[agent]

    @exclusive
    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """Start a game. `options={"homes": {agent: node}}` fixes some or all of the homes."""
        seeds = None if seed is None else [checked_seed(seed)]
        outputs = self.engine.blank_outputs()
        self.engine.reset(self.engine.all_games, outputs, seeds, self._homes_in(options))
        self.agents = list(self._names)
        if seeds:
            self._random = seeds[0]
        if self.render_mode == "human":
            self.render()
        return self._by_name(*outputs)

    @exclusive
    def step(self, actions: Mapping[str, Any]) -> StepResult:
        """Move every agent at once. After an error the game is as it was."""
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

        outputs = engine.blank_outputs()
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
        """The observations and masks of the present state, as after `restore_state`."""
        return self._by_name(*self._observe())

    def _by_name(self, observations: Array, masks: Array) -> tuple[Observations, Infos]:
        # This is a third of a step. A copied dict never grows, and any keyword slows zip down.
        rows: dict[str, Any] = self._no_flags.copy()
        infos: dict[str, Any] = self._no_flags.copy()
        for name, row, mask in zip(self._names, observations[0], masks[0]):  # noqa: B905
            rows[name] = row
            infos[name] = {"action_mask": mask}
        return rows, infos

    def _what_is_wrong(self, actions: Any) -> ActionError:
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
        """Each team's points so far."""
        scores = self.engine.world.state.teams["score"][0].tolist()
        return dict(zip(self.engine.spec.team_names, map(plain_score, scores), strict=True))

    @property
    def counts(self) -> dict[str, dict[str, int]]:
        """How often each event has happened to each team's agents, masked actions included."""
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
        """How many steps this game has had."""
        return int(self.engine.world.state.games["step"][0])

    @property
    def map(self) -> RoadMap:
        """The map of this game."""
        return self.engine.spec.maps[int(self.engine.world.state.games["map"][0])]

    @property
    def positions(self) -> dict[str, int]:
        """Every agent's node. This hides nothing, so it is for analysis and not for policies."""
        return self._by_agent("node", "positions")

    @property
    def homes(self) -> dict[str, int]:
        """Every agent's home."""
        return self._by_agent("home", "homes")

    def _by_agent(self, field: str, call: str) -> dict[str, int]:
        self.engine.require_started(f"reading {call}")
        return dict(
            zip(self._names, self.engine.world.state.agents[field][0].tolist(), strict=True)
        )

    @exclusive
    def sense(self, agent: str) -> Reading:
        """What the agent's three sensors read, exactly and in full."""
        return sense(self.engine, 0, agent)

    @exclusive
    def state(self) -> Array:
        """The whole game as one vector, hiding nothing: for centralised critics."""
        self.engine.require_started("state()")
        state: Array = global_state(self.engine)[0]
        return state

    @exclusive
    def restore_state(self, saved: SavedState) -> None:
        """Go back to a saved state. `observe()` then gives its observations."""
        self.engine.restore(saved)
        running = self.engine.world.state.games["status"][0] == RUNNING
        self.agents = list(self._names) if running else []

    def copy(self) -> Self:
        """An independent env in the same state. It shares the maps and the spaces."""
        twin = super().copy()
        twin.agents, twin._random = self.agents.copy(), copy.deepcopy(self._random)
        return twin

    def render(self, mode: str | None = None) -> Array | None:
        """With "rgb_array", a picture. With "human", each step calls this. RLlib passes `mode`."""
        return self.watcher.render()

    def replay(self) -> Replay:
        """The game so far or, until that has had a step, the one before."""
        return self.watcher.replay()

    @property
    def scene(self) -> Scene:
        """What `render` draws: its layers, size, view and camera. It lasts through resets."""
        return self.watcher.scene()


@lists_settings
def parallel_env(
    scenario: ScenarioSource = "ctf",
    *,
    render_mode: str | None = None,
    record: Record = False,
    **settings: Unpack[ScenarioSettings],
) -> RoadtagParallelEnv:
    """Make a PettingZoo parallel env.

    Args:
        scenario: A preset's name, a YAML file or a settings object.
        render_mode: "human" for a window, or "rgb_array", which needs no display.
        record: True keeps the game for `replay()`. A folder also gets each game that ends.
        **settings: Override the scenario: `map`, `team_size`, `max_cycles` and so on.
    """
    return RoadtagParallelEnv(load_scenario(scenario, **settings), render_mode, record)
