"""The `roadtag` command: argument parsing and printing, nothing else."""

import io
import sys

import typer

from roadtag.cli import analyse, evaluate, maps, train, viewing
from roadtag.errors import RoadtagError
from roadtag.policies.strategies.sources import strategy_traceback

app = typer.Typer(
    help="Multi-agent games on real street maps.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("evaluate")(evaluate.evaluate_command)
app.command("game")(evaluate.game_command)
app.command("check")(evaluate.check_command)
app.command("play")(viewing.play_command)
app.command("replay")(viewing.replay_command)
app.command("analyse")(analyse.command)
app.command("train")(train.train_command)
app.command("exploit")(train.exploit_command)
app.add_typer(maps.app, name="map")


def main() -> None:
    """Run the command line. Bad input gets a message, not a traceback of ours."""
    # Names and credits have accents, which an ASCII or Latin locale may be unable to print.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="roadtag")
    except (RoadtagError, OSError) as error:
        print(strategy_traceback(error) or f"Error: {error}", file=sys.stderr)
        sys.exit(2)
