"""What the shipped policies share."""

import hashlib
from functools import partial
from typing import Any, ClassVar

import numpy as np

from roadtag.engine.jit import Kernel, helper, strided_type_of, type_of
from roadtag.engine.records import Array, Record, record
from roadtag.engine.streams import scrambled
from roadtag.engine.view import Act, Seat
from roadtag.files import source_digest
from roadtag.settings import Settings

_MIND = record(stream="u8", seed="u8")
TURN = record(token="u8", step="i8")
"""What `begins_anew` needs."""


class Named(Settings):
    """A policy that is named by a word. Its fields are its parameters."""

    name: ClassVar[str]
    games: ClassVar[tuple[str, ...] | None] = ("ctf",)
    """The games that it plays; None for any."""
    teams: ClassVar[tuple[str, ...]] = "red", "blue"
    needs_shared_memory: ClassVar[bool] = False
    """Whether its agents act on what their teammates have sensed."""

    @property
    def label(self) -> str:
        """Its name, with any parameters that are not the defaults."""
        return self.label_as(self.name)

    @property
    def digest(self) -> str:
        """A hash of its parameters and of the policies' code."""
        return hashlib.sha256(
            f"{self!r} {source_digest('policies', 'tactics')}".encode()
        ).hexdigest()

    def label_as(self, name: str) -> str:
        """The label that it has under another name."""
        changed = self.model_dump(exclude_defaults=True)
        text = ",".join(f"{key}={value}".removesuffix(".0") for key, value in changed.items())
        return f"{name}:{text}" if text else name


def new_streams(seat: Seat) -> Array:
    """A random stream for each game, which `follow_seed` keeps in step."""
    minds = np.zeros(len(seat.view.step), _MIND)
    minds["stream"] = minds["seed"] = (2 * seat.seed + seat.view.team) % 2**64
    return minds


@helper
def follow_seed(mind: Record, step: int, token: np.uint64) -> None:
    """Tie the policy's stream to each new game, so that a seed replays the same in any slot."""
    if step == 0:
        mind.stream = scrambled(token ^ scrambled(mind.seed))


@helper
def begins_anew(mind: Record, step: int, token: np.uint64) -> bool:
    """After a reset, a restored state or a missed turn, what a policy kept is another game's."""
    anew = step != mind.step + 1 or token != mind.token
    mind.step, mind.token = step, token
    return bool(anew)


@helper
def is_allowed(legal: Array, action: int) -> bool:
    """Whether the game's parts allow a move. `legal` is the agent's row of `TeamView.legal`, which
    is empty in a game that bars none."""
    return bool(not len(legal) or legal[action])


def bound(kernel: Kernel, views: tuple[Any, ...], *own: Any) -> Act:
    """Bind `kernel(*views, *own, games, actions)` to all but its last two arguments."""
    games, actions = np.empty(1, np.int64), np.empty((1, 1), np.int64)
    signature = *map(strided_type_of, views), *map(type_of, own)
    entry = kernel.compiled(*signature, type_of(games), strided_type_of(actions))
    return partial(entry, *views, *own)
