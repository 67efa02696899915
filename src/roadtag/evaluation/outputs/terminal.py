"""Results for a terminal."""

import re
from itertools import groupby
from operator import itemgetter

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from roadtag.evaluation.outputs.tables import Table, all_tables, first_forfeits, method
from roadtag.evaluation.statistics import Statistics

_MOST_COLUMNS = 7
"""A wider table is turned on its side, if that makes it narrower."""


def _text(words: str, style: str = "") -> Text:
    """Make text in which neither rich's markup nor a terminal's escape codes have any effect."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", words), style)


def _stacked(table: Table) -> Table:
    """Two columns of names do not fit a terminal, so the first becomes a heading."""
    rows = []
    for policy, group in groupby(table.rows, itemgetter(0)):
        rows.append([policy] + [""] * (len(table.headings) - 2))
        rows += [[f"  v {row[1]}", *row[2:]] for row in group]
    return Table(table.title, [table.headings[0], *table.headings[2:]], rows)


def _drawn(table: Table) -> RichTable:
    table = _stacked(table) if table.names > 1 else table
    if len(table.headings) > max(_MOST_COLUMNS, 1 + len(table.rows)):
        headings, *rows = map(list, zip(table.headings, *table.rows, strict=True))
        table = Table(table.title, headings, rows)
    drawn = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    drawn.add_column(_text(table.headings[0]), overflow="fold")
    for number, heading in enumerate(table.headings[1:], 1):
        longest = max(len(row[number]) for row in table.rows)
        drawn.add_column(_text(heading), justify="right", overflow="fold", min_width=longest)
    for row in table.rows:
        drawn.add_row(*map(_text, row))
    return drawn


def titled(table: Table) -> list[RenderableType]:
    """A table under its title."""
    return [_text(table.title, "bold"), _drawn(table), ""]


def as_plain_text(*parts: RenderableType) -> str:
    """Return what rich would print, with no colour."""
    console = Console(color_system=None, width=120, force_jupyter=False)
    with console.capture() as capture:
        console.print(Group(*parts), crop=False)
    return "\n".join(line.rstrip() for line in capture.get().splitlines())


def as_rich(results: Statistics) -> RenderableType:
    """The tables, and then the forfeits, where they cannot be missed."""
    parts = [part for table in all_tables(results) for part in titled(table)]
    parts.append(_text(method(results), "dim"))
    if results.reused:
        played = len(results.games) - results.reused
        parts.append(_text(f"Reused {results.reused:,} stored games, and played {played:,}."))
    parts += [_text(note, "yellow") for note in results.mismatches]
    for game, count in first_forfeits(results):
        assert game.forfeit
        heading = (
            f"\n{game.loser_by_forfeit} forfeited {count:,} game{'s' * (count > 1)} "
            f"({game.forfeit.reason}). The first, at step {game.forfeit.step} on {game.map}:"
        )
        again = _text(f"To play it again:\n{game.forfeit.command}")
        again.no_wrap, again.overflow = True, "ignore"  # A wrapped command cannot be pasted.
        parts += [_text(heading, "bold red"), _text(game.forfeit.traceback), again]
    return Group(*parts)
