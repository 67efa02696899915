"""Write the observations of some agents of a batch, in the layout that they have chosen."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from roadtag.engine.binding import Binder
from roadtag.engine.cache_hints import Recycler
from roadtag.engine.games import Games
from roadtag.engine.hooks import BoundHook, guarded, returned_slices
from roadtag.engine.jit import Kernel
from roadtag.engine.observations.graphs import Graphs, graph_kernel
from roadtag.engine.observations.layout import Layout
from roadtag.engine.observations.slices import Slice
from roadtag.engine.records import Array, Scratch
from roadtag.errors import GameError

Outputs = tuple[Array, Array]
"""The vectors and masks from `blank_outputs`. A method fills the rows of its own games."""
Observations = Any
"""An array of vectors or, with a graph, a dict of arrays that share their first axes."""
VECTOR = "observation"
GRAPH_KEYS = Graphs._fields[1:]
"""Node numbers are left out of an observation, so that one network can play on any map."""
_LARGE_BYTES = 2**20
_FLOAT32, _INT8 = np.dtype(np.float32), np.dtype(np.int8)
_OUTPUT_EXAMPLES = np.empty((1, 1, 1), _FLOAT32), np.empty((1, 1, 1), _INT8)


def array_specs(layout: Layout) -> dict[str, tuple[tuple[int, ...], Any, float, float]]:
    """The shape, the dtype and the bounds of each array of one agent's observation."""
    specs: dict[str, Any] = {VECTOR: ((layout.size,), np.float32, -1, 1)}
    if layout.graph:
        nodes, edges, features = layout.graph
        specs["features"] = (nodes, len(features)), np.float32, -1, 1
        specs["edges"] = (edges, 2), np.int32, -1, nodes - 1
        specs["lengths"] = (edges,), np.float32, 0, math.inf
        specs["actions"] = (layout.num_actions,), np.int32, -1, nodes - 1
    return specs


def with_graphs(vectors: Array, graphs: Graphs) -> dict[str, Array]:
    """Join vectors and graphs into one observation."""
    return {VECTOR: vectors} | {key: getattr(graphs, key) for key in GRAPH_KEYS}


def mapped(function: Callable[[Any], Any], observations: Observations) -> Observations:
    """Apply a function to an array of observations, or to each array of a dict of them."""
    if isinstance(observations, dict):
        return {key: function(each) for key, each in observations.items()}
    return function(observations)


def taken(observations: Observations, index: Any) -> Observations:
    """Index the first axes of observations."""
    return mapped(lambda each: each[index], observations)


def as_rows(observations: Observations) -> Observations:
    """Merge the games and agents axes of observations."""
    return mapped(lambda each: each.reshape(-1, *each.shape[2:]), observations)


class Observer:
    """Encodes one layout for a range of agents. Nothing is computed for other slices or agents.

    Attributes:
        agents: Their place on the engine's agents axis.
        this_thread: Its `scratch` is the calling thread's working space.
    """

    def __init__(self, binder: Binder, layout: Layout, agents: slice) -> None:
        spec, self._num_games = binder.spec, len(binder.batch.legal)
        self._binder, self.layout, self.this_thread = binder, layout, spec.scratches(layout)
        self.agents = slice(*agents.indices(len(spec.agents))[:2])
        self._shape = self._num_games, self.agents.stop - self.agents.start
        self._shapes = (*self._shape, layout.size), (*self._shape, layout.num_actions)
        floats = layout.size
        if graph := layout.graph:
            floats += graph.nodes * (1 + len(graph.features)) + 3 * graph.edges
        size = 4 * math.prod(self._shape) * floats
        spec.state_layout(self._num_games).require_room(size)
        self._recyclers = defaultdict[str, Recycler](Recycler) if size > _LARGE_BYTES else None
        self._encode: BoundHook | None = None
        self._build_graphs: BoundHook | None = None
        self._hooks: list[BoundHook] = []

    def _empty(self, name: str, shape: tuple[int, ...], kind: Any) -> Array:
        if self._recyclers is None:
            return np.empty(shape, kind)
        return self._recyclers[name].empty(shape, kind)

    def blank_outputs(self) -> Outputs:
        """Arrays for the vectors and masks of all games, which nothing else refers to."""
        vectors, masks = self._shapes
        if self._recyclers is None:
            return np.empty(vectors, _FLOAT32), np.empty(masks, _INT8)
        return self._empty(VECTOR, vectors, _FLOAT32), np.empty(masks, _INT8)

    def encode(self, scratch: Scratch, games: Array, sensing: bool, outputs: Outputs) -> None:
        """Fill these games' rows of the outputs, after sensing in the same pass if `sensing`."""
        (self._encode or self._bind())(scratch, games, sensing, outputs)
        for hook in self._hooks:
            hook(scratch, games, outputs[0])

    def _bind(self) -> BoundHook:
        binder, spec, hooks = self._binder, self._binder.spec, []
        for number, hook in spec.called_hooks["observe"]:
            listed = spec.parts[number].slices(spec.num_moves).items()
            names = [name for name, shape in listed if not isinstance(shape, Slice)]
            if not self.layout.keys().isdisjoint(names):
                bind = self._kernel_hook if isinstance(hook, Kernel) else self._numpy_hook
                hooks.append(bind(number, hook, names))
        self._hooks = hooks
        self._encode = binder.sensing(
            spec.sensing(self.layout), self.agents.start, _OUTPUT_EXAMPLES
        )
        return self._encode

    def _copy_in(self, slices: dict[str, Array], games: Array, vectors: Array) -> None:
        for name in slices.keys() & self.layout.keys():
            vectors[games, :, self.layout[name]] = slices[name][:, self.agents]

    def _numpy_hook(self, number: int, hook: Any, names: list[str]) -> BoundHook:
        spec, batch = self._binder.spec, self._binder.batch
        blocks = {name: spec.catalogue.blocks[name] for name in names}

        def call(_: Scratch, numbers: Array, vectors: Array) -> None:
            games = Games(batch, numbers, "observe")
            self._copy_in(returned_slices(hook(games), blocks, games.nodes.shape), numbers, vectors)
            games._write_back()

        return guarded(batch, f"{type(spec.parts[number]).__name__}.observe", call)

    def _kernel_hook(self, number: int, hook: Kernel, names: list[str]) -> BoundHook:
        """Such a hook writes every agent's row in the default layout, so others need a copy."""
        spec = self._binder.spec
        write = self._binder.hook("observe", number, hook, _OUTPUT_EXAMPLES[0])
        if not spec.layout.keys() >= set(names):
            raise GameError(
                f"{type(spec.parts[number]).__name__}.observe is a kernel, which can write only "
                "default slices. Declare an optional one as a kit.Slice."
            )
        whole = self._num_games, len(spec.agents), spec.layout.size
        if self._shapes[0] == whole and [*self.layout.items()] == [*spec.layout.items()]:
            return write
        default = np.zeros(whole, _FLOAT32)

        def call(scratch: Scratch, games: Array, vectors: Array) -> None:
            default[games] = 0
            write(scratch, games, default)
            self._copy_in({n: default[games, :, spec.layout[n]] for n in names}, games, vectors)

        return call

    def blank_graphs(self) -> Graphs:
        """Arrays for the graphs of all games, which nothing else refers to."""
        assert self.layout.graph
        specs = array_specs(self.layout) | {"nodes": ((self.layout.graph.nodes,), np.int32, 0, 0)}
        shapes = {name: (*self._shape, *specs[name][0]) for name in Graphs._fields}
        return Graphs(*(self._empty(name, shapes[name], specs[name][1]) for name in shapes))

    def build_graphs(self, games: Array, graphs: Graphs) -> int:
        """Fill these games' rows of the graphs."""
        if not self._build_graphs:
            binder, spec = self._binder, self._binder.spec
            kernel = graph_kernel(spec.scenario.node_features.encode)
            own = binder.own(0) if spec.scenario.node_features.names else 0
            fixed = binder.batch.world, own, spec.eyes, spec.road_lengths, self.agents.start
            self._build_graphs = binder.kernel(kernel, kernel, "node_features", fixed, graphs)
        self._build_graphs(self.this_thread.scratch, games, graphs)
        return 0

    def observe(self, games: Array, outputs: Outputs) -> int:
        """Encode the present state of these games, and change nothing."""
        self.encode(self.this_thread.scratch, games, False, outputs)
        return 0
