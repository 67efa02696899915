"""Leave the flags looking empty, and tag raiders from a side street.

A moving raider sees only a narrow wedge ahead, and takes the quickest way to a flag that looks
unguarded. Each agent learns that way, waits beside it, and steps out as the raider goes by.
"""

from collections import Counter


class Strategy:
    def __init__(self, depth=4):
        self.depth = depth  # The ambush is on a node at most this many steps from the flag.

    def reset(self, memory, random):
        self.traffic = {home: Counter() for home in memory.own_flags}
        self.last, self.posts = {}, {}

    def act(self, agents, memory, random):
        ways = []
        seen = {name: node for agent in agents for name, node in agent.opponents.items()}
        for name, node in seen.items():
            homes = [home for home in memory.own_flags if memory.distance(node, home) < 500]
            found = [memory.path(node, home) for home in homes]
            way = min(filter(None, found), key=len, default=[])
            if len(way) > 1:
                ways.append(way)
                if self.last.get(name) != node:
                    self.traffic[way[-1]].update(way[-1 - self.depth : -1])
                    self.posts[way[-1]] = self.hiding_place(way[-1], memory)
        self.last = seen
        return {agent.name: self.move(agent, ways, memory) for agent in agents}

    def hiding_place(self, home, memory):
        """Return the quiet node that is next to the most traffic."""
        traffic = self.traffic[home]
        beside = sorted({n for node in traffic for n in memory.exits(node)} - {home})
        quiet = [n for n in beside if traffic[n] < 0.2 * max(traffic.values())]
        return max(quiet, key=lambda n: sum(traffic[m] for m in memory.exits(n)), default=home)

    def move(self, agent, ways, memory):
        for way in sorted(ways, key=len):
            if len(way) > 2 and way[1] in agent.neighbours and memory.ground(way[1]) == 1:
                return way[1]
        post = self.posts.get(agent.home, agent.home)
        for way in ways:  # Head off a raider who comes by another street.
            if way[-1] == agent.home:
                path = memory.path(agent.node, way[-2])
                if path and len(path) == len(way) - 1:
                    post = way[-2]
        return (memory.path(agent.node, post) or [agent.node])[:2][-1]
