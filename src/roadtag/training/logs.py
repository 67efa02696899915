"""A run's figures, for TensorBoard and as a CSV file."""

import csv
import io
from pathlib import Path

from roadtag.files import atomic_write
from roadtag.training.checkpoints import Performance, RunRecord


def named_figures(performance: Performance, is_test: bool = False) -> dict[str, float]:
    """The figures of one point of a run, under the names that every log gives them."""
    won, margin = ("pairs_won", "margin") if is_test else ("games_won", "game_margin")
    return (
        {f"train/{name}": value for name, value in performance.figures.items()}
        | {f"{won}/{name}": rate for name, rate in performance.win_rates.items()}
        | {f"{margin}/{name}": points for name, points in performance.margins.items()}
    )


def write_csv(record: RunRecord, path: Path) -> None:
    """Write a row for each point of the learning curve and each test, in the order of steps."""
    rows = [
        {"steps": each.steps, "seconds": round(each.seconds, 2)} | named_figures(each, is_test)
        for is_test, points in ((False, record.practice), (True, record.tests))
        for each in points
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(sorted(rows, key=lambda row: row["steps"]))
    with atomic_write(path) as file:
        file.write(text.getvalue().encode())
