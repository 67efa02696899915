"""A run's learning curve, as a PNG."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from roadtag.files import atomic_write
from roadtag.training.checkpoints import RunRecord


def draw_curve(record: RunRecord, path: Path) -> None:
    """Win rate and margin against each opponent: lines for training games, dots for tests."""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    rates, margins = figure.subplots(1, 2)
    names = list(record.tests[-1].win_rates)
    for performances, style in ((record.practice, "-"), (record.tests, "o")):
        for number, name in enumerate(names):
            met = [each for each in performances if name in each.win_rates]
            millions, look = [each.steps / 1e6 for each in met], f"C{number % 10}{style}"
            rates.plot(millions, [each.win_rates[name] for each in met], look, markersize=4)
            margins.plot(millions, [each.margins[name] for each in met], look, markersize=4)
    for text in rates.legend(rates.lines[: len(names)], names, frameon=False).get_texts():
        text.set_parse_math(False)
    figure.suptitle("Lines: training games. Dots: tests in side-swapped pairs.", size="small")
    rates.set(title="Win rate", ylim=(-0.03, 1.03))
    rates.yaxis.set_major_formatter(PercentFormatter(1))
    margins.set(title="Points a game, less the opponent's")
    for axes, even in ((rates, 0.5), (margins, 0.0)):
        axes.axhline(even, color="0.7", linewidth=0.8, zorder=0)
        axes.set(xlabel="Million agent-steps", xlim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=120)
