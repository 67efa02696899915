"""Kernels stay in bounds, are never stale, and bring no heavy imports."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import roadtag
from roadtag.engine.records import GAME
from roadtag.engine.rng import draw_uniform

TESTS = Path(__file__).parent


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_this_suite_checks_the_bounds_of_every_kernel():
    with pytest.raises(IndexError):
        draw_uniform(np.zeros(1, GAME), np.array([1]), np.zeros((1, 1)))


def test_the_games_go_the_same_without_bounds_checks():
    tests = [
        TESTS / "test_frozen.py",
        TESTS / "test_docs.py",
        "-k",
        "trajectory or today and astar",
    ]
    as_for_users = {"NUMBA_BOUNDSCHECK": "0", "NUMBA_OPT": "3", "NUMBA_LOOP_VECTORIZE": "1"}
    python("-m", "pytest", "-xq", "-p", "no:cacheprovider", *tests, **as_for_users)


def test_an_edit_to_a_helper_in_another_file_recompiles_and_says_so(tmp_path):
    shutil.copytree(Path(roadtag.__file__).parent, tmp_path / "roadtag")
    code = (
        "import numpy as np\n"
        "from roadtag.engine.movement import first_outside as k\n"
        "print(k(np.array([[0, 9]]), 9))"
    )
    settings = {"PYTHONPATH": str(tmp_path), "ROADTAG_CACHE": str(tmp_path / "cache")}
    first, second = python("-c", code, **settings), python("-c", code, **settings)
    with (tmp_path / "roadtag" / "engine" / "rng.py").open("a") as file:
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


KERNEL = (
    "import numpy as np\n"
    "from roadtag.engine.movement import first_outside as k\n"
    "print(k(np.array([[0, 9]]), 9))"
)


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: data[:2048] + bytes(2048) + data[4096:]],
    ids=["cut off", "zeroed"],
)
def test_a_damaged_kernel_is_compiled_again(damage, tmp_path):
    python("-c", KERNEL, ROADTAG_CACHE=str(tmp_path))
    for file in filter(Path.is_file, tmp_path.rglob("*")):
        file.write_bytes(damage(file.read_bytes()))
    runs = [python("-c", KERNEL, ROADTAG_CACHE=str(tmp_path)) for _ in range(2)]
    assert [(run.stdout, "compiling" in run.stderr) for run in runs] == [
        ("1\n", True),
        ("1\n", False),
    ]


def test_a_read_only_cache_is_read_and_an_empty_one_does_no_harm(tmp_path):
    # Root may write anywhere, so the refusal comes from an audit hook.
    read_only = (
        "import os, sys\n"
        "def refuse(event, arguments):\n"
        "    writes = event == 'open' and arguments[2] & (os.O_WRONLY | os.O_RDWR)\n"
        "    if writes and os.environ['ROADTAG_CACHE'] in str(arguments[0]):\n"
        "        raise OSError(30, 'Read-only file system')\n"
        "sys.addaudithook(refuse)\n"
    )
    runs = [
        python("-c", guard + KERNEL, ROADTAG_CACHE=str(tmp_path))
        for guard in (read_only, "", read_only)
    ]
    assert ["compiling" in run.stderr for run in runs] == [True, True, False]
    assert {run.stdout for run in runs} == {"1\n"}


def test_disabling_numba_leaves_our_kernels_working(tmp_path):
    code = (
        "import numba, roadtag\n"
        "print(roadtag.record_game('idle', 'idle', map='grid:5', max_cycles=3).steps)\n"
        "print(type(numba.njit(lambda: 0)).__name__)"
    )
    run = python("-c", code, NUMBA_DISABLE_JIT="1", ROADTAG_CACHE=str(tmp_path))
    assert run.stdout == "3\nfunction\n"
