"""Trained policies by name: a user's file, or the shipped `ppo`."""

import hashlib
from functools import cache
from pathlib import Path

from roadtag.engine.spec import EnvSpec
from roadtag.errors import PolicyError
from roadtag.games import GAMES
from roadtag.kit.policy import ScriptedPolicy
from roadtag.policies.learned import Learned
from roadtag.policies.onnx_files import PolicyFile, Temperature, open_policy


class Trained(ScriptedPolicy):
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
    """The shipped networks. A game gets the one in its `networks` that was trained for its layout."""

    name = "ppo"

    @property
    def digest(self) -> str:
        files = (file for game in GAMES for file in _networks_in(game.SCENARIO.networks))
        return hashlib.sha256(
            b"".join([repr(self).encode(), *(f.network.content for f in files)])
        ).hexdigest()

    def for_team(self, spec: EnvSpec, team: str) -> Learned:
        for file in _networks_in(spec.scenario.networks):
            if file.layout.name == spec.layout.name:
                return self.playing(file, self.label).for_team(spec, team)
        names = (
            file.layout.name for game in GAMES for file in _networks_in(game.SCENARIO.networks)
        )
        raise PolicyError(
            f"ppo is trained for the layouts {' and '.join(names)}, not for {spec.layout}."
        )


@cache
def _networks_in(folder: Path | None) -> list[PolicyFile]:
    return [open_policy(path) for path in sorted(folder.glob("*.onnx"))] if folder else []
