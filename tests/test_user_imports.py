"""What a user's file imports is found at any time, kept apart from others', and hashed."""

import sys

import pytest

import roadtag
from roadtag.policies import load_policy

SMALL = {"map": "grid:4", "max_cycles": 4, "team_size": 1}
COUNTING = """
import sys
from pathlib import Path
{top}
def play(agent, memory, random):
    import utils
    assert utils.count() == ({author!r}, memory.step + 1)
    return agent.node
"""
UTILS = """
def count():
    from inner import state
    state.calls.append(0)
    return {author!r}, len(state.calls)
"""


@pytest.fixture(autouse=True)
def _own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("folder", ["", "lib"], ids=["beside", "through sys.path"])
def test_an_import_inside_a_function_gives_each_team_in_each_game_its_own_module(tmp_path, folder):
    top = "sys.path.append(str(Path(__file__).parent / 'lib'))" if folder else ""
    files = []
    for author in ("ann", "bob"):
        write(tmp_path / author / folder / "utils.py", UTILS.format(author=author))
        write(tmp_path / author / folder / "inner" / "state.py", "calls = []")
        files += [write(tmp_path / author / "team.py", COUNTING.format(top=top, author=author))]
    for sides in (files, files[:1] * 2):
        assert roadtag.play_game(*sides, **SMALL).winner is None
    assert not {"utils", "inner"} & sys.modules.keys()
    before = load_policy(files[0]).digest
    write(tmp_path / "ann" / folder / "inner" / "state.py", "calls = [] # edited")
    assert load_policy(files[0]).digest != before
    if folder:
        assert not roadtag.evaluate(files, games=4, **SMALL).forfeits


def test_a_hook_imports_the_module_beside_it_and_sees_an_edit(tmp_path):
    code = "from roadtag import kit\nclass Pay(kit.Part):\n def rule(self, games):\n"
    part = write(tmp_path / "pay.py", code + "  import prize\n  games.score(prize.POINTS)")
    for points in (1, 2):
        write(tmp_path / "prize.py", f"POINTS = {points}")
        game = roadtag.play_game("idle", "idle", parts=[str(part)], **SMALL)
        assert game.red_totals["points"] == 4 * points


def test_the_hash_of_a_function_covers_what_it_imports_when_called(tmp_path):
    def play(agent, memory, random):
        import late_helper

        return late_helper.choose(agent)

    sys.path.append(str(tmp_path))
    write(tmp_path / "late_helper.py", "from deeper_helper import choose")
    digests = set()
    for text in ("choose = min", "choose = max", "choose = min"):
        write(tmp_path / "deeper_helper.py", text)
        digests.add(load_policy(play).digest)
    assert len(digests) == 2


def test_a_failing_import_shows_only_the_users_frames(tmp_path):
    write(tmp_path / "broken.py", "x = (")
    with pytest.raises(roadtag.PolicyError, match="SyntaxError") as caught:
        load_policy(write(tmp_path / "team.py", "import broken"))
    assert str(caught.value).count('File "') == 2
