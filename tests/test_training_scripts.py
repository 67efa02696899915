"""Each script in training/ runs, and writes a policy file that plays."""

import runpy
import sys
from pathlib import Path

import pytest
import ray
from in_process_rllib import InProcessAlgorithm
from ray.rllib.algorithms.ppo import PPOConfig

import roadtag

SCRIPTS = sorted((Path(__file__).parent.parent / "training").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_script(script, tmp_path, monkeypatch):
    out, addresses = tmp_path / "team.onnx", []
    cluster = ["--address", "127.0.0.1:6379"] * ("rllib" in script.name)
    monkeypatch.setattr(ray, "init", lambda address: addresses.append(address))
    monkeypatch.setattr(PPOConfig, "build_algo", lambda config: InProcessAlgorithm(config))
    monkeypatch.setattr(sys, "argv", [script.name, "--steps", "1", "--out", str(out), *cluster])
    runpy.run_path(str(script), run_name="__main__")
    assert addresses == cluster[1:]
    assert roadtag.open_policy(out).recipe["steps"] >= 5000
    results = roadtag.evaluate([out, "idle"], games=2, max_cycles=20)
    assert [game.red_totals["illegal_moves"] for game in results.games] == [0, 0]
