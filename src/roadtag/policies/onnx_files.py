"""Policy files: an ONNX network, with its layout, its recipe and a checksum in the metadata."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from roadtag.engine.observations.layout import Block, GraphShape, Layout
from roadtag.engine.observations.observer import VECTOR, Observations, array_specs
from roadtag.engine.records import Array
from roadtag.errors import PolicyError, too_new
from roadtag.files import StrPath
from roadtag.policies.learned import Learned, Sizes
from roadtag.settings import Finite, as_json

# ONNX Runtime reports usage to its makers unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

VERSION = 2
METADATA_KEY = "roadtag"
MAX_BYTES = 500_000_000
Temperature = Annotated[Finite, Field(ge=0)]
_BLANK = "0" * 64
# The checksum is found in the raw bytes, so that a damaged network never reaches ONNX Runtime.
# Version 1 matches too, so that damage to the version number cannot turn the check off.
_CHECKSUM = re.compile(rb'\{"version": [12], "checksum": "([0-9a-f]{64})"')


class _Header(BaseModel, defer_build=True):
    version: int
    layout: str
    slices: dict[str, Block]
    temperature: Temperature
    recipe: dict[str, Any]
    scenario: dict[str, Any] | None = None
    actions: int = 0
    graph: GraphShape | None = None


def stored_settings(layout: Layout) -> Any:
    """`layout.settings` as a policy file holds them: as JSON, with no folders of this machine."""
    return _without_folders(as_json(layout.settings))


def _without_folders(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_folders(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_folders(each) for each in value]
    paths = [PurePosixPath(value), PureWindowsPath(value)] if isinstance(value, str) else []
    return next((path.name for path in paths if path.is_absolute()), value)


def header_text(layout: Layout, temperature: float, recipe: Mapping[str, Any]) -> str:
    """What a policy file holds under `METADATA_KEY`, with a blank for `with_checksum` to fill."""
    header = {
        "version": VERSION,
        "checksum": _BLANK,
        "layout": layout.name,
        "slices": layout.blocks,
        "actions": layout.num_actions,
        "graph": layout.graph,
        "scenario": stored_settings(layout),
        "temperature": temperature,
        "recipe": recipe,
    }
    return json.dumps(header, default=str)


def with_checksum(content: bytes) -> bytes:
    """A file's bytes with the right checksum: the SHA-256 of them all, with zeros in its place."""
    if not (found := _CHECKSUM.search(content)):
        return content
    before, after = content[: found.start(1)], content[found.end(1) :]
    return before + hashlib.sha256(before + _BLANK.encode() + after).hexdigest().encode() + after


def input_name(key: str) -> str:
    """The name of the ONNX input that takes the array with this key in an observation."""
    return "observations" if key == VECTOR else key


class Network:
    """An ONNX network, ready to run. It pickles as its bytes, so a worker needs no file.

    Its input `observations` is the vector, and a graph's arrays are inputs of their own names. Its
    output is `logits`. A recurrent one also has the input `state` and the output `next_state`.
    """

    def __init__(self, content: bytes) -> None:
        import onnxruntime

        # Use one thread: callers run their own workers, and a forked child inherits no threads.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self.content = content
        self.session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        shapes = {each.name: each.shape for each in self.session.get_inputs()}
        self._inputs, self.state_size = set(shapes), int(shapes.get("state", [0])[-1])

    def __call__(self, observations: Observations, state: Array | None = None) -> Any:
        """The scores or, given a state, the scores and the next state."""
        given = observations if isinstance(observations, dict) else {VECTOR: observations}
        given = {input_name(key): each for key, each in given.items()} | {"state": state}
        inputs = {name: given[name] for name in self._inputs}
        if state is None:
            return self.session.run(["logits"], inputs)[0]
        return tuple(self.session.run(["logits", "next_state"], inputs))

    def as_policy(self, label: str, layout: Layout | Sizes, temperature: float) -> Learned:
        """Return the network as a policy named `label`, for this `layout` and `temperature`."""
        digest = hashlib.sha256(self.content + repr(float(temperature)).encode()).hexdigest()
        return Learned(label, layout, self, temperature, digest, self.state_size)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.content,)


class PolicyFile(NamedTuple):
    """An opened policy file."""

    layout: Layout
    """The layout that it reads. `layout.settings` holds its training settings, or None."""
    temperature: float
    """Its default temperature: 1 samples actions as in training, and 0 takes the best."""
    recipe: dict[str, Any]
    """How it was trained."""
    network: Network

    @property
    def state_size(self) -> int:
        """How many floats of state a recurrent network keeps for each agent, or else 0."""
        return self.network.state_size

    def logits(self, observations: Observations) -> Array:
        """Run a network that keeps no state.

        Args:
            observations: float32, shape (rows, features). For a network that reads a graph, a dict
                of arrays with a first axis over the rows, as an env with `graph_nodes` gives them.

        Returns:
            A score for each action, shape (rows, actions). No mask is applied.

        Raises:
            PolicyError: The network is recurrent.
        """
        if self.state_size:
            raise PolicyError("This network keeps a state. Call step(observations, state).")
        return self.step(observations)[0]

    def step(self, observations: Observations, state: Array | None = None) -> tuple[Array, Array]:
        """Run any network for one step.

        Args:
            observations: As for `logits`.
            state: What the last step returned, or None at the start of a game, where it is zeros.

        Returns:
            The (rows, actions) scores, and the next state, shape (rows, state_size).
        """
        if state is None:
            rows = len(observations[VECTOR] if self.layout.graph else observations)
            state = np.zeros((rows, self.state_size), np.float32)
        if not self.state_size:
            return self.network(observations), state
        scores, state = self.network(observations, state)
        return scores, state


def read_policy_file(path: StrPath) -> PolicyFile:
    """Read a policy file, and check that it is whole and does what its metadata says."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise PolicyError(f"There is no policy file at {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise PolicyError(f"{path} is over 500 MB, the limit for a policy.")
    content = path.read_bytes()
    if with_checksum(content) != content:
        raise PolicyError(
            f"{path} is cut short, damaged or edited: its checksum does not match. Copy it again."
        )
    try:
        network = Network(content)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise PolicyError(f"{path} is cut short, damaged or not an ONNX file: {error}") from None
    header = _read_header(path, network.session.get_modelmeta().custom_metadata_map)
    if header.version > 1 and not _CHECKSUM.search(content):
        raise PolicyError(f"The metadata of {path} is damaged: it has no checksum.")
    settings = header.scenario if header.version > 1 else header.recipe.get("scenario")
    settings = settings if isinstance(settings, dict) else None
    layout = Layout(header.layout, header.slices, settings, header.actions, header.graph)
    file = PolicyFile(layout, header.temperature, header.recipe, network)
    try:
        trial = {key: np.ones((3, *spec[0]), spec[1]) for key, spec in array_specs(layout).items()}
        trial |= {key: 0 * trial[key] for key in ("edges", "actions") if key in trial}
        shape = file.step(trial if layout.graph else trial[VECTOR])[0].shape
        if shape != (3, layout.num_actions):
            raise ValueError(f"3 observations gave scores of shape {shape}")
    except Exception as error:
        raise PolicyError(f"The network in {path} does not fit {layout}: {error}") from None
    return file


def _read_header(path: Path, metadata: Mapping[str, str]) -> _Header:
    if METADATA_KEY not in metadata:
        raise PolicyError(f"{path} names no observation layout. Write it with export_policy().")
    try:
        values = json.loads(metadata[METADATA_KEY])
        if (version := values["version"]) <= VERSION:
            return _Header.model_validate(values)
    except (KeyError, TypeError, ValueError, ValidationError) as error:
        raise PolicyError(f"The metadata of {path} is damaged: {error}") from None
    raise PolicyError(too_new(path, "policy", version, VERSION))
