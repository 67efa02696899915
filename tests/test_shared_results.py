"""Results say how a network was trained otherwise, and show none of their author's folders."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import roadtag
from roadtag import kit
from roadtag.cli import app
from roadtag.engine.observations.layout import Layout
from roadtag.evaluation.rerun_commands import rerun_command
from roadtag.policies.learned import Learned

SMALL = {"maps": "grid:4", "games": 2, "max_cycles": 3}
ENDINGS = ".json", ".html", ".md", ".tex", ".csv"


def network(settings=None, **scenario):
    layout = roadtag.parallel_env(map="grid:3", max_cycles=3, **scenario).layout
    layout = Layout(layout.name, layout.blocks, settings or layout.settings)
    return Learned("net", layout, lambda rows: np.zeros((len(rows), layout.num_actions)))


def test_every_output_says_what_differs_from_training(tmp_path):
    settings = {"agent_arc": {"blue": {"range": 400}}, "crossing_tags": False}
    results = roadtag.evaluate([network(), "idle"], **SMALL, **settings)
    assert results.mismatches == (
        "net plays ctf under other settings than it was trained with: agent_arc.range is 250.0 for "
        "red and 400.0 for blue, not 250.0; crossing_tags is False, not True.",
    )
    assert "under other settings" in str(results)
    for ending in ENDINGS[:-1]:
        results.save(path := tmp_path / f"results{ending}")
        assert "400.0 for blue, not 250.0" in path.read_text()
    assert roadtag.Results.load(tmp_path / "results.json").mismatches == results.mismatches


def test_only_effective_sensors_and_rules_are_compared():
    def found(policy, **settings):
        return roadtag.evaluate([policy, "idle"], **SMALL, **settings).mismatches

    each_team = {"red": {"range": np.inf}, "blue": {"range": np.inf}}
    trained = network(agent_arc=each_team, team_size=2, team_spirit=0)
    assert found(trained, agent_arc={"range": np.inf}) == ()
    old = network({"max_cycles": 3, "arc_map": {"range": 250}})
    assert found(old) == ()
    assert found(old, territory_radius=9)[0].endswith("territory_radius is 9.0, not 500.0.")
    unknown = replace(old, layout=Layout(old.layout.name, old.layout.blocks))
    assert found(unknown, territory_radius=9) == ()


@pytest.mark.parametrize("start", ["above", "beside", "far"])
def test_shared_files_have_no_absolute_path_and_the_command_works(tmp_path, monkeypatch, start):
    project = tmp_path / "José's work"
    for author in ("ann", "bob"):
        (project / author).mkdir(parents=True)
        code = f"def f(agent, memory, random): open(__file__ + '.{author}')"
        (project / author / "team.py").write_text(code)
    (project / "pay.py").write_text("from roadtag import kit\nclass Pay(kit.Part):\n table: str")
    roadtag.grid_map(4).save(project / "town.roadmap")
    (tmp_path / "other").mkdir()
    here = {"above": tmp_path, "beside": tmp_path / "other", "far": tmp_path.anchor}[start]
    monkeypatch.chdir(here)
    files = [project / author / "team.py" for author in ("ann", "bob")]
    settings = {"parts": [{"use": str(project / "pay.py"), "table": str(project / "pay.csv")}]}
    results = roadtag.evaluate(files, **SMALL | settings | {"maps": project / "town.roadmap"})
    assert results.policies == ("ann/team.py", "bob/team.py")
    assert results.summary(str(files[1])).forfeits == 1
    for ending in ENDINGS:
        results.save(path := tmp_path / f"results{ending}")
        assert tmp_path.parent.name not in path.read_text()

    forfeit = roadtag.Results.load(tmp_path / "results.json").forfeits[0].forfeit
    assert 'team.py", line 1, in f' in forfeit.traceback
    monkeypatch.chdir(project if start == "far" else here)
    error = CliRunner().invoke(app, shlex.split(forfeit.command)[2:]).exception
    assert Path(error.filename).resolve() == project / "ann" / "team.py.ann"


class Uneven(kit.Scenario):
    agent_arc: dict = {"blue": {"range": 90}}
    weights: dict[str, int] = {"a": 1, "b": 2}


def test_a_command_rebuilds_the_same_scenario():
    given = {
        "agent_arc": {"range": 300, "blue": {"range": 90}},
        "map_settings": {"resolution": 100},
        "weights": {"a": 1, "b": 3},
    }
    scenario = roadtag.load_scenario(Uneven, **given)
    line = rerun_command([("idle", "idle")] * 2, scenario, "kotka", 0)
    settings = eval(line.replace("roadtag.play_game('idle', 'idle', ", "dict("))
    assert settings["map_settings"]["resolution"] == 100
    assert settings["agent_arc"] == given["agent_arc"]
    assert roadtag.load_scenario(Uneven, **{key: settings[key] for key in given}) == scenario


def test_set_merges_with_a_tournament_files_settings_and_takes_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cup.yaml").write_text(
        "policies: [idle, random]\ngames: 2\nmaps: grid:4\n"
        "settings: {max_cycles: 3, agent_arc: {range: 70}}"
    )
    CliRunner().invoke(app, ["evaluate", "cup.yaml", "--set", "agent_arc: {fov: 2}", "-o", "out"])
    played = json.loads(Path("out/results.json").read_text())["settings"]["scenarios"]["ctf"]
    assert (played["agent_arc"]["range"], played["agent_arc"]["fov"]) == (70, 2)
    for words in ("evaluate cup.yaml --set 'out: lost'", "game idle idle --set 'seed: 5'"):
        assert "--set takes a scenario's" in str(CliRunner().invoke(app, words).exception)
