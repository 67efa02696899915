"""One game, through PettingZoo's turn-by-turn API."""

import operator
from typing import Any

from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from roadtag.envs.parallel import parallel_env
from roadtag.errors import ActionError, OrderError
from roadtag.games.presets import ScenarioSource

_FROM_THE_GAME = frozenset(
    """action_names counts engine homes knowledge layout map positions replay scenario scene scores
    sense steps teams""".split()
)


class RoadtagAecEnv(parallel_to_aec_wrapper):  # type: ignore[misc]
    """Collects actions in turn; all agents move when the last has chosen."""

    def __getattr__(self, name: str) -> Any:
        if name in _FROM_THE_GAME:
            return getattr(self.env, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    @property
    def max_cycles(self) -> int:
        """The step at which a game is truncated at the latest. It may be assigned."""
        return int(self.env.max_cycles)

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        self.env.max_cycles = steps

    def last(self, observe: bool = True) -> Any:
        """What the agent whose turn it is has observed and earned."""
        self.env.engine.require_started("last()")
        return super().last(observe)

    def step(self, action: Any) -> None:
        """Check the action now, or it would fail only on the last agent's turn."""
        engine = self.env.engine
        engine.require_started("step()")
        if not self.agents:
            raise OrderError("The game is over. Call reset() before another step().")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise ActionError(f"The game is over for {agent}, so its only action is None.")
        elif not _in_range(action, engine.blueprint.num_actions):
            raise engine.bad_action(0, engine.agent_number(agent), action)
        super().step(action)


def _in_range(action: Any, num_actions: int) -> bool:
    try:
        return 0 <= operator.index(action) < num_actions
    except TypeError:
        return False


def env(
    scenario: ScenarioSource = "ctf", *, render_mode: str | None = None, **settings: Any
) -> RoadtagAecEnv:
    """Make a PettingZoo AEC env. It takes the arguments of `parallel_env`."""
    return RoadtagAecEnv(parallel_env(scenario, render_mode=render_mode, **settings))
