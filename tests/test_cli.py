"""The `roadtag` command."""

import shlex
import sys

import matplotlib.image
import pytest
from osm_files import Drawing

import roadtag
from roadtag.cli import main
from roadtag.maps.bundled import BUNDLED


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["roadtag", *shlex.split(line)])
        with pytest.raises(SystemExit) as ending:
            main()
        assert ending.value.code == status
        return capsys.readouterr()

    return run


def test_evaluate_shows_progress_then_a_table(run, tmp_path):
    Drawing().grid(8).save(tmp_path)
    output = run("evaluate astar idle --map town.osm --map kotka --games 8 --team-size 2")
    assert "16/16" in output.err
    for expected in ("town", "kotka", "v idle", "100.0%", "8-0-0", "Captures", "Times tagged"):
        assert expected in output.out
    assert max(map(len, output.out.splitlines())) <= 80


def test_evaluate_adds_policies_and_options_to_a_tournament_file(run, tmp_path):
    (tmp_path / "cup.yaml").write_text("policies: [astar, idle]\ngames: 100\nmaps: kotka\n")
    output = run("evaluate cup.yaml random --games 2 --set '{max_cycles: 9}' --out out")
    assert "Nash" in output.out
    results = roadtag.Results.load(tmp_path / "out")
    assert (results.policies, len(results.games)) == (("astar", "idle", "random"), 6)
    assert results.about["settings"]["scenarios"]["ctf"]["max_cycles"] == 9
    written = {path.name for path in (tmp_path / "out").glob("[!.]*")}
    assert written == {"results.json", "games.csv", "table.tex", "report.html"}


def test_game_and_check(run, tmp_path):
    assert "red (astar): points" in run("game astar idle --map kotka --seed 3").out
    (tmp_path / "bad.py").write_text("def f(agent, memory, random): return 1")
    assert "not an action's number" in run("check bad.py", status=1).out
    (tmp_path / "lost.py").write_text("def f(agent, memory, random): memory.position(10**6)")
    assert 'lost.py", line 1, in f' in run("game lost.py idle", status=2).err
    assert "No problems" in run("check astar").out


def test_map_list(run):
    listing = run("map list").out
    assert all(name in listing for name in [*BUNDLED, "OpenStreetMap"])


def test_map_build_never_replaces_a_file_that_was_not_named(run):
    run("map build la-serena")
    assert (
        "la-serena-2.roadmap"
        in run("map build la-serena --one-way --centre -71.25,-29.905 --radius 600").out
    )
    cropped = roadtag.load_map(
        "la-serena", bidirectional=False, centre=(-71.25, -29.905), radius=600
    )
    assert roadtag.load_map("la-serena-2.roadmap").digest == cropped.digest
    assert roadtag.load_map("la-serena.roadmap").digest == roadtag.load_map().digest


def test_map_show_prints_figures_and_draws(run, tmp_path):
    Drawing().grid().save(tmp_path, "[red]$\\frac$.osm")
    output = run("map show '[red]$\\frac$.osm' --out picture.png").out
    assert all(text in output for text in ("[red]$\\frac$", "4.8 km", "median 100 m", "Dropped"))
    assert 0.002 < (matplotlib.image.imread(tmp_path / "picture.png")[..., 0] < 0.5).mean() < 0.2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate astar potental", "Did you mean 'potential'"),
        ("evaluate astar idle --map gone.osm", "gone.osm"),
        ("evaluate astar idle --scenario gone.yaml", "gone.yaml"),
        ("evaluate astar idle --set 3", "--set should hold"),
        ("map show kotka --centre 26,9,60,5 --radius 9", "decimal points"),
        ("map show kotka --out kotka.osm", ".png"),
        ("map build kotka --out kotka.osm", ".roadmap"),
    ],
)
def test_errors_are_messages(run, tmp_path, line, message):
    assert message in run(line, status=2).err
    assert not list(tmp_path.iterdir())
