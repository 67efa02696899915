"""A task for BenchMARL's experiments. It needs the package benchmarl."""

from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarl.environments import TaskClass
from torchrl.data import Composite
from torchrl.envs import EnvBase

from roadtag.envs.adapter import refuse_reserved
from roadtag.envs.seeds import EVALUATION
from roadtag.envs.torchrl import RoadtagTorchEnv
from roadtag.games.presets import ScenarioSource, scenario_name


def _by_team(env: EnvBase, key: str) -> Composite:
    spec = env.full_observation_spec_unbatched
    teams = {team: spec[team] for team in env.group_map}
    return Composite({t: Composite({key: own[key]}, shape=own.shape) for t, own in teams.items()})


class RoadtagTask(TaskClass):  # type: ignore[misc]
    """A BenchMARL task, as in `Experiment(task=RoadtagTask("ctf", opponent="astar"), ...)`.

    Args:
        scenario: A preset's name, a YAML file, a game of your own, or a `load_scenario` result.
        **settings: The arguments of `RoadtagTorchEnv`, except `num_envs`, `seed` and `device`,
            which the experiment sets.
    """

    def __init__(self, scenario: ScenarioSource = "ctf", **settings: Any) -> None:
        reserved = dict.fromkeys(["num_envs", "seed", "device"], "the experiment sets it")
        unread = dict.fromkeys(["graph_nodes", "critic"], "BenchMARL's models would not read it")
        refuse_reserved(settings, **reserved, **unread)
        config = {"scenario": scenario, "return_state": True} | settings
        super().__init__(scenario_name(scenario), config)

    @staticmethod
    def env_name() -> str:
        """The first part of an experiment's name."""
        return "roadtag"

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: Any
    ) -> Callable[[], EnvBase]:
        """Return a function that makes the env.

        Args:
            num_envs: How many games run side by side.
            continuous_actions: Ignored, since actions are always discrete.
            seed: The seed of the first `reset()`.
            device: The torch device of the tensors.
        """
        return partial(RoadtagTorchEnv, num_envs=num_envs, seed=seed, device=device, **self.config)

    def get_env_transforms(self, env: EnvBase) -> list[Any]:
        """Return no transforms, and give `env` other games than the training env has.

        An experiment calls this with its evaluation env, which is the only chance to tell the two
        apart.
        """
        env.seed_key = EVALUATION  # It has the same seed as the training env.
        return []

    def supports_continuous_actions(self) -> bool:
        """Return False, since an action is the number of an exit."""
        return False

    def supports_discrete_actions(self) -> bool:
        """Return True, since an action is the number of an exit."""
        return True

    def has_render(self, env: EnvBase) -> bool:
        """Return whether `env` was made with `render_mode="rgb_array"`."""
        return bool(env.batch.render_mode == "rgb_array")

    def max_steps(self, env: EnvBase) -> int:
        """Return the most steps that a game of `env` lasts."""
        return int(env.batch.max_cycles)

    def group_map(self, env: EnvBase) -> dict[str, list[str]]:
        """Return the agents of each learning team of `env`."""
        return dict(env.group_map)

    def observation_spec(self, env: EnvBase) -> Composite:
        """Return the spec of each team's observations in `env`, without the masks."""
        return _by_team(env, "observation")

    def action_mask_spec(self, env: EnvBase) -> Composite:
        """Return the spec of each team's masks in `env`."""
        return _by_team(env, "action_mask")

    def state_spec(self, env: EnvBase) -> Composite | None:
        """Return the spec of the whole game's state in `env`, or None if `return_state=False`."""
        spec = env.full_observation_spec_unbatched
        return Composite(state=spec["state"]) if self.config["return_state"] else None

    def info_spec(self, env: EnvBase) -> None:
        """Return None, since `env` gives no info."""

    def action_spec(self, env: EnvBase) -> Composite:
        """Return the spec of each learning team's actions in `env`."""
        return env.full_action_spec_unbatched
