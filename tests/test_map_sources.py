"""Files and graphs as people really have them."""

import bz2
import gzip
import re

import networkx as nx
import numpy as np
import osmium
import osmnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from osm_files import Drawing, lonlat, node_at, road_metres
from osmnx._overpass import _get_network_filter

import roadtag
from roadtag import MapError, load_map
from roadtag.maps import map_files, osm, tags
from roadtag.maps.bundled import BUNDLED

GRID_METRES = pytest.approx(4800, rel=0.005)


def test_every_encoding_and_order_gives_the_same_node_numbers(tmp_path):
    town = Drawing().grid().road((0, 0), (-130, -40), (-300, 0))
    plain = town.save(tmp_path)
    text = plain.read_bytes()
    (tmp_path / "a.osm.gz").write_bytes(gzip.compress(text))
    (tmp_path / "b.osm.bz2").write_bytes(bz2.compress(text))
    (tmp_path / "my café (1).OSM").write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    with osmium.SimpleWriter(tmp_path / "c.osm.pbf") as writer:
        osmium.apply(plain, writer)
    town.save(tmp_path, "overpass.xml", ways_first=True)
    assert len({load_map(str(path), cache=False).digest for path in tmp_path.iterdir()}) == 1


@pytest.mark.parametrize("sign", [1, -1], ids=["downloaded", "hand-drawn"])
def test_only_living_roads_become_edges(tmp_path, sign):
    town = Drawing(sign=sign).grid()
    town.way((0, 0), (-500, 0), railway="rail").way((0, 0), (0, -500), waterway="river")
    town.road((600, 0), (900, 0), attributes='action="delete"')
    town.road((600, 200), (900, 200), attributes="visible='false'")
    town.road((600, 400), (900, 400))
    town.way((0, 0), (50, 10), (50, 50), (10, 50), (0, 0), building="yes")
    city = load_map(town.save(tmp_path, deleted=[(900, 400)]))
    assert road_metres(city) == GRID_METRES
    assert [len(ring) for ring in city.buildings] == [5]
    assert "OpenStreetMap" in city.credit


def test_a_clipped_way_is_cut_at_the_gap(tmp_path):
    town = Drawing().grid().road((600, 0), (700, 0), (2000, 300), (700, 600), (600, 600))
    town.way((10, 10), (50, 10), (2000, 300), (10, 10), building="yes")
    city = load_map(town.save(tmp_path, without=[(2000, 300)]))
    assert city.routes.metres(node_at(city, 700, 0), node_at(city, 700, 600)) == pytest.approx(
        800, rel=0.01
    )
    assert len(city.buildings) == 0


def test_a_building_drawn_as_several_ways(tmp_path):
    town = Drawing().grid().way((10, 10), (90, 10), (90, 90)).way((10, 10), (10, 90), (90, 90))
    members = "".join(f"<member type='way' ref='{ref}' role='outer'/>" for ref in (9, 10))
    labels = "<tag k='building' v='yes'/><tag k='type' v='multipolygon'/>"
    town.relations.append(f"<relation id='1'>{members}{labels}</relation>")
    assert load_map(town.save(tmp_path)).buildings.lengths() == pytest.approx([320], rel=0.01)


VALUES = {
    "highway": "residential motorway motorway_link footway path cycleway service services steps "
    "track pedestrian construction proposed bus_guideway living_street corridor no platform",
    "area": "yes no",
    "access": "private no yes",
    "service": "alley driveway parking_aisle private emergency_access spur",
    **dict.fromkeys(["motor_vehicle", "motorcar", "foot", "bicycle"], "no yes unknown"),
    **dict.fromkeys(["sidewalk", "sidewalk:left", "sidewalk:both"], "separate both"),
}


@settings(max_examples=400)
@given(
    st.fixed_dictionaries({}, optional={k: st.sampled_from(v.split()) for k, v in VALUES.items()})
)
def test_networks_are_osmnxs(way):
    for network in ("drive", "walk", "bike", "all"):
        clauses = re.findall(r'\["([\w:]+)"!~"([^"]+)"\]', _get_network_filter(network))
        for highway in VALUES["highway"].split():
            labels = way | {"highway": highway}
            excluded = any(
                key in labels and re.search(words, labels[key]) for key, words in clauses
            )
            assert tags.in_network(labels.get, network) == (not excluded)


@pytest.fixture
def osmnx_graph(tmp_path):
    town = Drawing().grid().road((600, 0), (800, 100), (750, 300), (600, 400), oneway="yes")
    town.way((0, 0), (-400, 0), highway="footway").way((0, 600), (0, 900), barrier="fence")
    path = town.save(tmp_path)
    return osmnx.graph_from_xml(path), load_map(path, bidirectional=False)


@pytest.mark.parametrize("projected", [False, True])
@pytest.mark.parametrize("saved", [False, True])
def test_osmnx_graphs_give_the_map_that_their_file_does(tmp_path, osmnx_graph, projected, saved):
    source, expected = osmnx_graph
    if projected:
        source = osmnx.project_graph(source)
    if saved:
        osmnx.save_graphml(source, tmp_path / "town.graphml")
        source = tmp_path / "town.graphml"
    city = load_map(source, bidirectional=False, network="drive")
    assert city.num_edges == expected.num_edges
    assert np.sort(city.lengths) == pytest.approx(np.sort(expected.lengths), abs=0.1)
    assert np.sort(city.lonlat, axis=0) == pytest.approx(np.sort(expected.lonlat, axis=0), abs=1e-6)


def test_networkx_round_trip_keeps_node_order_and_lengths():
    graph = nx.MultiDiGraph()
    graph.add_nodes_from([("z", {"x": 5, "y": 0}), ("a", {"x": 0, "y": 0})])
    graph.add_edges_from(
        [("z", "a", {"length": 9}), ("z", "a", {"length": 7}), ("a", "z"), ("a", "a")]
    )
    back = roadtag.RoadMap.from_networkx(graph).to_networkx()
    assert list(back.nodes(data="x")) == [(0, 5), (1, 0)]
    assert list(back.edges(data="length")) == [(0, 1, 7), (1, 0, 5)]
    city = load_map("kotka")
    again = roadtag.RoadMap.from_networkx(city.to_networkx())
    assert again.digest == city.digest
    assert again.nearest_node(*city.lonlat[17]) == 17


@pytest.mark.parametrize("name", BUNDLED)
@pytest.mark.parametrize("bidirectional", [True, False])
def test_bundled_maps(name, bidirectional):
    city = load_map(name, bidirectional=bidirectional)
    assert nx.is_strongly_connected(city.to_networkx())
    assert np.mean((city.lengths >= 40) & (city.lengths <= 160)) > 0.85
    assert np.diff(city.first_edge).max() <= 8
    assert city.credit == "© OpenStreetMap contributors, ODbL 1.0"
    assert not city.xy.flags.writeable


def test_generators_are_seeded_and_varied():
    cities = [roadtag.city_map(seed, size=2500) for seed in range(12)]
    assert len({city.num_nodes for city in cities}) > 9
    assert min(city.num_nodes for city in cities) > 100
    assert roadtag.city_map(3).digest == load_map("city:3").digest
    grids = [roadtag.grid_map(9, 7, missing=0.2, jitter=0.1, seed=seed) for seed in (0, 0, 1)]
    assert grids[0].digest == grids[1].digest != grids[2].digest
    assert grids[0].num_edges == 2 * round(0.8 * (8 * 7 + 9 * 6))
    assert load_map("grid:9x7").xy[20].tolist() == [200, 200]


TOWN = Drawing().grid()
TIMED_OUT = "<osm version='0.6'><remark> runtime error: Query timed out </remark></osm>"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.osm", "", "is empty"),
        ("a.osm", TOWN.xml()[:700], "cut short"),
        ("a.osm.gz", gzip.compress(TOWN.xml().encode())[:200], "cut short"),
        ("a.osm.bz2", bz2.compress(TOWN.xml().encode())[:200], "cut short"),
        (
            "a.osm.pbf",
            roadtag.maps.bundled.bundled_path("kotka").read_bytes()[:60_000],
            "cut short",
        ),
        ("a.osm.pbf", TOWN.xml(), "not pbf data"),
        ("a.osm", "<!DOCTYPE html><title>429</title>", "HTML page"),
        ("a.osm", "You requested too many nodes (limit is 50000).", "not osm data"),
        ("a.osm", TIMED_OUT, "Query timed out"),
        ("a.osm", Drawing().way((0, 0), (99, 0), highway="path").xml(), "no roads of the 'drive'"),
        ("a.osm", TOWN.xml(without=TOWN.nodes), "none of their nodes"),
        ("a.osm", TOWN.xml().replace("lat='45.0'", "lat='north'"), "bad coordinate"),
        ("a.osm", Drawing().road((0, 0), (9, 0)).xml(), "single node"),
        ("a.osm", Drawing().road((0, 0), (0, 1_500_000)).xml(), "limit is 1,000 km"),
        ("a.graphml", "<graphml><graph", "not GraphML"),
        ("a.roadmap", "PK", "not a roadtag map"),
        ("a.shp", "x", "Cannot tell"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(MapError, match=message):
        load_map(tmp_path / name)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("no-such.osm.pbf", {}, "Cannot read the map file"),
        ("maps/krems", {}, "Cannot read the map file"),
        ("la-serna", {}, "Did you mean 'la-serena'"),
        ("grid:3by4", {}, "grid:30x20"),
        ("grid:9999x9999", {}, "2,000,000 nodes"),
        ("grid", {"resolution": 10}, "finished map"),
        ("kotka", {"centre": (60.5, 26.9), "radius": 500}, "span longitude 26.9"),
        ("kotka", {"box": (0, 0, 1, 1)}, "crop holds no road"),
        ("city:1", {"box": (0, 0, 1, 1)}, "no longitude"),
        ("kotka", {"centre": (26.9, 60.5)}, "both centre"),
        ("kotka", {"resolution": 0}, "resolution"),
        ("kotka", {"network": "car"}, "network"),
        (42, {}, "not 42"),
    ],
)
def test_bad_requests(source, options, message):
    with pytest.raises(roadtag.RoadtagError, match=message):
        load_map(source, **options)


def test_size_limits(tmp_path, monkeypatch):
    with (tmp_path / "state.osm.pbf").open("wb") as file:
        file.write(b"x")
        file.truncate(map_files.KINDS[".pbf"].max_megabytes * 10**6 + 1)
    with pytest.raises(MapError, match=r"limit is 200 MB\. Crop it"):
        load_map(tmp_path / "state.osm.pbf")
    monkeypatch.setattr(osm, "MAX_ROAD_POINTS", 20)
    with pytest.raises(MapError, match="more than 20 road points"):
        load_map(TOWN.save(tmp_path), cache=False)
    assert (
        load_map(TOWN.save(tmp_path), centre=lonlat(0, 0), radius=250, cache=False).num_nodes == 5
    )
