"""A tournament's output folder, from which a stopped run resumes."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from roadtag.errors import ResultsError
from roadtag.evaluation import storage
from roadtag.evaluation.game_results import GameResult
from roadtag.evaluation.input_hashes import Files, require_same_files
from roadtag.evaluation.results import Results
from roadtag.evaluation.saved_replays import FOLDER
from roadtag.files import atomic_write
from roadtag.settings import require_same

JOURNAL = "journal.jsonl"
OUTPUTS = storage.FILE, "games.csv", "table.tex", "report.html"


class RunFolder:
    """Stores each job's games as it ends, and writes the results when all have.

    Until then the games are in journal.jsonl. Its first line describes the run, and each other line
    holds one job's games, or the files that have been read so far. A folder that holds a different
    run is refused, and left as it was.

    Attributes:
        earlier: The games that were played before the run was stopped.
        about: The run's description as it was at the start, with the `files` read so far.
    """

    def __init__(self, folder: Path, about: dict[str, Any]) -> None:
        self._folder, self._path = folder, folder / JOURNAL
        self.earlier: Sequence[GameResult] = []
        self.about = about
        self._cut_at: int | None = None
        if self._path.exists():
            self._read()
        elif (folder / storage.FILE).exists():
            results = Results.load(folder)
            self.about, self.earlier = results.about, results.games
        elif taken := [name for name in (*OUTPUTS, FOLDER) if (folder / name).exists()]:
            raise ResultsError(f"{folder} already holds {taken[0]}. Choose another --out.")
        else:
            with atomic_write(self._path) as file:
                file.write(json.dumps(storage.header(about)).encode() + b"\n")
        with storage.reading(folder):
            began = _identity(self.about)
        require_same(folder, began, _identity(about))
        require_same_files(folder, self.about.setdefault("files", {}))

    def _read(self) -> None:
        # A line with no end was cut off by a kill. The next one is written over it.
        whole, _, _ = self._path.read_bytes().rpartition(b"\n")
        with storage.reading(self._path):
            first, *lines = map(json.loads, whole.split(b"\n"))
            for files in (line for line in lines if isinstance(line, dict)):
                first |= files
            self.about = storage.about_in(self._path, first)
            jobs = (line for line in lines if not isinstance(line, dict))
            self.earlier = [game for job in jobs for game in storage.games_from(job)]
        self._cut_at = len(whole) + 1

    def add(self, games: Sequence[GameResult], files: Files) -> None:
        """Store a job's games, and also `files` if it has grown."""
        lines = [{"files": files}] * (files != self.about["files"]) + [storage.as_rows(games)]
        with self._path.open("ab") as file:
            if self._cut_at:
                file.truncate(self._cut_at)
                self._cut_at = None
            file.write("".join(f"{json.dumps(line)}\n" for line in lines).encode())
            file.flush()
            os.fsync(file.fileno())

    def finish(self, results: Results) -> None:
        """Write all outputs. The journal is deleted last, when nothing depends on it."""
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
        # Results that carry no such hash cannot be shown to come from this code.
        "roadtag's own code": hashes.get("code", {}).get("roadtag"),
        "policies": list(hashes["policies"]),
        "scenarios": list(scenarios),
        **{f"{key} of {name}": each[key] for name, each in scenarios.items() for key in each},
        **{
            f"the hash of {name} among the {kind}": digest[:12]
            for kind, digests in hashes.items()
            for name, digest in digests.items()
            if kind != "code"
        },
    }
