"""What the benchmarks share: running a peer, and timing roadtag's interfaces."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import roadtag

HERE = Path(__file__).parent
PEER_PYTHON = HERE.parent / ".peers" / "bin" / "python"


def ask_peer(name: str, **job):
    """Run a script of peers/ in the peers' own environment."""
    if not PEER_PYTHON.exists():
        sys.exit("The peers are not installed. Run `make peers`.")
    command = [PEER_PYTHON, HERE / "peers" / f"{name}_peer.py"]
    done = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{name} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def as_gamms_job(env) -> dict:
    """The env's graph and homes."""
    return {"xy": env.map.xy.tolist(), "edges": env.map.edges.tolist(), "homes": env.homes}


def in_new_process(code: str, **environment) -> list[float]:
    """Run Python code that prints numbers. Returns them, then its peak memory in MB."""
    peak = "print(next(int(x.split()[1]) for x in open('/proc/self/status') if 'VmHWM' in x) / 1e3)"
    command = ["env", *(f"{k}={v}" for k, v in environment.items()), sys.executable, "-c"]
    output = subprocess.run([*command, f"{code}\n{peak}"], stdout=subprocess.PIPE, check=True)
    return [float(word) for word in output.stdout.split()]


def legal_actions(random: np.random.Generator, masks: np.ndarray) -> np.ndarray:
    """A uniform draw among each agent's legal actions."""
    return (random.random(masks.shape, np.float32) * masks).argmax(axis=-1)


def parallel_steps_a_second(env, seconds: float) -> float:
    """Whole games of random legal moves, resets included. The moves are drawn beforehand."""
    games = []
    for seed in range(20):
        env.reset(seed=seed)
        red, blue = (roadtag.player("random", env, team) for team in ("red", "blue"))
        games.append([])
        while env.agents:
            games[-1].append(red.act() | blue.act())
            env.step(games[-1][-1])
    steps, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        for seed, game in enumerate(games):
            env.reset(seed=seed)
            for actions in game:
                env.step(actions)
            steps += len(game)
    return steps / elapsed


def batch_agent_steps_a_second(batch, steps: int | None = None) -> float:
    """By default a whole game in every slot, with the reset that ends it. Only `step` is timed."""
    random, elapsed, steps = np.random.default_rng(0), 0.0, steps or batch.max_cycles
    _, masks = batch.reset()
    for _ in range(steps):
        actions = legal_actions(random, masks)
        start = time.perf_counter()
        masks = batch.step(actions).masks
        elapsed += time.perf_counter() - start
    return steps * actions.size / elapsed
