"""A run's folder. Each job's games are added to a journal, from which a stopped run goes on."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from roadtag.errors import ResultsError
from roadtag.evaluation import storage
from roadtag.evaluation.games import Game
from roadtag.evaluation.results import Results
from roadtag.files import atomic_write
from roadtag.settings import require_same

JOURNAL = "journal.jsonl"
OUTPUTS = storage.FILE, "games.csv", "table.tex", "report.html"


class Journal:
    """Its first line describes the run, and each other line holds one job's games.

    Attributes:
        earlier: The games that were played before.
        about: The run's description, as it was at the start.
    """

    def __init__(self, folder: Path, about: dict[str, Any]) -> None:
        self._folder, self._path = folder, folder / JOURNAL
        self.earlier: Sequence[Game] = []
        self.about = about
        if self._path.exists():
            self._read()
        elif (folder / storage.FILE).exists():
            results = Results.load(folder)
            self.about, self.earlier = results.about, results.games
        elif taken := [name for name in OUTPUTS if (folder / name).exists()]:
            raise ResultsError(f"{folder} already holds {taken[0]}. Choose another --out.")
        else:
            with atomic_write(self._path) as file:
                file.write(json.dumps(storage.header(about)).encode() + b"\n")
        require_same(folder, _identity(self.about), _identity(about))

    def _read(self) -> None:
        # A line with no end was cut off by a kill. The next one is written over it.
        whole, _, _ = self._path.read_bytes().rpartition(b"\n")
        with storage.reading(self._path):
            first, *jobs = map(json.loads, whole.split(b"\n"))
            self.about = storage.about_in(self._path, first)
            self.earlier = [game for job in jobs for game in storage.games_from(job)]
        os.truncate(self._path, len(whole) + 1)

    def add(self, games: Sequence[Game]) -> None:
        """Keep a job's games."""
        with self._path.open("ab") as file:
            file.write(json.dumps(storage.as_rows(games)).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def finish(self, results: Results) -> None:
        """Write all outputs. The journal goes last, when nothing depends on it."""
        for name in OUTPUTS:
            if self._path.exists() or not (self._folder / name).exists():
                results.save(self._folder / name)
        self._path.unlink(missing_ok=True)


def _identity(about: Mapping[str, Any]) -> dict[str, Any]:
    """What must stay the same for earlier games to count."""
    settings, hashes = dict(about["settings"]), about["hashes"]
    scenarios = settings.pop("scenarios")
    return {
        **settings,
        "roadtag": about["versions"]["roadtag"],
        "policies": list(hashes["policies"]),
        "scenarios": list(scenarios),
        **{f"{key} of {name}": each[key] for name, each in scenarios.items() for key in each},
        **{
            f"the hash of {name} among the {kind}": digest[:12]
            for kind, digests in hashes.items()
            for name, digest in digests.items()
        },
    }
