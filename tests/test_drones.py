"""Where drones may fly, and what they see, against plain geometry."""

import pytest
import shapely
from sight_reference import compare_sight

import roadtag
from roadtag.maps.lines import Lines


def test_sight_among_real_buildings():
    lines, hidden, wrong = compare_sight(roadtag.load_map("helsinki"), steps=25)
    assert wrong == 0
    assert lines > hidden > lines / 5 > 200


def town(*buildings, heights):
    boxes = Lines.of([shapely.get_coordinates(shapely.box(*each)) for each in buildings])
    arguments = roadtag.grid_map(5).arguments() | {"buildings": boxes, "building_heights": heights}
    return roadtag.RoadMap(**arguments)


def hovering(city, drone, watcher=None, homes=(12, 0), **settings):
    units = {"red": [{"speed": 50, "flies": True} | drone], "blue": [watcher or {}]}
    env = roadtag.parallel_env(map=city, units=units, **settings)
    _, infos = env.reset(options={"homes": {"red_0": homes[0], "blue_0": homes[1]}})
    return env, infos["red_0"]["action_mask"].nonzero()[0].tolist()


@pytest.mark.parametrize(
    ("camera", "nodes"),
    [({}, 13), ({"fov": 1.5}, 5), ({"fov": 1.3}, 1), ({"range": 190}, 9), ({"range": 119}, 0)],
)
def test_the_camera_covers_a_disc_below(camera, nodes):
    env, _ = hovering(roadtag.grid_map(5), {"arc_map": camera})
    assert len(env.sense("red_0").nodes) == nodes


def test_a_roof_hides_what_is_under_it_and_a_wall_only_up_to_its_height():
    city = town(
        (290, 190, 310, 210), (140, 190, 160, 210), (190, 140, 210, 160), heights=[5, 30, 90]
    )
    env, _ = hovering(city, {}, arc_map={"line_of_sight": True})
    assert [node in env.sense("red_0").nodes for node in (13, 11, 7)] == [False, True, False]


def test_it_flies_neither_out_of_bounds_nor_into_a_building():
    city = town((230, 190, 240, 210), (160, 190, 170, 210), heights=[130, 110])
    assert hovering(city, {})[1] == [0, 2, 3, 4, 5, 6, 7, 8]
    assert hovering(city, {}, homes=(4, 0))[1] == [0, 3, 4, 5]


@pytest.mark.parametrize(("altitude", "reach", "seen"), [(5000, 5, False), (120, 121, True)])
def test_height_counts_in_range_and_what_is_right_below_is_seen(altitude, reach, seen):
    watcher = {"agent_arc": {"range": reach}}
    env, _ = hovering(roadtag.grid_map(5), {"altitude": altitude}, watcher, homes=(12, 12))
    assert (bool(env.sense("blue_0").agents), env.sense("red_0").agents) == (seen, {"blue_0": 12})


@pytest.mark.parametrize("able", [{}, {"captures": True}])
def test_by_default_it_neither_captures_nor_is_tagged(able):
    env, _ = hovering(roadtag.grid_map(5), able, homes=(2, 0))
    for _ in range(4):
        env.step({"red_0": 5, "blue_0": 0})
    assert env.scores == {"red": len(able), "blue": 0}
