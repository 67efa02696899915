"""The source keeps the shape that docs/architecture.md describes."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import networkx as nx
import pytest

import roadtag
from roadtag.engine import records
from roadtag.games import GAMES, PresetName
from roadtag.games.presets import PRESETS

SOURCE = Path(roadtag.__file__).parent
MODULES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
}
GAME_NAMES = [game.__name__.rpartition(".")[2] for game in GAMES]


def imports(path):
    """The modules that a file imports, within functions and for type checking too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if name in MODULES else node.module


def test_no_files_import_each_other():
    graph = nx.DiGraph(
        (name, other)
        for name, path in MODULES.items()
        for other in imports(path)
        if other in MODULES
    )
    assert len(graph) > 200
    assert [group for group in nx.strongly_connected_components(graph) if len(group) > 1] == []


def test_editors_offer_every_preset():
    assert set(get_args(PresetName)) == set(PRESETS)


@pytest.mark.parametrize("game", GAME_NAMES)
def test_no_code_outside_a_games_folder_compares_with_its_name(game):
    test = re.compile(rf"""(==|!=|\bin)\s*\(?"{game}"|"{game}"\s*(==|!=|\bin\b)""")
    outside = [path for name, path in MODULES.items() if f"games.{game}" not in name]
    assert [path.name for path in outside if test.search(path.read_text())] == []


@pytest.mark.parametrize("kept", ["ctf", "siege"])
def test_a_game_works_when_the_others_are_deleted(kept, tmp_path):
    package = shutil.copytree(SOURCE, tmp_path / "roadtag")
    for game in set(GAME_NAMES) - {kept}:
        shutil.rmtree(package / "games" / game)
    (package / "games" / "__init__.py").write_text(
        f"from roadtag.games import {kept}\nGAMES = ({kept},)\nPresetName = str\n"
    )
    program = (
        f"import roadtag, roadtag.cli; assert roadtag.__file__.startswith({str(package)!r});"
        f"print(roadtag.record_game('random', 'idle', scenario={kept!r}, max_cycles=5).steps)"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )
    assert done.stdout == "5\n", done.stderr


def test_the_page_on_kernels_has_all_that_they_work_with():
    page = (Path(__file__).parent.parent / "docs" / "kernels.md").read_text()
    types = "GAME TEAM AGENT NODE MOVE TEAM_SPEC SIGHTING NEARBY".split()
    names = [name for each in types for name in getattr(records, each).names]
    for kind in (records.World, records.BatchState, records.GameState, records.Scratch):
        names += kind._fields
    assert [name for name in names if not re.search(rf"[`.]{name}`", page)] == []
