"""`train`: check the arguments, and start the processes of a run."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

from roadtag.errors import SettingsError, unknown
from roadtag.files import StrPath, lock_folder
from roadtag.policies.strategies.sources import require_not_importing
from roadtag.settings import whole_number
from roadtag.training.recipe import Recipe, load_recipe
from roadtag.training.run import Run, TrainingProgress, TrainingResult, follow
from roadtag.training.workers import is_under_torchrun, local_workers, torchrun_workers

_DEVICES = ("auto", "cpu", "cuda")
_LEAST_AGENTS_A_WORKER = 512
"""With fewer, a worker would spend its time on calls and on waiting for the others."""


def train(
    recipe: StrPath | Recipe | None = None,
    *,
    out: StrPath = "run",
    device: str = "auto",
    workers: int | None = None,
    progress: Callable[[TrainingProgress], None] | None = None,
    **settings: Any,
) -> TrainingResult:
    """Train one network to play for a whole team, with PPO. If `out` holds a run, resume it.

    Args:
        recipe: A YAML file of training settings, or a `Recipe`. By default the game's own are used.
        out: The folder for best.onnx, last.onnx, curve.png, the logs and the checkpoint.
        device: "cpu", "cuda", or "auto" for a GPU if there is one.
        workers: How many processes share the games and the learning. By default there is one for
            each core, as far as each gets 512 agents. Under `torchrun`, its processes are used.
        progress: Called after each update with the share of the budget that is `spent`, the
            `steps`, the `seconds`, the `win_rates` and all `metrics`, as one named tuple.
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
    given, folder = load_recipe(recipe, **settings), Path(out).expanduser()
    if is_under_torchrun():
        if workers is not None:
            raise SettingsError("workers would have no effect, as torchrun starts the processes.")
        group = torchrun_workers()
        if group.rank:
            follow(device, group)
            return group.leaders()  # type: ignore[no-any-return]
        with lock_folder(folder):
            result: TrainingResult = Run(given, folder).lead(lambda: group, device, progress)
        return group.leaders(result)  # type: ignore[no-any-return]
    run = Run(given, folder)
    with lock_folder(folder):
        count = _worker_count(workers, run.recipe.agents)
        with local_workers(count, partial(follow, device)) as join:
            return run.lead(join, device, progress)


def _worker_count(given: int | None, agents: int) -> int:
    if given is not None:
        return whole_number("workers", given, 1, min(agents, 256))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(cores or 1, agents // _LEAST_AGENTS_A_WORKER))
