"""A short use of the core dependencies, for `make test-lowest`. It needs no torch or pytest."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ["SDL_VIDEODRIVER"] = "dummy"

import gymnasium
import numpy as np

import roadtag

TINY = {"map": "kotka", "team_size": 2, "max_cycles": 5}


def test_an_env_steps_on_a_bundled_map():
    env = roadtag.env(**TINY)
    env.reset(seed=0)
    for _ in env.agent_iter():
        env.step(None if env.last()[3] else 1)
    assert (env.steps, env.positions != env.homes) == (5, True)
    envs = gymnasium.make_vec("roadtag/ctf-team-v0", 2, opponent="random", **TINY)
    masks = envs.reset(seed=0)[1]["action_mask"]
    assert envs.step(envs.action_space.sample(masks))[0] in envs.observation_space


def test_a_game_is_played():
    totals = roadtag.play_game("random", "idle", **TINY).red_totals
    assert totals["illegal_moves"] == 0


def test_policy_files_run():
    for path in sorted((Path(__file__).parent / "stored").glob("*.onnx")):
        file = roadtag.open_policy(path)
        assert np.isfinite(file.logits(np.full((2, file.layout.size), 0.25, np.float32))).all()


def test_the_command_line_starts():
    command = [sys.executable, "-m", "roadtag", "evaluate", "--help"]
    assert "--games" in subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_a_city_is_built_saved_and_loaded():
    city = roadtag.city_map(1)
    with tempfile.TemporaryDirectory() as folder:
        city.save(path := Path(folder, "city.roadmap"))
        assert roadtag.load_map(path).digest == roadtag.load_map("city:1").digest


if __name__ == "__main__":
    for name, test in list(globals().items()):
        if name.startswith("test_"):
            test()
            print(name, "passed", flush=True)
