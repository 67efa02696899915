"""A job: some games of one match, played wherever a worker happens to be."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from threading import Event, Lock
from typing import NamedTuple

from roadtag.evaluation.games import Forfeit
from roadtag.evaluation.matches import Filming, Match, Outcome, attempt
from roadtag.evaluation.sandbox import Limits, Payloads, Sandbox


class Job(NamedTuple):
    """All that a worker needs."""

    run: str
    payloads: Payloads
    """The spec, red and blue."""
    seeds: Sequence[int]
    singly: bool
    limits: Limits
    filming: Filming


def run_job(job: Job, stop: Event | None = None) -> list[Outcome]:
    """One outcome for each seed. A batch that fails is played again game by game, to find which
    of them are forfeited."""
    with _sandbox_of(job.run) if any(job.limits.strategies) else nullcontext() as sandbox:

        def outcomes(seeds: Sequence[int]) -> list[Outcome]:
            if len(seeds) == 1 or not job.singly:
                if sandbox:
                    played = sandbox.attempt(job.payloads, seeds, job.limits, stop, job.filming)
                else:
                    match = Match(*(payload.content for payload in job.payloads))
                    played = attempt(match, seeds, [0], stop, job.filming)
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
    """Another run's child will not do: it may hold modules that have since been edited."""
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
