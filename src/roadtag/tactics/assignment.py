"""Minimum-cost assignment, inside a kernel, where SciPy's cannot be called."""

import math

import numpy as np

from roadtag.engine.jit import routine
from roadtag.engine.records import Array, record

NOBODY = -1
"""In place of a job or a worker."""
LEDGER = record(price="f8", cost="f8", worker="i8", via="i8", settled="?")
"""What `assign` notes about each job as it works: its dual price, and its place in the search."""


def new_ledger(most_jobs: int) -> Array:
    """Return working space for `assign`, for up to `most_jobs` jobs."""
    return np.empty(most_jobs, LEDGER)


@routine
def _cheapest_chain(costs: Array, jobs: Array, worker: int) -> int:
    """Find the shortest augmenting path for a new worker, with Dijkstra's algorithm.

    Along the path each worker takes the job of the next. Returns the job at its end, which is free
    or whose worker goes idle.
    """
    for job in jobs:
        job.cost, job.via, job.settled = math.inf, NOBODY, False
    holder, spent, end, least = NOBODY, 0.0, NOBODY, 0.0
    while True:
        nearest = NOBODY
        for number, job in enumerate(jobs):
            if not job.settled:
                cost = spent + costs[worker, number] + job.price
                if cost < job.cost:
                    job.cost, job.via = cost, holder
                if job.cost < (least if nearest == NOBODY else jobs[nearest].cost):
                    nearest = number
        if nearest == NOBODY:
            break
        job, holder = jobs[nearest], nearest
        job.settled = True
        if job.worker == NOBODY:
            end, least = nearest, job.cost
            break
        worker = job.worker
        spent = job.cost - costs[worker, nearest] - job.price
        if spent < least:
            end, least = nearest, spent
    for job in jobs:
        job.price += (least - job.cost) if job.settled else 0.0
    return end


@routine
def assign(costs: Array, ledger: Array, chosen: Array) -> None:
    """Solve a minimum-cost assignment by the Hungarian method, inside a kernel.

    A worker may stay idle at a cost of 0, so only jobs with a negative cost are taken.

    Args:
        costs: The cost of each pairing, shape (workers, jobs). Infinity rules one out.
        ledger: Working space from `new_ledger`.
        chosen: Integers, shape (workers,). It receives each worker's job, or NOBODY.
    """
    jobs = ledger[: costs.shape[1]]
    for job in jobs:
        job.price, job.worker = 0.0, NOBODY
    for worker in range(len(costs)):
        end = _cheapest_chain(costs, jobs, worker)
        while end != NOBODY:
            before = jobs[end].via
            jobs[end].worker = worker if before == NOBODY else jobs[before].worker
            end = before
    for worker in range(len(costs)):
        chosen[worker] = NOBODY
    for number, job in enumerate(jobs):
        if job.worker != NOBODY:
            chosen[job.worker] = number
