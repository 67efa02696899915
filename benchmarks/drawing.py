"""Frames a second beside GAMMS, panning, the cost of recording, and the size of files.

python benchmarks/drawing.py [MAP...]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from measure import as_gamms_job, ask_peer, batch_agent_steps_a_second, parallel_steps_a_second

import roadtag

ROUNDS, PEER_FRAMES = 3, 16
NOT_IN_GAMMS = "territories", "flags", "paths", "trails", "flashes"


def frames_a_second(city, hidden=()) -> tuple[float, dict]:
    """Of `env.render()` over a game of 10 v 10; and GAMMS's job."""
    env = roadtag.parallel_env(map=city, team_size=10, render_mode="rgb_array")
    env.reset(seed=0)
    red, blue = (roadtag.player("astar", env, team) for team in ("red", "blue"))
    red.act()
    env.scene.hide(*hidden)
    job, elapsed = as_gamms_job(env), 0.0
    env.render()
    while env.agents:
        env.step(red.act() | blue.act())
        start = time.perf_counter()
        env.render()
        elapsed += time.perf_counter() - start
    job["nodes"] = env.replay().nodes[100 : 100 + PEER_FRAMES].tolist()
    job["metres_across"] = env.scene.size[0] / env.scene.camera.scale
    return env.steps / elapsed, job


def panning_frames_a_second(replay) -> float:
    """The slowest of several zooms, with the camera moving in every frame and agents gliding."""
    scene, rates = replay.scene(), []
    for zoom in (1, 2, 4, 8, 16, 64):
        scene.camera = None
        scene.camera = scene.camera.zoomed(zoom, (640, 360))
        scene.picture(100)
        start = time.perf_counter()
        for frame in range(30):
            scene.camera = scene.camera.panned(5, 3)
            scene.picture(100 + frame / 10)
        rates.append(30 / (time.perf_counter() - start))
    return min(rates)


def recording_cost(rate, make) -> str:
    plain, recorded = make(False), make(True)
    return f"{statistics.median(rate(plain) / rate(recorded) - 1 for _ in range(ROUNDS)):+.1%}"


def kilobytes(replay, ending: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        replay.save(path := Path(folder, f"game{ending}"))
        return f"{path.stat().st_size / 1000:,.0f} kB"


def main(*sources: str) -> None:
    print("| Map | All layers | GAMMS's scene | GAMMS | Ratio | Panning | Replay | Page |")
    print("|---" * 8 + "|")
    for city in map(roadtag.load_map, sources or ["la-serena"]):
        rounds = []
        for _ in range(ROUNDS):
            ours, job = frames_a_second(city, NOT_IN_GAMMS)
            theirs = ask_peer("gamms", task="frame_rate", **job)
            rounds.append((frames_a_second(city)[0], ours, theirs, ours / theirs))
        whole, ours, theirs, ratio = map(statistics.median, zip(*rounds, strict=True))
        replay = roadtag.record_game("astar", "astar", map=city, team_size=10)
        print(
            f"| {city.name} | {whole:,.0f} | {ours:,.0f} | {theirs:,.0f} | {ratio:.1f} "
            f"| {panning_frames_a_second(replay):.0f} "
            f"| {kilobytes(replay, '.replay')} | {kilobytes(replay, '.html')} |"
        )
    single = recording_cost(
        lambda env: parallel_steps_a_second(env, 0.5),
        lambda record: roadtag.parallel_env(team_size=10, record=record),
    )
    batch = recording_cost(
        batch_agent_steps_a_second,
        lambda record: roadtag.batch_env(
            team_size=10, num_envs=256, seed=0, record_games=range(256) if record else None
        ),
    )
    print(f"\nRecording: {single} on a parallel step, {batch} on a batch with all 256 recorded.")


if __name__ == "__main__":
    main(*sys.argv[1:])
