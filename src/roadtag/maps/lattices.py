"""Pieces that the map generators share."""

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from roadtag.maps.lines import Flags, Floats, Ints
from roadtag.maps.routes import sparse_graph


def lattice_links(rows: int, columns: int) -> Ints:
    """The links between side-by-side points of a lattice numbered row by row."""
    numbers = np.arange(rows * columns).reshape(rows, columns)
    tails = np.concatenate([numbers[:, :-1].ravel(), numbers[:-1].ravel()])
    heads = np.concatenate([numbers[:, 1:].ravel(), numbers[1:].ravel()])
    return np.column_stack([tails, heads])


def in_spanning_tree(links: Ints, weights: Floats) -> Flags:
    """Which links form the minimum spanning tree. With those kept, any others may go."""
    ranks = np.argsort(np.argsort(weights)).astype(np.float64) + 1
    tree = minimum_spanning_tree(sparse_graph(int(links.max()) + 1, links, ranks))
    return np.isin(ranks, tree.data)
