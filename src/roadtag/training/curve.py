"""A run's learning curve, as a PNG."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from roadtag.files import atomic_write
from roadtag.training.checkpoints import Test


def draw_curve(tests: Sequence[Test], path: Path) -> None:
    """Win rate and margin against each opponent, over the steps trained."""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    rates, margins = figure.subplots(1, 2)
    millions = [test.steps / 1e6 for test in tests]
    names = list(tests[-1].win_rates)
    for name in names:
        rates.plot(millions, [test.win_rates[name] for test in tests], marker=".")
        margins.plot(millions, [test.margins[name] for test in tests], marker=".")
    for text in rates.legend(rates.lines, names, frameon=False).get_texts():
        text.set_parse_math(False)
    rates.set(title="Pairs won", ylim=(-0.03, 1.03))
    rates.yaxis.set_major_formatter(PercentFormatter(1))
    margins.set(title="Points a game, less the opponent's")
    for axes, even in ((rates, 0.5), (margins, 0.0)):
        axes.axhline(even, color="0.7", linewidth=0.8, zorder=0)
        axes.set(xlabel="Million agent-steps", xlim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=120)
