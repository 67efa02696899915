"""Saved maps and the cache."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from osm_files import Drawing

from roadtag import MapError, load_map
from roadtag.files import atomic_write
from roadtag.maps import ROAD_CLASSES, osm


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ROADTAG_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "maps"


def contents(city):
    return {key: getattr(value, "__dict__", value) for key, value in city.arguments().items()}


@pytest.mark.parametrize("name", ["helsinki", "grid:3"])
def test_a_saved_map_opens_whole(tmp_path, name):
    city = load_map(name)
    city.save(tmp_path / "a.roadmap")
    np.testing.assert_equal(contents(load_map(tmp_path / "a.roadmap")), contents(city))


def test_a_version_1_file_opens():
    city = load_map(Path(__file__).parent / "stored" / "map-1.roadmap")
    assert (city.name, city.num_nodes, city.num_edges, len(city.buildings)) == ("town", 12, 24, 1)
    assert city.nearest_node(11.0, 45.0) == 0
    assert {ROAD_CLASSES[number] for number in city.road_classes} == {"unknown"}
    assert (set(city.speed_limits), city.building_heights.tolist()) == ({50}, [10])
    assert city.digest_with_buildings.startswith("e3a21362b3e05d70")


def test_a_version_2_file_opens():
    city = load_map(Path(__file__).parent / "stored" / "map-2.roadmap")
    assert {ROAD_CLASSES[number] for number in city.road_classes} == {"motorway", "residential"}
    assert (city.speed_limits.min(), city.building_heights.tolist()) == (20, [24])
    assert city.digest_of_everything.startswith("97ec6b0a447435d8")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"header": json.dumps({"format": "roadtag-map", "version": 3})}, "Upgrade roadtag"),
        ({"xy": np.array([{}], object)}, "not a roadtag map"),
        ({"edges": np.full((24, 2), 99)}, "outside 0 to 8"),
        ({"shape_starts": np.arange(25) * 9}, "shapes"),
    ],
)
def test_a_saved_map_is_checked_and_never_unpickled(tmp_path, change, message):
    path = tmp_path / "a.roadmap"
    load_map("grid:3").save(path)
    with np.load(path) as arrays:
        changed = dict(arrays) | change
    with path.open("wb") as file:
        np.savez(file, **changed)
    with pytest.raises(MapError, match=message):
        load_map(path)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def fail_midway():
        with atomic_write(tmp_path / "a") as file:
            file.write(b"new")
            raise KeyboardInterrupt

    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        fail_midway()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_cache_is_keyed_on_content_and_settings(tmp_path, cache, monkeypatch):
    reads, real = [], osm.read_osm
    monkeypatch.setattr(osm, "read_osm", lambda *a: reads.append(a) or real(*a))
    path = Drawing().grid().save(tmp_path)
    np.testing.assert_equal(contents(load_map(path)), contents(load_map(path, resolution=100.0)))
    assert len(reads) == 1
    assert load_map(path, resolution=200).num_nodes < 40
    assert load_map(Drawing().grid(3).save(tmp_path)).num_nodes == 21
    assert len(reads) == len(list(cache.iterdir())) == 3


def test_a_damaged_or_unwritable_cache_does_no_harm(tmp_path, cache, monkeypatch):
    expected = load_map("kotka").digest
    (entry,) = cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:5000])
    assert load_map("kotka").digest == expected
    monkeypatch.setenv("ROADTAG_CACHE", str(entry))
    assert load_map("kotka").digest == expected


def test_processes_that_fill_the_cache_at_once_agree(cache):
    code = "import roadtag; input(); print(roadtag.load_map('kotka').digest)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(3)]
    for racer in racers:
        racer.stdin.write("\n")
        racer.stdin.flush()
    assert {racer.communicate()[0].strip() for racer in racers} == {load_map("kotka").digest}
    assert len(list(cache.iterdir())) == 1
