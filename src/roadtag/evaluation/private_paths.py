"""Take the author's folders out of names, tracebacks and commands, since results are shared."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from roadtag.evaluation.game_results import GameResult

_ROOT = re.compile(r"(?<![\w.~/\\)\]])(?:[A-Za-z]:)?[/\\]")
_STEP = re.compile(r"[^/\\\n\0]{0,255}[/\\]")
_MAX_DEPTH = 32


def _folders_in(text: str) -> Iterator[tuple[slice, Path]]:
    """Find the folder of each absolute path in a text.

    A folder's name may hold spaces or any other character, so the disk is asked where it ends.
    """
    end = 0
    for root in _ROOT.finditer(text):
        if root.start() >= end:
            end = root.end()
            while step := _STEP.match(text, end):
                if not os.path.isdir(text[root.start() : step.end()]):  # noqa: PTH112
                    break
                end = step.end()
            if (folder := Path(text[root.start() : end])).name and folder.anchor:
                yield slice(root.start(), end), folder


def _rewritten(text: str, prefix: Callable[[Path], str]) -> str:
    for place, folder in reversed(list(_folders_in(text))):
        text = text[: place.start] + prefix(folder) + text[place.stop :]
    return text


def _joined(parts: Sequence[str]) -> str:
    return "".join(f"{part}/" for part in parts)


def without_folders(value: Any, keep: int = 0) -> Any:
    """Text or JSON values, with only the last `keep` folders of each absolute path."""
    if isinstance(value, dict):
        return {key: without_folders(each, keep) for key, each in value.items()}
    if isinstance(value, list):
        return [without_folders(each, keep) for each in value]
    if not isinstance(value, str):
        return value
    return _rewritten(value, lambda folder: _joined(folder.parts[1:][-keep:] if keep else ()))


def abbreviations(label: str) -> list[str]:
    """What results may call a policy, shortest first: team.py, ann/team.py and so on."""
    return [without_folders(label, keep) for keep in range(_MAX_DEPTH)]


def short_names(labels: Sequence[str]) -> list[str]:
    """Each label with as few folders as tell it from the others."""
    options = {label: abbreviations(label) for label in labels}

    def shortest(label: str) -> str:
        taken = {name for other in options if other != label for name in options[other]}
        return next((name for name in options[label] if name not in taken), options[label][0])

    return [shortest(label) for label in labels]


def _way_to(folder: Path) -> str | None:
    """Return a folder relative to the working directory or to home, or None if far from both."""
    here, home = Path.cwd(), Path(os.path.expanduser("~"))  # noqa: PTH111
    shared = next((each for each in (here, *here.parents) if folder.is_relative_to(each)), None)
    if shared and shared.name and shared not in home.parents:
        return _joined(Path(os.path.relpath(folder, here)).parts)
    if home.name and folder.is_relative_to(home):
        return _joined(("~", *folder.relative_to(home).parts))
    return None


def relative(text: str, unknown: str = ".../") -> str:
    """The text, with paths that start from the working directory or from `~`.

    Paths that lie far from both start from the folder that they share, which is written `unknown`.
    """
    far = [folder.parts for _, folder in _folders_in(text) if _way_to(folder) is None]
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*far, strict=False))))

    def prefix(folder: Path) -> str:
        if (way := _way_to(folder)) is not None:
            return way
        return unknown + _joined(folder.parts[shared:] if shared > 1 else ())

    return _rewritten(text, prefix)


def without_private_paths(game: GameResult) -> GameResult:
    """The game, with no absolute path in its forfeit."""
    if not game.forfeit:
        return game
    command = game.forfeit.command
    if command.startswith("PYTHONHASHSEED="):  # The shell's quotes would hide a folder's name.
        command = shlex.join(relative("\0".join(shlex.split(command)), "").split("\0"))
    else:
        command = relative(command, "")
    traceback = relative(game.forfeit.traceback)
    return replace(game, forfeit=replace(game.forfeit, traceback=traceback, command=command))
