"""An analysis as text, as a table and as pictures."""

import csv
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from roadtag.analysis.measures import Measures
from roadtag.drawing.palette import TEAM_COLOURS, THEMES
from roadtag.errors import SettingsError, unknown
from roadtag.evaluation.outputs.documents import escape_formula
from roadtag.evaluation.outputs.tables import Table, figure
from roadtag.evaluation.outputs.terminal import as_plain_text, titled
from roadtag.files import StrPath
from roadtag.render.captions import shortened
from roadtag.render.layers import NO_CONTROL

_LINKS_LISTED, _LINKS_DRAWN = 10, 25
_COLOURS = THEMES["light"]
_CONTEST_DOTS = {"cmap": "inferno_r", "vmin": 0, "lw": 0, "alpha": 0.85, "zorder": 3}


def as_text(analysis: Measures) -> str:
    """Each team's figures, and the strongest links."""
    teams, links = list(analysis.teams), analysis.links
    rows = [
        [
            team,
            figure(analysis.rigidity(team), ".3f"),
            *(figure(analysis.responsiveness(team, to), ".4f") for to in teams),
            figure(analysis.control[team], ".1%"),
        ]
        for team in teams
    ]
    headings = ["Team", "Rigidity", *(f"Responds to {team}" for team in teams), "Field control"]
    parts = titled(Table("Teams (bits a move)", headings, rows))
    if listed := [[f"{to} responds to {source}", f"{bits:.4f}"] for source, to, bits in links]:
        parts += titled(Table("Who responds most", ["Link", "Bits"], listed[:_LINKS_LISTED]))
    tested, options = int((analysis.transfer["samples"] > 0).sum()), analysis.options
    method = (
        f"{analysis.games:,} games. {len(links)} of {tested} links are flagged at "
        f"p <= {options.level:g}, where chance would flag {options.level * tested:.1f}.\n"
        f"History {options.k}, lag {options.lag}; less the mean of {options.surrogates} surrogates."
    )
    if np.isnan(list(analysis.control.values())).any():
        method += f"\n{NO_CONTROL}"
    return f"{as_plain_text(*parts)}\n{method}"


def as_csv(analysis: Measures) -> bytes:
    """A row for each agent's storage, and one for each link."""
    writer, names = csv.writer(text := io.StringIO()), list(map(escape_formula, analysis.agents))
    writer.writerow(["measure", "source", "target", *(analysis.storage.dtype.names or ())])
    for target, name in enumerate(names):
        writer.writerow(["storage", "", name, *analysis.storage[target].item()])
    for source, target in np.argwhere(analysis.transfer["samples"] > 0):
        figures = analysis.transfer[source, target].item()
        writer.writerow(["transfer", names[source], names[target], *figures])
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def _draw_links(axes: Any, analysis: Measures) -> None:
    """Draw the teams on two arcs that face each other, and an arrow for each strong link."""
    radius = min(15, 120 / max(map(len, analysis.teams.values())))
    positions, inks = {}, {}
    teams = zip(analysis.teams.items(), TEAM_COLOURS, "oD", (-1, 1), strict=False)
    for (team, members), colour, marker, east in teams:
        ink, area = _COLOURS[colour], (2 * radius) ** 2 * (1 if marker == "o" else 0.7)
        for number, agent in enumerate(members):
            angle = 0.8 * np.pi * (0.5 - (number + 0.5) / len(members))
            x, y = east * np.cos(angle), np.sin(angle)
            positions[agent], inks[agent] = (x, y), ink
            axes.scatter(x, y, area, color=ink, marker=marker, zorder=3)
            axes.text(x, y, number, c="white", size=radius * 0.8, ha="center", va="center_baseline")
        words = f"{shortened(team, 24)}\nrigidity {analysis.rigidity(team):.2f} bits"
        axes.text(0.8 * east, 1.2, words, c=ink, ha="center", size=11, parse_math=False)
    links, note = analysis.links[:_LINKS_DRAWN], "No link is flagged."
    if links:
        note = f"{len(links)} links of up to {links[0][2]:.3f} bits. Each points at the responder."
    curve = {"connectionstyle": "arc3,rad=0.15", "shrinkA": radius + 2, "shrinkB": radius + 3}
    for source, target, bits in links:
        share = max(bits, 0) / max(links[0][2], 1e-12)
        line = {"color": inks[target], "lw": 0.5 + 4 * share, "alpha": 0.3 + 0.6 * share}
        arrow = {"arrowstyle": "-|>", **curve, **line}
        axes.annotate("", positions[target], positions[source], arrowprops=arrow)
    axes.text(0, -1.25, note, c=_COLOURS["muted"], ha="center", size=9)
    axes.set(xlim=(-1.3, 1.3), ylim=(-1.3, 1.45), title="Who responds to whom")


def _draw_contests(axes: Any, analysis: Measures) -> None:
    from matplotlib.collections import LineCollection

    ((city, games),) = analysis.games_on.most_common(1)
    roads = np.split(city.shapes.points, city.shapes.starts[1:-1])
    axes.add_collection(LineCollection(roads, colors=_COLOURS["road"], lw=0.5))
    order = np.argsort(counts := analysis.contests[city] / games)
    order = order[counts[order] > 0]
    if len(order):
        area = 3 + 130 * counts[order] / counts.max()
        dots = axes.scatter(*city.xy[order].T, area, counts[order], **_CONTEST_DOTS)
        axes.figure.colorbar(dots, shrink=0.55, label="Moves a game that end near an opponent")
    axes.autoscale()
    axes.set_title(f"Contests on {shortened(city.name, 40)}, {games:,} games", parse_math=False)
    axes.text(
        1, 0, city.credit, transform=axes.transAxes, ha="right", va="top", size=7, parse_math=False
    )


def as_png(analysis: Measures) -> bytes:
    """Who responds to whom, and where the contests are on the map that was played most."""
    from matplotlib.figure import Figure

    sheet = Figure((13, 6.2), dpi=120, facecolor=_COLOURS["paper"], layout="constrained")
    for axes, draw in zip(sheet.subplots(1, 2), (_draw_links, _draw_contests), strict=True):
        axes.set_axis_off()
        axes.set_aspect("equal")
        draw(axes, analysis)
    sheet.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()


_WRITERS = {".png": as_png, ".csv": as_csv}


def writer_for(path: StrPath) -> Callable[[Measures], bytes]:
    """Return the function that writes this kind of file, or raise `SettingsError`."""
    if (suffix := Path(path).suffix.lower()) not in _WRITERS:
        raise SettingsError(f"{path}: {unknown('ending', suffix, _WRITERS)}")
    return _WRITERS[suffix]
