"""Check the three sensors against GAMMS's, reading by reading. Exits with 1 on any difference.

    python benchmarks/sensors_match_gamms.py [MAP]

`astar` plays `potential`, and GAMMS's agents are put through the same moves.
"""

import math
import sys

from measure import as_gamms_job, ask_peer

import roadtag

# The map's one-way streets, the sensors' range and field of view, and steps of 20 readings each.
CASES = [(False, 250, 1.0, 500), (True, 400, math.pi / 2, 50), (True, 150, math.tau, 50)]


def compare(source: str, one_way: bool, reach: float, fov: float, steps: int) -> int:
    arc = {"range": reach, "fov": fov}
    roads = {"bidirectional": not one_way}
    env = roadtag.parallel_env(
        map=source, map_settings=roads, team_size=10, arc_map=arc, agent_arc=arc
    )
    env.reset(seed=0)
    players = [roadtag.player("astar", env, "red"), roadtag.player("potential", env, "blue")]
    frames, ours = [], []
    for _ in range(steps):
        before, actions = env.positions, players[0].act() | players[1].act()
        env.step(actions)
        # An agent that was sent home has no heading, as has one in GAMMS that stayed.
        state = env.engine.world.state.agents[0]
        walked = state["pose"] != env.engine.spec.packed_maps.nodes["stay"][state["node"]]
        frames.append(
            {
                agent: (before[agent] if moved else node, node)
                for (agent, node), moved in zip(env.positions.items(), walked, strict=True)
            }
        )
        for reading in map(env.sense, env.possible_agents):
            edges = sorted(map(list, reading.edges))
            ours.append([sorted(reading.neighbours), reading.nodes, edges, reading.agents])
    sensors = {"sensor_range": reach, "fov": fov}
    theirs = ask_peer("gamms", task="readings", sensors=sensors, frames=frames, **as_gamms_job(env))
    different = sum(one != other for one, other in zip(ours, theirs, strict=True))
    print(
        f"{env.map.name}, {reach} m, {fov:.2f} rad, {'one' if one_way else 'two'}-way: "
        f"{different} of {len(ours):,} readings differ; "
        f"{sum(bool(reading[3]) for reading in ours):,} hold another agent"
    )
    return different


if __name__ == "__main__":
    source = sys.argv[1] if len(sys.argv) > 1 else "la-serena"
    sys.exit(sum(compare(source, *case) for case in CASES) > 0)
