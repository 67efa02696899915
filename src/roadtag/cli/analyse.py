"""`roadtag analyse`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from roadtag.analysis import analyse
from roadtag.analysis.information import SURROGATES
from roadtag.analysis.outputs import writer_for
from roadtag.cli import options


def command(
    sources: Annotated[list[str], Argument(help="Replay files or folders, or two policies.")],
    scenario: Annotated[str | None, Option(help=options.SCENARIOS)] = None,
    city: options.Map = None,
    games: Annotated[int | None, Option(help="How many games to play; 100 by default.")] = None,
    team_size: options.TeamSize = None,
    changes: options.Changes = None,
    players: Annotated[
        tuple[str, str] | None, Option(help="The two policies to take from mixed replays.")
    ] = None,
    history: Annotated[int, Option("--history", "-k", help="How many past moves count.")] = 2,
    given: Annotated[str | None, Option(help="Condition each link on this agent's moves.")] = None,
    lag: Annotated[int, Option(help="The steps from a move to the response.")] = 1,
    directions: Annotated[int, Option(help="How many compass sectors moves fall into.")] = 4,
    surrogates: Annotated[int, Option(help="Randomised data sets for each p-value.")] = SURROGATES,
    level: Annotated[float, Option(help="Flag links at this p-value or below.")] = 0.01,
    seed: Annotated[int, Option(help="Decides the starts and the surrogates.")] = 0,
    out: Annotated[
        list[Path] | None, Option("--out", "-o", help="A .png or a .csv to write. Repeatable.")
    ] = None,
) -> None:
    """Measure how rigid two teams are, who responds to whom, and where the contests are."""
    for path in out or ():  # Refuse a wrong ending before the work is done.
        writer_for(path)
    settings = options.given(changes, map=city, team_size=team_size, scenario=scenario, games=games)
    settings |= {"k": history, "given": given, "lag": lag, "directions": directions}
    settings |= {"players": players, "surrogates": surrogates, "level": level, "seed": seed}
    analysis = analyse(*sources, **settings)
    print(analysis)
    for path in out or ():
        analysis.save(path)
