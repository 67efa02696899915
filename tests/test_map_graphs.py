"""A graph is the map that the user gave."""

import networkx as nx
import numpy as np
import osmnx
import pytest
from osm_files import Drawing, lonlat, road_metres
from pyproj import Transformer
from typer.testing import CliRunner

from roadtag import MapError, RoadMap, load_map
from roadtag.cli import app


def lattice(side, place=lambda x, y: (20.0 * x, 20.0 * y), **about):
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side), label_attribute="at")
    for _, data in graph.nodes(data=True):
        data["x"], data["y"] = place(*data.pop("at"))
    graph.graph.update(about)
    return graph


def in_degrees(x, y):
    return lonlat(100 * x, 100 * y)


def points_of(graph):
    return [[data["x"], data["y"]] for _, data in graph.nodes(data=True)]


def edges_of(city):
    return set(map(tuple, city.edges.tolist()))


@pytest.fixture(params=["object", "graphml"])
def given(request, tmp_path):
    def as_file(graph):
        nx.write_graphml(graph, tmp_path / "mine.graphml")
        return tmp_path / "mine.graphml"

    return as_file if request.param == "graphml" else lambda graph: graph


def test_nodes_numbers_lengths_and_one_way_edges_are_kept(given):
    graph = lattice(30).to_directed()
    graph.remove_edge(0, 1)
    graph.edges[1, 0]["length"] = 33.0
    for options in ({}, {"bidirectional": False}):
        city = load_map(given(graph), **options)
        assert city.xy.tolist() == points_of(graph)
        assert edges_of(city) == set(graph.edges)
        assert (city.routes.metres(1, 0), city.dropped, city.built_with) == (33, 0, None)


def test_each_setting_changes_only_what_it_names(given):
    graph = lattice(6, lambda x, y: (20.0 * x, 200.0 * y)).to_directed()
    graph.remove_edge(0, 1)
    assert load_map(given(graph)).num_edges == 119
    opened = load_map(given(graph), bidirectional=True)
    assert opened.xy.tolist() == points_of(graph)
    assert edges_of(opened) == {*graph.edges, (0, 1)}
    spaced = load_map(given(graph), resolution=20)
    assert (spaced.num_nodes, (spaced.reverse_edges < 0).sum()) == (36 + 30 * 9, 10)
    assert load_map(given(graph), resolution=20, tolerance=30).num_nodes < spaced.num_nodes
    with pytest.raises(MapError, match="no OpenStreetMap tags"):
        load_map(given(graph), network="bike")
    with pytest.raises(MapError, match="no longitude"):
        load_map(given(graph), box=(0, 0, 1, 1))


def test_the_command_passes_on_only_the_options_that_were_used(tmp_path):
    nx.write_graphml(lattice(30), tmp_path / "mine.graphml")
    for options, nodes in (([], 900), (["--resolution", "10"], 900 + 2 * 29 * 30)):
        paths = [str(tmp_path / "mine.graphml"), "--out", str(tmp_path / "mine.roadmap")]
        assert CliRunner().invoke(app, ["map", "build", *paths, *options]).exit_code == 0
        assert load_map(tmp_path / "mine.roadmap").num_nodes == nodes


def test_the_largest_part_keeps_its_order(given, caplog):
    graph = nx.DiGraph()
    graph.add_node("trap", x=-60.0, y=0.0)
    graph.update(lattice(3).to_directed())
    graph.add_edge(0, "trap")
    city = load_map(given(graph), cache=False)
    assert city.xy.tolist() == points_of(graph)[1:]
    assert city.dropped == pytest.approx(60 / 300)
    assert "kept 9 of 10 nodes" in caplog.text


@pytest.mark.parametrize("load", [load_map, RoadMap.from_networkx])
@pytest.mark.parametrize("origin", [(10, 1), (-0.1, 51.5), (0, 0), (-71, -30)])
def test_degrees_are_not_taken_for_metres(load, origin):
    graph = lattice(5, lambda x, y: lonlat(100 * x, 100 * y, origin))
    with pytest.raises(MapError, match=r"look like degrees.*'crs'\] = 'EPSG:4326'"):
        load(graph)
    graph.graph["units"] = "metres"
    assert load(load(graph).to_networkx()).xy.tolist() == points_of(graph)


def test_degrees_are_noticed_whatever_the_settings_or_tags(given):
    graph = lattice(5, in_degrees)
    with pytest.raises(MapError, match="look like degrees"):
        load_map(given(graph), resolution=50)
    nx.set_edge_attributes(graph, "residential", "highway")
    with pytest.raises(MapError, match="look like degrees"):
        load_map(given(graph))
    with pytest.raises(MapError, match="not on Earth"):
        load_map(given(lattice(30, crs="EPSG:4326")))


def test_small_abstract_graphs_are_metres():
    scattered = nx.random_geometric_graph(400, 0.12, seed=1)
    for _, data in scattered.nodes(data=True):
        data["x"], data["y"] = data["pos"]
    for graph in (scattered, lattice(5, lambda x, y: (x, y)), lattice(5, lambda x, y: (x + 40, y))):
        assert load_map(graph).xy.tolist() == points_of(graph)


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:32632"])
def test_a_graph_with_a_crs_is_measured_in_true_metres_and_can_be_cropped(given, crs):
    to_crs = Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform
    graph = lattice(5, lambda x, y: to_crs(*in_degrees(x, y)), crs=crs)
    city = load_map(given(graph))
    assert edges_of(city) == set(graph.to_directed().edges)
    assert city.lengths == pytest.approx(np.full(80, 100), rel=0.01)
    assert city.nearest_node(*in_degrees(3, 2)) == 17
    assert (city.xy.tolist() == points_of(graph)) == (crs == "EPSG:32632")
    cropped = load_map(given(graph), centre=in_degrees(2, 2), radius=120)
    assert cropped.lonlat == pytest.approx(city.lonlat[[7, 11, 12, 13, 17]])


def test_an_osmnx_graph_is_filtered_only_when_asked(tmp_path):
    town = Drawing().grid().way((0, 0), (-1200, 0), highway="footway")
    graph = osmnx.graph_from_xml(town.save(tmp_path))
    osmnx.save_graphml(graph, tmp_path / "town.graphml")
    for source in (graph, tmp_path / "town.graphml"):
        whole, driven = load_map(source), load_map(source, network="drive")
        assert (road_metres(whole), whole.dropped) == pytest.approx((6000, 0), rel=0.005)
        assert (road_metres(driven), driven.dropped) == pytest.approx((4800, 0.2), rel=0.005)
    fenced = osmnx.graph_from_xml(town.way((0, 0), (0, -2000), barrier="fence").save(tmp_path))
    city = load_map(fenced)
    assert (road_metres(city), city.dropped) == pytest.approx((6000, 0.25), rel=0.005)
