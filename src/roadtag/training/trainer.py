"""`train`: learn until the budget is spent, testing and saving on the way."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from roadtag.engine.spec import EnvSpec
from roadtag.errors import SettingsError, unknown
from roadtag.evaluation import Results, input_hashes
from roadtag.evaluation.tournament import unique_names
from roadtag.files import StrPath, lock_folder, source_digest
from roadtag.games.presets import load_maps, load_scenario
from roadtag.policies import load_policy
from roadtag.policies.dispatch import is_shipped
from roadtag.policies.export import PolicyWriter
from roadtag.policies.strategies.sources import require_not_importing
from roadtag.settings import as_json, require_same
from roadtag.training import checkpoints
from roadtag.training.checkpoints import Checkpoint, Performance, RunRecord
from roadtag.training.curve import draw_curve
from roadtag.training.envs import TrainingEnvs
from roadtag.training.league import League, frozen_policy
from roadtag.training.learner import Learner
from roadtag.training.recipe import Recipe, load_recipe
from roadtag.training.validation import evaluate_against, sample_games

_SAVE_SECONDS = 20.0
_TRAINING_PER_TEST = 20
"""Seconds of training for each second of testing."""
_VERSIONS = 25
"""How often in a run the network joins the past versions."""
_RECENT_GAMES = 200
_CURVE_POINTS = 200
_NOW = "the network as it is now"
_CODE_HASH = input_hashes.CODE_HASH + source_digest("envs", "training")[:8]
_DEVICES = ("auto", "cpu", "cuda")


class TrainingProgress(NamedTuple):
    """What the `progress` callback of `train` gets after each update.

    Attributes:
        spent: The share of the budget that is used up, from 0 to 1.
        steps: The agent-steps so far.
        seconds: The training time so far.
        win_rates: The win rate in the latest training games, by opponent.
    """

    spent: float
    steps: int
    seconds: float
    win_rates: dict[str, float]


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


def train(
    recipe: StrPath | Recipe | None = None,
    *,
    out: StrPath = "run",
    device: str = "auto",
    progress: Callable[[TrainingProgress], None] | None = None,
    **settings: Any,
) -> TrainingResult:
    """Train one network to play for a whole team, with PPO. If `out` holds a run, resume it.

    Args:
        recipe: A YAML file of training settings, or a `Recipe`. By default the game's own are used.
        out: The folder for best.onnx, last.onnx, curve.png, TensorBoard's logs and the checkpoint.
        device: "cpu", "cuda", or "auto" for a GPU if there is one.
        progress: Called after each update with the share of the budget that is `spent`, the
            `steps`, the `seconds` and the `win_rates`, as one named tuple.
        **settings: Override the recipe's settings, such as `scenario`, `maps`, `opponents`, and the
            budget in `minutes` or in agent `steps`.

    Returns:
        A named tuple of `best`, the path of the policy file that did best; its `results` against
        each opponent; and the `steps` and `seconds` of training.

    Raises:
        SettingsError: A setting is wrong or would have no effect, or `out` holds a run whose
            settings, maps, code or files differ. The folder is then left as it was.
        PolicyError: An opponent cannot be loaded, or the checkpoint is damaged.

    Example:
        >>> import roadtag
        >>> run = roadtag.train(maps="kotka", minutes=2, out="run")  # doctest: +SKIP
        >>> print(roadtag.evaluate([run.best, "astar"], maps="kotka"))  # doctest: +SKIP
    """
    require_not_importing()
    if device not in _DEVICES:
        raise SettingsError(unknown("device", device, _DEVICES))
    if device == "cuda" and not torch.cuda.is_available():
        raise SettingsError("torch finds no GPU here. Use the device auto or cpu.")
    run = _Run(load_recipe(recipe, **settings).completed(), Path(out).expanduser())
    with lock_folder(run.folder), _without_denormals():
        run.prepare(device)
        run.learn(progress or (lambda _: None))
        return run.report()


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Round denormal floats to zero. Unlikely actions have such gradients, which slow a CPU."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


class _Run:
    """One training run: call `prepare`, `learn` and `report` in turn."""

    def __init__(self, recipe: Recipe, folder: Path) -> None:
        self.recipe, self.folder = recipe, folder
        self._checkpoint, self._best = folder / "checkpoint.npz", folder / "best.onnx"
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
        for each in self._weights:
            if not all(each.for_team(spec, team) for team in spec.team_names):
                raise SettingsError(
                    f"{each.label} plays one side only. Join two, as in {scenario.baseline}."
                )
        # Without their folders: policy files are shared, and their recipes with them.
        names = unique_names([Path(each.label).name for each in self._weights])
        self._names = {each.label: name for each, name in zip(self._weights, names, strict=True)}
        self._opponents = dict(zip(names, self._weights, strict=True))
        self._margins: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_RECENT_GAMES))

    def _settings(self) -> dict[str, Any]:
        """Everything but the budget that decides what is learned. A resumed run must match it."""
        scenario, replaced = self._scenario, {"scenario", "maps", "opponents", "team_spirit"}
        names = unique_names([city.name for city in self._spec.maps])
        maps = dict(zip(names, self._spec.maps, strict=True))
        hashes = input_hashes.map_hashes(maps, bool(scenario.sight_range()))
        settings = self.recipe.model_dump(exclude={"minutes", "steps", *replaced}) | {
            "scenario": scenario.model_dump(exclude={"map"}),
            "maps": [f"{city.name} {city.digest[:8]}" for city in scenario.map_sources],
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

    def prepare(self, device: str) -> None:
        """Build the games and the network, from the checkpoint if there is one."""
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
        self._envs = TrainingEnvs(self._scenario, self.recipe, seed)
        self._learner = Learner(self._envs, self.recipe, seed, device)
        self._league = League(self._weights, self.recipe.self_play, seed)
        if saved:
            self._learner.restore(saved.network, saved.optimiser)
            self._league.past = saved.past
        self._draw_opponents()
        self._envs.set_bonuses(self.recipe.bonuses, self.recipe.early_bonuses)
        layout = self._envs.layout
        self._learner.warm_up()
        self._writer = PolicyWriter(self._learner.network.actor(), layout)

    def _require_same_games(self) -> None:
        """No hash covers all that users' code depends on, so it plays a few games at each start."""
        record, outcomes = self._record, sample_games(self._opponents, self._spec)
        read = [input_hashes.read_at_import(self._spec), *(o.files for o in outcomes.values())]
        input_hashes.require_same_files(self.folder, record.files, read)
        for name, outcome in outcomes.items():
            now = as_json(outcome[:2])
            # An opponent that no seed controls is fine to train against, but cannot be compared.
            if (then := record.sample_games.setdefault(name, now)) != now and (
                sample_games(self._opponents, self._spec)[name][:2] == outcome[:2]
            ):
                raise input_hashes.changed_game_error(self.folder, name, then, now)
        record.files = input_hashes.merge_files(record.files, read)

    def _draw_opponents(self) -> None:
        network, layout = self._learner.network, self._envs.layout
        if len(self._scenario.teams) > 1:
            self._envs.set_opponents(self._league.pool(network, layout, self.recipe.temperature))

    def _spent(self) -> float:
        return self.recipe.spent(self._record.steps, self._record.seconds)

    def _clock(self) -> float:
        self._record.seconds = time.monotonic() - self._started
        return self._record.seconds

    def learn(self, progress: Callable[[TrainingProgress], None]) -> None:
        """Update until the budget is spent. Ctrl-C saves before it goes through."""
        record = self._record
        self._started = time.monotonic() - record.seconds
        save_at = test_at = record.seconds + _SAVE_SECONDS
        with SummaryWriter(self.folder / "tensorboard", purge_step=record.steps + 1) as log:
            try:
                while self._spent() < 1:
                    rates = self._update(log)
                    progress(TrainingProgress(self._spent(), record.steps, record.seconds, rates))
                    if (now := record.seconds) >= test_at and self._spent() < 1:
                        self._test(log)
                        test_at = self._clock() + _TRAINING_PER_TEST * (record.seconds - now)
                    elif now >= save_at:
                        self._save()
                        save_at = now + _SAVE_SECONDS
            except KeyboardInterrupt:
                self._save()
                raise
            if not record.tests[record.first_test :] or record.tests[-1].steps < record.steps:
                self._test(log)

    def _update(self, log: Any) -> dict[str, float]:
        """Learn from one rollout. Returns the win rates in the latest games."""
        record, before = self._record, self._spent()
        figures = self._learner.update(before)
        record.steps += self._learner.steps_an_update
        while self._envs.outcomes:
            opponent, margin = self._envs.outcomes.popleft()
            self._margins[self._names.get(opponent, opponent) or "return above 0"].append(margin)
        met = sorted(self._margins.items())
        performance = Performance(
            steps=record.steps,
            seconds=self._clock(),
            win_rates={name: fmean(np.sign(margins) + 1) / 2 for name, margins in met},
            margins={name: fmean(margins) for name, margins in met},
        )
        if int(self._spent() * _CURVE_POINTS) > int(before * _CURVE_POINTS):
            record.practice.append(performance)
        if int(self._spent() * _VERSIONS) > int(before * _VERSIONS):
            self._league.add_version(self._learner.network)
            self._draw_opponents()
        figures |= {f"games_won/{name}": rate for name, rate in performance.win_rates.items()}
        for name, value in figures.items():
            log.add_scalar(name, value, record.steps)
        return performance.win_rates

    def _save(self) -> None:
        learner = self._learner
        weights, moments = learner.network.state_dict(), learner.optimiser_state
        checkpoint = Checkpoint(self._record, weights, moments, self._league.past)
        checkpoints.save_checkpoint(self._checkpoint, checkpoint)
        self._write(self.folder / "last.onnx")

    def _write(self, path: Path) -> None:
        record = self._record
        made = {"roadtag": version("roadtag"), "algorithm": "MaskablePPO", "steps": record.steps}
        recipe = made | {"minutes": round(record.seconds / 60, 1)} | record.settings
        self._writer.write(path, self._envs.layout, recipe, self.recipe.temperature)

    def _performance(self, policy: Any) -> Performance:
        """Test a policy. The starts are fixed, so two tests differ by the network alone."""
        pairs = -(-self.recipe.test_pairs // 2)
        results = evaluate_against(
            _NOW, policy, self._opponents, self._spec, pairs, self.recipe.seed
        )
        return Performance(
            steps=self._record.steps,
            seconds=self._record.seconds,
            win_rates={name: results.win_rate(_NOW, name) for name in self._opponents},
            margins={name: results.summary(_NOW, name).margin for name in self._opponents},
        )

    def _test(self, log: Any) -> None:
        """Test the network, and write it as best.onnx if it beats all earlier tests."""
        self._save()  # A test may be long, and best.onnx without a checkpoint would be refused.
        record, layout = self._record, self._envs.layout
        policy = frozen_policy(self._learner.network, "", layout, self.recipe.temperature)
        test = self._performance(policy)
        if all(test.rank >= earlier.rank for earlier in record.tests[record.first_test :]):
            self._write(self._best)
        record.tests.append(test)
        self._save()
        draw_curve(record, self.folder / "curve.png")
        for name in self._opponents:
            log.add_scalar(f"pairs_won/{name}", test.win_rates[name], record.steps)
            log.add_scalar(f"margin/{name}", test.margins[name], record.steps)

    def report(self) -> TrainingResult:
        """Test the best file on new starts."""
        pairs, seed = self.recipe.test_pairs, self.recipe.seed + 2**32
        best = load_policy(self._best)
        results = evaluate_against(best.label, best, self._opponents, self._spec, pairs, seed)
        return TrainingResult(self._best, results, self._record.steps, self._record.seconds)
