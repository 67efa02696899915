"""A folder's games are reused only if all that they depend on is unchanged."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import roadtag
from roadtag import kit
from roadtag.evaluation import tournament
from roadtag.maps.lines import Lines
from roadtag.training import run as training_run

SMALL = {"maps": "grid:4", "games": 4, "max_cycles": 12, "team_size": 1}
TINY = {
    "scenario": roadtag.load_scenario(max_cycles=12, team_size=1),
    "maps": "grid:4",
    "opponents": "idle",
    "width": 4,
    "agents": 4,
    "rollout": 4,
    "test_pairs": 2,
    "out": "out",
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])


def contents():
    return {path: path.read_bytes() for path in Path("out").rglob("[!.]*.*")}


def refused(message, run):
    before = contents()
    with pytest.raises(roadtag.SettingsError, match=message):
        run()
    assert contents() == before


def with_building(x):
    outline = np.array([[x, 10], [x + 9, 10], [x + 9, 90], [x, 10]], float)
    return roadtag.RoadMap(**roadtag.grid_map(4).arguments() | {"buildings": Lines.of([outline])})


def stop(*_):
    raise KeyboardInterrupt


def test_buildings_count_where_they_block_sight():
    def run(x, sight, out):
        settings = SMALL | {"maps": with_building(x), "agent_arc": {"line_of_sight": sight}}
        return roadtag.evaluate(["idle", "random"], out=out, **settings)

    assert [run(x, False, "plain").reused for x in (10, 20)] == [0, 4]
    run(10, True, "out")
    refused("among the buildings", lambda: run(20, True, "out"))


def test_roadtags_own_code_counts(monkeypatch):
    def run():
        return roadtag.evaluate(["idle", "random"], out="out", **SMALL)

    run()
    monkeypatch.setattr(tournament, "CODE_HASH", "edited")
    refused("roadtag's own code was", run)


def test_a_setting_that_names_another_folder_counts(tmp_path):
    class Table(kit.Part):
        path: str

    def run(folder):
        (tmp_path / folder).mkdir()
        parts = [Table(path=str(tmp_path / folder / "table.csv"))]
        return roadtag.evaluate(["idle", "random"], out="out", parts=parts, **SMALL)

    run("a")
    refused("settings that name files", lambda: run("b"))


def test_replays_of_an_earlier_run_are_not_adopted():
    roadtag.evaluate(["idle", "random"], out="first", replays=1, **SMALL)
    shutil.copytree("first/replays", "out/replays")
    with pytest.raises(roadtag.ResultsError, match="already holds replays"):
        roadtag.evaluate(["idle", "random"], out="out", replays=1, seed=1, **SMALL)


def test_a_data_file_counts_even_if_the_games_would_go_the_same_but_a_log_does_not():
    Path("mine.py").write_text(
        "def f(agent, memory, random):\n"
        "    with open('log.txt', 'a') as log, open('weights.txt') as weights:\n"
        "        log.write(weights.read())\n"
        "    return agent.node"
    )

    def run(**more):
        return roadtag.evaluate(["mine.py", "idle"], out="out", **SMALL, **more)

    Path("weights.txt").write_text("1")
    with pytest.raises(KeyboardInterrupt):
        run(progress=stop)
    with Path("out/journal.jsonl").open("ab") as journal:
        journal.write(b'[{"scena')
    Path("weights.txt").write_text("2")
    refused(r"read weights\.txt, which has changed", run)
    Path("weights.txt").write_text("1")
    assert run().reused == 2
    assert list(roadtag.Results.load("out").about["files"]) == ["weights.txt"]


def test_a_games_data_file_is_read_again_and_counts():
    Path("game.py").write_text(
        "from pathlib import Path\nfrom roadtag import kit\nN = int(Path('n.txt').read_text())\n"
        "class G(kit.Scenario):\n teams = ('red',)\n def rule(self, games): games.score(N)"
    )

    def run(out):
        return roadtag.evaluate(["idle"], "game.py", out=out, **SMALL).payoff("idle").mean

    Path("n.txt").write_text("1")
    assert run("out") == 12
    Path("n.txt").write_text("2")
    assert run("new") == 24
    refused(r"read n\.txt", lambda: run("out"))


def write_unhashable(monkeypatch):
    Path("mine.py").write_text(
        "import os\ndef f(agent, memory, random):\n"
        "    return random.choice(agent.neighbours[: int(os.environ['CHOICES'])])"
    )
    monkeypatch.setenv("CHOICES", "9")


def test_what_no_hash_covers_is_found_by_playing_again(monkeypatch):
    def run():
        return roadtag.evaluate(["mine.py", "idle"], out="out", **SMALL | {"max_cycles": 200})

    write_unhashable(monkeypatch)
    run()
    monkeypatch.setenv("CHOICES", "1")
    refused(r"games now go otherwise: .*mine\.py", run)


def test_a_batch_is_played_again_whole_and_a_hang_not_at_all(monkeypatch):
    @roadtag.batched
    def by_batch(observations, masks, layout, draws):
        return (draws * masks).argmax(axis=-1) * (len(masks) > 1)

    def slow_once(agent, memory, random):
        import os

        while memory.step == 1 and not os.path.isdir("hung"):  # noqa: PTH112
            os.mkdir("hung")  # noqa: PTH102
            sum(range(10**15))
        return agent.node

    settings = SMALL | {"out": "out", "turn_limit": 0.3, "max_cycles": 100}
    first, again = (roadtag.evaluate([by_batch, "idle", slow_once], **settings) for _ in "ab")
    assert [game.forfeit.reason for game in first.forfeits] == ["hang"]
    assert (again, again.reused) == (first, 12)


def test_training_does_not_go_on_with_other_inputs(monkeypatch):
    write_unhashable(monkeypatch)
    with Path("mine.py").open("a") as file:
        file.write("\nwith open('weights.txt') as file: file.read()")
    Path("weights.txt").write_text("1")
    scenario = roadtag.load_scenario(max_cycles=60, team_size=1, agent_arc={"line_of_sight": True})
    settings = TINY | {"scenario": scenario, "opponents": "mine.py", "maps": with_building(10)}

    def run(**changes):
        return roadtag.train(steps=32, **settings | changes)

    roadtag.train(steps=16, **settings)
    refused("hash of the buildings", lambda: run(maps=with_building(20)))
    with monkeypatch.context() as patch:
        patch.setenv("CHOICES", "1")
        refused(r"a game of mine\.py as", run)
    Path("weights.txt").write_text("2")
    refused(r"read weights\.txt", run)
    Path("weights.txt").write_text("1")
    monkeypatch.setattr(training_run, "_CODE_HASH", "edited")
    assert run().steps == 32
    record = training_run.checkpoints.load_checkpoint(Path(TINY["out"], "checkpoint.npz")).record
    # Under another roadtag the old test no longer counts, and best.onnx is tested again.
    assert ([test.steps for test in record.tests], record.first_test) == ([16, 16, 32], 1)
