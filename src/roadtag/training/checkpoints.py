"""A run's checkpoint: arrays and JSON in one .npz file, with no pickle in it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor

from roadtag.errors import PolicyError, too_new
from roadtag.files import atomic_write
from roadtag.maps.bundled import BUNDLED
from roadtag.training.recipe import Recipe

VERSION = 2
Weights = dict[str, Tensor]
_FORMAT_1_IMPLIED = {
    "observe": None,
    "network": "feed-forward",
    "keep": 1.0,
    **dict.fromkeys(
        "live_self_play variety focus best_responses reward_sharing kl_pull".split(), 0.0
    ),
}
"""The settings that format 1 did not store, as they were then."""
_FORMAT_1_MAPS = [
    *(name for name in BUNDLED if name != "helsinki"),
    *(f"city:{n}" for n in range(12)),
]


class Performance(BaseModel):
    """How the network did against each opponent, at one point of the run."""

    steps: int
    seconds: float
    win_rates: dict[str, float]
    margins: dict[str, float]
    """Its mean points in a game, less the opponent's."""
    figures: dict[str, float] = {}
    """PPO's losses and diagnostics, for a point of the training games."""

    @property
    def rank(self) -> tuple[float, float]:
        """Higher is better. Margins count only when win rates tie, as at 100%."""
        return sum(self.win_rates.values()), sum(self.margins.values())


class RunRecord(BaseModel):
    """How far a run has come.

    Attributes:
        tests: The performance in side-swapped pairs, with no exploration.
        practice: The performance in the training games.
        first_test: best.onnx is the best of the tests from this one on. Earlier tests do not count,
            since their file was taken away or another roadtag played them.
        code_hash: A hash of the roadtag that last worked on the run.
        sample_games: How a fixed game of each opponent went. It must go the same way whenever the
            run resumes.
        files: The hashes of the files that users' code read in those games.
        defaults: The settings that hold unless they are given. They are those of an earlier
            roadtag, for a run that it began.
    """

    version: int = VERSION
    settings: dict[str, Any]
    steps: int = 0
    seconds: float = 0.0
    tests: list[Performance] = []
    practice: list[Performance] = []
    first_test: int = 0
    code_hash: str = ""
    sample_games: dict[str, Any] = {}
    files: dict[str, list[str]] = {}
    defaults: dict[str, Any] = {}


class LearnerState(NamedTuple):
    """The network's weights, Adam's moments by parameter, and the population's networks."""

    network: Weights
    optimiser: Mapping[int, Weights] = {}
    past: list[Weights] = []
    responses: list[Weights] = []


class Checkpoint(NamedTuple):
    """All that a run needs to go on."""

    record: RunRecord
    state: LearnerState


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Write it atomically."""
    state = checkpoint.state
    groups = {
        "network/0": state.network,
        **{f"optimiser/{n}": moments for n, moments in state.optimiser.items()},
        **{f"past/{n}": weights for n, weights in enumerate(state.past)},
        **{f"responses/{n}": weights for n, weights in enumerate(state.responses)},
    }
    arrays: dict[str, Any] = {
        f"{group}/{name}": value.cpu().numpy()
        for group, weights in groups.items()
        for name, value in weights.items()
    }
    with atomic_write(path) as file:
        np.savez(file, record=checkpoint.record.model_dump_json(), **arrays)


def _migrated(values: dict[str, Any]) -> dict[str, Any]:
    """Bring a record of format 1 up to date. Its run goes on with the settings that it had."""
    settings = values["settings"] | _FORMAT_1_IMPLIED
    defaults = {key: each for key, each in settings.items() if key in Recipe.model_fields}
    del defaults["scenario"], defaults["maps"]
    if [entry.rpartition(" ")[0] for entry in settings["maps"]] == _FORMAT_1_MAPS:
        defaults["maps"] = _FORMAT_1_MAPS
    return values | {"version": VERSION, "settings": settings, "defaults": defaults}


def load_checkpoint(path: Path) -> Checkpoint:
    """Read a checkpoint, or raise `PolicyError` if it is damaged or too new."""
    groups: dict[str, dict[int, Weights]] = {name: {} for name in LearnerState._fields}
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            values = json.loads(arrays["record"].item())
            if (version := values["version"]) <= VERSION:
                for key in set(arrays) - {"record"}:
                    group, number, name = key.split("/")
                    groups[group].setdefault(int(number), {})[name] = torch.tensor(arrays[key])
                past, responses = (
                    [weights for _, weights in sorted(groups[name].items())]
                    for name in ("past", "responses")
                )
                state = LearnerState(groups["network"][0], groups["optimiser"], past, responses)
                return Checkpoint(
                    RunRecord(**(_migrated(values) if version == 1 else values)), state
                )
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise PolicyError(
            f"{path} is damaged or not a checkpoint ({error}). Train into another folder."
        ) from None
    raise PolicyError(too_new(path, "checkpoint", version, VERSION))
