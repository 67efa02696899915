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
from roadtag.engine.observations.observer import VECTOR, Observations, taken
from roadtag.engine.records import Array
from roadtag.errors import PolicyError
from roadtag.files import StrPath, atomic_write
from roadtag.policies import onnx_files
from roadtag.policies.learned import Learned, Sizes
from roadtag.policies.onnx_files import METADATA_KEY, Network, Temperature, input_name
from roadtag.policies.sb3_models import Sb3Actor, model_scores
from roadtag.policies.traced import FlatNetwork, trial_observations
from roadtag.settings import checked, whole_number

_OPSET = 18
_TEST_ROWS, _TEST_STEPS = 32, 3
Source = Callable[[list[Observations]], list[Array]]
"""Gives the right scores for the observations of a game's first steps."""


def _agree(scores: Array, expected: Array) -> bool:
    """Whether they differ by no more than rounding in float32 explains."""
    return scores.shape == expected.shape and np.allclose(scores, expected, 1e-3, 1e-3, True)


def _played(
    step: Callable[..., Any], state_size: int, course: list[dict[str, Array]]
) -> list[Array]:
    """The scores in each of a game's first steps. `step` is called as a `Network` is."""
    state, scores = np.zeros((len(course[0][VECTOR]), state_size), np.float32), []
    for observations in course:
        own, state = step(observations, state) if state_size else (step(observations), state)
        scores.append(own)
    return scores


def _run(network: FlatNetwork, observations: dict[str, Array], *state: Array) -> Any:
    with torch.no_grad():
        given = network(*map(torch.tensor, (*observations.values(), *state)))
    return (
        tuple(np.array(each.detach().numpy()) for each in given)
        if state
        else np.array(given.detach().numpy())
    )


@contextmanager
def _as_policy_error(problem: str, advice: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A user's module, or the exporter, may raise anything.
        raise PolicyError(f"{problem}: {error!s:.1000}. {advice}".strip()) from error


class PolicyWriter:
    """Traces a network once, which takes seconds, and then writes its present weights at will.

    Args:
        network: Maps observations to (rows, actions) scores; see `export_policy`.
        layout: What it reads.
        state_size: As for `export_policy`.

    Raises:
        PolicyError: The network has other shapes, hides a state, or cannot be traced.
    """

    def __init__(
        self, network: nn.Module, layout: Layout | Sizes, state_size: int | None = None
    ) -> None:
        self._network, self._layout = network, layout
        self._course = [trial_observations(layout, _TEST_ROWS, n) for n in range(_TEST_STEPS)]
        first = self._course[0]
        reads = (
            "a dict of observations" if len(first) > 1 else f"(rows, {layout.size}) observations"
        )
        advice = (
            f"It should map {reads} to one tensor of (rows, {layout.num_actions}) scores, and keep "
            "no state between calls unless it takes and returns that as well."
            + " A graph network needs the layout of an env with graph_nodes."
            * (len(first) == 1)
        )
        with _as_policy_error("The network cannot be exported", advice):
            self._flat = FlatNetwork(self._copy(), layout, state_size)
            self._check(state_size)
        states = [np.zeros((_TEST_ROWS, self._flat.state_size), np.float32)] * self._recurrent
        examples = tuple(torch.tensor(each[:3]) for each in (*first.values(), *states))
        # The exporter warns of its own internals, and of packages that no policy needs.
        for name in ("torch.onnx", "onnx_ir"):
            logging.getLogger(name).setLevel(logging.ERROR)
        with (
            warnings.catch_warnings(action="ignore"),
            _as_policy_error("torch cannot trace the network"),
        ):
            program = torch.onnx.export(
                self._flat,
                examples,
                input_names=[*map(input_name, first), *["state"] * self._recurrent],
                output_names=["logits", *["next_state"] * self._recurrent],
                dynamic_shapes=(({0: torch.export.Dim("rows")},) * len(examples),),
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

    @property
    def _recurrent(self) -> bool:
        return self._flat.state_size > 0

    def _scores(self, course: list[dict[str, Array]]) -> list[Array]:
        return _played(partial(_run, self._flat), self._flat.state_size, course)

    def _check(self, state_size: int | None) -> None:
        first = self._course[0]
        (scores,) = self._scores([first])
        if scores.shape != (_TEST_ROWS, self._layout.num_actions):
            raise ValueError(f"{_TEST_ROWS} observations gave scores of shape {scores.shape}")
        if not _agree(self._scores([first])[0], scores):
            raise ValueError("the same observations gave other scores the second time")
        if not _agree(self._scores([taken(first, np.s_[-3:])])[0], scores[-3:]):
            raise ValueError("an observation's scores depend on the other rows of its batch")
        if self._recurrent and not _agree(
            self._flat.first_step(first, state_size)[0].numpy(), scores
        ):
            raise ValueError(
                "a state of None does not act as zeros, with which a file starts a game"
            )

    def exported(self, source: Source | None = None) -> Network:
        """Return the ONNX network with the present weights, after checking it against its source.

        Args:
            source: Gives the right scores. By default the torch network does.
        """
        self._flat.network = self._copy()
        held, weights = self._program.model.graph.initializers, self._flat.state_dict().items()
        self._program.apply_weights({name: each for name, each in weights if name in held})
        content = onnx_files.with_checksum(bytes(self._program.model_proto.SerializeToString()))
        with _as_policy_error("The export does not play as its source does, so it is not used"):
            as_observed = [each if len(each) > 1 else each[VECTOR] for each in self._course]
            expected = source(as_observed) if source else self._scores(self._course)
            network = Network(content)
            for rows in (np.s_[:], np.s_[:1]):
                course = [taken(each, rows) for each in self._course]
                for ours, right in zip(
                    _played(network, network.state_size, course), expected, strict=True
                ):
                    # A number that is added to all of a row's scores changes no choice.
                    pair = ours, right[rows]
                    if not (
                        _agree(*pair) or _agree(*(log_softmax(each, axis=-1) for each in pair))
                    ):
                        raise ValueError("their scores differ on the same observations")
        return network

    def write(
        self,
        path: StrPath,
        layout: Layout,
        recipe: Mapping[str, Any],
        temperature: float,
        source: Source | None = None,
    ) -> None:
        """Write the file atomically. See `export_policy` and `exported` for the arguments."""
        if not str(path).lower().endswith(".onnx"):
            raise PolicyError(f"A policy file's name ends in .onnx, and {path} does not.")
        header = onnx_files.header_text(layout, temperature, recipe)
        self._program.model.metadata_props[METADATA_KEY] = header
        content = self.exported(source).content
        with atomic_write(path) as file:
            file.write(content)


def sb3_policy(model: Any) -> Learned:
    """Return a policy with the present weights of the SB3 `model`, as if it had been exported."""
    actor = Sb3Actor(model)
    layout = actor.layout
    network = PolicyWriter(actor, layout or actor.sizes).exported(partial(model_scores, model))
    if layout:
        layout = layout.with_settings(onnx_files.stored_settings(layout))
    label = f"sb3.{type(model).__name__}"
    return network.as_policy(label, layout or actor.sizes, 0.0 if actor.greedy else 1.0)


def export_policy(
    network: Any,
    path: StrPath,
    layout: Layout,
    *,
    recipe: Mapping[str, Any] | None = None,
    temperature: float | None = None,
    state_size: int | None = None,
) -> None:
    """Write a policy file, which plays wherever a policy is named and needs no torch.

    Args:
        network: An SB3 model, RecurrentPPO included, or a torch module that maps
            (rows, features) observations to (rows, actions) scores. Masked actions are left out
            when it plays. If `layout` has a graph, the module is given a dict of tensors. A module
            with memory takes `(observations, state)` and returns `(scores, state)`. Its state is a
            float32 tensor or a tuple of them, which is None or zeros at the start of a game.
        path: Ends in `.onnx`.
        layout: `env.layout` of the env that it was trained on. The file keeps its settings.
        recipe: How it was trained. It is kept in the file, as JSON.
        temperature: 1 draws actions by the softmax of the scores; 0 takes the best. The default
            is 1, or 0 for a DQN.
        state_size: For a module that cannot take a state of None, the width of its (rows, width)
            state.

    Raises:
        PolicyError: The file would not play as the network does, so nothing is written. The
            network may hide a state in its attributes, or have lost its VecNormalize.
    """
    temperature = checked("temperature", temperature, Temperature | None)
    state_size = None if state_size is None else whole_number("state_size", state_size, 1, 2**20)
    if not isinstance(layout, Layout):
        raise PolicyError(f"layout should be an env's `layout` (got {layout!r:.80}).")
    if "critic" in layout:
        raise PolicyError("A policy cannot read a critic's input. Give the env's `layout`.")
    source = None
    if hasattr(network, "get_vec_normalize_env"):
        recipe = recipe or {"algorithm": type(network).__name__, "steps": network.num_timesteps}
        network, source = Sb3Actor(network, layout), partial(model_scores, network)
    if not isinstance(network, nn.Module):
        raise PolicyError(f"Expected an SB3 model or a torch module, not {network!r:.80}.")
    if temperature is None:
        temperature = 0.0 if isinstance(network, Sb3Actor) and network.greedy else 1.0
    writer = PolicyWriter(network, layout, state_size)
    writer.write(path, layout, recipe or {}, temperature, source)
