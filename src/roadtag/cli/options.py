"""Options that several commands take."""

from typing import Annotated, Any

from typer import Argument, Option

from roadtag.games.presets import PRESETS
from roadtag.policies import POLICIES
from roadtag.settings import parse_yaml

NAMES = f"{', '.join(POLICIES)}, with parameters as in astar:horizon=12; best.onnx; or mine.py:raid"
SCENARIOS = f"The game: a preset ({', '.join(PRESETS)}), a YAML file, or game.py:Class."
MAPS = "A bundled map's name, a map file, or a place to download."
Blue = Annotated[str | None, Argument(help="Blue's policy. Leave it out if the game has one team.")]
Scenario = Annotated[str, Option(help=SCENARIOS)]
Map = Annotated[str | None, Option("--map", help=MAPS)]
TeamSize = Annotated[int | None, Option(help="The number of agents in each team.")]
MaxCycles = Annotated[int | None, Option(help="The most steps that a game may last.")]
GameSeed = Annotated[int, Option(help="Decides the start. A seed from results gives that game.")]
Changes = Annotated[
    str | None, Option("--set", help="Scenario settings as YAML: '{agent_arc: {range: 400}}'.")
]


def given(changes: str | None, **options: Any) -> dict[str, Any]:
    """Return the settings of `--set`, overridden by the options that were given."""
    settings = parse_yaml(changes, "--set") if changes else {}
    return settings | {key: value for key, value in options.items() if value is not None}
