"""`roadtag evaluate`."""

from typing import Annotated

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from typer import Argument, Option

from roadtag.evaluation import evaluate


def command(
    policies: Annotated[
        list[str],
        Argument(
            help="Two or more: ppo, astar, potential, random, idle, astar:horizon=12, a.onnx."
        ),
    ],
    maps: Annotated[
        list[str] | None,
        Option("--map", help="A bundled name, a file or a place. Repeat it for several maps."),
    ] = None,
    scenario: Annotated[str, Option(help="ctf, ctf-open, tutorial or a YAML file.")] = "ctf",
    games: Annotated[int, Option(help="Games for each pairing and map; even.")] = 200,
    team_size: Annotated[int | None, Option(help="Agents a team.")] = None,
    max_cycles: Annotated[int | None, Option(help="Steps a game.")] = None,
    seed: Annotated[int, Option(help="Decides the layouts.")] = 0,
    workers: Annotated[int, Option(help="Threads. Results do not depend on it.")] = 1,
) -> None:
    """Play policies against each other, each layout from both sides."""
    given = {"team_size": team_size, "max_cycles": max_cycles}
    overrides = {key: value for key, value in given.items() if value is not None}
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task("Playing", total=None)
        results = evaluate(
            policies,
            scenario,
            maps=maps,
            games=games,
            seed=seed,
            workers=workers,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
            **overrides,
        )
    Console().print(results)
