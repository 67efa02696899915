"""GAMMS's side of the benchmarks. Runs in the peers' environment: JSON in, JSON out."""

import json
import math
import os
import random
import runpy
import sys
import time

import gamms
import gamms.osm
import networkx as nx
from gamms.typing import AgentType, SensorType

DOWN = math.sqrt(0.5), 0.0, math.sqrt(0.5), 0.0  # Its cameras look level unless they are turned.
DIRECTIONS = [(math.cos(math.tau * n / 8), math.sin(math.tau * n / 8), 0.0) for n in range(8)]


def context(job: dict, sensors: dict, **options):
    """The job's graph in GAMMS's faster store, and an agent with three sensors on each home."""
    graph = nx.DiGraph()
    graph.add_nodes_from((node, {"x": x, "y": y}) for node, (x, y) in enumerate(job["xy"]))
    graph.add_edges_from((*edge, {"id": number}) for number, edge in enumerate(job["edges"]))
    options = {"graph_engine": gamms.graph.Engine.SQLITE} | options
    ctx = gamms.create_context(logger_config={"level": "ERROR"}, **options)
    ctx.graph.attach_networkx_graph(graph)
    kinds = {"neigh": SensorType.NEIGHBOR, "map": SensorType.ARC, "agent": SensorType.AGENT_ARC}
    for number, (name, home) in enumerate(job["homes"].items()):
        agent = ctx.agent.create_agent(name, start_node_id=home)
        for key, kind in kinds.items():
            sensor = f"{key}_{number}"
            agent.register_sensor(sensor, ctx.sensor.create_sensor(sensor, kind, **sensors))
    return ctx


def step_rate(job: dict) -> float:
    """Steps a second of sensing and moving at random. It is not charged for any game rules."""
    ctx = context(job, {"sensor_range": 250, "fov": 1.0})
    choose = random.Random(0).choice

    def step() -> None:
        for number, agent in enumerate(ctx.agent.create_iter()):
            state = agent.get_state()
            state["action"] = choose(state["sensor"][f"neigh_{number}"][1])
        for agent in ctx.agent.create_iter():
            agent.set_state()

    return calls_a_second(step, job["seconds"])


def calls_a_second(step, seconds: float) -> float:
    step()
    steps, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        step()
        steps += 1
    return steps / elapsed


def add_drone(ctx, job: dict, name: str, home: int):
    """An aerial agent above its home, with a camera for roads and one for agents."""
    drone = ctx.agent.create_agent(
        name, start_node_id=home, type=AgentType.AERIAL, speed=job["speed"]
    )
    drone.position = (*drone.position[:2], job["altitude"])
    for key, kind in {"map": SensorType.AERIAL, "agent": SensorType.AERIAL_AGENT}.items():
        camera = ctx.sensor.create_sensor(f"{key}_{name}", kind, quat=DOWN, **job["camera"])
        drone.register_sensor(key, camera)
    return drone


def mixed_rate(job: dict) -> float:
    """`step_rate` with scouts and drones. GAMMS has no travel time and no radio, so its vehicles
    cross an edge in each step, and it is not charged for either."""
    ctx = context(job, {"sensor_range": 250, "fov": 1.0})
    vehicles, choose = list(ctx.agent.create_iter()), random.Random(0).choice
    for name, metres in job["scouts"].items():
        ctx.sensor.get_sensor(f"agent_{list(job['homes']).index(name)}").range = metres
    drones = [add_drone(ctx, job, *each) for each in job["drones"].items()]
    (west, east), (south, north) = ((min(axis), max(axis)) for axis in zip(*job["xy"], strict=True))

    def flights(x: float, y: float, speed: float) -> list:
        """Those that stay over the map, as roadtag's must."""
        return [
            way
            for way in DIRECTIONS
            if west <= x + speed * way[0] <= east and south <= y + speed * way[1] <= north
        ]

    def step() -> None:
        for number, agent in enumerate(vehicles):
            state = agent.get_state()
            state["action"] = choose(state["sensor"][f"neigh_{number}"][1])
        for drone in drones:
            drone.get_state()["action"] = choose(flights(*drone.position[:2], drone.speed))
        for agent in ctx.agent.create_iter():
            agent.set_state()

    return calls_a_second(step, job["seconds"])


def strategy_rate(job: dict) -> float:
    """Steps a second with both teams played by a file's strategy. Again it gets the rules free."""
    homes = {f"agent_{number}": home for number, home in enumerate(job["homes"].values())}
    ctx = context(job | {"homes": homes}, {"sensor_range": 250, "fov": 1.0})
    half, node = len(homes) // 2, ctx.graph.graph.get_node
    teams = list(homes)[:half], list(homes)[half:]
    for (ours, theirs), grounds in ((teams, job["grounds"]), (teams[::-1], job["grounds"][::-1])):
        flags = {homes[name]: node(homes[name]) for name in theirs}
        strategies = runpy.run_path(job["file"])["mapper"](ours, *map(set, grounds), flags)
        for name, strategy in strategies.items():
            ctx.agent.get_agent(name).register_strategy(strategy)
    steps, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < job["seconds"]:
        states = [(agent, agent.get_state()) for agent in ctx.agent.create_iter()]
        for agent, state in states:
            agent.strategy(state)
        for agent, _ in states:
            agent.set_state()
        steps += 1
    return steps / elapsed


def frame_rate(job: dict) -> float:
    """Frames a second at 1280 x 720 of the roads, the agents and what their sensors see, with the
    faster of its two stores. Sensing and moving are not timed."""
    os.environ["SDL_VIDEODRIVER"] = "dummy"
    return max(_frame_rate(job, store) for store in gamms.graph.Engine)


def _frame_rate(job: dict, store) -> float:
    sensors = {"sensor_range": 250, "fov": 1.0}
    ctx = context(job, sensors, graph_engine=store, vis_engine=gamms.visual.Engine.PYGAME)
    ctx.visual.set_graph_visual()
    camera = ctx.visual._render_manager
    camera.camera_size = job["metres_across"] / 2
    for number, name in enumerate(job["homes"]):
        ctx.visual.set_agent_visual(name)
        for key in ("neigh", "map", "agent"):
            ctx.visual.set_sensor_visual(f"{key}_{number}")
    times = []
    for nodes in job["nodes"]:
        for agent, node in zip(ctx.agent.create_iter(), nodes, strict=True):
            agent.prev_node_id, agent.current_node_id = agent.current_node_id, node
        for agent in ctx.agent.create_iter():
            agent.get_state()
        start = time.perf_counter()
        ctx.visual.handle_single_draw()
        times.append(time.perf_counter() - start)
    return len(times[2:]) / sum(times[2:])  # The first fill its caches, and have no headings.


def readings(job: dict) -> list:
    """What each agent senses in each frame, a frame giving everyone's previous and present node."""
    ctx = context(job, job["sensors"])
    sensed = []
    for frame in job["frames"]:
        for name, (previous, present) in frame.items():
            agent = ctx.agent.get_agent(name)
            agent.prev_node_id, agent.current_node_id = previous, present
        for name in frame:
            sensors = ctx.agent.get_agent(name).get_state()["sensor"]
            data = {key.split("_")[0]: value for key, (_, value) in sensors.items()}
            edges = sorted([edge.source, edge.target] for edge in data["map"]["edges"])
            sensed.append(
                [sorted(data["neigh"]), sorted(data["map"]["nodes"]), edges, data["agent"]]
            )
    return sensed


def camera_readings(job: dict) -> list:
    """The nodes that a drone sees from above each place."""
    drone, sensed = add_drone(context(job | {"homes": {}}, {}), job, "drone", 0), []
    for place in job["places"]:
        drone.position = (*place, job["altitude"])
        sensed.append(sorted(drone.get_state()["sensor"]["map"][1]["nodes"]))
    return sensed


def load_seconds(job: dict) -> float | str:
    """The best of two timings of its XML loader, or why it failed."""
    times = []
    for _ in range(2):
        start = time.perf_counter()
        try:
            gamms.osm.graph_from_xml(job["path"], resolution=100)
        except ValueError as error:
            return str(error)
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    request = json.load(sys.stdin)
    tasks = (
        step_rate,
        mixed_rate,
        strategy_rate,
        frame_rate,
        readings,
        camera_readings,
        load_seconds,
    )
    print(json.dumps({each.__name__: each for each in tasks}[request["task"]](request)))
