"""Write small OSM files, drawn in metres."""

import math

import numpy as np

ORIGIN = (11.0, 45.0)


def lonlat(x, y, origin=ORIGIN):
    lat = origin[1] + y / 111_132
    lon = origin[0] + x / (111_413 * math.cos(math.radians(lat)))
    return round((lon + 180) % 360 - 180, 7), round(lat, 7)


class Drawing:
    """Ways share a node wherever they name the same point. A third coordinate sets one apart."""

    def __init__(self, origin=ORIGIN, sign=1):
        self.origin, self.sign = origin, sign
        self.nodes, self.ways, self.relations = {}, [], []

    def way(self, *points, attributes="", **tags):
        refs = [self.nodes.setdefault(p, self.sign * (len(self.nodes) + 1)) for p in points]
        self.ways.append((self.sign * (len(self.ways) + 1), refs, tags, attributes))
        return self

    def road(self, *points, **tags):
        return self.way(*points, **{"highway": "residential"} | tags)

    def grid(self, count=4, block=200):
        for line in range(count):
            self.road(*[(block * step, block * line) for step in range(count)])
            self.road(*[(block * line, block * step) for step in range(count)])
        return self

    def xml(self, without=(), deleted=(), ways_first=False):
        nodes = [
            "<node id='{}' {} lon='{}' lat='{}'/>".format(
                ref, "action='delete'" * (point in deleted), *lonlat(*point[:2], self.origin)
            )
            for point, ref in self.nodes.items()
            if point not in without
        ]
        ways = [
            f"<way {attributes} id='{number}'>"
            + "".join(f"<nd ref='{ref}'/>" for ref in refs)
            + "".join(f"<tag k='{key}' v='{value}'/>" for key, value in tags.items())
            + "</way>"
            for number, refs, tags, attributes in self.ways
        ]
        body = ways[::-1] + nodes[::-1] if ways_first else nodes + ways
        head = "<?xml version='1.0' encoding='UTF-8'?>\n<osm version='0.6'>"
        return "\n".join([head, *body, *self.relations, "</osm>"])

    def save(self, folder, name="town.osm", **options):
        (folder / name).write_text(self.xml(**options), encoding="utf-8")
        return folder / name


def road_metres(city):
    return np.where(city.reverse_edges >= 0, city.lengths / 2, city.lengths).sum()


def node_at(city, x, y, origin=ORIGIN):
    return city.nearest_node(*lonlat(x, y, origin))
