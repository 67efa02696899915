"""A task for BenchMARL's experiments. It needs the package benchmarl."""

from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarl.environments import TaskClass
from torchrl.data import Composite
from torchrl.envs import EnvBase

from roadtag.envs.opponents import refuse_fixed
from roadtag.envs.seeds import EVALUATION
from roadtag.envs.torchrl import RoadtagTorchEnv
from roadtag.games.presets import ScenarioSource, scenario_name


def _by_team(env: EnvBase, key: str) -> Composite:
    spec = env.full_observation_spec_unbatched
    teams = {team: spec[team] for team in env.group_map}
    return Composite({t: Composite({key: own[key]}, shape=own.shape) for t, own in teams.items()})


class RoadtagTask(TaskClass):  # type: ignore[misc]
    """`Experiment(task=RoadtagTask("ctf", opponent="astar"), ...)`.

    It takes `RoadtagTorchEnv`'s arguments, but for those that the experiment sets.
    """

    def __init__(self, scenario: ScenarioSource = "ctf", **settings: Any) -> None:
        refuse_fixed(
            settings, **dict.fromkeys(["num_envs", "seed", "device"], "the experiment sets it")
        )
        config = {"scenario": scenario, "return_state": True} | settings
        super().__init__(scenario_name(scenario), config)

    @staticmethod
    def env_name() -> str:
        """The first part of an experiment's name."""
        return "roadtag"

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: Any
    ) -> Callable[[], EnvBase]:
        """A maker of batched envs."""
        return partial(RoadtagTorchEnv, num_envs=num_envs, seed=seed, device=device, **self.config)

    def get_env_transforms(self, env: EnvBase) -> list[Any]:
        """There are none. An experiment asks with its evaluation env, which gets its own games."""
        env.seed_key = EVALUATION  # It has the same seed as the training env.
        return []

    def supports_continuous_actions(self) -> bool:
        """An action is an exit."""
        return False

    def supports_discrete_actions(self) -> bool:
        """An action is an exit."""
        return True

    def has_render(self, env: EnvBase) -> bool:
        """Whether the task was given `render_mode="rgb_array"`."""
        return bool(env.wrapper.batch.render_mode == "rgb_array")

    def max_steps(self, env: EnvBase) -> int:
        """The longest that a game lasts."""
        return int(env.wrapper.batch.max_cycles)

    def group_map(self, env: EnvBase) -> dict[str, list[str]]:
        """The agents of each learning team."""
        return dict(env.group_map)

    def observation_spec(self, env: EnvBase) -> Composite:
        """The observations alone."""
        return _by_team(env, "observation")

    def action_mask_spec(self, env: EnvBase) -> Composite:
        """The masks alone."""
        return _by_team(env, "action_mask")

    def state_spec(self, env: EnvBase) -> Composite | None:
        """The whole game, unless `return_state=False`."""
        spec = env.full_observation_spec_unbatched
        return Composite(state=spec["state"]) if self.config["return_state"] else None

    def info_spec(self, env: EnvBase) -> None:
        """There is no info."""

    def action_spec(self, env: EnvBase) -> Composite:
        """The actions of all learning teams."""
        return env.full_action_spec_unbatched
