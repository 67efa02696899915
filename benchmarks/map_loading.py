"""How quickly maps load beside GAMMS's loader, and what a large map costs to play on.

    python benchmarks/map_loading.py LARGE.osm.pbf [OTHER.osm.pbf ...]

Each other file is written out as XML, which both loaders then read, after their imports.
"""

import sys
import tempfile
import timeit
from pathlib import Path

import osmium
from measure import ask_peer, in_new_process, parallel_steps_a_second

import roadtag

TIMED = (
    "import time, roadtag\n{}\nstart = time.perf_counter()\n{}\nprint(time.perf_counter() - start)"
)


def beside_gamms(path: Path, folder: str) -> str:
    xml = path
    if path.suffix != ".osm":
        xml = Path(folder, f"{path.name.split('.')[0]}.osm")
        with osmium.SimpleWriter(xml) as writer:
            osmium.apply(path, writer)
    ours = min(timeit.repeat(lambda: roadtag.load_map(xml, cache=False), number=1, repeat=2))
    theirs = ask_peer("gamms", task="load_seconds", path=str(xml))
    peer = "refuses it | " if isinstance(theirs, str) else f"{theirs:.1f} s | {theirs / ours:.0f}"
    return f"| {xml.stem} | {ours:.2f} s | {peer} |"


def large_map(path: str, resolution: int) -> None:
    load = f"city = roadtag.load_map({path!r}, resolution={resolution}"
    rates = []
    for source in (path, "la-serena"):
        env = roadtag.parallel_env(
            map=source, map_settings={"resolution": resolution}, team_size=10
        )
        rates.append(parallel_steps_a_second(env, seconds=2))
    built, peak = in_new_process(TIMED.format("", f"{load}, cache=False)"))
    opened, _ = in_new_process(TIMED.format("", f"{load})"))
    ready, _ = in_new_process(TIMED.format("", f"{load}); roadtag.parallel_env(map=city).reset()"))
    print(
        f"| {resolution} | {roadtag.load_map(path, resolution=resolution).num_nodes:,} "
        f"| {built:.1f} s | {peak:.0f} MB | {opened * 1000:.0f} ms | {ready:.1f} s "
        f"| {1e6 / rates[0]:.0f} µs | {rates[1] / rates[0]:.2f} |"
    )


if __name__ == "__main__":
    print(
        "| Resolution | Nodes | Build | Peak memory | Cached | Env ready | Step | To default map |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for metres in (100, 10):
        large_map(sys.argv[1], metres)
    print("\n| File | roadtag | GAMMS | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        for name in sys.argv[2:]:
            print(beside_gamms(Path(name), temporary), flush=True)
