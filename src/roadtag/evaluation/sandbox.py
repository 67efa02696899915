"""A child process that plays users' Python, so that a hang or a crash costs one game.

It is started with `subprocess`: Dask's workers may have no children through `multiprocessing`,
which would also run the user's script again. It guards against accidents, not against attacks.
"""

import faulthandler
import math
import mmap
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import IO, Any

from roadtag.errors import RoadtagError
from roadtag.evaluation.game_results import Forfeit
from roadtag.evaluation.jobs import Job, forfeit_at, play_job
from roadtag.evaluation.matches import Outcome, Stopped
from roadtag.policies.strategies.streams import global_streams
from roadtag.usercode.loading import user_traceback
from roadtag.usercode.local_modules import callers_path

# A game's first turn imports and compiles, so it gets this many turns' time, and at least this.
_FIRST_TURNS, _FIRST_TURN_SECONDS = 6, 30.0
_IDLE_SECONDS = 60.0
_POLL_SECONDS = 0.05
_TURN_BYTES = 8
_Reply = list[Outcome] | Forfeit | Exception | None


def _forward(pipe: IO[bytes], mailbox: "SimpleQueue[Any]") -> None:
    """Put each message from a pipe on a queue, and None when the pipe closes."""
    try:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                mailbox.put(pickle.load(pipe))
    finally:
        mailbox.put(None)


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


class Sandbox:
    """The parent's end. The child process starts when it is needed, and again after it dies."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._hung_in_first_turn: set[str | None] = set()

    def _start(self) -> "subprocess.Popen[bytes]":
        # One file holds whose turn it is, and after that the stack at the child's death.
        self._notes = tempfile.NamedTemporaryFile(prefix="roadtag-", delete=False)  # noqa: SIM115
        self._notes.write(bytes(_TURN_BYTES))
        self._notes.flush()
        self._turn = mmap.mmap(self._notes.fileno(), _TURN_BYTES)
        # A fixed hash seed gives sets of names the same order in every process.
        environment = {"PYTHONHASHSEED": "0", "PYTHONPATH": os.pathsep.join(callers_path())}
        program = f"from {__name__} import serve; serve()"
        child = subprocess.Popen(
            [sys.executable, "-P", "-c", program, self._notes.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
            start_new_session=True,  # Ctrl-C must stop the run, and not count as a crash.
        )
        self._mailbox: SimpleQueue[_Reply] = SimpleQueue()
        self._held: object = None  # The payloads that the child has, and need not be sent again.
        Thread(target=_forward, args=(child.stdout, self._mailbox), daemon=True).start()
        return child

    def play(self, job: Job, stop: Event | None) -> list[Outcome] | Forfeit:
        """Play a job in the child. One crash may be the machine's fault, so two make a forfeit."""
        for _ in range(2):
            reply = self._ask(job, stop)
            if isinstance(reply, Exception):
                raise reply
            if reply is not None:
                return reply
            turn, status, stack = self._current_turn(), *self._end()
        text = f"{stack}\nIts process ended with status {status}.".lstrip()
        if not turn:
            raise RoadtagError(f"Cannot play Python strategies here. {text}")
        return forfeit_at(turn, "crash", text)

    def _ask(self, job: Job, stop: Event | None) -> _Reply:
        """Send the job, and wait for the reply while timing each turn. None if the child died."""
        self._child = self._child or self._start()
        assert self._child.stdin
        with suppress(OSError):  # A dead child is noticed below.
            _send(
                self._child.stdin, job._replace(payloads=()) if job.payloads is self._held else job
            )
        # Polls are counted, not the clock read, so that a suspended laptop forfeits nothing.
        self._held, turn, waited = job.payloads, 0, 0.0
        while not (stop and stop.is_set()):
            with suppress(Empty):
                return self._mailbox.get(timeout=_POLL_SECONDS)
            before, turn = turn, self._current_turn()
            waited = waited + _POLL_SECONDS if turn and turn == before else 0.0
            step, side = divmod(turn - 1, 2)
            if turn and waited >= (limit := self._limit(job, step, side)):
                if step == 0:
                    self._hung_in_first_turn.add(job.strategies[side])
                text = f"{self._end()[1]}\nIts turn took over {limit:g} seconds."
                return forfeit_at(turn, "hang", text.lstrip())
        raise Stopped

    def _limit(self, job: Job, step: int, side: int) -> float:
        """A strategy that has used up a first turn's extra time does not get it again."""
        if job.strategies[side] is None:
            return math.inf
        if step or job.strategies[side] in self._hung_in_first_turn:
            return job.turn_limit
        return max(_FIRST_TURNS * job.turn_limit, _FIRST_TURN_SECONDS)

    def _current_turn(self) -> int:
        return int.from_bytes(self._turn[:], sys.byteorder)

    def _end(self) -> tuple[int, str]:
        """Stop the child. Returns its exit status, and the stack that it wrote as it died."""
        child, self._child = self._child, None
        assert child
        assert child.stdin
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(2)
        child.kill()
        with suppress(OSError):
            child.stdin.close()
        with self._turn, self._notes as notes:
            notes.seek(_TURN_BYTES)
            stack = notes.read().decode(errors="replace")
        Path(notes.name).unlink(missing_ok=True)
        return child.wait(), _users_frames(stack)

    def close(self) -> None:
        """Stop the child, if there is one."""
        if self._child:
            self._end()


def _users_frames(stack: str) -> str:
    """Cut roadtag's own frames off a stack that lists the latest call first."""
    ours, lines = f'File "{Path(__file__).parents[1]}', stack.strip().splitlines()
    theirs = [n for n, line in enumerate(lines) if 'File "' in line and ours not in line]
    last = max((n for n in theirs if '"<string>"' not in lines[n]), default=len(lines))
    return "\n".join(lines[: last + 1])


def serve() -> None:
    """The child's end: play each job that it is sent, until its parent goes or leaves it idle."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What a strategy prints must not land among the replies.
    sys.stdout = sys.stderr
    notes = Path(sys.argv.pop()).open("a+b")  # noqa: SIM115
    with suppress(OSError):  # Where open files can be unlinked, a killed run leaves nothing.
        Path(notes.name).unlink()
    turn = memoryview(mmap.mmap(notes.fileno(), _TURN_BYTES)).cast("q")
    faulthandler.enable(notes, all_threads=False)
    if hasattr(faulthandler, "register"):
        faulthandler.register(signal.SIGTERM, notes, all_threads=False, chain=True)
    mailbox: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        _forward(requests, mailbox)
        os._exit(0)

    Thread(target=listen, daemon=True).start()
    held = ()
    with suppress(Empty):
        while job := mailbox.get(timeout=_IDLE_SECONDS):
            held = job.payloads or held
            try:
                with global_streams(job.seeds[0]):
                    reply: _Reply = play_job(job._replace(payloads=held), turn)
            except RoadtagError as error:
                reply = error
            except Exception as error:  # Such as a game's class that this process cannot import.
                reply = RoadtagError(
                    f"A game failed outside any policy's turn:\n{user_traceback(error)}"
                )
            turn[0] = 0
            _send(replies, reply)
    os._exit(0)
