"""Downloads, through the real OSMnx, from a stand-in for Nominatim and Overpass on loopback."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlparse

import osmnx
import pytest
import shapely
from osm_files import Drawing, lonlat, road_metres

from roadtag import MapError, load_map

TOWN = Drawing().grid()
AREAS = {
    "Gridville, Testland": shapely.box(*lonlat(-50, -50), *lonlat(650, 650)),
    "Testland": shapely.box(10, 44, 12, 46),
}


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        place = parse_qs(urlparse(self.path).query)["q"][0]
        self.server.asked.append(place)
        found = [AREAS[place]] if place in AREAS else []
        box = ["44", "46", "10", "12"]
        self.answer(
            [
                {
                    "geojson": shapely.geometry.mapping(area),
                    "boundingbox": box,
                    "importance": 1,
                    "lon": "11",
                    "lat": "45",
                }
                for area in found
            ]
        )

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.asked.append(parse_qs(body)["data"][0])
        nodes = [
            {"type": "node", "id": ref, **dict(zip(("lon", "lat"), lonlat(*point), strict=True))}
            for point, ref in TOWN.nodes.items()
        ]
        ways = [
            {"type": "way", "id": n, "nodes": refs, "tags": tags} for n, refs, tags, _ in TOWN.ways
        ]
        self.answer({"elements": nodes + ways})

    def answer(self, content):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def point_osmnx_at(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROADTAG_CACHE", str(tmp_path / "ours"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(osmnx.settings, "overpass_rate_limit", False)

    def point(port):
        for setting in ("nominatim_url", "overpass_url"):
            monkeypatch.setattr(osmnx.settings, setting, f"http://127.0.0.1:{port}")

    return point


@pytest.fixture
def server(point_osmnx_at):
    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.asked = []
        point_osmnx_at(server.server_port)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_place_is_downloaded_once_and_leaves_no_litter(server, tmp_path):
    city = load_map("Gridville, Testland", network="bike")
    assert road_metres(city) == pytest.approx(4800, rel=0.005)
    assert "OpenStreetMap" in city.credit
    assert load_map("Gridville, Testland", network="bike").digest == city.digest
    assert len(server.asked) == 2
    assert "bicycle" in server.asked[1]
    assert [path.name for path in tmp_path.iterdir()] == ["ours"]


def test_a_point_and_a_radius(server):
    assert load_map(centre=lonlat(200, 200), radius=230).num_nodes == 9
    assert len(server.asked) == 1


@pytest.mark.parametrize(("place", "message"), [("Atlantis", "Atlantis"), ("Testland", "limit")])
def test_an_unknown_or_huge_place(server, place, message):
    with pytest.raises(MapError, match=message):
        load_map(place)
    assert server.asked == [place]


def test_offline_names_the_file_route(point_osmnx_at):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        point_osmnx_at(deaf.getsockname()[1])
        with pytest.raises(MapError, match=r"offline.*openstreetmap\.org/export"):
            load_map("Gridville, Testland")
