"""Read a network's weights back out of a policy file that `roadtag train` wrote."""

from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import numpy_helper

from roadtag.errors import SettingsError
from roadtag.policies.onnx_files import PolicyFile
from roadtag.policies.ppo import open_policy
from roadtag.training.checkpoints import Weights
from roadtag.training.network import ExitNetwork

_KEPT = "width", "bonuses", "reward_sharing", "keep", "gamma", "gae_lambda"


def starting_file(source: str | Path, scenario: Any) -> PolicyFile:
    """Open the policy that a run starts from, which is a file or "ppo"."""
    file = open_policy(source, scenario if source == "ppo" else None)
    if not file.recipe.keys() >= {"width", "learning_rate"}:
        raise SettingsError(
            f"start_from needs a file that roadtag train wrote, and {source} is not."
        )
    return file


def defaults_from(file: PolicyFile) -> dict[str, Any]:
    """The settings that a run takes from the file that it starts from, unless they are given."""
    kept = {key: file.recipe[key] for key in _KEPT if key in file.recipe}
    # A trained network needs no help to get going, and a high learning rate would undo it.
    gentle = {"early_bonuses": {}, "learning_rate": file.recipe["learning_rate"] / 2}
    defaults = {"observe": list(file.layout), **kept, **gentle}
    if file.layout.graph:
        return defaults | {"network": "graph", "graph_nodes": file.layout.graph.nodes}
    return defaults | {"network": "recurrent" if file.state_size else "feed-forward"}


def weights_for(network: ExitNetwork, file: PolicyFile) -> Weights:
    """The file's weights under the network's names. A file holds nothing of the critic."""
    stored = onnx.load_from_string(file.network.content).graph.initializer
    held = {each.name.rpartition("network.")[2]: numpy_helper.to_array(each) for each in stored}
    own = network.state_dict()
    needed = [name for name in own if not name.startswith(("value.", "critic."))]
    if any(name not in held or held[name].shape != own[name].shape for name in needed):
        raise SettingsError(
            "The network of start_from has another shape than this run's. Leave out width, "
            "network and observe, and use the game that it was trained on."
        )
    return {name: torch.tensor(held[name]) for name in needed}
