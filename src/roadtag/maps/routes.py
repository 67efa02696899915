"""Distances and shortest paths, computed one node at a time and cached."""

from functools import cached_property, lru_cache
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from roadtag.errors import MapError, SettingsError, unknown
from roadtag.maps.lines import Floats, Ints

CACHE_BYTES = 256 * 2**20
Unit = Literal["hops", "metres"]


def sparse_graph(num_nodes: int, edges: Ints, weights: Floats) -> Any:
    """The weighted adjacency matrix that SciPy's graph routines take."""
    # Before SciPy 1.17.1, several of those routines refuse 64-bit indices.
    sources, targets = edges.astype(np.int32).T
    return csr_array((weights, (sources, targets)), shape=(num_nodes, num_nodes))


def strong_components(num_nodes: int, edges: Ints) -> Ints:
    """Label each node with its strongly connected part."""
    matrix = sparse_graph(num_nodes, edges, np.ones(len(edges)))
    return connected_components(matrix, connection="strong")[1]


def checked_node(node: object, num_nodes: int) -> int:
    """Return `node` as an int, or raise if the map has no such node."""
    if isinstance(node, bool) or not isinstance(node, Integral) or not 0 <= int(node) < num_nodes:
        raise MapError(f"{node!r} is not a node: nodes are the integers 0 to {num_nodes - 1}.")
    return int(node)


class Routes:
    """Distances and shortest paths on one map, as `city.routes`.

    A query runs one search from a node and caches it, so that later queries about that node are
    look-ups. The least recently used searches are dropped once the cache holds 256 MB. The arrays
    that it returns are read-only, and a node that the map lacks raises `MapError`.
    """

    def __init__(self, num_nodes: int, edges: Ints, lengths: Floats) -> None:
        self._num_nodes = num_nodes
        self._forward = sparse_graph(num_nodes, edges, lengths)
        self._search = lru_cache(CACHE_BYTES // (12 * num_nodes))(self._run_search)
        self._within = lru_cache(4096)(self._run_within)

    @cached_property
    def _backward(self) -> Any:
        return self._forward.T.tocsr()

    def _run_search(self, node: int, by: Unit, inward: bool) -> tuple[NDArray[Any], Ints]:
        if by not in ("hops", "metres"):
            raise SettingsError(unknown("measure", by, ("hops", "metres")))
        distances, previous = dijkstra(
            self._backward if inward else self._forward,
            indices=[node],
            unweighted=by == "hops",
            return_predecessors=True,
        )
        result = distances[0].astype(np.int32 if by == "hops" else np.float64)
        result.flags.writeable = False
        return result, previous[0]

    def _node(self, node: int) -> int:
        return checked_node(node, self._num_nodes)

    def hops_from(self, source: int) -> Ints:
        """Return the fewest steps from `source` to every node, shape (nodes,)."""
        return self._search(self._node(source), "hops", False)[0]

    def hops_to(self, target: int) -> Ints:
        """Return the fewest steps from every node to `target`, shape (nodes,)."""
        return self._search(self._node(target), "hops", True)[0]

    def metres_from(self, source: int) -> Floats:
        """Return the metres by road from `source` to every node, shape (nodes,)."""
        return self._search(self._node(source), "metres", False)[0]

    def metres_to(self, target: int) -> Floats:
        """Return the metres by road from every node to `target`, shape (nodes,)."""
        return self._search(self._node(target), "metres", True)[0]

    def hops(self, source: int, target: int) -> int:
        """Return the fewest steps from `source` to `target`. It is cached by target."""
        return int(self.hops_to(target)[self._node(source)])

    def metres(self, source: int, target: int) -> float:
        """Return the metres by road from `source` to `target`. It is cached by target."""
        return float(self.metres_to(target)[self._node(source)])

    def path(self, source: int, target: int, by: Unit = "hops") -> list[int]:
        """Return the nodes of a shortest path from `source` to `target`, both included.

        `by` is "hops" for the fewest steps, or "metres" for the shortest distance.
        """
        _, onward = self._search(self._node(target), by, True)
        path = [self._node(source)]
        while path[-1] != target:
            path.append(int(onward[path[-1]]))
        return path

    def within(self, source: int, hops: int) -> frozenset[int]:
        """Return the nodes at most `hops` steps from `source`, itself included."""
        if not isinstance(hops, Integral) or hops < 0:
            raise SettingsError(f"hops should be a whole number, 0 or more (got {hops!r}).")
        source = self._node(source)
        # Only small sets are kept, which bounds the cache.
        return (self._within if hops <= 8 else self._run_within)(source, hops)

    def _run_within(self, source: int, hops: int) -> frozenset[int]:
        starts, targets = self._forward.indptr, self._forward.indices
        reached, rim = {source}, {source}
        while rim and hops:
            rim = {n for node in rim for n in targets[starts[node] : starts[node + 1]].tolist()}
            rim -= reached
            reached |= rim
            hops -= 1
        return frozenset(reached)
