"""The processes that share a run, joined by torch.distributed. The first one leads.

They are either started by `torchrun`, on any number of machines, or by the leader on its own.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import cloudpickle
import torch
import torch.distributed as dist
from torch import Tensor

from roadtag.errors import RoadtagError

_PATIENCE = timedelta(hours=2)
"""The others wait this long while the leader compiles, tests or saves."""
_FOLLOW = (
    "import sys; sys.path[:] = sys.argv[1:]; from roadtag.training.workers import follow; follow()"
)
_READY = b"roadtag worker ready\n"


class Workers:
    """One process's end of a group.

    Attributes:
        rank: This process's number. The leader's is 0.
        count: How many processes there are.
    """

    def __init__(self, group: Any = None) -> None:
        self._group = group
        self.rank: int = group.rank() if group else 0
        self.count: int = group.size() if group else 1

    def sum(self, values: Tensor) -> Tensor:
        """Return the sum of every process's `values`."""
        if self.count == 1:
            return values
        total = values.to("cpu", copy=True)  # The gradients are too small to gain from NCCL.
        self._group.allreduce([total]).wait()
        return total.to(values.device)

    def mean(self, values: Tensor) -> Tensor:
        """Return the mean of every process's `values`."""
        return self.sum(values) / self.count

    def leaders(self, value: Any = None) -> Any:
        """Return the leader's `value` in every process."""
        if self.count == 1:
            return value
        packed = bytearray(cloudpickle.dumps(value) if self.rank == 0 else b"")
        content = torch.zeros(int(self.sum(torch.tensor([len(packed)]))), dtype=torch.uint8)
        content = torch.frombuffer(packed, dtype=torch.uint8) if packed else content
        self._group.broadcast(content, 0).wait()
        return value if self.rank == 0 else pickle.loads(content.numpy().tobytes())


def is_under_torchrun() -> bool:
    """Whether `torchrun` has started this process as one of several."""
    return int(os.environ.get("WORLD_SIZE", "1")) > 1 and "MASTER_ADDR" in os.environ


def torchrun_workers() -> Workers:
    """Join the processes that `torchrun` has started."""
    if not dist.is_initialized():
        dist.init_process_group("gloo", timeout=_PATIENCE)
    return Workers(dist.new_group(backend="gloo", timeout=_PATIENCE))


def _on_loopback(meeting_file: str, rank: int, count: int) -> Workers:
    """A group of our own, which listens on no other address and leaves torch's default alone."""
    gloo: Any = dist.ProcessGroupGloo
    options = gloo._Options()
    options._devices, options._timeout = [gloo.create_device(hostname="127.0.0.1")], _PATIENCE
    store = dist.FileStore(meeting_file, count)  # type: ignore[attr-defined]
    return Workers(gloo(store, rank, count, options))


@contextmanager
def local_workers(count: int, job: Callable[[Workers], None]) -> Iterator[Callable[[], Workers]]:
    """Start `count - 1` more processes on this machine, which each run `job`.

    Yields:
        A function that waits for them and returns the leader's end. The leader can work meanwhile.

    Raises:
        RoadtagError: One of them has failed. The message has its traceback.
    """
    with ExitStack() as stack:
        folder, processes = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for rank in range(1, count):
            order = folder / f"{rank}.order"
            order.write_bytes(cloudpickle.dumps((job, str(folder / "meeting"), rank, count)))
            # In a session of its own it gets no Ctrl-C, so the leader can save before it ends.
            process = subprocess.Popen(
                [sys.executable, "-c", _FOLLOW, *sys.path],
                stdin=stack.enter_context(order.open("rb")),
                stdout=subprocess.PIPE,
                stderr=stack.enter_context((folder / f"{rank}.errors").open("wb")),
                start_new_session=True,
            )
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)

        def join() -> Workers:
            if any(_READY not in (each.stdout or ()) for each in processes):
                raise RuntimeError("A worker did not start.")
            return _on_loopback(str(folder / "meeting"), 0, count) if processes else Workers()

        try:
            yield join
        except RuntimeError as error:  # This is how gloo says that another process has gone.
            for errors in sorted(folder.glob("*.errors")):
                text = errors.read_text(errors="replace")
                if "Traceback" in text and "gloo" not in text:
                    raise RoadtagError(f"A training worker failed:\n{text[-3000:]}") from error
            raise


def follow() -> None:
    """Run a process that `local_workers` has started."""
    job, meeting_file, rank, count = pickle.load(sys.stdin.buffer)
    os.write(1, b"\n" + _READY)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Nobody reads on, so a full pipe would block.
    workers = _on_loopback(meeting_file, rank, count)
    job(workers)
