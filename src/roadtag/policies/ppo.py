"""The shipped `ppo` policy, and the parameters that it shares with any policy file."""

import hashlib
from functools import cache
from pathlib import Path

from roadtag.engine.spec import EnvSpec
from roadtag.errors import PolicyError
from roadtag.games import GAMES
from roadtag.kit.policy import ScriptedPolicy
from roadtag.policies.learned import Learned
from roadtag.policies.onnx_files import PolicyFile, Temperature, open_policy


class NetworkParameters(ScriptedPolicy):
    """The parameters of a trained policy, as in `best.onnx:temperature=0`.

    Attributes:
        temperature: The softmax temperature. With 1, actions are sampled as in training, and with 0
            the best is taken. By default it is the one that the file holds.
    """

    temperature: Temperature | None = None

    def as_policy(self, file: PolicyFile, label: str) -> Learned:
        """Return the network in `file` as a policy with these parameters, named `label`."""
        temperature = file.temperature if self.temperature is None else self.temperature
        return file.network.as_policy(label, file.layout, temperature)


class Ppo(NetworkParameters):
    """The shipped networks. A game is played by the one in its `networks` that has its layout."""

    name = "ppo"

    @property
    def digest(self) -> str:
        contents = (file.network.content for file in _all_networks())
        return hashlib.sha256(b"".join([repr(self).encode(), *contents])).hexdigest()

    def for_team(self, spec: EnvSpec, team: str) -> Learned:
        for file in _networks_in(spec.scenario.networks):
            if file.layout.name == spec.layout.name:
                return self.as_policy(file, self.label).for_team(spec, team)
        names = " and ".join(file.layout.name for file in _all_networks())
        raise PolicyError(f"ppo is trained for the layouts {names}, not for {spec.layout}.")


def _all_networks() -> list[PolicyFile]:
    return [file for game in GAMES for file in _networks_in(game.SCENARIO.networks)]


@cache
def _networks_in(folder: Path | None) -> list[PolicyFile]:
    return [open_policy(path) for path in sorted(folder.glob("*.onnx"))] if folder else []
