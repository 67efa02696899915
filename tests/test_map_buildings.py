"""Only walls at street level block sight."""

import numpy as np
import pytest
import shapely
from osm_files import Drawing, lonlat, node_at

from roadtag import load_map
from roadtag.engine.sensors.sight import hidden_nodes, is_hidden


def square(low, high):
    return (low, low), (high, low), (high, high), (low, high), (low, low)


def hidden_pairs(city):
    return (len(hidden_nodes(city, np.inf)) - city.num_nodes - 1) // 2


def multipolygon(town, roles):
    members = "".join(f"<member type='way' ref='{n}' role='{role}'/>" for n, role in roles.items())
    labels = "<tag k='building' v='yes'/><tag k='type' v='multipolygon'/>"
    town.relations.append(f"<relation id='1'>{members}{labels}</relation>")
    return town


@pytest.mark.parametrize("labels", [{}, {"building": "yes"}], ids=["plain", "tagged outline"])
def test_a_courtyard_is_open(tmp_path, labels):
    town = Drawing().road(*square(0, 100)).way(*square(-60, 160), **labels).way(*square(-30, 130))
    town.way(*square(135, 155))
    city = load_map(multipolygon(town, {2: "outer", 3: "inner", 4: "inner"}).save(tmp_path))
    assert (city.num_nodes, hidden_pairs(city)) == (4, 0)
    area = sum(shapely.Polygon(ring).area for ring in city.buildings)
    assert area == pytest.approx(220**2 - 160**2 - 20**2, rel=0.005)


@pytest.mark.parametrize(
    ("labels", "hidden"),
    [
        ({}, 6),
        ({"location": "underground", "building:levels": "2"}, 0),
        ({"parking": "underground"}, 0),
        ({"layer": "-1"}, 0),
        ({"layer": "-1", "building:levels": "5"}, 6),
        ({"layer": "1", "height": "tall"}, 6),
        ({"building:levels": "0"}, 0),
        ({"building:min_level": "2", "building:levels": "4"}, 0),
        ({"min_height": "18 m"}, 0),
        ({"min_height": "0.5"}, 6),
        *(({"building": kind}, 0) for kind in ("roof", "carport", "bridge", "no")),
    ],
    ids=str,
)
def test_what_blocks_sight(tmp_path, labels, hidden):
    town = Drawing().road(*square(0, 100)).way(*square(-60, 160), **{"building": "yes"} | labels)
    assert hidden_pairs(load_map(town.save(tmp_path))) == hidden


def test_one_sees_along_a_passage_but_not_through_its_walls(tmp_path):
    town = Drawing().road((-100, 0), (100, 0), tunnel="building_passage")
    town.road((100, 0), (100, 100)).way(*square(-40, 40), building="yes")
    city = load_map(town.save(tmp_path))
    table, within = hidden_nodes(city, np.inf), node_at(city, 0, 0)
    others = [node_at(city, *point) for point in [(-100, 0), (100, 0), (100, 100)]]
    assert [is_hidden(table, within, other) for other in others] == [False, False, True]


def test_a_building_that_reaches_out_of_the_crop_still_blocks_sight(tmp_path):
    town = (
        Drawing().road(*square(0, 100)).way((40, 40), (900, 40), (40, 60), (40, 40), building="yes")
    )
    path = town.save(tmp_path)
    cropped = load_map(path, centre=lonlat(50, 50), radius=200)
    assert hidden_pairs(cropped) == hidden_pairs(load_map(path)) == 3
