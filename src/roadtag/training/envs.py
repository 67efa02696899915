"""The games that a run trains on: a batch for each team size, side and kind of opponent."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from roadtag.engine.observations.layout import Layout
from roadtag.engine.observations.observer import Observations, as_rows
from roadtag.engine.records import Array
from roadtag.engine.scenario import Scenario
from roadtag.envs.batch import BatchEnv, batch_env
from roadtag.envs.seeds import independent_seeds
from roadtag.envs.steps import Step
from roadtag.training.recipe import Recipe


class Transition(NamedTuple):
    """One step of all games, with a row for each learning agent."""

    observations: list[Observations]
    """Those of each batch in turn."""
    rewards: Array
    ended: Array


def _batches(scenario: Scenario, recipe: Recipe) -> list[tuple[Scenario, str | None, float]]:
    """List each batch's scenario, its learning team or None for both, and its share of agents."""
    listed: list[tuple[Scenario, str | None, float]] = []
    sized = recipe.at_team_sizes(scenario)
    # A size that is listed twice gets twice the agents, in one batch.
    counts = Counter(each.team_specs() for each in sized)
    for teams, each in {each.team_specs(): each for each in sized}.items():
        share = counts[teams] / len(sized)
        # If the teams are alike, red is enough.
        sides = (
            [recipe.side] if recipe.side else each.teams[:1] if each.is_even() else each.teams[::-1]
        )
        both = recipe.live_self_play * (len(each.teams) > 1 and not recipe.side)
        listed += [(each, side, share * (1 - both) / len(sides)) for side in sides]
        listed += [(each, None, share * both)] * (both > 0)
    return listed


class TrainingEnvs:
    """All training games of one process, with a row for each learning agent.

    Rewards are divided by the team's size, so that a point is worth 1 to the agent who scores it.

    Args:
        layout: What each row holds: the policy's slices, and then the critic's.
        agents: About how many learning agents there are in all.

    Attributes:
        outcomes: The opponent and the margin of each game that has ended. Its reader empties it.
        sharing: The share of each agent's reward that is replaced by its team's mean.
    """

    def __init__(
        self, scenario: Scenario, recipe: Recipe, layout: Layout, agents: int, seed: int
    ) -> None:
        self.batches: list[BatchEnv] = []
        for number, (each, side, share) in enumerate(_batches(scenario, recipe)):
            size = sum(team.size for team in each.team_specs() if side in (None, team.name))
            games = max(1, round(share * agents / size))
            sides: Any = (
                {"opponent": "idle", "learner": side} if side and len(each.teams) > 1 else {}
            )
            seeds = independent_seeds(seed, games, [number])
            self.batches.append(
                batch_env(each, num_envs=games, seed=seeds, observe=layout, **sides)
            )
        self._ends = np.cumsum([len(batch.agents) * batch.num_envs for batch in self.batches])
        self.num_agents, self.sharing = int(self._ends[-1]), 0.0
        self._random = np.random.default_rng(seed)
        self.outcomes: list[tuple[str, float]] = []

    def set_opponents(self, pool: Mapping[Any, float]) -> None:
        """Change the pool. A game that is under way keeps its opponent."""
        for batch in self.batches:
            if batch.opponents:
                batch.set_opponents(pool)

    def set_bonuses(self, lasting: Mapping[str, float], early: Mapping[str, float]) -> None:
        """Pay the sum of these two sets of bonuses, whose weights are in points."""
        bonuses = Counter(lasting)
        bonuses.update(early)
        for batch in self.batches:
            size = len(batch.agents) / (1 if batch.opponents else len(batch.teams))
            batch.set_bonuses({name: size * weight for name, weight in bonuses.items() if weight})

    def reset(self) -> list[Observations]:
        """Start the games. The first ones end at random steps, so that they fall out of step."""
        for batch in self.batches:
            batch.reset()
            games = batch.engine.world.state.games
            length = np.minimum(games["deadline"], games["max_cycles"])
            games["deadline"] = self._random.integers(1, length, endpoint=True)
        self._cut_short = [np.ones(batch.num_envs, np.bool_) for batch in self.batches]
        return [as_rows(batch.observe()[0]) for batch in self.batches]

    def step(self, actions: Array) -> Transition:
        """Play one action for each learning agent. A game that ends is reset at once."""
        observations, rewards, ended = [], [], []
        for number, own in enumerate(np.split(actions, self._ends[:-1])):
            batch = self.batches[number]
            step = batch.step(own.reshape(batch.num_envs, -1))
            over = step.terminated | step.truncated
            if len(step.final_masks):
                self._note_outcomes(batch, step, over & ~self._cut_short[number])
                self._cut_short[number] &= ~over
            observations.append(as_rows(step.obs))
            rewards.append(self._shared(batch, step.rewards).ravel())
            ended.append(over.repeat(len(batch.agents)))
        return Transition(observations, np.concatenate(rewards), np.concatenate(ended))

    def _shared(self, batch: BatchEnv, rewards: Array) -> Array:
        for members in [slice(None)] if batch.opponents else batch.engine.spec.members:
            own = rewards[:, members]
            own += self.sharing * (own.mean(axis=1, keepdims=True) - own)
            own /= own.shape[1]
        return rewards

    def _note_outcomes(self, batch: BatchEnv, step: Step, whole: Array) -> None:
        if batch.opponents or len(batch.teams) == 1:
            own = step.scores[:, int(batch.agents[0].startswith("blue"))]
            margins = 2 * own - step.scores.sum(axis=1)
            for game in whole.nonzero()[0].tolist():
                label = batch.opponents.label(game) if batch.opponents else ""
                self.outcomes.append((label, float(margins[game])))
