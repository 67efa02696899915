"""Graph observations, built slowly with networkx from the sensors' exact readings."""

import networkx as nx


def known_graph(graph, readings):
    """Add what some agents' arc-map and neighbour sensors read to a directed graph."""
    for reading in readings:
        graph.add_edges_from(reading.edges)
        graph.add_edges_from((reading.node, node) for node in reading.neighbours[1:])
    return graph


def nearest_part(graph, city, start, size):
    """The hops to the `size` nearest nodes, and the edges among them. Ties go by exits' order."""
    hops = {start: 0}
    for source, target in nx.generic_bfs_edges(
        graph, start, lambda node: (n for n in city.neighbours(node)[1:] if graph.has_edge(node, n))
    ):
        if len(hops) == size:
            break
        hops[target] = hops[source] + 1
    return hops, list(graph.subgraph(hops).edges)
