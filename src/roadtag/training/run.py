"""The leader's part of a training run: its settings, its clock, its tests and its files."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from roadtag.engine.spec import EnvSpec
from roadtag.errors import SettingsError
from roadtag.evaluation import Results, input_hashes
from roadtag.evaluation.tournament import unique_names
from roadtag.files import source_digest
from roadtag.games.presets import load_maps, load_scenario
from roadtag.policies import load_policy
from roadtag.policies.dispatch import is_shipped
from roadtag.policies.export import PolicyWriter
from roadtag.settings import as_json, require_same
from roadtag.training import checkpoints
from roadtag.training.checkpoints import Checkpoint, LearnerState, Performance, RunRecord
from roadtag.training.curve import draw_curve
from roadtag.training.league import frozen_policy
from roadtag.training.learner import Learner, Setup, layouts_of
from roadtag.training.logs import named_figures, write_csv
from roadtag.training.network import ExitNetwork
from roadtag.training.recipe import Recipe
from roadtag.training.starting_weights import defaults_from, starting_file, weights_for
from roadtag.training.validation import evaluate_against, sample_games, standing
from roadtag.training.workers import Workers

_SAVE_SECONDS, _FIRST_TEST_SECONDS = 20.0, 90.0
_TRAINING_PER_TEST = 20
"""Seconds of training for each second of testing."""
_CURVE_POINTS = 200
_NOW = "the network as it is now"
_CODE_HASH = input_hashes.CODE_HASH + source_digest("envs", "training")[:8]


class TrainingProgress(NamedTuple):
    """What the `progress` callback of `train` gets after each update.

    Attributes:
        spent: The share of the budget that is used up, from 0 to 1.
        steps: The agent-steps so far.
        seconds: The training time so far.
        win_rates: The win rate in the latest training games, by opponent.
        metrics: Every figure that is logged for this update, by name, as `wandb.log` takes them.
    """

    spent: float
    steps: int
    seconds: float
    win_rates: dict[str, float]
    metrics: dict[str, float]


class TrainingResult(NamedTuple):
    """What `train` returns.

    Attributes:
        best: The policy file that did best in the tests along the way.
        results: That file against each opponent, on starts that played no part in choosing it.
        steps: The agent-steps that the run has trained for.
        seconds: The time that it has trained for.
    """

    best: Path
    results: Results
    steps: int
    seconds: float


def _own_device(device: str, workers: Workers) -> str:
    """The workers of one machine share out its GPUs."""
    if device == "cpu" or not torch.cuda.is_available():
        return "cpu"
    return f"cuda:{int(os.environ.get('LOCAL_RANK', workers.rank)) % torch.cuda.device_count()}"


def follow(device: str, workers: Workers) -> None:
    """Learn in step with the leader, which says before each update how much has been spent."""
    with _torch_settings(workers):
        learner = Learner(workers.leaders(), workers, _own_device(device, workers))
        workers.sum(torch.zeros(1))  # The leader starts its clock when all are ready.
        while (spent := workers.leaders()) < 1:
            learner.advance(spent)


@contextmanager
def _torch_settings(workers: Workers) -> Iterator[None]:
    """Give each of several workers one thread, and round denormal floats to zero. Unlikely actions
    have such gradients, which slow a CPU."""
    threads = torch.get_num_threads()
    torch.set_num_threads(threads if workers.count == 1 else 1)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


class Run:
    """A run in a folder. Making one reads its settings, and `lead` trains."""

    def __init__(self, given: Recipe, folder: Path) -> None:
        self.folder, self._checkpoint = folder, folder / "checkpoint.npz"
        self._best, defaults = folder / "best.onnx", {}
        self._start = starting_file(given.start_from, given.scenario) if given.start_from else None
        if self._start:
            defaults = defaults_from(self._start)
        if self._checkpoint.exists():
            defaults |= checkpoints.load_checkpoint(self._checkpoint).record.defaults
        self.recipe = recipe = given.completed(defaults)
        scenario = recipe.training_scenario()
        self._scenario = load_scenario(scenario, map=load_maps(scenario))
        # Tests are played at a size that is trained: the scenario's own, or else the first.
        sized = recipe.at_team_sizes(scenario)
        if all(each.team_specs() != scenario.team_specs() for each in sized):
            scenario = sized[0]
        self._spec = spec = EnvSpec(scenario, self._scenario.map_sources)
        self._weights: dict[Any, float] = defaultdict(float)
        for each, part in recipe.opponents.items():
            self._weights[load_policy(each)] += part
        theirs = [team for team in spec.team_names if team != recipe.side]
        for each in self._weights:
            if not all(each.for_team(spec, team) for team in theirs):
                raise SettingsError(
                    f"{each.label} plays one side only. Join two, as in {scenario.baseline}."
                )
        # Without their folders: policy files are shared, and their recipes with them.
        names = unique_names([Path(each.label).name for each in self._weights])
        self._names = {each.label: name for each, name in zip(self._weights, names, strict=True)}
        self._opponents = dict(zip(names, self._weights, strict=True))
        self._layout = layouts_of(recipe, spec)[0]

    def _settings(self) -> dict[str, Any]:
        """Everything but the budget that decides what is learned. A resumed run must match it."""
        scenario, replaced = (
            self._scenario,
            {"scenario", "maps", "opponents", "team_spirit", "start_from"},
        )
        names = unique_names([city.name for city in self._spec.maps])
        maps = dict(zip(names, self._spec.maps, strict=True))
        hashes = input_hashes.map_hashes(maps, input_hashes.deciding_digest([scenario]))
        settings = self.recipe.model_dump(exclude={"minutes", "steps", *replaced}) | {
            "scenario": scenario.model_dump(exclude={"map"}),
            "maps": [f"{city.name} {city.digest[:8]}" for city in scenario.map_sources],
            "start_from": self._start and sha256(self._start.network.content).hexdigest()[:12],
            "opponents": dict(zip(self._opponents, self._weights.values(), strict=True)),
            "opponent_hashes": {
                name: policy.digest[:12]
                for name, policy in self._opponents.items()
                if not is_shipped(policy)
            }
            | {name: digest[:12] for name, digest in scenario.code_hashes().items()},
            **{
                f"the hash of the {kind}": sha256(repr(digests).encode()).hexdigest()[:12]
                for kind, digests in hashes.items()
            },
        }
        return dict(as_json(settings))

    def lead(
        self,
        join: Callable[[], Workers],
        device: str,
        progress: Callable[[TrainingProgress], None] | None,
    ) -> TrainingResult:
        """Train with the workers that `join` gives, and report."""
        setup = self._prepare()
        self._workers = workers = join()
        with _torch_settings(workers):
            self._learner = Learner(workers.leaders(setup), workers, _own_device(device, workers))
            network = self._learner.network
            self._writer = PolicyWriter(network.actor(), self._layout, network.state_size or None)
            self._learn(progress or (lambda _: None))
            return self._report()

    def _prepare(self) -> Setup:
        """Check the folder, and take up its checkpoint if there is one."""
        saved, self._record = None, RunRecord(settings=self._settings())
        if self._checkpoint.exists():
            saved = checkpoints.load_checkpoint(self._checkpoint)
            require_same(self.folder, saved.record.settings, self._record.settings)
            self._record = saved.record.model_copy(update={"settings": self._record.settings})
            if not self._best.exists():
                self._record.first_test = len(self._record.tests)
            elif self._record.code_hash != _CODE_HASH:
                # Another roadtag's tests are no measure for this one's, so the best is tested anew.
                self._record.first_test = len(self._record.tests)
                self._record.tests.append(self._performance(load_policy(self._best)))
        elif any((self.folder / name).exists() for name in ("best.onnx", "last.onnx", "curve.png")):
            raise SettingsError(
                f"{self.folder} holds the files of a run, but no checkpoint to go on from. "
                "Choose another --out."
            )
        self._record.code_hash = _CODE_HASH
        self._require_same_games()
        # A resumed run must not replay the games that it began with.
        seed = int(np.random.default_rng([self.recipe.seed, self._record.steps]).integers(2**31))
        state, recipe = saved.state if saved else None, self.recipe
        if self._start and not saved:
            shaped = ExitNetwork(self._layout, recipe.width, recipe.network == "recurrent")
            state = LearnerState(weights_for(shaped, self._start))
        # The sources of the maps and the opponents stay behind, since those are loaded.
        sent = recipe.model_copy(update={"scenario": None, "maps": None, "opponents": {}})
        return Setup(sent, self._scenario, dict(self._weights), seed, state)

    def _require_same_games(self) -> None:
        """No hash covers all that users' code depends on, so it plays a few games at each start."""
        record, outcomes = self._record, sample_games(self._opponents, self._spec, self.recipe.side)
        read = [input_hashes.read_at_import(self._spec), *(o.files for o in outcomes.values())]
        input_hashes.require_same_files(self.folder, record.files, read)
        for name, outcome in outcomes.items():
            now = as_json(outcome[:2])
            # An opponent that no seed controls is fine to train against, but cannot be compared.
            if (then := record.sample_games.setdefault(name, now)) != now and (
                sample_games(self._opponents, self._spec, self.recipe.side)[name][:2] == outcome[:2]
            ):
                raise input_hashes.changed_game_error(self.folder, name, then, now)
        record.files = input_hashes.merge_files(record.files, read)

    def _spent(self) -> float:
        return self.recipe.spent(self._record.steps, self._record.seconds)

    def _clock(self) -> float:
        self._record.seconds = time.monotonic() - self._started
        return self._record.seconds

    def _learn(self, progress: Callable[[TrainingProgress], None]) -> None:
        """Update until the budget is spent. Ctrl-C saves before it goes through."""
        record = self._record
        with SummaryWriter(self.folder / "tensorboard", purge_step=record.steps + 1) as log:
            self._workers.sum(torch.zeros(1))  # The clock starts when all are ready.
            self._started = time.monotonic() - record.seconds
            save_at, test_at = record.seconds + _SAVE_SECONDS, record.seconds + _FIRST_TEST_SECONDS
            try:
                while (spent := self._workers.leaders(self._spent())) < 1:
                    performance = self._update(spent)
                    metrics = named_figures(performance)
                    if (now := record.seconds) >= test_at or self._spent() >= 1:
                        metrics |= self._test()
                        if self._spent() < 1:  # The last test is no part of the budget.
                            test_at = self._clock() + _TRAINING_PER_TEST * (record.seconds - now)
                    elif now >= save_at:
                        self._save()
                        save_at = now + _SAVE_SECONDS
                    for name, value in metrics.items():
                        log.add_scalar(name, value, record.steps)
                    rates = performance.win_rates
                    progress(TrainingProgress(self._spent(), record.steps, now, rates, metrics))
            except KeyboardInterrupt:
                self._save()
                raise
            if not record.tests[record.first_test :] or record.tests[-1].steps < record.steps:
                self._test()

    def _update(self, spent: float) -> Performance:
        """Learn from one rollout, and say how the latest games went."""
        record, learner = self._record, self._learner
        figures = learner.advance(spent)
        record.steps += learner.steps_an_update
        names = {
            label: self._names.get(label, label) or "return above 0" for label in learner.margins
        }
        performance = Performance(
            steps=record.steps,
            seconds=self._clock(),
            win_rates={names[label]: rate for label, rate in learner.win_rates.items()},
            margins={names[label]: margin for label, margin in learner.margins.items()},
            figures=figures,
        )
        if int(self._spent() * _CURVE_POINTS) > int(spent * _CURVE_POINTS):
            record.practice.append(performance)
        return performance

    def _save(self) -> None:
        checkpoints.save_checkpoint(self._checkpoint, Checkpoint(self._record, self._learner.state))
        self._write(self.folder / "last.onnx")
        write_csv(self._record, self.folder / "progress.csv")

    def _write(self, path: Path) -> None:
        record = self._record
        made = {"roadtag": version("roadtag"), "algorithm": "PPO", "steps": record.steps}
        recipe = made | {"minutes": round(record.seconds / 60, 1)} | record.settings
        self._writer.write(path, self._layout, recipe, self.recipe.temperature)

    def _performance(self, policy: Any) -> Performance:
        """Test a policy. The starts are fixed, so two tests differ by the network alone."""
        pairs = -(-self.recipe.test_pairs // 2)
        results = evaluate_against(
            _NOW, policy, self._opponents, self._spec, pairs, self.recipe.seed, self.recipe.side
        )
        side = self.recipe.side
        standings = {name: standing(results, _NOW, name, side) for name in self._opponents}
        return Performance(
            steps=self._record.steps,
            seconds=self._record.seconds,
            win_rates={name: rate for name, (rate, _) in standings.items()},
            margins={name: margin for name, (_, margin) in standings.items()},
        )

    def _test(self) -> dict[str, float]:
        """Test the network, and write it as best.onnx if it beats all earlier tests."""
        self._save()  # A test may be long, and best.onnx without a checkpoint would be refused.
        record = self._record
        policy = frozen_policy(self._learner.network, "", self._layout, self.recipe.temperature)
        test = self._performance(policy)
        if all(test.rank >= earlier.rank for earlier in record.tests[record.first_test :]):
            self._write(self._best)
        record.tests.append(test)
        self._save()
        draw_curve(record, self.folder / "curve.png")
        return named_figures(test, is_test=True)

    def _report(self) -> TrainingResult:
        """Test the best file on new starts."""
        pairs, seed = self.recipe.test_pairs, self.recipe.seed + 2**32
        best = load_policy(self._best)
        results = evaluate_against(
            best.label, best, self._opponents, self._spec, pairs, seed, self.recipe.side
        )
        return TrainingResult(self._best, results, self._record.steps, self._record.seconds)
