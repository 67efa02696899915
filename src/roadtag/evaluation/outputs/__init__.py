"""The formats that results can be written in, by file ending."""

from collections.abc import Callable

from roadtag.evaluation import storage
from roadtag.evaluation.outputs.documents import as_csv, as_latex, as_markdown
from roadtag.evaluation.outputs.report import as_html
from roadtag.evaluation.statistics import Statistics

WRITERS: dict[str, Callable[[Statistics], str]] = {
    ".json": lambda results: storage.as_text(results.policies, results.games, results.about),
    ".csv": as_csv,
    ".tex": as_latex,
    ".md": as_markdown,
    ".html": as_html,
}
