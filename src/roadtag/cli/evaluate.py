"""`roadtag evaluate`, `roadtag game` and `roadtag check`."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from typer import Argument, Exit, Option

from roadtag.cli import options
from roadtag.cli.options import MAPS, NAMES, SCENARIOS, Blue, Changes, Map, Scenario, given
from roadtag.errors import MissingExtraError, SettingsError
from roadtag.evaluation import check_game, check_policy, evaluate, load_tournament, play_game
from roadtag.evaluation.run_folder import OUTPUTS
from roadtag.evaluation.saved_replays import FOLDER
from roadtag.evaluation.tournament import named_scenarios, unique_names
from roadtag.evaluation.tournament_files import ARGUMENTS
from roadtag.games.presets import load_scenario


def evaluate_command(
    policies: Annotated[list[str], Argument(help=f"{NAMES}. The first may be a tournament file.")],
    maps: Annotated[list[str] | None, Option("--map", help=f"{MAPS} Repeatable.")] = None,
    scenario: Annotated[list[str] | None, Option(help=f"{SCENARIOS} By default ctf.")] = None,
    games: Annotated[int | None, Option(help="Games per pairing and map; 200 by default.")] = None,
    team_size: options.TeamSize = None,
    max_cycles: options.MaxCycles = None,
    changes: Changes = None,
    seed: Annotated[int | None, Option(help="Decides the starts; 0 by default.")] = None,
    workers: Annotated[int | None, Option(help="How many jobs to run at once.")] = None,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None,
    turn_limit: Annotated[
        float | None, Option(help="Seconds allowed for a Python strategy's turn; 10 by default.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", help="The results' folder. A stopped run resumes.")
    ] = None,
    replays: Annotated[
        int, Option(help="Save replays in --out, of this many starts for each pairing and map.")
    ] = 0,
) -> None:
    """Play a tournament between policies. Each start is played twice, with the sides swapped."""
    arguments: dict[str, Any] = {"policies": policies}
    if policies[0].lower().endswith((".yaml", ".yml")) and not re.search(r":\w+=", policies[0]):
        arguments = load_tournament(policies[0])
        listed, more = arguments.get("policies", {}), policies[1:]
        names = unique_names([*map(str, listed), *more])
        arguments["policies"] = dict(zip(names, [*listed.values(), *more], strict=True))
    arguments |= given(None, scenario=scenario, games=games, turn_limit=turn_limit)
    # The file's nested settings are a layer of their own, so --set merges with them key by key.
    nested = [key for key, each in arguments.items() if isinstance(each, dict)]
    if layer := {key: arguments.pop(key) for key in nested if key not in ARGUMENTS}:
        named = named_scenarios(arguments.get("scenario", "ctf"))
        arguments["scenario"] = {name: load_scenario(each, **layer) for name, each in named.items()}
    arguments |= _settings(
        changes, team_size=team_size, max_cycles=max_cycles, maps=maps, seed=seed
    )
    console = Console(highlight=False, markup=False)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    try:
        with (
            _cluster(scheduler) as executor,
            Progress(*columns, console=Console(stderr=True)) as bar,
        ):
            task = bar.add_task("Playing", total=None)

            def show(done: int, total: int, forfeits: int) -> None:
                text = f"Playing [red]({forfeits:,} forfeited)" if forfeits else "Playing"
                bar.update(task, completed=done, total=total, description=text)

            arguments |= {"workers": workers, "executor": executor, "out": out, "progress": show}
            results = evaluate(**arguments, replays=replays)
    except KeyboardInterrupt:
        hint = f"The same command goes on from {out}." if out else "With --out, a run can go on."
        console.print(f"Stopped. {hint}", soft_wrap=True)
        raise Exit(130) from None
    console.print(results, crop=False)
    if out:
        written = [*OUTPUTS, FOLDER] if replays else OUTPUTS
        console.print(f"\nIn {out}: {', '.join(written)}", soft_wrap=True)


def _settings(changes: str | None, **chosen: Any) -> dict[str, Any]:
    """Like `given`, but refuse a key in --set that is an argument of `evaluate`."""
    for key in given(changes).keys() & ARGUMENTS:
        raise SettingsError(f"--set takes a scenario's settings, and {key} is none. See --help.")
    return given(changes, **chosen)


@contextmanager
def _cluster(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise MissingExtraError(
            "--scheduler needs Dask. Install it with: pip install distributed"
        ) from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SettingsError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            print("The scheduler has no workers yet, so the run waits for one.", file=sys.stderr)
        yield client


def game_command(
    red: Annotated[str, Argument(help=f"Red's policy: {NAMES}.")],
    blue: Blue = None,
    scenario: Scenario = "ctf",
    city: Map = None,
    seed: options.GameSeed = 0,
    changes: Changes = None,
) -> None:
    """Play one game in this process with no time limit, so that a policy can be debugged."""
    game = play_game(red, blue, scenario, **_settings(changes, map=city, seed=seed))
    for side, name, totals in (("red", red, game.red_totals), ("blue", blue, game.blue_totals)):
        if name:
            print(f"{side} ({name}): " + ", ".join(f"{key} {each}" for key, each in totals.items()))


def check_command(
    policy: Annotated[str | None, Argument(help=f"{NAMES}. Omit it to check the game.")] = None,
    scenario: Scenario = "ctf",
    city: Map = None,
    changes: Changes = None,
) -> None:
    """Look for mistakes in a policy or in a game. The exit status is 1 if there are any."""
    print("Playing a few short games...", file=sys.stderr)
    settings = given(changes, map=city)
    findings = (
        check_policy(policy, scenario, **settings) if policy else check_game(scenario, **settings)
    )
    print(findings)
    raise Exit(0 if findings.ok else 1)
