"""Small maps and shortcuts for the tests."""

import itertools

import networkx as nx
import numpy as np

import roadtag

PRESETS = ["ctf", "ctf-open", "tutorial"]
OTHER_GAMES = ["siege", "siege-sight", "navigate", "forage"]


def graph_of(points, edges, directed=False):
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_nodes_from((n, {"x": float(x), "y": float(y)}) for n, (x, y) in enumerate(points))
    graph.add_edges_from(edges)
    return graph


def street(length):
    """Nodes 100 m apart from west to east."""
    points = [(100 * node, 0) for node in range(length)]
    return roadtag.RoadMap.from_networkx(graph_of(points, itertools.pairwise(range(length))))


def random_graph(random, size, on_lattice, extra_edges):
    """Strongly connected, with one-way edges. A lattice brings ties and nodes on one spot."""
    side = int(np.sqrt(size)) + 2
    points = 100 * (
        random.integers(side, size=(size, 2)) if on_lattice else random.uniform(0, side, (size, 2))
    )
    ring = random.permutation(size).tolist()
    edges = list(zip(ring, ring[1:] + ring[:1], strict=True))
    edges += [tuple(pair) for pair in random.integers(size, size=(extra_edges, 2)).tolist()]
    edges += [(target, source) for source, target in edges if random.random() < 0.7]
    return graph_of(points, edges, directed=True)


def go(env, **targets):
    """Step with these agents moving to these nodes, and the rest staying."""
    actions = dict.fromkeys(env.agents, 0)
    for agent, node in targets.items():
        actions[agent] = env.sense(agent).neighbours.index(node)
    return env.step(actions)


def legal_actions(random, masks):
    return (random.random(masks.shape[:-1]) * masks.sum(axis=-1)).astype(int)


def wander(env, random, steps):
    """Play random legal moves, and return what the last step did."""
    result = None
    for _ in range(steps):
        exits = {agent: len(env.sense(agent).neighbours) for agent in env.agents}
        result = env.step({agent: int(random.integers(count)) for agent, count in exits.items()})
    return result


def played_out(preset, *policies, games=100, watch=lambda batch, players: None, **settings):
    """A batch at its end. `watch` is called once the players have chosen each step's actions."""
    batch = roadtag.batch_env(preset, num_envs=games, seed=0, autoreset="off", **settings)
    batch.reset()
    players = [
        roadtag.player(p, batch, team) for p, team in zip(policies, batch.teams, strict=True)
    ]
    while True:
        actions = np.hstack([each.act_batch() for each in players])
        watch(batch, players)
        step = batch.step(actions)
        if (step.terminated | step.truncated).all():
            return batch, step


def stacked(observations):
    return np.stack(list(observations.values()))
