"""The games that a run trains on: one batch for each team size and side, as one VecEnv."""

from collections import Counter, deque
from collections.abc import Mapping
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnvWrapper

from roadtag.engine.records import Array
from roadtag.engine.scenario import Scenario
from roadtag.engine.spec import EnvSpec
from roadtag.envs.sb3 import sb3_env
from roadtag.training.recipe import Recipe


def _matchups(scenario: Scenario, recipe: Recipe) -> list[tuple[Scenario, str, int]]:
    """List each (scenario, team that learns, its size). If the teams are alike, red is enough."""
    return [
        (each, team.name, team.size)
        for each in recipe.at_team_sizes(scenario)
        for team in (each.team_specs()[:1] if each.is_even() else each.team_specs()[::-1])
    ]


class TrainingEnvs(VecEnvWrapper):
    """All training games as one SB3 `VecEnv`, with one of its envs for each learning agent.

    Rewards are divided by the team's size, so that a point is worth 1 to the agent who scores it.

    Attributes:
        outcomes: The opponent and the margin of each game that has ended. Its reader empties it.
    """

    def __init__(self, scenario: Scenario, recipe: Recipe, seed: int) -> None:
        matchups = _matchups(scenario, recipe)
        share = recipe.agents / len(matchups)
        self._sizes = [size for _, _, size in matchups]
        self.envs = [
            sb3_env(
                each,
                opponent="idle" if len(each.teams) > 1 else None,
                learner=team,
                num_games=max(1, round(share / size)),
                seed=seed + (number << 32),
            )
            for number, (each, team, size) in enumerate(matchups)
        ]
        super().__init__(self.envs[0])
        # A policy file records the run's own settings, not those of one of its team sizes.
        self.layout = EnvSpec(scenario, self.envs[0].batch.engine.spec.maps).layout
        self._ends = np.cumsum([env.num_envs for env in self.envs])
        self.num_envs = int(self._ends[-1])
        self._random = np.random.default_rng(seed)
        self.outcomes: deque[tuple[str, float]] = deque()

    def set_opponents(self, pool: Mapping[Any, float]) -> None:
        """Change the pool. A game that is under way keeps its opponent."""
        for env in self.envs:
            env.set_opponents(pool)

    def set_bonuses(self, lasting: Mapping[str, float], early: Mapping[str, float]) -> None:
        """Pay the sum of these two sets of bonuses, whose weights are in points."""
        bonuses = Counter(lasting)
        bonuses.update(early)
        for env, size in zip(self.envs, self._sizes, strict=True):
            env.batch.set_bonuses({name: size * weight for name, weight in bonuses.items()})

    def reset(self) -> Array:
        """Start the games. The first ones end at random steps, so that they fall out of step."""
        observations = np.concatenate([env.reset() for env in self.envs])
        for env in self.envs:
            games = env.batch.engine.world.state.games
            length = np.minimum(games["deadline"], games["max_cycles"])
            games["deadline"] = self._random.integers(1, length, endpoint=True)
        self._cut_short = np.ones(self.num_envs, np.bool_)
        return observations

    def step_async(self, actions: Array) -> None:
        """Take one action for each learning agent."""
        for env, own in zip(self.envs, np.split(actions, self._ends[:-1]), strict=True):
            env.step_async(own)

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        """Play the step."""
        observations, rewards, ended, infos = [], [], [], list[dict[str, Any]]()
        for env, size in zip(self.envs, self._sizes, strict=True):
            step = env.step_wait()
            for first in (step[2][::size].nonzero()[0] * size).tolist():
                self._record_outcome(step[3][first], len(infos) + first)
            observations.append(step[0])
            rewards.append(step[1] / size)
            ended.append(step[2])
            infos += step[3]
        return np.concatenate(observations), np.concatenate(rewards), np.concatenate(ended), infos

    def _record_outcome(self, ending: dict[str, Any], agent: int) -> None:
        if not self._cut_short[agent]:
            self.outcomes.append((ending["opponent"], ending["score"] - ending["opponent_score"]))
        self._cut_short[agent] = False

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> Any:
        """Call a method of each batch, and join the results."""
        return np.concatenate([env.env_method(method_name, *args, **kwargs) for env in self.envs])
