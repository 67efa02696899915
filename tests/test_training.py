"""`roadtag train`: it learns, stops, goes on, and refuses what would lose work."""

import csv
import shutil
import signal
import subprocess
import sys
import time
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import roadtag
from roadtag import kit
from roadtag.training.checkpoints import load_checkpoint, save_checkpoint
from roadtag.training.envs import TrainingEnvs
from roadtag.training.recipe import load_recipe
from roadtag.training.starting_weights import defaults_from

CONFIGS = Path(__file__).parent.parent / "configs"
TINY = {
    "scenario": roadtag.load_scenario(max_cycles=40),
    "maps": "kotka",
    "opponents": ["random", "idle"],
    "agents": 40,
    "batch_size": 640,
    "test_pairs": 4,
    "self_play": 0.5,
    "live_self_play": 0,
}
UPDATE = 40 * 32


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder, told = tmp_path_factory.mktemp("run é"), []
    outcome = roadtag.train(out=folder, steps=10 * UPDATE, progress=told.append, **TINY)
    return folder, outcome, told


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "run")


def test_a_run_reports_and_writes_all_that_it_should(finished):
    folder, outcome, told = finished
    assert [status.steps for status in told] == list(range(UPDATE, 11 * UPDATE, UPDATE))
    assert told[-1].win_rates.keys() == {"idle", "random", "past versions"}
    assert (outcome.best, outcome.steps) == (folder / "best.onnx", 10 * UPDATE)
    assert len(outcome.results.games) == 16
    assert (folder / "curve.png").read_bytes().startswith(b"\x89PNG")
    log = EventAccumulator(str(folder / "tensorboard")).Reload()
    assert len(log.Scalars("train/value_loss")) == 10
    assert log.Scalars("pairs_won/idle")[-1].step == 10 * UPDATE
    rows = list(csv.DictReader((folder / "progress.csv").read_text().splitlines()))
    assert [int(row["steps"]) for row in rows] == [*(each.steps for each in told), 10 * UPDATE]
    assert float(rows[3]["train/entropy"]) == told[3].metrics["train/entropy"]
    assert float(rows[-1]["pairs_won/idle"]) == told[-1].metrics["pairs_won/idle"]
    recipe = roadtag.open_policy(folder / "last.onnx").recipe
    assert (recipe["steps"], recipe["scenario"]["max_cycles"]) == (10 * UPDATE, 40)


def test_a_seed_and_a_budget_in_steps_give_one_network(finished, tmp_path):
    roadtag.train(out=tmp_path, steps=10 * UPDATE, **TINY)
    ours, theirs = (load_checkpoint(each / "checkpoint.npz") for each in (tmp_path, finished[0]))
    assert all(
        weights.equal(theirs.state.network[name]) for name, weights in ours.state.network.items()
    )


def test_ctrl_c_saves_and_the_run_goes_on_from_its_weights(folder):
    def interrupt(status):
        raise KeyboardInterrupt

    before = load_checkpoint(folder / "checkpoint.npz")
    with pytest.raises(KeyboardInterrupt):
        roadtag.train(out=folder, steps=20 * UPDATE, progress=interrupt, **TINY)
    after = load_checkpoint(folder / "checkpoint.npz")
    assert after.record.steps == 11 * UPDATE
    before, after = before.state, after.state
    assert after.optimiser[0]["step"] == 22
    assert after.past[-1]["score.weight"].equal(before.past[-1]["score.weight"])
    moved = (after.network["context.weight"] - before.network["context.weight"]).abs().max()
    assert 0 < moved < 0.02


def test_two_workers_survive_a_kill_learn_and_report_exploitability(tmp_path):
    saving_often = (
        "import roadtag.cli, roadtag.training.run as r; r._SAVE_SECONDS = 1; roadtag.cli.main()"
    )
    command = [sys.executable, "-c", saving_often, "exploit", "potential", "--recipe", "r.yaml"]
    command += ["--workers", "2"]
    (tmp_path / "r.yaml").write_text("maps: [kotka, coquimbo]\ntest_pairs: 20\nagents: 1024\n")
    checkpoint = tmp_path / "response" / "checkpoint.npz"
    with subprocess.Popen([*command, "--steps", "3e7"], cwd=tmp_path) as first:
        while not checkpoint.exists() and first.poll() is None:
            time.sleep(0.1)
        first.kill()
    assert first.returncode == -signal.SIGKILL
    saved = load_checkpoint(checkpoint).record.steps
    steps = saved + 700_000
    second = subprocess.run(
        [*command, "--steps", str(steps)], cwd=tmp_path, capture_output=True, text=True
    )
    assert "Exploitability of potential: a best response" in second.stdout, second.stderr
    assert "M steps" in second.stderr
    assert 0 < saved < steps <= load_checkpoint(checkpoint).record.steps < steps + 33_000
    best = str(tmp_path / "response" / "best.onnx")
    results = roadtag.evaluate([best, "potential"], games=40)
    assert results.win_rate(best, "potential") >= 0.9


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*") if path.name != ".lock"}


def test_other_settings_are_refused_and_nothing_is_touched(folder):
    before = contents(folder)
    with pytest.raises(roadtag.SettingsError, match=r"gamma was 0\.97, and is now 0\.5; maps was"):
        roadtag.train(out=folder, **TINY | {"gamma": 0.5, "maps": "grid:9"})
    assert contents(folder) == before


def test_another_opponent_of_the_same_name_is_another_run(finished, tmp_path, monkeypatch):
    (tmp_path / "response").mkdir()
    monkeypatch.chdir(tmp_path / "response")
    victim = shutil.copy(finished[0] / "best.onnx", tmp_path)
    settings = TINY | {"opponents": victim, "steps": 1, "out": "."}
    assert roadtag.train(**settings).results.policies == ("best.onnx#2", "best.onnx")
    shutil.copy("last.onnx", victim)
    with pytest.raises(roadtag.SettingsError, match="opponent_hashes was"):
        roadtag.train(**settings)


def test_a_policy_without_a_checkpoint_is_not_overwritten(folder):
    (folder / "checkpoint.npz").unlink()
    with pytest.raises(roadtag.SettingsError, match="no checkpoint"):
        roadtag.train(out=folder, **TINY)


@pytest.mark.parametrize("updates", [10, 11])
def test_a_run_whose_best_file_was_moved_gets_a_new_one(folder, updates):
    saved = load_checkpoint(folder / "checkpoint.npz")
    saved.record.tests[0].win_rates["idle"] = 9.0  # No later test can beat it.
    save_checkpoint(folder / "checkpoint.npz", saved)
    (folder / "best.onnx").unlink()
    best = roadtag.train(out=folder, steps=updates * UPDATE, **TINY).best
    assert roadtag.open_policy(best).recipe["steps"] == updates * UPDATE


def test_tests_are_played_at_a_team_size_that_was_trained(tmp_path):
    class Headcount(kit.Part):
        def rule(self, games):
            games.score(games.alive)

    scenario = roadtag.load_scenario(max_cycles=1, parts=[Headcount])
    settings = TINY | {"scenario": scenario, "opponents": "idle", "team_sizes": 2, "steps": 1}
    games = roadtag.train(out=tmp_path, **settings).results.games
    assert {game.red_totals["points"] for game in games} == {2}


def test_two_runs_cannot_share_a_folder(folder):
    with FileLock(folder / ".lock"), pytest.raises(roadtag.SettingsError, match="Another run"):
        roadtag.train(out=folder, **TINY)


@pytest.mark.parametrize("damage", ["empty", "cut", "pickle", "newer"])
def test_a_bad_checkpoint_is_named(folder, damage):
    path = folder / "checkpoint.npz"
    if damage in ("empty", "cut"):
        path.write_bytes(path.read_bytes()[: 5000 * (damage == "cut")])
    else:
        np.savez(path, record='{"version": 3}' if damage == "newer" else np.array({}, object))
    with pytest.raises(roadtag.PolicyError, match="Upgrade" if damage == "newer" else "damaged"):
        roadtag.train(out=folder, **TINY)


def test_unlike_teams_both_learn_and_each_team_size_gets_its_share():
    def learners(**settings):
        recipe = load_recipe(maps="kotka", agents=60, **settings)
        scenario = recipe.training_scenario()
        training = TrainingEnvs(scenario, recipe, roadtag.batch_env(scenario).layout, 60, seed=0)
        return [(each.agents[-1], each.num_envs * len(each.agents)) for each in training.batches]

    assert learners(live_self_play=0.5) == [("red_4", 30), ("blue_4", 30)]
    assert learners(side="blue") == [("blue_4", 60)]
    assert learners() == [("red_4", 60)]
    assert learners(team_sizes=[3, 10]) == [("red_2", 30), ("red_9", 30)]
    assert learners(scenario=CONFIGS / "scenarios/night-raid.yaml") == [
        ("blue_5", 30),
        ("red_2", 30),
    ]


def test_a_scenarios_own_maps_and_team_spirit_hold():
    plain = load_recipe().training_scenario()
    assert (plain.map, plain.team_spirit) == ("train", 0)
    chosen = roadtag.load_scenario(map="la-serena")
    assert load_recipe(scenario=chosen).training_scenario().map == "la-serena"
    own = load_recipe(scenario=CONFIGS / "scenarios/many-cities.yaml").training_scenario()
    assert (len(own.map), own.team_spirit) == (6, 0.5)


def test_a_recipes_paths_start_from_its_folder_and_a_new_budget_replaces_its_own(tmp_path):
    path = tmp_path / "r.yaml"
    path.write_text("scenario: s.yaml\nmaps: a.osm\nopponents: [old.onnx, astar]\nsteps: 1e6\n")
    recipe = load_recipe(path, minutes=2)
    assert (recipe.scenario, recipe.maps) == (tmp_path / "s.yaml", (tmp_path / "a.osm",))
    assert recipe.opponents == {str(tmp_path / "old.onnx"): 1, "astar": 1}
    assert (recipe.minutes, recipe.steps) == (2, None)


@pytest.mark.parametrize("preset", ["ctf", "ctf-open", "siege"])
def test_the_shipped_policies_were_made_by_the_recipes_in_configs(preset):
    recipe = load_recipe(CONFIGS / f"train-{preset}.yaml")
    start = recipe.start_from and roadtag.open_policy(recipe.start_from)
    recipe = recipe.completed(start and defaults_from(start))
    made = roadtag.open_policy("ppo", preset).recipe
    assert made["steps"] == pytest.approx(recipe.steps, rel=0.01)
    assert made["start_from"] == (start and sha256(start.network.content).hexdigest()[:12])
    unlisted = {"scenario", "maps", "steps", "start_from"}
    plain = recipe.model_dump(mode="json", exclude=unlisted, exclude_none=True)
    assert {key: made[key] for key in plain} == plain


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"minute": 3}, "Did you mean 'minutes'"),
        ({"minutes": 1, "steps": 5}, "not both"),
        ({"minutes": 0}, "minutes: .* greater than 0"),
        ({"opponents": []}, "opponents: .* at least 1"),
        ({"opponents": [{"astar": 1}]}, "policy: weight"),
        ({"opponents": "a*"}, "Unknown policy"),
        ({"bonuses": {"defenses": 1}}, "Did you mean 'defences'"),
        ({"scenario": "navigate"}, "self_play would have no effect"),
        ({"scenario": "navigate", "opponents": {"idle": 2, "random": 1}}, "weights of opponents"),
        ({"early_bonuses": {}, "early_share": 0.5}, "early_share would have no effect"),
        ({"early_bonuses": {"progress": 1}, "early_share": 0}, "early_bonuses would have no"),
        ({"graph_nodes": 20}, "reads no graph"),
        ({"network": "recurrent", "keep": 0.5}, "every sample"),
        ({"side": "red", "live_self_play": 0.2}, "only one side"),
        ({"observe": ["self", "action_mask"]}, "moves or neighbours"),
        ({"observe": ["moves", "team", "action_mask"]}, "also needs to observe neighbours"),
        ({"start_from": "ppo", "width": 5}, "another shape"),
        ({"workers": 0}, "workers"),
        ({"batch_size": 5000}, "only 1,280 samples"),
        ({"device": "gpu"}, "Unknown device"),
        ({"agents": 100_000, "rollout": 1000}, "at most 10 million"),
    ],
)
def test_bad_settings_are_named(settings, message, tmp_path):
    with pytest.raises(roadtag.SettingsError, match=message):
        roadtag.train(out=tmp_path, **TINY | settings)
