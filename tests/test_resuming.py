"""A run that is stopped goes on, and one on a cluster survives the loss of a worker."""

import json
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import Executor, Future
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client

import roadtag
from roadtag.evaluation import harness

RAIDER = str(Path(__file__).parent.parent / "policies" / "raider.py")
POLICIES = ["astar", "ppo", RAIDER]
SETTINGS = {"maps": ["kotka", "city:1"], "games": 48, "max_cycles": 100}
OPTIONS = "--map kotka --map city:1 --games 48 --max-cycles 100".split()
COMMAND = [sys.executable, "-m", "roadtag", "evaluate", *POLICIES, *OPTIONS]


@pytest.fixture(scope="module")
def expected():
    return roadtag.evaluate(POLICIES, **SETTINGS)


def wait_for_jobs(folder, count, process):
    journal = folder / "journal.jsonl"
    while not journal.exists() or journal.read_bytes().count(b"\n") <= count:
        assert process.poll() is None
        time.sleep(0.01)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_neither_repeats_nor_loses_games(how, expected, tmp_path, monkeypatch):
    # A background job ignores SIGINT, and its children would too. A handler is not inherited.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    first = subprocess.Popen([*COMMAND, "--workers", "2", "--out", tmp_path])
    signal.signal(signal.SIGINT, before)
    with first:
        wait_for_jobs(tmp_path, 6, first)
        first.send_signal(how)
    assert first.returncode == (130 if how == signal.SIGINT else -9)
    journal = tmp_path / "journal.jsonl"
    lines = map(json.loads, journal.read_bytes().split(b"\n")[1:-1])
    kept = sum(len(line) for line in lines if isinstance(line, list))
    with journal.open("ab") as file:
        file.write(b'[{"scenario": "ct')

    played, real = [], harness.run_job
    monkeypatch.setattr(harness, "run_job", lambda job, stop: played.extend(job.seeds) or real(job))
    rechecked, recheck = [], harness._recheck

    def counting(*arguments):
        recheck(*arguments)
        rechecked[:], played[:] = played, []

    monkeypatch.setattr(harness, "_recheck", counting)
    assert (resumed := roadtag.evaluate(POLICIES, out=tmp_path, **SETTINGS)) == expected
    assert 0 < kept == resumed.reused == len(expected.games) - len(played) < len(expected.games)
    assert roadtag.Results.load(tmp_path) == expected
    assert not journal.exists()

    played.clear()
    assert (again := roadtag.evaluate(POLICIES, out=tmp_path, **SETTINGS)) == expected
    assert not played
    assert 0 < len(rechecked) < len(expected.games) / 3
    assert "Reused 288 stored games, and played 0." in str(again)


def test_a_folder_is_not_overwritten_by_another_run(tmp_path):
    mine, out = tmp_path / "mine.py", tmp_path / "out"
    mine.write_text("def f(agent, memory, random): return agent.node")
    settings = {"games": 2, "max_cycles": 5, "out": out}
    roadtag.evaluate([mine, "idle"], **settings)
    before = {path: path.read_bytes() for path in out.glob("[!.]*")}
    for changes, message in [
        ({"seed": 1}, "seed was 0, and is now 1"),
        ({"max_cycles": 6}, "max_cycles of ctf was 5"),
        ({"maps": "kotka"}, r"maps of ctf was \['la-serena'\]"),
        ({"map_settings": {"resolution": 80}}, "hash of la-serena"),
    ]:
        with pytest.raises(roadtag.SettingsError, match=message):
            roadtag.evaluate([mine, "idle"], **settings | changes)
    mine.write_text("def f(agent, memory, random): return agent.neighbours[1]")
    with pytest.raises(roadtag.SettingsError, match=r"hash of .*mine\.py"):
        roadtag.evaluate([mine, "idle"], **settings)
    assert {path: path.read_bytes() for path in out.glob("[!.]*")} == before
    (out / "results.json").unlink()
    with pytest.raises(roadtag.ResultsError, match=r"already holds games\.csv"):
        roadtag.evaluate([mine, "idle"], **settings)


def test_a_scripts_own_strategies_resume_in_a_new_process_with_no_main_guard(tmp_path):
    (tmp_path / "job.py").write_text(
        "import roadtag\n"
        "class Team:\n"
        "    def act(self, agents, *_): return {a.name: a.node for a in agents}\n"
        "def one(agent, *_): return agent.neighbours[agent.name in {'red_0', 'a', 'b', 'c'}]\n"
        "print(len(roadtag.evaluate([Team, one], games=2, max_cycles=5, out='out').games))\n"
    )
    for _ in range(2):
        run = subprocess.run([sys.executable, "job.py"], cwd=tmp_path, capture_output=True)
        assert run.stdout == b"2\n", run.stderr


def test_an_executor_that_loses_a_job_is_named():
    class Lossy(Executor):
        def submit(self, *_):
            (future := Future()).set_exception(ConnectionError("gone"))
            return future

    with pytest.raises(roadtag.RoadtagError, match=r"executor lost a job.*gone"):
        roadtag.evaluate(["idle", "idle"], executor=Lossy())


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_dask_gives_the_same_results_though_a_worker_is_killed(expected, tmp_path):
    address = f"tcp://127.0.0.1:{free_port()}"
    with ExitStack() as stack:

        def start(*command):
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        dask = sys.executable, "-m", "dask"
        local = "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--host"
        start(*dask, "scheduler", *local, address)
        one_each = "--nthreads", "1", "--no-nanny"
        workers = [start(*dask, "worker", address, *one_each, *local, "127.0.0.1") for _ in "ab"]
        client = stack.enter_context(Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        pair = {"policies": ["random", "idle"], "games": 2, "maps": "grid:4", "max_cycles": 20}
        assert roadtag.evaluate(**pair, executor=client) == roadtag.evaluate(**pair)

        run = start(*COMMAND, "--scheduler", address, "--out", "out")
        wait_for_jobs(tmp_path / "out", 4, run)
        busy = [name for name, jobs in client.processing().items() if jobs]
        workers[0].kill()
        assert (len(busy), run.wait(120), len(client.nthreads())) == (2, 0, 1)
    assert roadtag.Results.load(tmp_path / "out") == expected
