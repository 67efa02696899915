"""Write a torch network as a policy file, whichever library trained it. It needs torch."""

import copy
import logging
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from torch import Tensor, nn

from roadtag.engine.layout import Layout
from roadtag.errors import PolicyError
from roadtag.files import StrPath, atomic_write
from roadtag.policies.learned import Learned
from roadtag.policies.onnx_files import METADATA_KEY, Network, Temperature, header_text
from roadtag.settings import checked

_OPSET = 18


class _Trunk(nn.Module):
    def __init__(self, extractor: Any) -> None:
        super().__init__()
        self.extractor = extractor

    def forward(self, features: Tensor) -> Any:
        return self.extractor.forward_actor(features)


class _Sb3Actor(nn.Module):
    """The part of an SB3 model that scores actions, with its observation scaling if it has any."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        policy, scaler = model.policy, model.get_vec_normalize_env()
        if not isinstance(model.action_space, Discrete) or len(model.observation_space.shape) != 1:
            raise PolicyError("An SB3 model plays one agent at a time; train it on sb3_env.")
        self.sizes = model.observation_space.shape[0], int(model.action_space.n)
        self.scaling, self.greedy = None, hasattr(getattr(policy, "q_net", None), "q_net")
        if self.greedy:
            self.scorer = nn.Sequential(policy.q_net.features_extractor, policy.q_net.q_net)
        elif hasattr(policy, "mlp_extractor") and not hasattr(policy, "lstm_actor"):
            trunk = _Trunk(policy.mlp_extractor)
            self.scorer = nn.Sequential(policy.pi_features_extractor, trunk, policy.action_net)
        else:
            raise PolicyError(f"{type(model).__name__} has no network that scores actions alone.")
        if scaler is not None and scaler.norm_obs:
            spread = np.sqrt(scaler.obs_rms.var + scaler.epsilon)
            mean, spread = (torch.tensor(each).float() for each in (scaler.obs_rms.mean, spread))
            self.scaling = mean, spread, scaler.clip_obs

    def forward(self, observations: Tensor) -> Any:
        if self.scaling:
            mean, spread, limit = self.scaling
            observations = ((observations - mean) / spread).clamp(-limit, limit)
        return self.scorer(observations)


class PolicyWriter:
    """Traces a network once, which takes seconds, and then writes its present weights at will."""

    def __init__(self, network: nn.Module, features: int, actions: int) -> None:
        # Sequential gives any `forward(*inputs)` the one argument that the exporter can name.
        self._network = nn.Sequential(network)
        twin = copy.deepcopy(self._network).cpu().eval()
        example = torch.full((3, features), 0.25)
        try:
            shape = tuple(twin(example).shape)
            if shape != (3, actions):
                raise ValueError(f"3 observations gave scores of shape {shape}")
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise PolicyError(
                f"The network should map (rows, {features}) observations to one tensor of "
                f"(rows, {actions}) scores: {error}"
            ) from None
        # The exporter warns of its own internals, and of packages that no policy needs.
        for name in ("torch.onnx", "onnx_ir"):
            logging.getLogger(name).setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                twin,
                (example,),
                input_names=["observations"],
                output_names=["logits"],
                dynamic_shapes=({0: torch.export.Dim("rows")},),
                opset_version=_OPSET,
                optimize=False,  # Folding would hide the weights; ONNX Runtime does it on loading.
                verbose=False,
            )
        assert program is not None
        self._program = program
        # Each node's notes hold a stack trace, with the paths of the machine that made the file.
        program.model.graph.metadata_props.clear()
        for nodes in (*program.model.graphs(), *program.model.functions.values()):
            for node in nodes:
                node.metadata_props.clear()

    def content(self) -> bytes:
        """The ONNX model, with the network's present weights."""
        held, weights = self._program.model.graph.initializers, self._network.state_dict().items()
        self._program.apply_weights({name: each.cpu() for name, each in weights if name in held})
        return bytes(self._program.model_proto.SerializeToString())

    def write(
        self, path: StrPath, layout: Layout, recipe: Mapping[str, Any], temperature: float
    ) -> None:
        """Write the file atomically."""
        if not str(path).lower().endswith(".onnx"):
            raise PolicyError(f"A policy file's name ends in .onnx, and {path} does not.")
        self._program.model.metadata_props[METADATA_KEY] = header_text(layout, temperature, recipe)
        with atomic_write(path) as file:
            file.write(self.content())


def sb3_policy(model: Any) -> Learned:
    """An SB3 model as it is now, playing as the file of `export_policy` would."""
    actor = _Sb3Actor(model)
    network = Network(PolicyWriter(actor, *actor.sizes).content())
    layout = getattr(model.get_env(), "layout", None)
    label = f"sb3.{type(model).__name__}"
    return network.playing(label, layout or actor.sizes, 0.0 if actor.greedy else 1.0)


def export_policy(
    network: Any,
    path: StrPath,
    layout: Layout,
    *,
    recipe: Mapping[str, Any] | None = None,
    temperature: float | None = None,
) -> None:
    """Write a policy file, which plays wherever a policy is named and needs no torch.

    Args:
        network: An SB3 model, or a torch module that maps (rows, features) observations to
            (rows, actions) scores. Masked actions are left out when it plays.
        path: Ends in `.onnx`.
        layout: `env.layout` of the env that it was trained on.
        recipe: How it was trained. It is kept in the file, as JSON.
        temperature: 1 draws actions by the softmax of the scores; 0 takes the best. The default
            is 1, or 0 for a DQN.
    """
    temperature = checked("temperature", temperature, Temperature | None)
    if not isinstance(layout, Layout):
        raise PolicyError(f"layout should be an env's `layout` (got {layout!r:.80}).")
    if hasattr(network, "get_vec_normalize_env"):
        recipe = recipe or {"algorithm": type(network).__name__, "steps": network.num_timesteps}
        network = _Sb3Actor(network)
    if not isinstance(network, nn.Module):
        raise PolicyError(f"Expected an SB3 model or a torch module, not {network!r:.80}.")
    if temperature is None:
        temperature = 0.0 if isinstance(network, _Sb3Actor) and network.greedy else 1.0
    writer = PolicyWriter(network, layout.size, layout.num_actions)
    writer.write(path, layout, recipe or {}, temperature)
