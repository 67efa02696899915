"""Presets and scenario files."""

import math
from pathlib import Path

import pytest

import roadtag
from roadtag import SettingsError, load_scenario
from roadtag.games.presets import PRESETS

CONFIGS = sorted((Path(__file__).parent.parent / "configs/scenarios").glob("*.yaml"))


def from_text(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "game.yaml"
    path.write_bytes(text.encode(encoding))
    return load_scenario(path)


def test_presets():
    ctf, opened, tutorial = map(load_scenario, ["ctf", "ctf-open", "tutorial"])
    assert (ctf.team_size.red, ctf.territory_radius, ctf.max_cycles) == (5, 500, 500)
    assert ctf.arc_map.of("red") == ctf.agent_arc.of("blue") == (250, 1.0, False, 0)
    assert opened == load_scenario(ctf, roads_known=True)
    assert (tutorial.min_cycles, tutorial.cycle_increment, tutorial.max_cycles) == (
        5000,
        100,
        10_000,
    )
    assert (tutorial.team_size.blue, tutorial.crossing_tags) == (10, False)
    assert (roadtag.parallel_env("tutorial").map.reverse_edges < 0).any()
    assert (roadtag.parallel_env("ctf").map.reverse_edges >= 0).all()


def test_overrides_merge_into_nested_settings():
    scenario = load_scenario("tutorial", team_size={"red": 2}, map_settings={"resolution": 50})
    assert dict(scenario.team_size) == {"red": 2, "blue": 10}
    assert not scenario.map_settings.bidirectional
    arc = load_scenario(arc_map={"range": 90, "blue": {"fov": 6.2832}}).arc_map
    assert (arc.of("red"), arc.of("blue")) == ((90, 1.0, False, 0), (90, math.tau, False, 0))


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.name)
def test_the_shipped_files_play(path):
    if load_scenario(path).name == "ctf":
        script = roadtag.load_scenario(path).default_policy()
        assert roadtag.evaluate([script, "idle"], path, games=2).win_rate(script, "idle") == 1
    else:
        assert roadtag.check_game(path).ok


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("max_cycles: 1000\r\narc_map: {range: .inf}\r\n", "utf-8-sig"),
        ("max_cycles: 1e3\narc_map: {range: inf}", "utf-16"),
        ("---\nmax_cycles: 01000 # é\narc_map:\n  range: .Inf\n", "utf-8"),
        ('{"max_cycles": "1_000", "arc_map": {"range": "Infinity"}}', "utf-8"),
    ],
)
def test_files_as_people_type_them(tmp_path, text, encoding):
    expected = load_scenario(max_cycles=1000, arc_map={"range": math.inf})
    assert from_text(tmp_path, text, encoding) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("team_size: 2\nmax_cycle: 9", "game.yaml.*Did you mean 'max_cycles'"),
        ("team_size: 2\nteam_size: 3", "(?s)set twice.*line 2"),
        ("arc_map:\n\trange: 3", "line 2"),
        ("territory_radius: 1,5", "territory_radius.*comma"),
        ("territory_radius: 500 m", "territory_radius.*unit"),
        ("preset: tutorail", "Did you mean 'tutorial'"),
        ("map:", "map should be"),
        ("", "key: value"),
        ("map: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
)
def test_bad_files(tmp_path, text, message):
    with pytest.raises(SettingsError, match=message):
        from_text(tmp_path, text)


def test_a_files_paths_start_from_its_own_folder(tmp_path):
    roadtag.grid_map(6).save(tmp_path / "maps" / "six.roadmap")
    assert roadtag.parallel_env(from_text(tmp_path, "map: maps/six.roadmap")).map.num_nodes == 36


@pytest.mark.parametrize("name", ["parallel_env", "env", "batch_env", "load_scenario"])
def test_help_lists_every_preset_and_setting(name):
    text = getattr(roadtag, name).__doc__
    settings = {setting for kind, _ in PRESETS.values() for setting in kind.model_fields}
    assert [each for each in [*PRESETS, *settings] if f"\n- `{each}`: " not in text] == []
