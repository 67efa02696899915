"""Policy files: an ONNX network, with its layout and its recipe in the metadata."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from roadtag.engine.layout import Block, Layout
from roadtag.engine.records import Array
from roadtag.errors import PolicyError, too_new
from roadtag.files import StrPath
from roadtag.policies.learned import Learned
from roadtag.settings import Finite

# ONNX Runtime reports usage to its makers unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

VERSION = 1
METADATA_KEY = "roadtag"
MAX_BYTES = 500_000_000
Temperature = Annotated[Finite, Field(ge=0)]


class _Header(BaseModel, defer_build=True):
    version: int
    layout: str
    slices: dict[str, Block]
    temperature: Temperature
    recipe: dict[str, Any]


def header_text(layout: Layout, temperature: float, recipe: Mapping[str, Any]) -> str:
    """What a policy file holds under `METADATA_KEY`."""
    header = {"version": VERSION, "layout": layout.name, "slices": layout.blocks}
    return json.dumps(header | {"temperature": temperature, "recipe": recipe}, default=str)


class Network:
    """An ONNX network, ready to run. It pickles as its bytes, so a worker needs no file."""

    def __init__(self, content: bytes) -> None:
        import onnxruntime

        # One thread: callers bring their own, and a forked child inherits none.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self.content = content
        self.session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])

    def __call__(self, observations: Array) -> Array:
        scores: Array = self.session.run(["logits"], {"observations": observations})[0]
        return scores

    def playing(self, label: str, layout: Layout | tuple[int, int], temperature: float) -> Learned:
        """The network as a policy."""
        digest = hashlib.sha256(self.content + repr(float(temperature)).encode()).hexdigest()
        return Learned(label, layout, self, temperature, digest)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.content,)


class PolicyFile(NamedTuple):
    """An opened policy file."""

    layout: Layout
    temperature: float
    recipe: dict[str, Any]
    """How it was trained."""
    network: Network

    def logits(self, observations: Array) -> Array:
        """(rows, actions) scores for (rows, features) observations. Masks are not applied."""
        return self.network(observations)


def open_policy(path: StrPath) -> PolicyFile:
    """Read a policy file, and check that its network does what its metadata says."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise PolicyError(f"There is no policy file at {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise PolicyError(f"{path} is over 500 MB, the limit for a policy.")
    content = path.read_bytes()
    try:
        network = Network(content)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise PolicyError(f"{path} is cut short, damaged or not an ONNX file: {error}") from None
    header = _read_header(path, network.session.get_modelmeta().custom_metadata_map)
    layout = Layout(header.layout, header.slices)
    file = PolicyFile(layout, header.temperature, header.recipe, network)
    try:
        shape = file.logits(np.ones((3, layout.size), np.float32)).shape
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
