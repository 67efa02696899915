"""Run a job on a worker: in the worker's own process or, for users' strategies, in a sandbox."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from threading import Event, Lock

from roadtag.evaluation.game_results import Forfeit
from roadtag.evaluation.jobs import Job, play_job
from roadtag.evaluation.matches import Outcome
from roadtag.evaluation.sandbox import Sandbox


def run_job(job: Job, stop: Event | None = None) -> list[Outcome]:
    """Return an outcome for each of the job's seeds.

    A batch that fails is played again game by game, to find which games are forfeited.
    """
    with _sandbox_of(job.run) if any(job.strategies) else nullcontext() as sandbox:

        def outcomes(seeds: Sequence[int]) -> list[Outcome]:
            if len(seeds) == 1 or not job.singly:
                batch = job._replace(seeds=seeds)
                played = sandbox.play(batch, stop) if sandbox else play_job(batch, [0], stop)
                if not isinstance(played, Forfeit):
                    return played
                if len(seeds) == 1:
                    return [Outcome({}, {}, played)]
            return [outcome for seed in seeds for outcome in outcomes([seed])]

        return outcomes(job.seeds)


# Starting a child takes a second, so a process keeps its idle ones for the run's next jobs.
_idle: list[tuple[str, Sandbox]] = []
_lock = Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


@contextmanager
def _sandbox_of(run: str) -> Iterator[Sandbox]:
    """Lend a sandbox of this run. Another run's may hold modules that have since been edited."""
    with _lock:
        entry = next((each for each in _idle if each[0] == run), None)
        if entry:
            _idle.remove(entry)
        elif _idle:
            _idle.pop(0)[1].close()
    sandbox = entry[1] if entry else Sandbox()
    try:
        yield sandbox
    except BaseException:
        sandbox.close()
        raise
    with _lock:
        _idle.append((run, sandbox))


def close_sandboxes(run: str) -> None:
    """End this process's idle children of a run. Those of remote workers end by themselves."""
    with _lock:
        for entry in [each for each in _idle if each[0] == run]:
            _idle.remove(entry)
            entry[1].close()
