"""One game, through PettingZoo's turn-by-turn API."""

import operator
from typing import Any, Unpack

from pettingzoo import AECEnv

from roadtag.engine.records import Array
from roadtag.engine.scenario import ScenarioSettings
from roadtag.envs.parallel import RoadtagParallelEnv, parallel_env
from roadtag.errors import ActionError, OrderError
from roadtag.games.presets import ScenarioSource, lists_settings

_DELEGATED = frozenset(
    """action_names action_spaces counts critic_inputs critic_layout critic_space engine
    graph_features graphs homes knowledge layout map np_random observation_spaces positions replay
    scenario scene scores sense slices state_space steps teams xy""".split()
)


# PettingZoo's `parallel_to_aec` is not used. Wrappers such as TerminateIllegalWrapper read whose
# turn it is from `unwrapped`, which there is the parallel env and does not know.
class RoadtagAecEnv(AECEnv):  # type: ignore[misc]
    """One game, through PettingZoo's AEC API. Make one with `roadtag.env`.

    The agents choose in turn, and all of them move when the last has chosen. It also has the
    parallel env's `scores`, `layout`, `map`, `sense`, `replay` and the like.

    Args:
        env: The parallel env that plays the game.
    """

    def __init__(self, env: RoadtagParallelEnv) -> None:
        self.env, self.metadata, self.render_mode = env, dict(env.metadata), env.render_mode
        self.possible_agents = env.possible_agents

    def __getattr__(self, name: str) -> Any:
        if name in _DELEGATED:
            return getattr(self.env, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    @property
    def max_cycles(self) -> int:
        """The step at which a game is truncated at the latest. It may be assigned."""
        return self.env.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        self.env.max_cycles = steps

    def observation_space(self, agent: str) -> Any:
        """Return the space of `agent`, as of all: float32 in [-1, 1], shape (layout.size,)."""
        return self.env.observation_space(agent)

    def action_space(self, agent: str) -> Any:
        """Return the space of `agent`: 0 stays; k takes exit k, counter-clockwise from east."""
        return self.env.action_space(agent)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a new game.

        Args:
            seed: From 0 to 2**64 - 1. With None the random stream goes on, or at first is unseeded.
            options: `{"homes": {agent: node}}` fixes where some or all of the agents start.
        """
        self._observations, self.infos = self.env.reset(seed, options)
        self.agents = self.env.agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._start_round()

    def _start_round(self) -> None:
        self._actions: dict[str, Any] = {}
        self._cumulative_rewards = self.rewards.copy()
        self.agent_selection, self._skip_agent_selection = self.agents[0], None

    def observe(self, agent: str) -> Any:
        """Return the observation of `agent` after the last move: float32, shape (features,)."""
        self.env.engine.require_started("observe()")
        return self._observations[agent]

    def last(self, observe: bool = True) -> Any:
        """Report on the agent whose turn it is.

        Args:
            observe: If false, the observation is None.

        Returns:
            Its observation, its reward since its last turn, whether it is terminated, whether it is
            truncated, and its info, which has the `action_mask`.
        """
        self.env.engine.require_started("last()")
        return super().last(observe)

    def step(self, action: Any) -> None:
        """Take the action of `agent_selection`, and pass the turn on.

        Args:
            action: An integer or, once the game has ended, None.

        Raises:
            ActionError: The action is outside the action space, or is not None after the end.
            OrderError: No agent is left, or the env has not been reset.
        """
        engine = self.env.engine
        engine.require_started("step()")
        if not self.agents:
            raise OrderError("The game is over. Call reset() before another step().")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise ActionError(f"The game is over for {agent}, so its only action is None.")
            self._was_dead_step(action)
            return
        # Checked now, or it would fail only on the last agent's turn.
        if not _in_range(action, engine.spec.num_actions):
            raise engine.bad_action(0, engine.agent_number(agent), action)
        self._actions[agent] = action
        if agent == self.agents[-1]:
            step = self.env.step(self._actions)
            self._observations, self.rewards, self.terminations, self.truncations, self.infos = step
            self._start_round()
        else:
            if len(self._actions) == 1:
                self._clear_rewards()
            self.agent_selection = self.agents[len(self._actions)]

    def state(self) -> Array:
        """Return the whole game as a float32 vector in `state_space`, for a centralised critic."""
        return self.env.state()

    def render(self) -> Array | None:
        """Return a uint8 picture, shape (height, width, 3), in "rgb_array" mode, or else None."""
        return self.env.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self.env.close()


def _in_range(action: Any, num_actions: int) -> bool:
    try:
        return 0 <= operator.index(action) < num_actions
    except TypeError:
        return False


@lists_settings
def env(
    scenario: ScenarioSource = "ctf",
    *,
    render_mode: str | None = None,
    **settings: Unpack[ScenarioSettings],
) -> RoadtagAecEnv:
    """Make a PettingZoo AEC env, in which agents choose in turn. `parallel_env` is faster.

    Args:
        scenario: A preset's name, a YAML file, a game of your own, or a `load_scenario` result.
        render_mode: "human" for a window, or "rgb_array" for pictures, which needs no display.
        **settings: `observe`, `graph_nodes` and `record`, as in `parallel_env`, and settings that
            replace the scenario's. They are listed below.

    Returns:
        The env. Call `reset()` before the first `step()`.

    Raises:
        SettingsError: A setting is unknown, is out of range, or would have no effect.
        MapError: The map cannot be loaded or played on.

    Example:
        >>> import roadtag
        >>> env = roadtag.env("ctf", map="kotka", max_cycles=20)
        >>> env.reset(seed=0)
        >>> for agent in env.agent_iter():
        ...     observation, reward, terminated, truncated, info = env.last()
        ...     action = env.action_space(agent).sample(info["action_mask"])
        ...     env.step(None if terminated or truncated else action)
        >>> env.steps
        20
    """
    return RoadtagAecEnv(parallel_env(scenario, render_mode=render_mode, **settings))
