"""One game, through PettingZoo's turn-by-turn API."""

import operator
from typing import Any, Unpack

from pettingzoo import AECEnv

from roadtag.engine.records import Array
from roadtag.engine.scenario import ScenarioSettings
from roadtag.envs.parallel import RoadtagParallelEnv, parallel_env
from roadtag.errors import ActionError, OrderError
from roadtag.games.presets import ScenarioSource, lists_settings

_FROM_THE_GAME = frozenset(
    """action_names action_spaces counts engine homes knowledge layout map np_random
    observation_spaces positions replay scenario scene scores sense state_space steps
    teams""".split()
)


# PettingZoo's `parallel_to_aec` is not used, since wrappers such as TerminateIllegalWrapper look
# for the state of the turn on `unwrapped`, and there that is the parallel env.
class RoadtagAecEnv(AECEnv):  # type: ignore[misc]
    """Collects actions in turn; all agents move when the last has chosen.

    Attributes:
        env: The parallel env that plays the game.
    """

    def __init__(self, env: RoadtagParallelEnv) -> None:
        self.env, self.metadata, self.render_mode = env, dict(env.metadata), env.render_mode
        self.possible_agents = env.possible_agents

    def __getattr__(self, name: str) -> Any:
        if name in _FROM_THE_GAME:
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
        """The same for every agent."""
        return self.env.observation_space(agent)

    def action_space(self, agent: str) -> Any:
        """0 stays; k takes the k-th exit, counter-clockwise from east."""
        return self.env.action_space(agent)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game. `options={"homes": {agent: node}}` fixes some or all of the homes."""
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

    def observe(self, agent: str) -> Array:
        """The agent's observation at the start of this round of turns."""
        self.env.engine.require_started("observe()")
        return self._observations[agent]

    def last(self, observe: bool = True) -> Any:
        """What the agent whose turn it is has observed and earned."""
        self.env.engine.require_started("last()")
        return super().last(observe)

    def step(self, action: Any) -> None:
        """Take the action of `agent_selection`. It must be None once the game is over."""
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
        """The whole game as one vector, hiding nothing: for centralised critics."""
        return self.env.state()

    def render(self) -> Array | None:
        """With the render mode "rgb_array", a picture."""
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
    """Make a PettingZoo AEC env. It takes the arguments of `parallel_env`."""
    return RoadtagAecEnv(parallel_env(scenario, render_mode=render_mode, **settings))
