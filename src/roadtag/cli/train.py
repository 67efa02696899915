"""`roadtag train` and `roadtag exploit`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from typer import Argument, Exit, Option

import roadtag
from roadtag.cli.options import MAPS, NAMES, SCENARIOS, given

if TYPE_CHECKING:
    from roadtag.training.run import TrainingProgress, TrainingResult

_RECIPE = "A YAML file of training settings."
Out = Annotated[Path, Option("--out", "-o", help="The run's folder.")]
Minutes = Annotated[float | None, Option(help="How long to train; 10 by default.")]
Steps = Annotated[str | None, Option(help="Or how many agent-steps, such as 5e6.")]
Scenario = Annotated[str | None, Option(help=SCENARIOS)]
Maps = Annotated[list[str] | None, Option("--map", help=f"{MAPS} Repeatable.")]
Sizes = Annotated[
    list[int] | None, Option("--team-size", help="The agents in each team. Repeatable.")
]
Network = Annotated[str | None, Option(help="feed-forward, recurrent or graph.")]
Side = Annotated[str | None, Option(help="Train red or blue only.")]
Start = Annotated[str | None, Option(help="Start from the weights of this policy file, or of ppo.")]
Seed = Annotated[int | None, Option(help="The run's random seed; 0 by default.")]
Device = Annotated[str, Option(help="cpu, cuda, or auto for a GPU if there is one.")]
Workers = Annotated[int | None, Option(help="How many processes; one for each core by default.")]


def train_command(
    recipe: Annotated[Path | None, Argument(help=_RECIPE)] = None,
    out: Out = Path("run"),
    minutes: Minutes = None,
    steps: Steps = None,
    scenario: Scenario = None,
    maps: Maps = None,
    team_sizes: Sizes = None,
    network: Network = None,
    side: Side = None,
    start_from: Start = None,
    opponent: Annotated[
        str | None, Option(help="Train against this policy alone, as roadtag exploit does.")
    ] = None,
    seed: Seed = None,
    device: Device = "auto",
    workers: Workers = None,
) -> None:
    """Train a team with PPO. The same command resumes a run that was stopped."""
    settings = given(None, minutes=minutes, steps=steps, seed=seed, scenario=scenario, maps=maps)
    settings |= given(
        None, team_sizes=team_sizes, network=network, side=side, start_from=start_from
    )
    settings |= {"out": out, "device": device, "workers": workers}
    if opponent is None:
        _report(_shown(roadtag.train, recipe, **settings))
    else:
        found = _shown(roadtag.exploit, opponent, recipe, **settings)
        _report(found.run, str(found))


def exploit_command(
    policy: Annotated[str, Argument(help=f"The policy to exploit: {NAMES}.")],
    recipe: Annotated[Path | None, Option(help=_RECIPE)] = None,
    out: Out = Path("response"),
    minutes: Minutes = None,
    steps: Steps = None,
    scenario: Scenario = None,
    maps: Maps = None,
    team_sizes: Sizes = None,
    network: Network = None,
    start_from: Start = None,
    seed: Seed = None,
    device: Device = "auto",
    workers: Workers = None,
) -> None:
    """Train a best response to a policy, and report what it gains."""
    shared = minutes, steps, scenario, maps, team_sizes, network, None, start_from
    train_command(recipe, out, *shared, policy, seed, device, workers)


def _console() -> Console:
    """Under torchrun, only the first process speaks."""
    return Console(highlight=False, markup=False, soft_wrap=True, quiet=_is_follower())


def _is_follower() -> bool:
    return os.environ.get("RANK", "0") != "0" and "WORLD_SIZE" in os.environ


def _shown(run: Callable[..., Any], *arguments: Any, **settings: Any) -> Any:
    try:
        with _Display() as display:
            return run(*arguments, progress=display.show, **settings)
    except KeyboardInterrupt:
        _console().print(f"Stopped. The same command goes on from {settings['out']}.")
        raise Exit(130) from None


def _report(trained: "TrainingResult", *notes: str) -> None:
    console = _console()
    console.print(trained.results, soft_wrap=False)
    for line in (
        *notes,
        f"Trained {trained.steps:,} agent-steps in {trained.seconds / 60:.1f} minutes.",
        f"Policy: {trained.best}\nLearning curve: {trained.best.with_name('curve.png')}",
    ):
        console.print(line)


class _Display(Progress):
    """A bar on a terminal; in a log file, a line every half minute."""

    def __init__(self) -> None:
        text = TextColumn("{task.description}", markup=False)
        super().__init__(
            BarColumn(12),
            TaskProgressColumn(),
            text,
            console=Console(stderr=True, quiet=_is_follower()),
        )
        self._task, self._logged = self.add_task("Getting ready", total=1), -1

    def show(self, status: "TrainingProgress") -> None:
        clock = "{}:{:02}".format(*divmod(int(status.seconds), 60))
        rates = ", ".join(f"{name} {rate:.0%}" for name, rate in status.win_rates.items())
        line = f"{clock}  {status.steps / 1e6:.1f}M steps" + f"  wins: {rates}" * bool(rates)
        self.update(self._task, completed=status.spent, description=line)
        if not self.console.is_terminal and status.seconds // 30 > self._logged:
            self._logged = int(status.seconds // 30)
            self.console.print(f"{status.spent:4.0%} {line}", markup=False, soft_wrap=True)
