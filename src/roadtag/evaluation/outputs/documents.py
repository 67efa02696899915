"""Results as CSV, LaTeX or Markdown. Names are escaped, so that none is read as markup."""

import csv
import io
import re

from roadtag.evaluation.game_results import COLOURS
from roadtag.evaluation.outputs.tables import Table, all_tables, method
from roadtag.evaluation.statistics import Statistics

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After a row's end, LaTeX would read it, or a star, as an argument.
    "*": "{*}",
    "-": "-{}",
    "`": "`{}",
    "µ": r"$\mu$",
}


def escape_formula(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value)
    return f"'{value}" if risky else value


def as_csv(results: Statistics) -> str:
    """One row a game."""
    played = (totals for game in results.games for totals in (game.red_totals, game.blue_totals))
    counts = list(dict.fromkeys(key for totals in played for key in totals))
    plain = ["scenario", "map", "layout", "seed", "red", "blue", "winner"]
    by_side = [f"{side}_{key}" for key in (*counts, "microseconds") for side in COLOURS]
    writer = csv.writer(text := io.StringIO())
    writer.writerow([*plain, *by_side, "forfeited_by", "forfeit_reason"])
    for game in results.games:
        row = [getattr(game, key) for key in plain]
        row[-1] = row[-1] or ("draw" if game.blue else "")
        row += [totals.get(key) for key in counts for totals in (game.red_totals, game.blue_totals)]
        lost = game.forfeit
        row += [None, None, lost.side, lost.reason] if lost else [*game.microseconds, None, None]
        writer.writerow(map(escape_formula, row))
    return text.getvalue()


def _latex(text: str) -> str:
    return "".join(_LATEX.get(sign, sign if sign.isprintable() else " ") for sign in text)


def _latex_figure(text: str) -> str:
    """Set a minus sign as mathematics, and any other hyphen as an en dash."""
    with_minus = re.sub(r"(?<![\d])-(?=\d)", "$-$", text.replace("%", r"\%"))
    return with_minus.replace("-", "--").replace("$--$", "$-$")


def _latex_table(table: Table, note: str) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    rows = [
        line([*map(_latex, row[: table.names]), *map(_latex_figure, row[table.names :])])
        for row in table.rows
    ]
    columns = "l" * table.names + "r" * (len(table.headings) - table.names)
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{_latex(f'{table.title}. {note}'.strip())}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            line([*map(_latex, table.headings)]),
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def as_latex(results: Statistics) -> str:
    """Tables to `\\input`."""
    first, *others = all_tables(results)
    note = " ".join([method(results), *results.mismatches])
    tables = [_latex_table(first, note), *(_latex_table(each, "") for each in others)]
    return "% Needs \\usepackage{booktabs}.\n" + "\n\n".join(tables) + "\n"


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~&#$!])", r"\\\1", " ".join(text.split()))


def as_markdown(results: Statistics) -> str:
    """Tables for a README."""
    parts = []
    for table in all_tables(results):
        sides = ["---"] * table.names + ["--:"] * (len(table.headings) - table.names)
        body = [[*map(_markdown, row[: table.names]), *row[table.names :]] for row in table.rows]
        rows = [[*map(_markdown, table.headings)], sides, *body]
        parts += [f"**{_markdown(table.title)}**", "\n".join(f"| {' | '.join(r)} |" for r in rows)]
    return "\n\n".join([*parts, *map(_markdown, [method(results), *results.mismatches])]) + "\n"
