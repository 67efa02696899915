"""From raw roads to a playable graph."""

import cmath
import logging

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from osm_files import Drawing, lonlat, node_at, road_metres

from roadtag import MapError, load_map


@pytest.mark.parametrize(
    ("labels", "east", "west"),
    [
        *(({"oneway": value}, True, False) for value in ("yes", "true", "1", "Yes")),
        *(({"oneway": value}, False, True) for value in ("-1", "reverse")),
        *(({"oneway": value}, True, True) for value in ("no", "0", "reversible")),
        ({"junction": "roundabout"}, True, False),
        ({"junction": "roundabout", "oneway": "no"}, True, True),
        ({"highway": "motorway"}, True, False),
        ({"highway": "motorway", "oneway": "no"}, True, True),
    ],
)
def test_one_way_streets(tmp_path, labels, east, west):
    town = Drawing().road((0, 0), (100, 0), **labels)
    path = (
        town.road((0, 300), (0, 0))
        .road((100, 0), (100, 300), (0, 300))
        .road((0, 0), (-99, 0))
        .road((100, 0), (199, 0))
        .save(tmp_path)
    )
    for options, expected in [
        ({"bidirectional": False}, (east, west)),
        ({"bidirectional": True}, (True, True)),
    ]:
        city = load_map(path, **options)
        left, right = node_at(city, 0, 0), node_at(city, 100, 0)
        assert (right in city.neighbours(left), left in city.neighbours(right)) == expected


def test_walkers_ignore_one_way_streets(tmp_path):
    city = load_map(Drawing().road((0, 0), (300, 0), oneway="yes").save(tmp_path), network="walk")
    assert (city.num_nodes, city.num_edges) == (4, 6)


def test_overlapping_one_way_streets_make_a_two_way_one(tmp_path):
    town = Drawing().road((0, 0), (300, 0), oneway="yes").road((300, 0), (0, 0), oneway="yes")
    city = load_map(town.save(tmp_path), bidirectional=False)
    assert (city.num_nodes, city.num_edges) == (4, 6)


def test_traps_and_islands_are_dropped_and_reported(tmp_path, caplog):
    town = Drawing().grid().road((0, 0), (-400, 0), oneway="yes").road((0, 900), (2000, 900))
    with caplog.at_level(logging.INFO, "roadtag"):
        city = load_map(town.save(tmp_path), bidirectional=False, cache=False)
    assert city.dropped == pytest.approx(2400 / 7200, rel=0.01)
    assert "dropped 33" in caplog.text
    assert "dropped" in repr(city)
    with pytest.raises(MapError, match="there and back"):
        load_map(Drawing().road((0, 0), (400, 0), oneway="yes").save(tmp_path), bidirectional=False)


@pytest.mark.parametrize("origin", [(0, 0), (15.6, 78.2), (-70, -55), (179.997, -16.8), (0, 89)])
def test_metres_are_metres_anywhere(tmp_path, origin):
    path = Drawing(origin).grid().save(tmp_path)
    city = load_map(path)
    assert city.lengths == pytest.approx(np.full(96, 100), rel=0.01)
    assert city.lonlat[node_at(city, 410, 190, origin)] == pytest.approx(
        lonlat(400, 200, origin), abs=1e-6
    )
    assert load_map(path, centre=lonlat(200, 200, origin), radius=230).num_nodes == 9
    box = (*lonlat(-50, -50, origin), *lonlat(450, 250, origin))
    assert road_metres(load_map(path, box=box)) == pytest.approx(1400, rel=0.01)


def test_nearest_node_notices_swapped_coordinates():
    city = load_map("kotka")
    with pytest.raises(MapError, match="Longitude comes first"):
        city.nearest_node(*city.lonlat[0, ::-1])


def test_a_dual_carriageway_crossing_is_one_node(tmp_path):
    town = Drawing()
    for side in (-10, 10):
        town.road((-300, side), (-10, side), (10, side), (300, side))
        town.road((side, -300), (side, -10), (side, 10), (side, 300))
    merged, apart = (load_map(town.save(tmp_path), tolerance=metres) for metres in (30, 0))
    assert sorted(np.diff(merged.first_edge))[-2:] == [2, 8]
    assert sorted(np.diff(apart.first_edge))[-5:] == [2, 4, 4, 4, 4]


def test_a_bridge_never_joins_the_road_beneath(tmp_path):
    town = Drawing().road((-300, 0), (0, 0), (300, 0), (300, 300), (0, 300))
    town.road((0, 300), (0, 0, "deck"), (0, -300), bridge="yes")
    town.road((0, 0), (-70, -70)).road((0, 0, "deck"), (70, -70))
    city = load_map(town.save(tmp_path))
    assert city.routes.metres(node_at(city, -70, -70), node_at(city, 70, -70)) > 1350


@pytest.mark.parametrize("resolution", [10, 100, 250])
def test_spacing_merges_as_well_as_splits_and_keeps_the_shape(tmp_path, resolution):
    bend = [(500 * np.cos(angle), 500 * np.sin(angle)) for angle in np.linspace(0, 2, 201)]
    town = Drawing()
    for first in range(0, 200, 4):
        town.road(*bend[first : first + 5][:: 1 if first % 8 else -1])
    city = load_map(town.save(tmp_path), resolution=resolution)
    assert city.lengths == pytest.approx(np.full(2000 // resolution, resolution), rel=0.01)
    assert all(len(shape) > 2 for shape in city.shapes)


@pytest.mark.parametrize("spokes", [9, 12, 40])
def test_no_node_has_more_than_eight_exits(tmp_path, spokes):
    town = Drawing()
    for spoke in range(spokes):
        tip = cmath.rect(300, spoke * cmath.tau / spokes)
        town.road((0, 0), (tip.real, tip.imag))
    city = load_map(town.save(tmp_path))
    exits = np.diff(city.first_edge)
    assert exits.max() <= 8
    assert (exits == 1).sum() == spokes


@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32),
    scale=st.sampled_from([40, 150, 600]),
    resolution=st.sampled_from([10, 100, 400]),
    tolerance=st.sampled_from([0, 30, 80]),
)
def test_any_tangle_gives_a_playable_map_or_says_why_not(seed, scale, resolution, tolerance):
    random = np.random.default_rng(seed)
    graph = nx.gnm_random_graph(12, int(random.integers(12, 110)), seed=seed, directed=True)
    for node in graph:
        graph.nodes[node].update(zip("xy", random.integers(6, size=2) * scale / 5, strict=True))
    try:
        city = load_map(graph, resolution=resolution, tolerance=tolerance, bidirectional=False)
    except MapError as error:
        refusal = str(error)
    else:
        refusal = None
    if refusal:
        assert "single node" in refusal or "there and back" in refusal
        return
    assert nx.is_strongly_connected(city.to_networkx())
    assert np.diff(city.first_edge).max() <= 8
    assert city.lengths.max() <= 1.5 * resolution + 2
    ends = np.stack([city.shapes.starts[:-1], city.shapes.starts[1:] - 1], axis=1)
    np.testing.assert_allclose(city.shapes.points[ends], city.xy[city.edges], atol=1e-6)
