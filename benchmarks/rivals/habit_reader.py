"""Learn the opponents' habits during the game, and step where they are about to step.

A network with no memory tends to do the same thing each time that it is in the same position.
Guards count its moves, use the counts to follow raiders who slip out of view, and never attack.
"""

from collections import Counter, defaultdict


class Strategy:
    def reset(self, memory, random):
        self.habits = defaultdict(Counter)  # (their node, our nearest node) -> where they went
        self.beliefs, self.positions = {}, {}

    def guess(self, position, memory):
        """Return the chance of each next node: by habit, or else the quickest way to a flag."""
        node, guard = position
        flag = min(memory.own_flags, key=lambda home: memory.distance(node, home))
        hops = {n: len(memory.path(n, flag) or range(9)) for n in (node, *memory.exits(node))}
        prior = {n: 0.15 ** (hops[n] - hops[node]) * (0.05 if n == guard else 1) for n in hops}
        total = sum(prior.values())
        counts = self.habits[position] + Counter({n: p / total for n, p in prior.items()})
        return {n: count / counts.total() for n, count in counts.items()}

    def act(self, agents, memory, random):
        seen = {name: node for agent in agents for name, node in agent.opponents.items()}
        empty = {node for agent in agents for node in agent.nodes} | set(memory.own_flags)
        for name, position in self.positions.items():
            if name in seen:
                self.habits[position][seen[name]] += 1
        beliefs = {
            name: {n: p for n, p in belief.items() if n not in empty and p > 0.03}
            for name, belief in self.beliefs.items()
        } | {name: {node: 1} for name, node in seen.items()}
        self.beliefs, self.positions, flow = defaultdict(Counter), {}, Counter()
        for name, belief in beliefs.items():
            for node, chance in belief.items():
                if min(memory.distance(node, home) for home in memory.own_flags) < 300:
                    guard = min(memory.teammates.values(), key=lambda n: memory.distance(node, n))
                    if name in seen:
                        self.positions[name] = node, guard
                    for to, share in self.guess((node, guard), memory).items():
                        self.beliefs[name][to] += chance * share
                        flow[node, to] += chance * share
        return {agent.name: self.move(agent, flow, memory) for agent in agents}

    def move(self, agent, flow, memory):
        def worth(node):
            total = -0.02 * len(memory.path(node, agent.home) or range(9))
            for (start, end), chance in flow.items():
                if memory.distance(start, agent.home) < 300 and end != agent.home:
                    if end == node or (end, start) == (agent.node, node):
                        total += chance * memory.ground(node)
                    elif len(way := memory.path(end, agent.home) or []) > 2:
                        block = memory.path(node, way[-2]) or way  # Can we still cut it off?
                        total += 0.6 * chance * (len(block) < len(way))
            return total

        return max(agent.neighbours, key=worth)
