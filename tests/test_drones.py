"""Where drones may fly, and what they see, against plain geometry."""

import math

import numpy as np
import pytest
import shapely

import roadtag
from roadtag.maps.lines import Lines

EYES = 1.6


class Prisms:
    """Buildings with flat roofs, in shapely."""

    def __init__(self, city):
        rings = [shapely.Polygon(city.buildings[n]) for n in range(len(city.buildings))]
        self.tree, self.heights = shapely.STRtree(rings), city.building_heights

    def block(self, one, other):
        low, high = sorted((np.array(one, float), np.array(other, float)), key=lambda at: at[2])
        for number in self.tree.query(shapely.LineString([low[:2], high[:2]])):
            if (roof := self.heights[number]) >= low[2]:
                share = min((roof - low[2]) / (high[2] - low[2] + 1e-300), 1)
                below = shapely.MultiPoint([low[:2], (low + share * (high - low))[:2]]).convex_hull
                if below.intersects(self.tree.geometries[number]):
                    return True
        return False


def expected_to_see(prisms, eye, target, reach, fov):
    """A camera that looks down or, from the ground, a sensor that looks all round."""
    if math.dist(eye, target) > reach:
        return False
    if eye[2] and math.atan2(math.dist(eye[:2], target[:2]), eye[2] - target[2]) > fov / 2:
        return False
    return math.dist(eye, target) < 1e-6 or not prisms.block((*eye[:2], eye[2] or EYES), target)


def compare_sight(city, steps, altitudes=(15, 40, 120), walkers=12):
    """Returns how many lines were compared, how many of them are hidden, and how many differ."""
    camera = {"range": 260, "fov": 2.9, "line_of_sight": True}
    all_round = camera | {"fov": math.tau}
    units = [{"count": walkers, "speed": 37, "arc_map": all_round, "agent_arc": all_round}]
    units += [
        {"speed": 45, "flies": True, "altitude": each, "arc_map": camera, "agent_arc": camera}
        for each in altitudes
    ]
    env, prisms = roadtag.parallel_env(map=city, units=units, territory_radius=0), Prisms(city)
    heights = dict(zip(env.possible_agents, ([0] * walkers + [*altitudes]) * 2, strict=True))
    env.reset(seed=0)
    teams, totals = [roadtag.player("random", env, team) for team in env.teams], np.zeros(3, int)
    for _ in range(steps):
        before = env.xy
        env.step(teams[0].act() | teams[1].act())
        at = {name: (*xy, heights[name]) for name, xy in env.xy.items()}
        for name in env.possible_agents[walkers - 1 : walkers + len(altitudes)]:
            reading, eye = env.sense(name), at[name]
            if heights[name]:
                start = *before[name], eye[2]
                assert prisms.block(start, start) or not prisms.block(start, eye)
            near = np.flatnonzero(np.hypot(*(city.xy - eye[:2]).T) < 270).tolist()
            targets = {node: (*city.xy[node], 0) for node in near} | at
            del targets[name]
            for key, target in targets.items():
                expected = expected_to_see(prisms, eye, target, 260, 2.9)
                is_near = math.dist(eye, target) < 260
                hidden = is_near and prisms.block((*eye[:2], eye[2] or EYES), target)
                totals += is_near, hidden, expected != (key in {*reading.nodes, *reading.agents})
            seen = set(reading.nodes)
            assert set(reading.edges) == {
                (a, b) for a in seen for b in city.neighbours(a)[1:] if b in seen
            }
    return totals.tolist()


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
