"""`roadtag map` as a shell runs it."""

import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize("command", [["list"], ["build", "kotka"]])
def test_commands_print_in_an_ascii_locale(tmp_path, command):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        [sys.executable, "-m", "roadtag", "map", *command],
        env=os.environ | ascii_only | {"PYTHONIOENCODING": ""},
        cwd=tmp_path,
        capture_output=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert "OpenStreetMap contributors" in done.stdout.decode("ascii")
