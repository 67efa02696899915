"""Which of a tournament's games get a replay, and where each goes."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from roadtag.errors import SettingsError
from roadtag.evaluation.game_results import GameResult
from roadtag.render.replay import SUFFIX
from roadtag.settings import whole_number

FOLDER = "replays"
MAX_REPLAYS = 10_000
Choice = int | Callable[[GameResult], object]


def chooser(replays: Choice, has_folder: bool) -> Callable[[GameResult], object]:
    """Check the `replays` argument of `evaluate`, and return it as a test of a game's result."""
    if not callable(replays):
        starts = whole_number("replays", replays, 0, MAX_REPLAYS)
    if (callable(replays) or starts) and not has_folder:
        raise SettingsError("Replays need a folder to go into. Give out, or --out.")
    return replays if callable(replays) else lambda game: game.layout < starts


def missing_replays(
    games: Sequence[GameResult], wanted: Callable[[GameResult], object], folder: Path
) -> list[tuple[GameResult, Path]]:
    """Return the chosen games that have no file yet, each with the path for it."""
    chosen = [(n, game) for n, game in enumerate(games) if wanted(game) and not game.forfeit]
    if len(chosen) > MAX_REPLAYS:
        raise SettingsError(
            f"That is {len(chosen):,} replays; the limit is {MAX_REPLAYS:,}. The results are saved."
        )
    paths = []
    for number, game in chosen:
        names = (
            re.sub(r"\W+", "-", name, flags=re.ASCII)[-30:]
            for name in (game.red, game.blue, game.map)
        )
        name = ("{:05}-{}-v-{}-{}" if game.blue else "{0:05}-{1}-{3}").format(number, *names)
        paths.append((game, folder / FOLDER / f"{name}{SUFFIX}"))
    return [(game, path) for game, path in paths if not path.exists()]
