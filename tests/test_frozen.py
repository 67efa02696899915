"""What users have stored still opens, and each `-v0` game still goes as it did.

The files in stored/ are never rewritten. A change of rules or features makes a `-v1`.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import roadtag
from roadtag.games.presets import PRESETS

STORED = Path(__file__).parent / "stored"


def trajectory(preset):
    """Whole numbers are hashed. Floats may round otherwise elsewhere, so they are summed."""
    city = roadtag.Replay.load(STORED / "game-1.replay").map
    batch = roadtag.batch_env(
        preset, map=city, num_envs=8, seed=2027, max_cycles=90, record_games=range(8)
    )
    (_, masks), digest, sums = batch.reset(), hashlib.sha256(), np.zeros(batch.layout.size + 2)
    for turn in range(200):
        liking = np.arange(masks.size).reshape(masks.shape) * 7919 % (101 + turn) + 1
        step = batch.step((liking * masks).argmax(axis=-1))
        masks = step.masks
        nodes = [batch.replay(game).nodes[-1] for game in range(8)]
        digest.update(
            str(
                [np.array(each).tolist() for each in (nodes, masks, step.events, step.terminated)]
            ).encode()
        )
        sums += [
            *step.obs.sum(axis=(0, 1), dtype=float),
            abs(step.rewards).sum(),
            batch.state().sum(dtype=float),
        ]
    return {"course": digest.hexdigest()[:16], "sums": sums.round(2).tolist()}


@pytest.mark.parametrize("preset", PRESETS)
def test_a_seeded_trajectory(preset):
    frozen, now = (
        json.loads((STORED / "trajectories-v0.json").read_text())[preset],
        trajectory(preset),
    )
    assert now["course"] == frozen["course"]
    assert now["sums"] == pytest.approx(frozen["sums"], abs=0.1, rel=1e-5)


def test_policy_file_1_plays():
    file = roadtag.open_policy(STORED / "policy-1.onnx")
    assert (file.layout, file.recipe["width"]) == (roadtag.parallel_env(map="grid:3").layout, 4)
    totals = roadtag.play_game(STORED / "policy-1.onnx", "idle", map="grid:9").red_totals
    assert (totals["illegal_moves"], totals["captures"] > 0) == (0, True)


def test_checkpoint_1_goes_on_with_its_weights_and_its_settings(tmp_path):
    from roadtag.training.checkpoints import load_checkpoint

    shutil.copy(STORED / "checkpoint-1.npz", tmp_path / "checkpoint.npz")
    shutil.copy(STORED / "policy-1.onnx", tmp_path / "best.onnx")
    before, steps = load_checkpoint(tmp_path / "checkpoint.npz"), []
    settings = {"maps": "grid:9", "width": 4, "agents": 20, "rollout": 8, "self_play": 0.5}
    roadtag.train(out=tmp_path, steps=480, progress=lambda now: steps.append(now.steps), **settings)
    after = load_checkpoint(tmp_path / "checkpoint.npz")
    assert (steps, after.record.version, after.record.defaults["keep"]) == ([480], 2, 1)
    assert after.record.tests[0] == before.record.tests[0]
    assert after.state.optimiser[0]["step"] == before.state.optimiser[0]["step"] + 1
    for name, weights in before.state.network.items():
        assert (after.state.network[name] - weights).abs().max() < 0.01


def test_results_2_open_whole():
    results = roadtag.Results.load(STORED / "results-2.json")
    assert (results.policies, results.scenarios) == (("random", "idle"), ("siege", "navigate"))
    assert results.payoff("idle", scenario="navigate").mean == pytest.approx(-2)
    assert results.payoff("random", "idle").games == 2


def test_replay_2_opens_whole():
    replay = roadtag.Replay.load(STORED / "game-2.replay")
    assert repr(replay) == "<Replay of 20 steps on city:7: recon 2, recon 4>"
    assert [(kind.speed, kind.altitude, kind.agent_arc.miss) for kind in replay.units[2:5]] == [
        (40, 0, 0),
        (80, 0, 0.5),
        (100, 120, 0),
    ]
    assert replay.team_specs[1].radio == (1000, 0)
    assert (replay.on_node.sum(), replay.links.sum()) == (84, 404)
    city = replay.map
    arrays = replay.xy, replay.reached_xy, city.lengths, city.speed_limits, city.road_classes
    sums = [164173.4, 155238.181, 29280.82, 14140, 1646]
    assert [each.sum() for each in arrays] == pytest.approx(sums, abs=0.001)
    assert city.building_heights.tolist() == [12.5, 31]
    assert {"radio", "units", "flashes"} <= {layer.name for layer in replay.scene()}
    assert replay.scene(viewer="blue", size=(320, 240)).picture(9.5).std() > 0
