"""Trained policies by name: a user's file, or the shipped `ppo`."""

from functools import cache
from pathlib import Path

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
        return Learned(label, file.layout, file.logits, temperature)


class Ppo(Trained):
    """The shipped networks. Each game gets the one that was trained for its layout."""

    name = "ppo"

    def join(self, seat: Seat) -> Act:
        """Take charge of a team."""
        for file in _shipped():
            if file.layout.name == seat.layout.name:
                return self.playing(file, self.label).join(seat)
        names = " and ".join(file.layout.name for file in _shipped())
        raise PolicyError(f"ppo is trained for the layouts {names}, not for {seat.layout}.")


@cache
def _shipped() -> list[PolicyFile]:
    return [open_policy(path) for path in sorted(SHIPPED.glob("*.onnx"))]
