"""The shipped `ppo` policy, and the parameters that it shares with any policy file."""

import hashlib
from functools import cache
from pathlib import Path

from roadtag.engine.scenario import Scenario
from roadtag.engine.spec import EnvSpec
from roadtag.errors import PolicyError
from roadtag.files import StrPath
from roadtag.games import GAMES
from roadtag.games.presets import ScenarioSource, load_scenario
from roadtag.kit.policy import ScriptedPolicy
from roadtag.policies.learned import Learned
from roadtag.policies.onnx_files import PolicyFile, Temperature, read_policy_file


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
        return self.as_policy(_shipped_for(spec.scenario), self.label).for_team(spec, team)


def open_policy(source: StrPath, scenario: ScenarioSource | None = None) -> PolicyFile:
    """Read a policy file, and check that it is whole and does what its metadata says.

    Args:
        source: An `.onnx` file that `export_policy` or `roadtag train` wrote, or "ppo" for the
            shipped network.
        scenario: With "ppo", the scenario whose network is wanted. By default it is ctf.

    Returns:
        Its `layout`, `temperature` and `recipe`, with `logits` and `step` to run it.

    Raises:
        PolicyError: The file is missing, damaged, over 500 MB or from a later roadtag.

    Example:
        >>> import roadtag
        >>> file = roadtag.open_policy("ppo")
        >>> batch = roadtag.batch_env(map="kotka", observe=file.layout, seed=0)
        >>> scores, state = file.step(batch.reset()[0][0])
        >>> scores.shape  # agents, actions
        (10, 9)
    """
    if source == Ppo.name:
        return _shipped_for(load_scenario(scenario) if scenario else load_scenario())
    if scenario is not None:
        raise PolicyError('scenario would have no effect, as it chooses among the files of "ppo".')
    return read_policy_file(source)


def _shipped_for(scenario: Scenario) -> PolicyFile:
    for file in _networks_in(scenario.networks):
        if file.layout.name == scenario.layout_name:
            return file
    names = " and ".join(file.layout.name for file in _all_networks())
    raise PolicyError(f"ppo is trained for the layouts {names}, not for {scenario.layout_name}.")


def _all_networks() -> list[PolicyFile]:
    return [file for game in GAMES for file in _networks_in(game.SCENARIO.networks)]


@cache
def _networks_in(folder: Path | None) -> list[PolicyFile]:
    return [read_policy_file(path) for path in sorted(folder.glob("*.onnx"))] if folder else []
