"""Turn padded graphs into a batch of PyTorch Geometric. It needs the package torch_geometric."""

from collections.abc import Mapping
from typing import Any

import torch
from torch_geometric.data import Batch

from roadtag.engine.observations.graphs import Graphs
from roadtag.engine.observations.observer import GRAPH_KEYS
from roadtag.errors import SettingsError


def to_pyg(graphs: Graphs | Mapping[str, Any]) -> Any:
    """Join the graphs of many agents into one `torch_geometric.data.Batch`, without padding.

    Args:
        graphs: What `graphs()` returns, or an observation of an env with `graph_nodes`. Its arrays
            or tensors may have any first axes, which are flattened: graph i is row i of those.

    Returns:
        A batch with the usual `x`, `edge_index`, `batch` and `ptr`. `edge_attr` is (edges, 1), each
        edge's length in metres. Each agent's own node is `ptr[:-1]`. `action_index` is (graphs,
        actions): the row of `x` that each move leads to, or -1.

    Raises:
        SettingsError: `graphs` has no graphs.

    Example:
        >>> import roadtag
        >>> batch = roadtag.batch_env(map="kotka", num_envs=4, seed=0)
        >>> observations, masks = batch.reset()
        >>> roadtag.to_pyg(batch.graphs(nodes=32)).num_graphs  # 4 games of 10 agents
        40
    """
    given = graphs._asdict() if isinstance(graphs, Graphs) else graphs
    if not hasattr(given, "keys") or not set(GRAPH_KEYS) <= set(given.keys()):
        raise SettingsError(
            "to_pyg takes graphs(), or an observation from an env with graph_nodes."
        )
    features, edges, lengths, actions = (torch.as_tensor(given[key]) for key in GRAPH_KEYS)
    features = features.reshape(-1, *features.shape[-2:])
    count = len(features)
    edges, actions = edges.reshape(count, -1, 2).long(), actions.reshape(count, -1).long()
    is_node, is_edge = features[..., 0] > 0, edges[..., 0] >= 0
    ptr, edge_ptr = (
        torch.nn.functional.pad(e.sum(1).cumsum(0), (1, 0)) for e in (is_node, is_edge)
    )
    batch = Batch(
        x=features[is_node],
        edge_index=(edges + ptr[:-1, None, None])[is_edge].T.contiguous(),
        edge_attr=lengths.reshape(count, -1, 1)[is_edge],
        action_index=torch.where(actions >= 0, actions + ptr[:-1, None], -1),
        batch=is_node.nonzero()[:, 0],
        ptr=ptr,
    )
    # What `Batch.from_data_list` notes, so that `batch[i]` and `to_data_list` work too.
    unshifted = torch.zeros(count, dtype=torch.long)
    batch._num_graphs = count
    batch._slice_dict = {"x": ptr, "edge_index": edge_ptr, "edge_attr": edge_ptr}
    batch._inc_dict = dict.fromkeys(batch._slice_dict, unshifted) | {"edge_index": ptr[:-1]}
    return batch
