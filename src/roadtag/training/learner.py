"""One process's share of a run: the schedules, the population and the best responses, round PPO.

Every worker makes the same calls in the same order, so their networks stay equal.
"""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from roadtag.engine.observations.layout import Layout
from roadtag.engine.scenario import Scenario
from roadtag.engine.spec import EnvSpec
from roadtag.kit.policy import Policy
from roadtag.training import league
from roadtag.training.checkpoints import LearnerState
from roadtag.training.envs import TrainingEnvs
from roadtag.training.league import League, frozen_policy
from roadtag.training.network import ExitNetwork
from roadtag.training.ppo import PPO
from roadtag.training.recipe import Recipe
from roadtag.training.workers import Workers

_LAST_RATE = 0.02
"""The learning rate falls evenly to this share of its first value."""
_VERSIONS = 25
"""How often in a run the network joins the past versions."""
_REDRAW_STEPS = 250
"""The drawn opponents change after this many steps of the games."""
_RESPONSES = 4
"""How many best responses a run trains, evenly spaced."""
_RECENT_GAMES = 200
_TARGET = "the network"


class Setup(NamedTuple):
    """All that a worker needs to make its `Learner`."""

    recipe: Recipe
    scenario: Scenario
    """With its maps loaded."""
    opponents: Mapping[Policy, float]
    seed: int
    state: LearnerState | None


def layouts_of(recipe: Recipe, spec: EnvSpec) -> tuple[Layout, Layout]:
    """Return the policy's layout, and the same with the critic's slices after it."""
    layout = spec.chosen_layout(
        recipe.observe, recipe.graph_nodes if recipe.network == "graph" else None
    )
    return layout, spec.catalogue.layout_of([*layout, *spec.catalogue.for_critics], layout.graph)


class Learner:
    """The network, and all that trains it.

    Attributes:
        layout: What the policy observes.
        win_rates: In the latest training games of all workers, by the opponent's label.
        margins: The mean points by which those games were won.
    """

    def __init__(self, setup: Setup, workers: Workers, device: str) -> None:
        recipe, scenario = setup.recipe, setup.scenario
        self._setup, self._recipe, self._workers = setup, recipe, workers
        spec = EnvSpec(scenario, scenario.map_sources)
        self.layout, self._rows = layouts_of(recipe, spec)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(setup.seed)
            critic_size = self._rows.size - self.layout.size
            self.network = ExitNetwork(
                self.layout, recipe.width, recipe.network == "recurrent", critic_size
            )
        self.network.to(device)
        self._league = League(setup.opponents, recipe, spec, self.layout, setup.seed + workers.rank)
        if setup.state:
            # A network that comes from a policy file or from format 1 has no critic yet.
            fresh = self.network.state_dict()
            self.network.load_state_dict(fresh | setup.state.network)
            self._league.past = [fresh | weights for weights in setup.state.past]
            self._league.responses = setup.state.responses
        self._ppo = self._new_ppo(self.network, recipe, 0)
        if setup.state:
            optimiser = self._ppo.optimiser
            optimiser.load_state_dict(optimiser.state_dict() | {"state": setup.state.optimiser})
        self._response: PPO | None = None
        self._has_opponents, self._spent, self._steps_played = len(spec.teams) > 1, -1.0, 0
        drawn = league.PAST, league.RESPONSES, league.VARIED, league.MIXED, league.SWITCHING
        self._labels = list(dict.fromkeys([*(each.label for each in setup.opponents), *drawn, ""]))
        self._tallies = np.zeros((len(self._labels), 3))  # games, wins and margins
        self.win_rates: dict[str, float] = {}
        self.margins: dict[str, float] = {}
        self.steps_an_update = recipe.rollout * int(
            workers.sum(torch.tensor([self._ppo.envs.num_agents]))
        )
        self._warm_up()

    def _new_ppo(self, network: ExitNetwork, recipe: Recipe, number: int) -> PPO:
        setup, workers = self._setup, self._workers
        seed = int(np.random.default_rng([setup.seed, workers.rank, number]).integers(2**62))
        envs = TrainingEnvs(
            setup.scenario, recipe, self._rows, recipe.agents // workers.count, seed
        )
        return PPO(network, envs, recipe, workers, seed)

    def _warm_up(self) -> None:
        """Compile the kernels of the games and the opponents, before the budget's clock starts."""
        envs = self._ppo.envs
        envs.set_bonuses(self._recipe.bonuses, self._recipe.early_bonuses)
        self._league.redraw(self.network)
        if self._has_opponents:
            envs.set_opponents(self._league.pool({}))
        for batch in envs.batches:
            twin = batch.copy()
            twin.step(np.zeros(twin.reset()[1].shape[:2], np.int64))
            twin.state()

    @property
    def state(self) -> LearnerState:
        """What a checkpoint holds of it."""
        moments = self._ppo.optimiser.state_dict()["state"]
        return LearnerState(
            self.network.state_dict(), moments, self._league.past, self._league.responses
        )

    def advance(self, spent: float) -> dict[str, float]:
        """Make one update, when this share of the budget is `spent`. Returns PPO's figures, or
        none if the update went to a best response."""
        recipe, ppo = self._recipe, self._ppo
        if self._is_time_to_respond(spent):
            self._train_response()
            return {}
        if self._response:
            self._league.responses.append(self._response.network.state_dict())
            self._response = None
        if int(spent * _VERSIONS) > int(self._spent * _VERSIONS) >= 0:
            self._league.add_version(self.network)
        if self._has_opponents:
            is_first = self._league.past and league.PAST not in self._league.drawn
            if is_first or self._steps_played % _REDRAW_STEPS < recipe.rollout:
                self._league.redraw(self.network)
            ppo.envs.set_opponents(self._league.pool(self.win_rates))
        self._spent, self._steps_played = spent, self._steps_played + recipe.rollout
        early = 1 - spent / recipe.early_share if spent < recipe.early_share else 0.0
        fading = {name: early * weight for name, weight in recipe.early_bonuses.items()}
        ppo.envs.set_bonuses(recipe.bonuses, fading)
        ppo.envs.sharing = recipe.reward_sharing * min(1.0, 2 * spent)
        ppo.collect()
        figures = ppo.update(recipe.learning_rate * (1 - spent * (1 - _LAST_RATE)))
        self._count_outcomes()
        return figures

    def _is_time_to_respond(self, spent: float) -> bool:
        """Each best response takes its share of the budget, just before one of even intervals."""
        done, into = divmod(spent * (_RESPONSES + 1), 1)
        share = self._recipe.best_responses * (_RESPONSES + 1) / _RESPONSES
        return self._has_opponents and done < _RESPONSES and into > 1 - share

    def _train_response(self) -> None:
        """A copy of the network learns to beat the network as it stands."""
        recipe = self._recipe
        if not self._response:
            alone = recipe.model_copy(update={"live_self_play": 0.0, "kl_pull": 0.0})
            number = 1 + len(self._league.responses)
            self._response = self._new_ppo(copy.deepcopy(self.network), alone, number)
            target = frozen_policy(self.network, _TARGET, self.layout, recipe.temperature)
            self._response.envs.set_opponents({target: 1.0})
            self._response.envs.sharing = self._ppo.envs.sharing
        self._response.collect()
        self._response.update(recipe.learning_rate / 2)
        self._response.envs.outcomes.clear()

    def _count_outcomes(self) -> None:
        new: Any = np.zeros_like(self._tallies)
        for label, margin in self._ppo.envs.outcomes:
            new[self._labels.index(label)] += 1, (np.sign(margin) + 1) / 2, margin
        self._ppo.envs.outcomes.clear()
        new = self._workers.sum(torch.from_numpy(new)).numpy()
        self._tallies = self._tallies * (1 - 1 / _RECENT_GAMES) ** new[:, :1] + new
        for label, (games, wins, margins) in zip(self._labels, self._tallies.tolist(), strict=True):
            if games:
                self.win_rates[label], self.margins[label] = wins / games, margins / games
