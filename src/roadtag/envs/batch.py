"""Many games at once, as arrays."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self, Unpack, get_args

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike

from roadtag.engine.exclusive import exclusive
from roadtag.engine.movement import SOME_ENDED
from roadtag.engine.observations.global_state import global_state
from roadtag.engine.observations.graphs import Graphs
from roadtag.engine.observations.observer import Observations
from roadtag.engine.records import RUNNING, TERMINATED, TRUNCATED, Array
from roadtag.engine.scenario import Scenario, ScenarioSettings
from roadtag.engine.sensors.readings import Reading, sense
from roadtag.engine.spec import Slices
from roadtag.envs.base import BaseEnv
from roadtag.envs.bonuses import Bonuses
from roadtag.envs.opponents import SELF_PLAY, Opponents, Pool, learners_of
from roadtag.envs.rendering import RecordOption
from roadtag.envs.seeds import Seeds, consecutive_seeds
from roadtag.envs.spaces import space_of
from roadtag.envs.steps import Step, checked_actions
from roadtag.errors import OrderError, SettingsError, unknown
from roadtag.games.presets import ScenarioSource, lists_settings, load_scenario, load_spec
from roadtag.maps import RoadMap
from roadtag.policies.loading import PolicySource
from roadtag.settings import checked, whole_number

MAX_ENVS, MAX_THREADS = 1_000_000, 256
Autoreset = Literal["same-step", "next-step", "off"]


class BatchEnv(BaseEnv):
    """Many games that step together, as arrays. Make one with `roadtag.batch_env`.

    Args:
        scenario: The game and its settings.
        num_envs: How many games run side by side.
        seed: The seed of the first `reset()`.
        threads: How many threads share a step.
        autoreset: "same-step", "next-step" or "off"; see `batch_env`.
        observing: The `observe`, `graph_nodes` and `critic` of `batch_env`.
        playing: Its `learner`, `opponent` and `teammates`.
        recording: Its `render_mode`, `record` and `record_games`.

    Attributes:
        possible_agents: The names of all agents. Red's come first.
        observation_space: The space of one agent's observation.
        action_space: The space of one agent's action.
    """

    agents: list[str]
    """The names of those whom the caller moves, in the order of the agents axis of observations,
    masks, actions and rewards. Without an opponent, that is all of them."""

    def __init__(
        self,
        scenario: Scenario,
        num_envs: int,
        seed: Seeds,
        threads: int,
        autoreset: Autoreset,
        observing: tuple[Slices, int | None, bool],
        playing: tuple[str | None, Pool, PolicySource],
        recording: tuple[str | None, RecordOption, Iterable[int] | None],
    ) -> None:
        if autoreset not in get_args(Autoreset):
            raise SettingsError(unknown("autoreset", autoreset, get_args(Autoreset)))
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        self.autoreset, self._first_seeds = autoreset, consecutive_seeds(seed, self.num_envs)
        threads, spec = whole_number("threads", threads, 1, MAX_THREADS), load_spec(scenario)
        layout, learners = spec.chosen_layout(*observing[:2]), learners_of(spec, *playing)
        super().__init__(scenario, spec, layout, self.num_envs, threads, *recording, learners)
        self.agents, self.critic = spec.agents[learners], checked("critic", observing[2], bool)
        self.observation_space = space_of(layout)
        self.action_space: Discrete[Any] = Discrete(spec.num_actions)
        self._bonuses: Bonuses | None = None
        self._no_finals: tuple[Any, ...] | None = None
        self.opponents: Opponents | None = None
        if self.agents != self.possible_agents:
            self.opponents = Opponents(self.engine, *playing[1:])

    def set_opponents(self, opponent: Pool) -> None:
        """Change the `opponent`, given as to `batch_env`. A running game keeps the one it has."""
        if not self.opponents or len(self.teams) == 1:
            raise SettingsError("An env for self-play or one team has no opponents to change.")
        self.opponents.set_pool(opponent)

    def set_bonuses(self, bonuses: Mapping[str, float] | None) -> None:
        """Change the `bonuses`, given as to `batch_env`."""
        self._bonuses = Bonuses(bonuses, self.engine) if bonuses else None

    @exclusive
    def reset(
        self, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Array]:
        """Start new games.

        Args:
            seed: Game i takes `seed + i`, or the i-th of a list, and is then the same game that a
                single env plays from that seed. With None, a game's random stream goes on.
            options: `homes` is `{agent: node}`, and fixes where those agents start in every game.
                `reset_mask` is a (games,) bool array that picks the games to reset.

        Returns:
            The float32 observations, shape (games, agents, features), and the int8 masks, shape
            (games, agents, actions), of all games.

        Raises:
            SettingsError: A seed or an option is not valid.
            OrderError: The first reset leaves some games out.
        """
        seeds, engine = consecutive_seeds(seed, self.num_envs), self.engine
        if not engine.seeded:
            seeds = [self._first_seeds[n] if s is None else s for n, s in enumerate(seeds)]
        homes = self._homes_from_options(options, "reset_mask")
        chosen = self._checked_mask("reset_mask", (options or {}).get("reset_mask"))
        games, outputs = chosen.nonzero()[0], engine.observer.blank_outputs()
        engine.reset(games, outputs, [seeds[game] for game in games.tolist()], homes)
        engine.observe((~chosen).nonzero()[0], outputs)
        if self.render_mode == "human":
            self.render()
        return engine.completed(outputs[0], engine.all_games, engine.observer), outputs[1]

    def _checked_mask(self, name: str, mask: object) -> Array:
        chosen = np.ones(self.num_envs, np.bool_) if mask is None else np.asarray(mask)
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise SettingsError(f"{name} should be {self.num_envs} bools (got {mask!r:.80}).")
        if not chosen.all():
            self.engine.require_started("resetting some of the games")
        return chosen

    @exclusive
    def observe(self) -> tuple[Observations, Array]:
        """Return the present observations and masks as `reset` does, and change nothing."""
        self.engine.require_started("observe()")
        return self.engine.read(self.engine.observer, self.engine.all_games)

    @exclusive
    def step(self, actions: ArrayLike, step_mask: Array | None = None) -> Step:
        """Move all agents of all games. Any opponent chooses its own actions.

        Args:
            actions: Integers, shape (games, agents). An action that the mask rules out leaves the
                agent where it is, and is counted in `illegal_moves`.
            step_mask: A (games,) bool array that picks the games that move. The rest stand still
                and earn nothing.

        Returns:
            A named tuple with `obs`, `masks`, `rewards`, `events`, `terminated`, `truncated`,
            `scores`, and the `final_obs`, `final_state` and so on of the games that ended.

        Raises:
            ActionError: The actions have the wrong shape, dtype or range. No game is changed.
            OrderError: The batch has not been reset, or `autoreset` is "off" and all games are
                over.
        """
        engine, learners = self.engine, self.engine.observer.agents
        status = engine.world.state.games["status"]
        engine.require_started("step()")
        if self.autoreset == "off" and status.all():
            raise OrderError("All games are over. Call reset() before another step().")
        given = checked_actions(actions, (self.num_envs, len(self.agents)))
        moving = None if step_mask is None else self._checked_mask("step_mask", step_mask)
        self._fill_actions(given, moving)
        bonus = self._bonuses.for_moves(given) if self._bonuses else 0.0

        running, over = (status == RUNNING).nonzero()[0], status.nonzero()[0]
        vectors, masks = outputs = engine.observer.blank_outputs()
        if moving is not None:
            running, over = running[moving[running]], over[moving[over]]
            held = (~moving).nonzero()[0]
            engine.rewards[held] = engine.events[held] = 0
            engine.observe(held, outputs)
        flags = engine.step(running, outputs)
        if engine.recorder:
            self.watcher.after_step(running, flags & SOME_ENDED)
        if len(over):
            engine.rewards[over] = engine.events[over] = 0
            (engine.observe if self.autoreset == "off" else engine.reset)(over, outputs)

        rewards = engine.rewards[:, learners].astype(np.float32)
        events = engine.events[:, learners].copy()
        if self._bonuses:
            rewards[running] += (self._bonuses.for_events(events) + bonus)[running]
        ended, endings = status.nonzero()[0], (status == TERMINATED, status == TRUNCATED)
        scores, finals = self.scores, self._finals(ended, vectors, masks)
        if len(ended) and self.autoreset == "same-step":
            engine.reset(ended, outputs)
        observations = engine.completed(vectors, engine.all_games, engine.observer)
        return Step(observations, masks, rewards, events, *endings, scores, *finals)

    def _fill_actions(self, given: Array, moving: Array | None) -> None:
        engine, own = self.engine, self.engine.actions[:, self.engine.observer.agents]
        if self.opponents:
            # Checked first, since a policy that has acted has changed its plans and its stream.
            engine.actions[:] = 0
            np.copyto(own, given, casting="unsafe")
            engine.check_actions()
            self.opponents.take_turns(moving)
        np.copyto(own, given, casting="unsafe")
        engine.check_actions()

    def _finals(self, ended: Array, vectors: Array, masks: Array) -> tuple[Any, ...]:
        """The last five fields of a `Step`."""
        if self._no_finals and not len(ended):
            return self._no_finals
        engine = self.engine
        finals = (
            engine.completed(vectors[ended], ended, engine.observer),
            masks[ended],
            global_state(engine, ended)
            if len(ended)
            else np.empty((0, *self.state_space.shape), "f4"),
            self._counts_in(ended),
            self._critic_inputs(ended) if self.critic else None,
        )
        if not len(ended):
            self._no_finals = finals
        return finals

    def copy(self) -> Self:
        """Return an independent batch in the same state. Its opponents begin without plans."""
        twin = super().copy()
        twin.opponents = self.opponents.for_copy(twin.engine) if self.opponents else None
        twin.set_bonuses(self._bonuses.weights if self._bonuses else None)
        return twin

    @property
    def positions(self) -> Array:
        """The node of every agent: int64, shape (games, possible agents). It hides nothing."""
        return self._by_agent("node", "positions")

    @property
    def xy(self) -> Array:
        """Where every agent is in metres east and north, also between nodes: (games, agents, 2)."""
        return self._xy()

    @property
    def homes(self) -> Array:
        """The node that every agent started on: int64, shape (games, possible agents)."""
        return self._by_agent("home", "homes")

    @property
    def steps(self) -> Array:
        """The number of steps played in each game: int64, shape (games,)."""
        return self.engine.world.state.games["step"].astype(np.int64)

    @property
    def maps(self) -> list[RoadMap]:
        """The map of each game. With several maps, a game's may change at each reset."""
        self.engine.require_started("reading maps")
        return [self.engine.spec.maps[n] for n in self.engine.world.state.games["map"].tolist()]

    def graphs(self, nodes: int = 32, edges: int | None = None) -> Graphs:
        """Build each agent's graph of the known nodes that are fewest hops away.

        Args:
            nodes: The slots for nodes in each graph, up to 4,096.
            edges: The slots for edges. By default there are 4 for each node, which is enough for
                street maps, or one for each exit on a map with more edges than that. If they do
                run out, the edges that leave the furthest nodes are left out.

        Returns:
            A named tuple of padded arrays, each with the first axes (games, agents): `nodes`,
            `features`, `edges`, `lengths` and `actions`. `graph_features` names the features.

        Raises:
            SettingsError: A size is out of range.
            OrderError: The batch has not been reset.
        """
        return self._graphs(nodes, edges)

    def critic_inputs(self) -> Array:
        """Return a centralised critic's input for each agent: float32 in [-1, 1], shape (games,
        agents, features). It hides nothing, and has one length on all maps and for all team sizes.
        `critic_layout` names its parts."""
        return self._critic_inputs(self.engine.all_games)

    @property
    def scores(self) -> Array:
        """Each team's points so far: float64, shape (games, teams), with red first."""
        return self.engine.world.state.teams["score"].copy()

    @property
    def counts(self) -> dict[str, Array]:
        """How often each event has happened in the present games, as (games, teams) arrays."""
        return self._counts_in(self.engine.all_games)

    def _counts_in(self, games: Array) -> dict[str, Array]:
        tallies = self.engine.world.state.teams["event_counts"][games]
        return {name: tallies[..., n].copy() for n, name in enumerate(self.engine.spec.events)}

    @exclusive
    def sense(self, game: int, agent: str) -> Reading:
        """Read one agent's three sensors exactly, without the observation's limits.

        Args:
            game: The game's index in the batch.
            agent: The agent's name, such as "red_0".

        Returns:
            Its `node` and `neighbours`, and the `nodes`, `edges` and `agents` that it sees.

        Raises:
            SettingsError: There is no such game or agent.
            OrderError: The batch has not been reset.
        """
        return sense(self.engine, whole_number("game", game, 0, self.num_envs - 1), agent)

    @exclusive
    def state(self) -> Array:
        """Return each whole game, for a centralised critic: float32, shape (games, state size)."""
        self.engine.require_started("state()")
        return global_state(self.engine, self.engine.all_games)

    def render(self, game: int | None = None) -> Array | None:
        """Draw one game. In "human" mode, every step draws the first recorded game by itself.

        Args:
            game: One of `record_games`. By default it is the first of them.

        Returns:
            In "rgb_array" mode a uint8 picture, shape (height, width, 3). Otherwise None.
        """
        return self.watcher.render(game)


@lists_settings
def batch_env(
    scenario: ScenarioSource = "ctf",
    *,
    num_envs: int = 1,
    seed: Seeds = None,
    threads: int = 1,
    autoreset: Autoreset = "same-step",
    observe: Slices = None,
    graph_nodes: int | None = None,
    critic: bool = False,
    opponent: Pool = None,
    learner: str | None = None,
    teammates: PolicySource = None,
    bonuses: Mapping[str, float] | None = None,
    render_mode: str | None = None,
    record: RecordOption = False,
    record_games: Iterable[int] | None = None,
    **settings: Unpack[ScenarioSettings],
) -> BatchEnv:
    """Make a batch of games that step together as NumPy arrays. This is the fastest interface.

    Args:
        scenario: A preset's name, a YAML file, a game of your own, or a `load_scenario` result.
        num_envs: How many games run side by side.
        seed: The seed of the first `reset()`. Game i takes `seed + i`, or the i-th of a list.
        threads: How many threads share a step. Results are the same for any number.
        autoreset: What becomes of a game that ends. With "same-step", a new one starts in that
            step. With "next-step", it starts in the next, which ignores its actions. With "off",
            the game stands still until `reset`.
        observe: The names of the slices that make up the observation, in order. Only these are
            computed. By default they are the game's standard ones. A layout, such as a policy
            file's, gives its slices and its graph.
        graph_nodes: With a number, each observation is a dict. It has the vector as `observation`,
            and the `features`, `edges`, `lengths` and `actions` of a graph of so many nodes.
        critic: Whether each step also gives the `final_critic_inputs` of the games that ended.
        opponent: A policy that moves the other team, or a list or `{policy: weight}` from which
            each game draws one. "baseline" is the game's own. The arrays then have the learners'
            rows only. By default, or with "self", the caller moves both teams.
        learner: The team, or the one agent, that plays against `opponent`. By default it is red.
        teammates: The policy of the rest of a single learner's team. By default it is the baseline.
        bonuses: Extra reward for an agent's own events or for features of the exit that it takes,
            such as `{"defences": 1, "progress": 0.1}`.
        render_mode: "human" for a window, or "rgb_array" for pictures, which needs no display.
        record: True keeps games for `replay()`. A folder also gets a file for each game that ends.
        record_games: The indices of the games that are rendered and recorded. None means game 0.
        **settings: Settings that replace the scenario's, such as `map="kotka"` or `team_size=3`.
            They are listed below.

    Returns:
        The batch. Call `reset()` before the first `step()`.

    Raises:
        SettingsError: A setting is unknown, is out of range, or would have no effect.
        MapError: The map cannot be loaded or played on.

    Example:
        >>> import roadtag
        >>> batch = roadtag.batch_env("ctf", map="kotka", num_envs=64, seed=0)
        >>> observations, masks = batch.reset()
        >>> masks.shape  # games, agents, actions
        (64, 10, 9)
        >>> step = batch.step(masks.argmax(axis=-1))
        >>> step.rewards.shape
        (64, 10)
    """
    chosen = load_scenario(scenario, **settings)
    observing, recording = (observe, graph_nodes, critic), (render_mode, record, record_games)
    playing = learner, SELF_PLAY if opponent is None else opponent, teammates
    batch = BatchEnv(chosen, num_envs, seed, threads, autoreset, observing, playing, recording)
    batch.set_bonuses(bonuses)
    return batch
