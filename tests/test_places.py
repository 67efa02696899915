"""Downloads, through the real OSMnx, from a stand-in for Nominatim and Overpass on loopback."""

import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlparse

import osmnx
import pytest
import shapely
from osm_files import Drawing, lonlat, road_metres

from roadtag import MapError, load_map

TOWN = Drawing().grid()
CROP = {"centre": lonlat(200, 200), "radius": 230}
AREAS = {
    "Gridville, Testland": shapely.box(*lonlat(-50, -50), *lonlat(650, 650)),
    "Testland": shapely.box(10, 44, 12, 46),
}


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.endswith("/status"):
            return self.answer("")
        place = parse_qs(urlparse(self.path).query)["q"][0]
        self.server.asked.append(place)
        found = [AREAS[place]] if place in AREAS else []
        box = ["44", "46", "10", "12"]
        return self.answer(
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
            for point, ref in self.server.town.nodes.items()
        ]
        ways = [
            {"type": "way", "id": n, "nodes": refs, "tags": tags}
            for n, refs, tags, _ in self.server.town.ways
        ]
        self.answer({"elements": nodes + ways})

    def answer(self, content):
        """Each of the server's `troubles` in turn is a status, a remark, or None for no trouble."""
        trouble = self.server.troubles.pop(0) if content != "" and self.server.troubles else None
        self.send_response(trouble if isinstance(trouble, int) else 200)
        if trouble == 429:
            self.send_header("Retry-After", "7")
        self.end_headers()
        if isinstance(trouble, str):
            content = {"elements": [], "remark": trouble}
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def waits(monkeypatch):
    """The pauses of over a second, which are noted instead of slept."""
    noted = []

    def sleep(seconds):
        noted.extend([seconds] if seconds > 1 else [])
        assert len(noted) < 20, "it never gives up"

    monkeypatch.setattr(time, "sleep", sleep)
    return noted


@pytest.fixture
def point_osmnx_at(tmp_path, monkeypatch, waits):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROADTAG_CACHE", str(tmp_path / "ours"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def point(port):
        for setting in ("nominatim_url", "overpass_url"):
            monkeypatch.setattr(osmnx.settings, setting, f"http://127.0.0.1:{port}")

    return point


@pytest.fixture
def server(point_osmnx_at):
    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.asked, server.troubles, server.town = [], [], TOWN
        point_osmnx_at(server.server_port)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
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
    assert load_map(**CROP).num_nodes == 9
    assert len(server.asked) == 1


@pytest.mark.parametrize(("place", "message"), [("Atlantis", "Atlantis"), ("Testland", "limit")])
def test_an_unknown_or_huge_place(server, place, message):
    with pytest.raises(MapError, match=message):
        load_map(place)
    assert server.asked == [place]


@pytest.mark.parametrize("request_", [{"source": "Gridville, Testland"}, CROP])
def test_offline_fails_at_once_and_names_the_file_route(point_osmnx_at, waits, request_):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        point_osmnx_at(deaf.getsockname()[1])
        with pytest.raises(MapError, match=r"offline.*openstreetmap\.org/export"):
            load_map(**request_)
    assert waits == []


def test_one_query_that_times_out_fails_the_download_and_caches_nothing(server, tmp_path):
    # OSMnx splits an area of this size into several queries.
    large = {"centre": lonlat(200, 200), "radius": 30_000}
    server.troubles = [None, "runtime error: Query timed out in query at line 1"]
    with pytest.raises(MapError, match="Query timed out"):
        load_map(**large)
    assert not list(tmp_path.rglob("*.roadmap"))
    assert road_metres(load_map(**large)) == pytest.approx(4800, rel=0.005)


def test_a_busy_server_is_asked_again_aloud(server, waits, caplog):
    before = dict(vars(osmnx.settings))
    server.troubles = [429, None, 504, 429]
    assert road_metres(load_map("Gridville, Testland")) == pytest.approx(4800, rel=0.005)
    assert waits == [7, 30, 7]
    assert "(HTTP 504). Retry 1 of 3 is in 30 s" in caplog.text
    assert vars(osmnx.settings) == before


@pytest.mark.parametrize("request_", [{"source": "Gridville, Testland"}, CROP])
@pytest.mark.parametrize(("status", "tries"), [(429, 4), (504, 4), (500, 1)])
def test_retries_come_to_an_end(server, request_, status, tries):
    server.troubles = [status] * 50
    with pytest.raises(MapError, match=f"Cannot download.*{status}"):
        load_map(**request_)
    assert len(server.asked) == tries


def test_a_downloaded_motorway_is_one_way(server):
    corners = (150, 150), (250, 150), (250, 250), (150, 250), (150, 150)
    server.town = Drawing().road(*corners, highway="motorway")
    assert load_map(**CROP, bidirectional=False).num_edges == 4


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("Kotka", "kotka"),
        ("La Serena", "la-serena"),
        ("Las Compañías", "las-companias"),
        ("HELSINKY ", "helsinki"),
        ("Grid:20", "grid:20"),
        ("grid 20 x 30", "grid:20x30"),
        ("city7", "city:7"),
        ("City", "city"),
    ],
)
def test_a_misspelt_name_is_not_sent_to_the_geocoder(server, name, meant):
    with pytest.raises(MapError, match=f"Did you mean '{meant}'"):
        load_map(name)
    assert server.asked == []
