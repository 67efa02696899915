"""What drones and vehicles see among buildings, by plain geometry. To compare on any map:

python tests/sight_reference.py MAP
"""

import math
import sys

import numpy as np
import shapely

import roadtag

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


if __name__ == "__main__":
    counts = compare_sight(roadtag.load_map(sys.argv[1]), steps=300)
    print("Of {:,} lines in range, buildings hide {:,}, and {:,} differ.".format(*counts))
