"""Kernels stay in bounds, are never stale, and bring no heavy imports."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import roadtag

TESTS = Path(__file__).parent


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_the_engine_and_policies_pass_with_bounds_checks():
    names = ["against_reference", "rules", "symmetry", "policies", "batch", "observations"]
    files = [TESTS / f"test_{name}.py" for name in names]
    python("-m", "pytest", "-xq", "-p", "no:cacheprovider", *files, NUMBA_BOUNDSCHECK="1")


def test_an_edit_to_a_helper_in_another_file_recompiles_and_says_so(tmp_path):
    shutil.copytree(Path(roadtag.__file__).parent, tmp_path / "roadtag")
    code = (
        "import numpy as np\n"
        "from roadtag.engine.stepping import first_outside as k\n"
        "print(k(np.array([[0, 9]]), 9))"
    )
    settings = {"PYTHONPATH": str(tmp_path), "ROADTAG_CACHE": str(tmp_path / "cache")}
    first, second = python("-c", code, **settings), python("-c", code, **settings)
    with (tmp_path / "roadtag" / "engine" / "streams.py").open("a") as file:
        file.write("# edited\n")
    third = python("-c", code, **settings)
    assert ["compiling" in run.stderr for run in (first, second, third)] == [True, False, True]
    assert third.stdout == "1\n"


def test_stepping_an_env_imports_nothing_heavy():
    code = (
        "import sys, roadtag; env = roadtag.parallel_env(); env.reset()\n"
        "env.step(dict.fromkeys(env.agents, 0)); print(*sys.modules)"
    )
    imported = set(python("-c", code).stdout.split())
    assert not imported & {"torch", "osmnx", "matplotlib", "pygame", "pandas", "networkx"}
