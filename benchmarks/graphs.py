"""What `graphs(nodes=32)` costs at 10 v 10, beside a step and beside networkx.

python benchmarks/graphs.py [MAP...]
"""

import statistics
import sys
import time
from pathlib import Path

import networkx as nx
import numpy as np
from measure import legal_actions

import roadtag

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from graph_reference import known_graph, nearest_part

GAMES, AGENTS, NODES, STEPS = 256, 20, 32, 500


def with_networkx(batch, known: dict) -> float:
    """The seconds for each agent of game 0, to sense, remember, search and fill the arrays."""
    start, city = time.perf_counter(), batch.maps[0]
    for team, members in batch.teams.items():
        readings = [batch.sense(0, agent) for agent in members]
        roads = known_graph(known[team], readings) if len(known) == 2 else known["all"]
        for reading in readings:
            hops, edges = nearest_part(roads, city, reading.node, NODES)
            slots = {node: slot for slot, node in enumerate(hops)}
            np.array([[slots[source], slots[target]] for source, target in edges])
            np.column_stack([city.xy[list(hops)] - city.xy[reading.node], list(hops.values())])
    return (time.perf_counter() - start) / AGENTS


def row(preset: str, city) -> str:
    batch = roadtag.batch_env(preset, map=city, team_size=10, num_envs=GAMES, seed=0)
    random, masks = np.random.default_rng(0), batch.reset()[1]
    known = {team: nx.DiGraph() for team in batch.teams}
    known = {"all": city.to_networkx()} if batch.scenario.roads_known else known
    steps, graphs, slow = [], [], []
    for _ in range(STEPS - 1):
        actions, start = legal_actions(random, masks), time.perf_counter()
        masks, middle = batch.step(actions).masks, time.perf_counter()
        batch.graphs(nodes=NODES)
        graphs.append((time.perf_counter() - middle) / (GAMES * AGENTS))
        steps.append((middle - start) / (GAMES * AGENTS))
        slow.append(with_networkx(batch, known))
    step, graph, reference = map(statistics.median, (steps, graphs, slow))
    return (
        f"| {city.name} | {city.num_nodes:,} | `{preset}` | {graph * 1e6:.2f} | {graph / step:.1f} "
        f"| {reference / graph:.0f} |"
    )


def main(*sources: str) -> None:
    print("| Map | Nodes | Game | µs a graph | In steps | Times faster than networkx |")
    print("|---" * 6 + "|")
    for city in map(roadtag.load_map, sources or ["la-serena"]):
        for preset in ("ctf", "ctf-open"):
            print(row(preset, city))


if __name__ == "__main__":
    main(*sys.argv[1:])
