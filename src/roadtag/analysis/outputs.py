"""An analysis as text, as a table and as pictures."""

import csv
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from roadtag.analysis.study import Analysis
from roadtag.drawing.palette import TEAM_COLOURS, THEMES
from roadtag.errors import SettingsError, unknown
from roadtag.evaluation.outputs.documents import inert
from roadtag.evaluation.outputs.tables import Table, figure
from roadtag.evaluation.outputs.terminal import as_plain_text, titled
from roadtag.files import StrPath
from roadtag.render.captions import shortened

_LINKS_LISTED, _LINKS_DRAWN = 10, 25
_COLOURS = THEMES["light"]


def as_text(study: Analysis) -> str:
    """Each team's figures, and the strongest links."""
    teams, links = list(study.teams), study.links
    rows = [
        [
            team,
            figure(study.rigidity(team), ".3f"),
            *(figure(study.responsiveness(team, to), ".4f") for to in teams),
            figure(study.control[team], ".1%"),
        ]
        for team in teams
    ]
    headings = ["Team", "Rigidity", *(f"Responds to {team}" for team in teams), "Field control"]
    parts = titled(Table("Teams (bits a move)", headings, rows))
    if listed := [
        [f"{to} responds to {source}", f"{bits:.4f}"] for source, to, bits in links[:_LINKS_LISTED]
    ]:
        parts += titled(Table("Who responds most", ["Link", "Bits"], listed))
    tested = int((study.transfer["samples"] > 0).sum())
    method = (
        f"{study.games:,} games. {len(links)} of {tested} links are flagged at "
        f"p <= {study.level:g}, where chance would flag {study.level * tested:.1f}.\n"
        f"History {study.k}, lag {study.lag}; less the mean of {study.surrogates} surrogates."
    )
    return f"{as_plain_text(*parts)}\n{method}"


def as_csv(study: Analysis) -> bytes:
    """A row for each agent's storage, and one for each link."""
    writer, names = csv.writer(text := io.StringIO()), list(map(inert, study.agents))
    writer.writerow(["measure", "source", "target", *(study.storage.dtype.names or ())])
    for target, name in enumerate(names):
        writer.writerow(["storage", "", name, *study.storage[target].item()])
    for source, target in np.argwhere(study.transfer["samples"] > 0):
        writer.writerow(
            ["transfer", names[source], names[target], *study.transfer[source, target].item()]
        )
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def _draw_links(axes: Any, study: Analysis) -> None:
    sizes = [len(members) for members in study.teams.values()]
    turns = np.concatenate(
        [
            np.pi * (1 - team + 0.8 * ((np.arange(size) + 0.5) / size - 0.5) * (1 - 2 * team))
            for team, size in enumerate(sizes)
        ]
    )
    places = dict(zip(study.agents, np.column_stack([np.cos(turns), np.sin(turns)]), strict=True))
    radius, links = min(15, 120 / max(sizes)), study.links[:_LINKS_DRAWN]
    for (team, members), colour, marker in zip(
        study.teams.items(), TEAM_COLOURS, "oD", strict=False
    ):
        ink, side = _COLOURS[colour], -1 if marker == "o" else 1
        area = (2 * radius) ** 2 * (1 if side < 0 else 0.7)
        xs, ys = np.transpose([places[each] for each in members])
        axes.scatter(xs, ys, area, color=ink, marker=marker, zorder=3)
        for number, agent in enumerate(members):
            axes.text(
                *places[agent],
                number,
                c="white",
                size=radius * 0.8,
                ha="center",
                va="center_baseline",
            )
        words = f"{shortened(team, 24)}\nrigidity {study.rigidity(team):.2f} bits"
        axes.text(0.8 * side, 1.2, words, c=ink, ha="center", size=11, parse_math=False)
        for source, target, bits in (link for link in links if link[1] in members):
            share = max(bits, 0) / max(links[0][2], 1e-12)
            style = {
                "arrowstyle": "-|>",
                "color": ink,
                "lw": 0.5 + 4 * share,
                "alpha": 0.3 + 0.6 * share,
            }
            style |= {
                "connectionstyle": "arc3,rad=0.15",
                "shrinkA": radius + 2,
                "shrinkB": radius + 3,
            }
            axes.annotate("", places[target], places[source], arrowprops=style)
    note = (
        f"{len(links)} links of up to {links[0][2]:.3f} bits. Each points at the responder."
        if links
        else "No link is flagged."
    )
    axes.text(0, -1.25, note, c=_COLOURS["muted"], ha="center", size=9)
    axes.set(xlim=(-1.3, 1.3), ylim=(-1.3, 1.45), title="Who responds to whom")


def _draw_contests(axes: Any, study: Analysis) -> None:
    from matplotlib.collections import LineCollection

    ((city, games),) = study.games_on.most_common(1)
    roads = np.split(city.shapes.points, city.shapes.starts[1:-1])
    axes.add_collection(LineCollection(roads, colors=_COLOURS["road"], lw=0.5))
    order = np.argsort(counts := study.contests[city] / games)
    order = order[counts[order] > 0]
    if len(order):
        area = 3 + 130 * counts[order] / counts.max()
        dots = axes.scatter(
            *city.xy[order].T,
            area,
            counts[order],
            cmap="inferno_r",
            vmin=0,
            lw=0,
            alpha=0.85,
            zorder=3,
        )
        axes.figure.colorbar(dots, shrink=0.55, label="Moves a game that end near an opponent")
    axes.autoscale()
    axes.set_title(f"Contests on {shortened(city.name, 40)}, {games:,} games", parse_math=False)
    axes.text(
        1, 0, city.credit, transform=axes.transAxes, ha="right", va="top", size=7, parse_math=False
    )


def as_png(study: Analysis) -> bytes:
    """Who responds to whom, and where the contests are on the map that was played most."""
    from matplotlib.figure import Figure

    sheet = Figure((13, 6.2), dpi=120, facecolor=_COLOURS["paper"], layout="constrained")
    for axes, draw in zip(sheet.subplots(1, 2), (_draw_links, _draw_contests), strict=True):
        axes.set_axis_off()
        axes.set_aspect("equal")
        draw(axes, study)
    sheet.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()


_WRITERS = {".png": as_png, ".csv": as_csv}


def writer_for(path: StrPath) -> Callable[[Analysis], bytes]:
    """By the file's ending."""
    if (suffix := Path(path).suffix.lower()) not in _WRITERS:
        raise SettingsError(f"{path}: {unknown('ending', suffix, _WRITERS)}")
    return _WRITERS[suffix]
