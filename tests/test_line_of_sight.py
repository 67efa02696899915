"""The table of hidden nodes is shapely's answer, found quickly."""

import time

import numpy as np
import pytest
import shapely

from roadtag import RoadMap, grid_map, load_map
from roadtag.engine.sensors import sight
from roadtag.maps.lines import Lines


def with_buildings(city, rings):
    return RoadMap(**city.arguments() | {"buildings": Lines.of(rings)})


def ours(city, reach):
    table = sight.hidden_nodes(city, reach)
    return [table[table[node] : table[node + 1]].tolist() for node in range(city.num_nodes)]


def shapelys(city, reach):
    footprints = shapely.STRtree([shapely.Polygon(ring) for ring in city.buildings])
    hidden = []
    for node, here in enumerate(city.xy):
        near = np.flatnonzero(np.hypot(*(city.xy - here).T) <= reach)
        lines = shapely.linestrings([[here, there] for there in city.xy[near]])
        hidden.append(sorted({*near[footprints.query(lines, "intersects")[0]].tolist()} - {node}))
    return hidden


@pytest.mark.parametrize(("name", "reach"), [("kotka", 600), ("helsinki", 300)])
def test_real_maps(name, reach):
    city = load_map(name)
    assert ours(city, reach) == shapelys(city, reach)


@pytest.mark.parametrize("seed", range(24))
def test_lines_that_touch_corners_and_run_along_walls(seed):
    """Corners lie on the nodes' lattice, to within rounding. Some rings cross themselves."""
    random = np.random.default_rng(seed)
    turn, scale, shift = [(0, 1, 0), (0, 0.1, 0), (0.7, 1, 0), (0, 33.3, 5e6)][seed % 4]
    matrix = scale * np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    corners = random.integers(-1, 9, (1 + seed // 2, 1, 2)) + random.integers(3, size=(1, 4, 2))
    corners[::2] = corners[::2, :1] + np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    grid = grid_map(10, spacing=1)
    xy = np.vstack([grid.xy[:1], grid.xy[:-1]]) if seed % 3 == 0 else grid.xy
    rings = corners[:, [0, 1, 2, 3, 0]] @ matrix + shift
    city = with_buildings(RoadMap(xy @ matrix + shift, grid.edges), rings)
    expected = shapelys(city, np.inf)
    assert ours(city, np.inf) == expected
    assert 0 < sum(map(len, expected)) < 100 * 99


@pytest.fixture(scope="module")
def town():
    """900 nodes among 7,500 houses."""
    corners = np.random.default_rng(0).uniform(0, 2900, (7500, 1, 2))
    house = np.array([[0, 0], [15, 0], [15, 15], [0, 15], [0, 0]])
    return with_buildings(grid_map(30), corners + house)


def test_it_is_ten_times_as_fast_as_asking_shapely(town):
    sight.hidden_nodes(town, 100)
    footprints = shapely.STRtree([shapely.Polygon(ring) for ring in town.buildings])
    pairs = np.column_stack(np.triu_indices(town.num_nodes, 1))
    start = time.process_time()
    footprints.query(shapely.linestrings(town.xy[pairs[::100]]), "intersects")
    middle = time.process_time()
    sight.hidden_nodes(town, np.inf)
    assert time.process_time() - middle < 100 * (middle - start) / 10


def test_only_a_long_wait_reports_progress(town, monkeypatch, capsys):
    sight.hidden_nodes(town, 100)
    assert "line of sight" not in capsys.readouterr().err
    monkeypatch.setattr(sight, "PROGRESS_SECONDS", 0)
    sight.hidden_nodes(town, np.inf)
    said = capsys.readouterr().err.splitlines()
    assert [said[0], said[-1]] == [f"roadtag: line of sight on grid:30x30: {n}%" for n in (5, 100)]
