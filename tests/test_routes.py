"""Route queries equal networkx's."""

import itertools

import networkx as nx
import numpy as np
import pytest

import roadtag
from roadtag.maps import lattices, routes


@pytest.mark.parametrize("node", [0, 77, 300])
def test_against_networkx(node):
    city = roadtag.load_map("la-serena", bidirectional=False)
    graph, routes = city.to_networkx(), city.routes
    for ours, ends, weight in [
        (routes.hops_from, {"source": node}, None),
        (routes.hops_to, {"target": node}, None),
        (routes.metres_from, {"source": node}, "length"),
        (routes.metres_to, {"target": node}, "length"),
    ]:
        expected = nx.shortest_path_length(graph, weight=weight, **ends)
        assert ours(node) == pytest.approx([expected[other] for other in graph])
    assert len(routes.path(900, node)) - 1 == routes.hops(900, node)
    by_metres = itertools.pairwise(routes.path(900, node, by="metres"))
    assert sum(graph.edges[edge]["length"] for edge in by_metres) == pytest.approx(
        routes.metres(900, node)
    )
    for hops in (0, 3, 12):
        assert routes.within(node, hops) == set(nx.ego_graph(graph, node, hops))


def test_answers_are_cached_and_cannot_be_changed():
    routes = roadtag.grid_map(5).routes
    assert routes.hops_to(3) is routes.hops_to(np.int32(3))
    with pytest.raises(ValueError, match="read-only"):
        routes.hops_to(3)[0] = 0


def test_bad_queries():
    routes = roadtag.grid_map(5).routes
    for call in [
        lambda: routes.hops(-1, 0),
        lambda: routes.path(0, 25),
        lambda: routes.metres_to(1.5),
        lambda: routes.within(0, -1),
        lambda: routes.path(0, 1, by="time"),
    ]:
        with pytest.raises(roadtag.RoadtagError):
            call()


def test_scipy_gets_the_32_bit_indices_that_its_older_releases_need(monkeypatch):
    kinds = {}

    def spy_on(module, name):
        real = getattr(module, name)

        def spy(matrix, **options):
            kinds.setdefault(name, set()).add(matrix.tocsr().indices.dtype.name)
            return real(matrix, **options)

        monkeypatch.setattr(module, name, spy)

    spy_on(lattices, "minimum_spanning_tree")
    spy_on(routes, "connected_components")
    spy_on(routes, "dijkstra")
    roadtag.city_map(1, size=1000).routes.hops(0, 1)
    assert list(kinds.values()) == [{"int32"}] * 3
