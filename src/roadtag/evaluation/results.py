"""The results of a tournament, which can be queried, printed, saved and loaded."""

from dataclasses import replace
from pathlib import Path

from rich.console import RenderableType

from roadtag.errors import ResultsError, unknown
from roadtag.evaluation import storage
from roadtag.evaluation.outputs import WRITERS, terminal
from roadtag.evaluation.private_paths import without_private_paths
from roadtag.evaluation.statistics import Statistics
from roadtag.files import StrPath, atomic_write


class Results(Statistics):
    """The games of a tournament, as `evaluate` returns them. Print it for tables.

    Two results are equal if their policies and games are. In every query, an opponent, a map or a
    scenario that is left out is pooled.

    Attributes:
        policies: The policies' names, in the order in which they were given.
        games: A `GameResult` for every game.
        about: The run's `settings`, the `hashes` of its maps, policies and code, the hashes of the
            `files` that users' code read, the libraries' `versions`, and `mismatches`.
        reused: How many of the games `evaluate` took from its `out` folder instead of playing them.
    """

    def save(self, path: StrPath) -> None:
        """Write the results to a file. Absolute paths in forfeits are written as relative ones.

        Args:
            path: Its ending chooses the format: .json, which `Results.load` reads, .csv with a row
                for each game, .tex or .md with the tables, or .html with a report.

        Raises:
            ResultsError: The ending is none of these.
        """
        if (suffix := Path(path).suffix.lower()) not in WRITERS:
            raise ResultsError(unknown("ending for results", suffix, WRITERS))
        games = tuple(map(without_private_paths, self.games))
        # A copy would have to work out the statistics again, so it is made only if needed.
        content = WRITERS[suffix](replace(self, games=games) if self.forfeits else self)
        with atomic_write(path) as file:
            file.write(content.encode(errors="backslashreplace"))

    @staticmethod
    def load(path: StrPath) -> "Results":
        """Read saved results.

        Args:
            path: A .json file of results, or the `out` folder of a finished run.

        Returns:
            Results equal to those that were saved.

        Raises:
            ResultsError: The file is missing or damaged, or a later roadtag wrote it.
        """
        path = Path(path).expanduser()
        path = path / storage.FILE if path.is_dir() else path
        results = Results(*storage.read(path))
        # Games between equal teams have no payoff, and must come in side-swapped pairs.
        even = not any(game.forfeit or "payoff" in game.red_totals for game in results.games)
        with storage.reading(path):
            if not results.pairings and even:
                raise ValueError("No start was played from both sides")
        return results

    def __rich__(self) -> RenderableType:
        return terminal.as_rich(self)

    def __repr__(self) -> str:
        return terminal.as_plain_text(self)
