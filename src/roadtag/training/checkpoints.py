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

VERSION = 1
Weights = dict[str, Tensor]


class Performance(BaseModel):
    """How the network did against each opponent, at one point of the run."""

    steps: int
    seconds: float
    win_rates: dict[str, float]
    margins: dict[str, float]
    """Its mean points in a game, less the opponent's."""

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


class Checkpoint(NamedTuple):
    """All that a run needs to go on."""

    record: RunRecord
    network: Weights
    optimiser: Mapping[int, Weights]
    past: list[Weights]


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Write it atomically."""
    groups = {
        "network/0": checkpoint.network,
        **{f"optimiser/{n}": state for n, state in checkpoint.optimiser.items()},
        **{f"past/{n}": weights for n, weights in enumerate(checkpoint.past)},
    }
    arrays: dict[str, Any] = {
        f"{group}/{name}": value.cpu().numpy()
        for group, weights in groups.items()
        for name, value in weights.items()
    }
    with atomic_write(path) as file:
        np.savez(file, record=checkpoint.record.model_dump_json(), **arrays)


def load_checkpoint(path: Path) -> Checkpoint:
    """Read a checkpoint, or raise `PolicyError` if it is damaged or too new."""
    groups: dict[str, dict[int, Weights]] = {"network": {}, "optimiser": {}, "past": {}}
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            values = json.loads(arrays["record"].item())
            if (version := values["version"]) <= VERSION:
                for key in set(arrays) - {"record"}:
                    group, number, name = key.split("/")
                    groups[group].setdefault(int(number), {})[name] = torch.tensor(arrays[key])
                past = [weights for _, weights in sorted(groups["past"].items())]
                return Checkpoint(
                    RunRecord(**values), groups["network"][0], groups["optimiser"], past
                )
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise PolicyError(
            f"{path} is damaged or not a checkpoint ({error}). Train into another folder."
        ) from None
    raise PolicyError(too_new(path, "checkpoint", version, VERSION))
