"""Envs in child processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HILL = Path(__file__).parent.parent / "envs" / "king_of_the_hill.py"
SCRIPT = """
import multiprocessing, sys
import numpy as np
import roadtag

def play(batch):
    return [batch.step(np.ones((300, 10), int)).obs.sum() for _ in range(3)]

def in_child(batches, queue):
    queue.put(list(map(play, batches)))

if __name__ == "__main__":
    games = "ctf", sys.argv[2]
    batches = [roadtag.batch_env(g, map="kotka", num_envs=300, seed=0, threads=2) for g in games]
    for batch in batches:
        batch.reset(), play(batch)
    context = multiprocessing.get_context(sys.argv[1])
    child = context.Process(target=in_child, args=(batches, queue := context.Queue()))
    child.start()
    print(queue.get(timeout=100) == list(map(play, batches)))
"""


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_a_threaded_env_goes_on_in_a_child_from_an_awkward_folder(method, tmp_path):
    home = tmp_path / "José's dépôt"
    home.mkdir()
    shutil.copy(HILL, home)
    (home / "run.py").write_text(SCRIPT)
    before = sorted(home.rglob("*"))
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        [sys.executable, home / "run.py", method, home / HILL.name],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.stdout == "True\n", done.stderr
    assert sorted(home.rglob("*")) == before
