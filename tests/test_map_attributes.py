"""Road classes, speed limits and building heights."""

import pickle
from math import inf, nan
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from osm_files import Drawing, lonlat, node_at
from test_places import point_osmnx_at, server, waits  # noqa: F401

from roadtag import MapError, RoadMap, city_map, load_map
from roadtag.maps import ROAD_CLASSES
from roadtag.maps.lines import Lines
from roadtag.maps.road_classes import USUAL_LIMITS
from roadtag.maps.tag_values import building_height, class_and_limits

MPH, FOOT = 1.609344, 0.3048
LINE = {
    "xy": [(0, 0), (100, 0), (200, 0)],
    "edges": [(2, 1), (1, 0), (1, 1), (1, 2), (0, 1)],
    "road_classes": ["track", "primary", "steps", "service", "motorway"],
    "speed_limits": [21, 10, 11, 12, inf],
    "buildings": Lines.of([[(0, 9), (9, 9), (9, 19), (0, 9)]]),
    "building_heights": [25],
}


def roads(city):
    rows = zip(city.edges.tolist(), city.road_classes, city.speed_limits, strict=True)
    return {tuple(edge): (ROAD_CLASSES[number], limit) for edge, number, limit in rows}


def road(city, start, end):
    name, limit = roads(city)[node_at(city, *start), node_at(city, *end)]
    # A node may fall a few millimetres from where two ways meet.
    return name, pytest.approx(limit, rel=1e-3)


def square(x, y, side):
    return (x, y), (x + side, y), (x + side, y + side), (x, y + side), (x, y)


def test_values_follow_their_edges_through_sorting_pickling_and_graphs():
    city = RoadMap(**LINE)
    expected = {(0, 1): ("motorway", inf), (1, 2): ("service", 12)}
    expected |= {(1, 0): ("primary", 10), (2, 1): ("track", 21)}
    graph = city.to_networkx()
    for copy in (city, RoadMap.from_networkx(graph), load_map(graph)):
        assert roads(copy) == expected
    assert set(roads(load_map(graph, resolution=25)).values()) == set(expected.values())
    assert pickle.loads(pickle.dumps(city)).digest_of_everything == city.digest_of_everything
    arrays = city.road_classes, city.speed_limits, city.building_heights
    assert [(a.dtype, a.flags.writeable) for a in arrays] == [(t, False) for t in ("u1", "d", "d")]


def test_a_graph_needs_no_values_and_an_added_reverse_copies_them():
    graph = RoadMap(**LINE).to_networkx()
    graph.remove_edges_from([(1, 0), (2, 1)])
    del graph[0][1]["speed_limit"], graph[1][2]["road_class"]
    found = roads(load_map(graph, bidirectional=True))
    assert (found[1, 0], found[2, 1]) == (("motorway", 110), ("unknown", 12))
    graph[0][1]["speed_limit"] = "fast"
    with pytest.raises(MapError, match=r"Edge \(0, 1\) has speed limit 'fast'"):
        load_map(graph, bidirectional=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"road_classes": ["primery"] * 5}, "Did you mean 'primary'"),
        ({"road_classes": [0, 0, 0, 0, 256]}, r"Edge \(0, 1\) has road class 256"),
        ({"road_classes": [0.5] * 5}, "or integers"),
        ({"road_classes": "primary"}, "one entry an edge"),
        ({"speed_limits": [50]}, "one entry an edge"),
        ({"speed_limits": [0, 1, 1, 1, 1]}, r"Edge \(2, 1\) has speed limit 0"),
        ({"speed_limits": [nan] * 5}, "speed limit nan"),
        ({"speed_limits": ["fast"] * 5}, "should be numbers"),
        ({"building_heights": [1.9]}, "at least 2"),
        ({"building_heights": [inf]}, "finite"),
        ({"building_heights": [5, 5]}, "one entry a building"),
    ],
)
def test_bad_values_are_refused(change, message):
    with pytest.raises(MapError, match=message):
        RoadMap(**LINE | change)


@pytest.mark.parametrize("key", ["lengths", "road_classes", "speed_limits", "building_heights"])
def test_only_the_digest_of_everything_covers_the_values(key):
    city = RoadMap(**LINE)
    other = RoadMap(**city.arguments() | {key: getattr(city, key) + 1})
    assert other.digest_with_buildings == city.digest_with_buildings
    assert other.digest_of_everything != city.digest_of_everything


def test_the_spellings_of_a_speed_limit():
    spellings = {
        50: ["50", "50 km/h", "50kmh", "50.0", "70; 50", "none;50", "signals;50", "DE:urban"],
        30 * MPH: ["30 mph", "30mph", "GB:zone30", "UK:nsl_restricted"],
        60 * MPH: ["GB:nsl_single"],
        18.52: ["10 knots"],
        inf: ["none", "DE:motorway"],
        5: ["walk", "DE:walk"],
        90: ["RU:rural"],
        30: ["DE:zone30", "DE:zone:30"],
        40: [None, "", "signals", "variable", "0", "-5", "nan", "inf", "50 cats", "9" * 400],
    }
    for limit, texts in spellings.items():
        for text in texts:
            found = class_and_limits({"highway": "unclassified", "maxspeed": text}.get)
            assert found[1:] == pytest.approx((limit, limit)), text


def test_the_spellings_of_a_height():
    spellings = {"12": 12, "12 m": 12, "12,5": 12.5, "8;12": 12, "0.5": 2, "30 ft": 30 * FOOT}
    spellings |= {"30'": 30 * FOOT, "30'6\"": 30.5 * FOOT}
    spellings |= dict.fromkeys([None, "tall", "0", "-4", "9" * 400], 21)
    for text, metres in spellings.items():
        found = building_height({"height": text, "building:levels": "7"}.get)
        assert found == pytest.approx(metres), text
    assert building_height({"building:levels": "many"}.get) is None


def test_an_edge_takes_its_longest_class_and_keeps_its_travel_time(tmp_path):
    town = Drawing().road((0, 0), (130, 0), highway="primary_link", maxspeed="60")
    town.road((300, 0), (130, 0), **{"maxspeed:forward": "20"})
    city = load_map(town.save(tmp_path))
    assert road(city, (0, 0), (100, 0)) == ("primary", 60)
    assert road(city, (200, 0), (300, 0)) == ("residential", 30)
    assert road(city, (300, 0), (200, 0)) == ("residential", 20)
    assert road(city, (200, 0), (100, 0)) == ("residential", 100 / (30 / 60 + 70 / 20))


def test_streets_keep_their_values_at_a_merged_junction(tmp_path):
    town = Drawing().road((-200, 0), (0, 0), (20, 0), (220, 0), highway="primary")
    town.road((0, 0), (0, 200), maxspeed="none").road((20, -200), (20, 0), highway="tertiary")
    city = load_map(town.save(tmp_path))
    assert road(city, (10, 0), (0, 100)) == ("residential", inf)
    assert road(city, (10, 0), (20, -100)) == ("tertiary", 50)
    assert road(city, (10, 0), (110, 0)) == ("primary", 60)


def test_of_overlapping_ways_the_fastest_that_is_open_counts(tmp_path):
    town = Drawing().road((0, 0), (100, 0)).road((100, 0), (0, 0), highway="trunk", oneway="yes")
    city = load_map(town.save(tmp_path))
    assert road(city, (0, 0), (100, 0)) == ("residential", 30)
    assert road(city, (100, 0), (0, 0)) == ("trunk", 90)


def test_an_osmnx_graph_with_lists_and_its_graphml(tmp_path):
    graph = nx.MultiDiGraph(crs="EPSG:4326")
    for node in range(3):
        graph.add_node(node, **dict(zip("xy", lonlat(100 * node, 0), strict=True)))
    two_limits = {"highway": "trunk", "maxspeed:forward": "80", "maxspeed:backward": "70"}
    graph.add_edge(0, 1, reversed=False, **two_limits)
    graph.add_edge(1, 0, reversed=True, **two_limits)
    graph.add_edge(1, 2, highway=["residential", "primary"], maxspeed=["50", "25 mph"])
    graph.add_edge(2, 1, highway="road", maxspeed=nan)
    as_text = graph.copy()
    for *_, data in as_text.edges(data=True):
        data.update({key: str(value) for key, value in data.items()})
    nx.write_graphml(as_text, tmp_path / "a.graphml")
    for city in (load_map(graph), load_map(tmp_path / "a.graphml")):
        assert road(city, (0, 0), (100, 0)) == ("trunk", 80)
        assert road(city, (100, 0), (0, 0)) == ("trunk", 70)
        assert road(city, (100, 0), (200, 0)) == ("residential", 25 * MPH)
        assert road(city, (200, 0), (100, 0)) == ("unknown", 50)


@pytest.mark.parametrize("oneway", ["no", "-1"])
def test_a_download_has_a_limit_for_each_direction(server, oneway):  # noqa: F811
    limits = {"maxspeed": "70", "maxspeed:backward": "40"}
    server.town = Drawing().road((0, 0), (100, 0), highway="trunk", oneway=oneway, **limits)
    city = load_map(centre=lonlat(50, 0), radius=200)
    assert road(city, (0, 0), (100, 0)) == ("trunk", 70)
    assert road(city, (100, 0), (0, 0)) == ("trunk", 40)


def test_heights_follow_their_pieces_through_a_crop(tmp_path):
    town = Drawing().way(*square(900, 0, 20), building="yes", height="99")
    town.way(*square(20, 20, 60), building="yes", height="15").way(*square(40, 40, 20))
    town.relations.append(
        "<relation id='1'><member type='way' ref='2' role='outer'/>"
        "<member type='way' ref='3' role='inner'/>"
        "<tag k='type' v='multipolygon'/><tag k='building' v='yes'/></relation>"
    )
    town.way(*square(120, -20, 40), building="yes", **{"building:levels": "4"})
    town.way(*square(20, -50, 20), building="yes")
    town.way(*square(320, 220, 20), building="yes", height="77")
    town.road((0, 0), (200, 0), tunnel="building_passage")
    city = load_map(town.save(tmp_path), centre=lonlat(100, 0), radius=250)
    assert city.building_heights.tolist() == [12, 12, 10, 15, 15]


def test_an_invented_city_has_main_roads_and_side_streets():
    names = [name for name, _ in roads(city_map(size=1500)).values()]
    assert 0 < names.count("primary") < names.count("residential")


def test_the_bundled_maps_have_limits_and_heights():
    city = load_map("helsinki")
    usual = np.array(list(USUAL_LIMITS.values()))[city.road_classes]
    assert (city.speed_limits != usual).any()
    assert len(set(city.building_heights)) > 5


def test_the_docs_list_each_class_with_its_limit():
    page = (Path(__file__).parent.parent / "docs" / "maps.md").read_text(encoding="utf-8")
    rows = [line for line in page.splitlines() if line.startswith("| `")]
    for name, limit in USUAL_LIMITS.items():
        assert any(f"`{name}`" in row and row.endswith(f"| {limit:g} |") for row in rows), name
