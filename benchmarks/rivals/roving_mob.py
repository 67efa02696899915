"""Mass the whole team on one flag, and move on as soon as it is defended.

A guard can block only one way in, so the mob avoids its reach until three can rush in together.
Tags at a flag send the mob on to another, where it hopes to arrive before the guards do.
"""

from collections import Counter


class Strategy:
    def __init__(self, grudge=8):
        self.grudge = grudge  # Each tag at a flag makes it seem this many steps further away.

    def reset(self, memory, random):
        self.heat, self.steps, self.went, self.sighted = Counter(), {}, {}, {}

    def act(self, agents, memory, random):
        for flag in self.heat:
            self.heat[flag] *= 0.99
        for agent in agents:
            node = self.went.get(agent.name, agent.node)
            if node != agent.node and node not in memory.flags:
                self.heat[min(memory.flags, key=lambda f: memory.distance(node, f))] += 1

        def cost(flag):
            rate = sum(60 / (60 + memory.distance(agent.home, flag)) for agent in agents)
            return len(agents) / rate + self.grudge * self.heat[flag]

        def steps(node):  # A guess at the way left, which is corrected as we walk.
            return self.steps.get((target, node), memory.distance(node, target) / 45)

        target = min(memory.flags, key=cost)
        self.sighted = {n: step for n, step in self.sighted.items() if memory.step - step < 3}
        self.sighted |= {n: memory.step for agent in agents for n in agent.opponents.values()}
        reach = {n for node in self.sighted for n in (node, *memory.exits(node))} - set(
            memory.flags
        )
        reach = {node for node in reach if memory.ground(node) == -1}
        rush = sum(any(n in reach for n in a.neighbours) for a in agents) > 2
        self.went = {}
        for agent in agents:
            self.steps[target, agent.node] = 1 + min(map(steps, agent.neighbours[1:]))
            barred = {*self.sighted, *self.went.values()} & reach if rush else reach

            def rank(node, barred=barred):
                return node not in memory.flags, node in barred, steps(node) + random.random() / 2

            self.went[agent.name] = min(agent.neighbours[1:], key=rank)
        return self.went
