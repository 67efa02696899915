"""`roadtag analyse`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from roadtag.analysis import analyse
from roadtag.analysis.information import SURROGATES
from roadtag.cli import options


def command(
    sources: Annotated[list[str], Argument(help="Replay files or folders; or two policies.")],
    scenario: Annotated[str | None, Option(help="For policies: a preset or a YAML file.")] = None,
    city: options.Map = None,
    games: Annotated[int | None, Option(help="For policies; 100 by default.")] = None,
    team_size: Annotated[int | None, Option(help="Agents a team.")] = None,
    changes: options.Changes = None,
    players: Annotated[
        tuple[str, str] | None, Option(help="Of replays with several pairings, take this one.")
    ] = None,
    history: Annotated[int, Option("--history", "-k", help="An agent's own moves that count.")] = 2,
    given: Annotated[str | None, Option(help="Condition each link on this agent's moves.")] = None,
    lag: Annotated[int, Option(help="Steps from a move to the response.")] = 1,
    directions: Annotated[int, Option(help="Compass sectors that moves fall into.")] = 4,
    surrogates: Annotated[int, Option(help="For the bias and the p-values.")] = SURROGATES,
    level: Annotated[float, Option(help="Flag links at this p-value or below.")] = 0.01,
    seed: Annotated[int, Option(help="For the layouts and the surrogates.")] = 0,
    out: Annotated[
        list[Path] | None, Option("--out", "-o", help="A .png or a .csv to write. Repeat it.")
    ] = None,
) -> None:
    """Measure how rigid two teams are, who responds to whom, and where the contests are."""
    from roadtag.analysis.outputs import writer_for

    for path in out or ():
        writer_for(path)
    settings = options.given(changes, map=city, team_size=team_size, scenario=scenario, games=games)
    settings |= {"k": history, "given": given, "lag": lag, "directions": directions}
    study = analyse(
        *sources, players=players, surrogates=surrogates, level=level, seed=seed, **settings
    )
    print(study)
    for path in out or ():
        study.save(path)
