"""Options that several commands take."""

from typing import Annotated, Any

from typer import Argument, Option

from roadtag.games.presets import PRESETS
from roadtag.policies import POLICIES
from roadtag.settings import parse_yaml

NAMES = f"{', '.join(POLICIES)}; astar:horizon=12, best.onnx, mine.py:raid"
SCENARIOS = f"{', '.join(PRESETS)}; a YAML file, or game.py:Class."
Blue = Annotated[str | None, Argument(help="Unless the game has one team.")]
Scenario = Annotated[str, Option(help=SCENARIOS)]
Map = Annotated[str | None, Option("--map", help="A bundled name, a file or a place.")]
Changes = Annotated[
    str | None, Option("--set", help="Scenario settings as YAML: '{agent_arc: {range: 400}}'.")
]


def given(changes: str | None, **options: Any) -> dict[str, Any]:
    """The settings of `--set`, and over them the options that were used."""
    settings = parse_yaml(changes, "--set") if changes else {}
    return settings | {key: value for key, value in options.items() if value is not None}
