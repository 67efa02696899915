"""Trained policies by name: a user's file, or the shipped `ppo`."""

import hashlib
from functools import cache
from pathlib import Path

from roadtag.engine.layout import Layout
from roadtag.engine.view import Act, Seat
from roadtag.errors import PolicyError
from roadtag.policies.common import Named
from roadtag.policies.learned import Learned
from roadtag.policies.onnx_files import PolicyFile, Temperature, open_policy

SHIPPED = Path(__file__).parent / "data"


class Trained(Named):
    """The parameters of a trained policy.

    Attributes:
        temperature: 1 draws actions as in training, 0 takes the best; by default the file's own.
    """

    temperature: Temperature | None = None

    def playing(self, file: PolicyFile, label: str) -> Learned:
        """The file's network, with these parameters."""
        temperature = file.temperature if self.temperature is None else self.temperature
        return file.network.playing(label, file.layout, temperature)


class Ppo(Trained):
    """The shipped networks. Each game gets the one that was trained for its layout."""

    name = "ppo"

    @property
    def digest(self) -> str:
        """A hash of its parameters and its files."""
        files = b"".join(file.network.content for file in _shipped())
        return hashlib.sha256(repr(self).encode() + files).hexdigest()

    def fitted_to(self, layout: Layout) -> Learned:
        """The network for this layout."""
        for file in _shipped():
            if file.layout.name == layout.name:
                return self.playing(file, self.label).fitted_to(layout)
        names = " and ".join(file.layout.name for file in _shipped())
        raise PolicyError(f"ppo is trained for the layouts {names}, not for {layout}.")

    def join(self, seat: Seat) -> Act:
        """Take charge of a team."""
        return self.fitted_to(seat.layout).join(seat)


@cache
def _shipped() -> list[PolicyFile]:
    return [open_policy(path) for path in sorted(SHIPPED.glob("*.onnx"))]
