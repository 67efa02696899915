"""Write a torch network as a policy file, whichever library trained it. It needs torch."""

import copy
import logging
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.special import log_softmax
from torch import nn

from roadtag.engine.observations.layout import Layout
from roadtag.engine.records import Array
from roadtag.errors import PolicyError
from roadtag.files import StrPath, atomic_write
from roadtag.policies import onnx_files
from roadtag.policies.learned import Learned
from roadtag.policies.onnx_files import METADATA_KEY, Network, Temperature
from roadtag.policies.sb3_models import Sb3Actor, model_scores
from roadtag.settings import checked

_OPSET = 18
_TEST_ROWS = 32


def _test_observations(features: int, layout: Layout | None = None) -> Array:
    """Return fixed pseudo-random observations, without touching any global random stream."""
    observations = np.random.default_rng(0).uniform(-0.5, 0.5, (_TEST_ROWS, features))
    if layout:
        masks = observations[:, layout["action_mask"]]
        masks[:], masks[:, 0] = masks > 0, 1
    return observations.astype(np.float32)


def _agree(scores: Array, expected: Array) -> bool:
    """Whether they differ by no more than rounding in float32 explains."""
    return scores.shape == expected.shape and np.allclose(scores, expected, 1e-3, 1e-3, True)


def _scores(network: nn.Module, observations: Array) -> Array:
    with torch.no_grad():
        return np.array(network(torch.tensor(observations)).detach().numpy())


@contextmanager
def _as_policy_error(problem: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A user's module, or the exporter, may raise anything.
        raise PolicyError(f"{problem}: {error!s:.1000}") from error


class PolicyWriter:
    """Traces a network once, which takes seconds, and then writes its present weights at will.

    Args:
        network: Maps (rows, features) observations to (rows, actions) scores.
        features: The length of an observation.
        actions: The number of actions.

    Raises:
        PolicyError: The network has other shapes, keeps state, or cannot be traced.
    """

    def __init__(self, network: nn.Module, features: int, actions: int) -> None:
        # Sequential gives any `forward(*inputs)` the one argument that the exporter can name.
        self._network, self._features = nn.Sequential(network), features
        observations = _test_observations(features)
        with _as_policy_error(
            f"The network should map (rows, {features}) observations to one tensor of "
            f"(rows, {actions}) scores, and keep no state between calls"
        ):
            twin = self._copy()
            scores = _scores(twin, observations)
            if scores.shape != (_TEST_ROWS, actions):
                raise ValueError(f"{_TEST_ROWS} observations gave scores of shape {scores.shape}")
            if not _agree(_scores(twin, observations), scores):
                raise ValueError("the same observations gave other scores the second time")
            if not _agree(_scores(twin, observations[-3:]), scores[-3:]):
                raise ValueError("an observation's scores depend on the other rows of its batch")
        # The exporter warns of its own internals, and of packages that no policy needs.
        for name in ("torch.onnx", "onnx_ir"):
            logging.getLogger(name).setLevel(logging.ERROR)
        with (
            warnings.catch_warnings(action="ignore"),
            _as_policy_error("torch cannot trace the network"),
        ):
            program = torch.onnx.export(
                self._copy(),
                (torch.full((3, features), 0.25),),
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

    def _copy(self) -> nn.Module:
        return copy.deepcopy(self._network).cpu().eval()

    def exported(
        self, layout: Layout | None, source: Callable[[Array], Array] | None = None
    ) -> Network:
        """Return the ONNX network with the present weights, after checking it against its source.

        Args:
            layout: Says where the test observations need a mask, if it is known.
            source: Gives the right scores for observations. By default the torch network does.
        """
        held, weights = self._program.model.graph.initializers, self._network.state_dict().items()
        self._program.apply_weights({name: each.cpu() for name, each in weights if name in held})
        content = onnx_files.with_checksum(bytes(self._program.model_proto.SerializeToString()))
        observations = _test_observations(self._features, layout)
        with _as_policy_error("The export does not play as its source does, so it is not used"):
            expected = (source or partial(_scores, self._copy()))(observations)
            network = Network(content)
            for rows in (_TEST_ROWS, 1):
                # A number that is added to all of a row's scores changes no choice.
                pair = network(observations[:rows]), expected[:rows]
                if not (_agree(*pair) or _agree(*(log_softmax(each, axis=-1) for each in pair))):
                    raise ValueError("their scores differ on the same observations")
        return network

    def write(
        self,
        path: StrPath,
        layout: Layout,
        recipe: Mapping[str, Any],
        temperature: float,
        source: Callable[[Array], Array] | None = None,
    ) -> None:
        """Write the file atomically. See `export_policy` and `exported` for the arguments."""
        if not str(path).lower().endswith(".onnx"):
            raise PolicyError(f"A policy file's name ends in .onnx, and {path} does not.")
        header = onnx_files.header_text(layout, temperature, recipe)
        self._program.model.metadata_props[METADATA_KEY] = header
        content = self.exported(layout, source).content
        with atomic_write(path) as file:
            file.write(content)


def sb3_policy(model: Any) -> Learned:
    """Return a policy with the present weights of the SB3 `model`, as if it had been exported."""
    actor = Sb3Actor(model)
    layout = actor.layout
    network = PolicyWriter(actor, *actor.sizes).exported(layout, partial(model_scores, model))
    if layout:
        layout = Layout(layout.name, layout.blocks, onnx_files.stored_settings(layout))
    label = f"sb3.{type(model).__name__}"
    return network.as_policy(label, layout or actor.sizes, 0.0 if actor.greedy else 1.0)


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
        layout: `env.layout` of the env that it was trained on. The file keeps its settings.
        recipe: How it was trained. It is kept in the file, as JSON.
        temperature: 1 draws actions by the softmax of the scores; 0 takes the best. The default
            is 1, or 0 for a DQN.

    Raises:
        PolicyError: The file would not play as the network does, so nothing is written. The
            network may keep state between calls, or have lost the VecNormalize of its training.
    """
    temperature = checked("temperature", temperature, Temperature | None)
    if not isinstance(layout, Layout):
        raise PolicyError(f"layout should be an env's `layout` (got {layout!r:.80}).")
    source = None
    if hasattr(network, "get_vec_normalize_env"):
        recipe = recipe or {"algorithm": type(network).__name__, "steps": network.num_timesteps}
        network, source = Sb3Actor(network, layout), partial(model_scores, network)
    if not isinstance(network, nn.Module):
        raise PolicyError(f"Expected an SB3 model or a torch module, not {network!r:.80}.")
    if temperature is None:
        temperature = 0.0 if isinstance(network, Sb3Actor) and network.greedy else 1.0
    writer = PolicyWriter(network, layout.size, layout.num_actions)
    writer.write(path, layout, recipe or {}, temperature, source)
