"""`roadtag train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from typer import Argument, Exit, Option

import roadtag
from roadtag.cli.options import MAPS, SCENARIOS, given
from roadtag.errors import SettingsError
from roadtag.games.presets import load_scenario
from roadtag.training.recipe import load_recipe

if TYPE_CHECKING:
    from roadtag.training.trainer import TrainingProgress


def command(
    recipe: Annotated[Path | None, Argument(help="A YAML file of training settings.")] = None,
    out: Annotated[Path, Option("--out", "-o", help="The run's folder.")] = Path("run"),
    minutes: Annotated[float | None, Option(help="How long to train; 10 by default.")] = None,
    steps: Annotated[str | None, Option(help="Or how many agent-steps, such as 5e6.")] = None,
    scenario: Annotated[str | None, Option(help=SCENARIOS)] = None,
    maps: Annotated[list[str] | None, Option("--map", help=f"{MAPS} Repeatable.")] = None,
    team_sizes: Annotated[
        list[int] | None, Option("--team-size", help="The agents in each team. Repeatable.")
    ] = None,
    opponent: Annotated[
        str | None, Option(help="Train against this policy alone, to see how exploitable it is.")
    ] = None,
    seed: Annotated[int | None, Option(help="The run's random seed; 0 by default.")] = None,
    device: Annotated[str, Option(help="cpu, cuda, or auto for a GPU if there is one.")] = "auto",
) -> None:
    """Train a team with PPO. The same command resumes a run that was stopped."""
    settings = given(None, minutes=minutes, steps=steps, seed=seed)
    settings |= given(None, scenario=scenario, maps=maps, team_sizes=team_sizes)
    if opponent is not None:
        settings |= {"opponents": opponent, "self_play": 0}
    chosen = load_recipe(recipe, **settings)
    if opponent is not None and len(load_scenario(chosen.scenario).teams) == 1:
        raise SettingsError("--opponent needs a game for two teams, and this one has one.")
    console = Console(highlight=False, markup=False, soft_wrap=True)
    try:
        with _Display() as display:
            trained = roadtag.train(chosen, out=out, device=device, progress=display.show)
    except KeyboardInterrupt:
        console.print(f"Stopped. The same command goes on from {out}.")
        raise Exit(130) from None
    results, minutes = trained.results, trained.seconds / 60
    console.print(results, soft_wrap=False)
    if opponent is not None:
        best, victim = results.policies
        summary = results.summary(best, victim)
        console.print(
            f"Exploitability of {victim}: a best response of {minutes:.1f} minutes wins "
            f"{summary.win_rate:.1%} of pairs ({summary.interval[0]:.1%} to "
            f"{summary.interval[1]:.1%}), with a margin of {summary.margin:+.1f} "
            "points a game. Longer training may find more."
        )
    console.print(f"Trained {trained.steps:,} agent-steps in {minutes:.1f} minutes.")
    console.print(f"Policy: {trained.best}\nLearning curve: {out / 'curve.png'}")


class _Display(Progress):
    """A bar on a terminal; in a log file, a line every half minute."""

    def __init__(self) -> None:
        text = TextColumn("{task.description}", markup=False)
        super().__init__(BarColumn(12), TaskProgressColumn(), text, console=Console(stderr=True))
        self._task, self._logged = self.add_task("Getting ready", total=1), -1

    def show(self, status: "TrainingProgress") -> None:
        clock = "{}:{:02}".format(*divmod(int(status.seconds), 60))
        rates = ", ".join(f"{name} {rate:.0%}" for name, rate in status.win_rates.items())
        line = f"{clock}  {status.steps / 1e6:.1f}M steps" + f"  wins: {rates}" * bool(rates)
        self.update(self._task, completed=status.spent, description=line)
        if not self.console.is_terminal and status.seconds // 30 > self._logged:
            self._logged = int(status.seconds // 30)
            self.console.print(f"{status.spent:4.0%} {line}", markup=False, soft_wrap=True)
