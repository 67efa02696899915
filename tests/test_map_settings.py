"""A map setting has its effect, already holds, or is refused."""

import pickle
from pathlib import Path

import pytest

import roadtag
from roadtag import MapError, load_map, load_scenario
from roadtag.games.presets import load_maps

STORED = Path(__file__).parent / "stored"


def test_a_scenario_refuses_a_map_that_was_built_otherwise(tmp_path):
    city = load_map("kotka")
    city.save(tmp_path / "kotka.roadmap")
    advice = r"built with bidirectional=True.*load_map\(source, bidirectional=False\)"
    for source in (city, tmp_path / "kotka.roadmap"):
        with pytest.raises(MapError, match=advice):
            roadtag.parallel_env("tutorial", map=source)
        as_it_is = load_scenario("tutorial", map=source, map_settings={"bidirectional": True})
        assert load_maps(as_it_is)[0].digest == city.digest


def test_a_map_remembers_its_settings_wherever_it_goes(tmp_path):
    settings = {"resolution": 80, "bidirectional": False, "centre": (26.95, 60.53), "radius": 900}
    built = load_map("kotka", cache=False, **settings)
    built.save(tmp_path / "a.roadmap")
    env = roadtag.parallel_env(map=built, team_size=1, record=True)
    env.reset(seed=0)
    env.replay().save(tmp_path / "a.replay")
    load_map("kotka", **settings)
    for city in (
        load_map("kotka", **settings),
        pickle.loads(pickle.dumps(built)),
        load_map(tmp_path / "a.roadmap"),
        roadtag.Replay.load(tmp_path / "a.replay").map,
    ):
        assert settings.items() <= dict(city.built_with).items()
        assert load_map(city) is load_map(city, **settings) is city
        with pytest.raises(MapError, match=r"built with resolution=80\.0, so resolution=100\.0"):
            load_map(city, resolution=100)


@pytest.mark.parametrize("source", ["kotka", "city:1", roadtag.grid_map(5).to_networkx()])
@pytest.mark.parametrize("settings", [{}, {"resolution": 70}, {"bidirectional": True}])
def test_a_scenario_takes_its_own_maps(source, settings):
    scenario = load_scenario("tutorial", map=source, map_settings=settings)
    maps = load_maps(scenario)
    assert load_maps(load_scenario(scenario, map=maps)) == maps


@pytest.mark.parametrize("source", ["grid:8", STORED / "map-1.roadmap", roadtag.grid_map(3)])
def test_a_map_of_unknown_settings_takes_only_those_that_ask_for_nothing(source):
    city = load_map(source, resolution=100, bidirectional=False)
    assert (city.digest, city.built_with) == (load_map(source).digest, None)
    for settings in ({"tolerance": 5}, {"network": "bike"}, {"box": (0, 0, 1, 1)}):
        with pytest.raises(MapError, match=f"finished map, so {next(iter(settings))}="):
            load_maps(load_scenario(map=source, map_settings=settings))


def test_an_invented_city_has_no_one_way_streets_to_keep():
    city = load_map("city:1")
    for source in ("city:1", city):
        assert load_maps(load_scenario("tutorial", map=source))[0].digest == city.digest


@pytest.mark.parametrize(
    ("source", "settings"),
    [("city:1", {"network": "walk"}), ("kotka", {"network": "walk", "bidirectional": False})],
)
def test_a_setting_that_would_change_nothing_is_refused(source, settings):
    with pytest.raises(MapError, match="would change nothing"):
        load_map(source, **settings)
