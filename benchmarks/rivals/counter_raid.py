"""Guard at home, and strike only at flags that have been left empty.

The network's raiders leave their own flags empty, and go back to the same targets again and again.
Agents who are being raided stay to tag, and the rest go to the nearest flag with no known guard.
"""


class Strategy:
    def __init__(self, patience=40):
        self.patience = patience  # An agent guards for this many steps after seeing a raider.

    def reset(self, memory, random):
        self.guarded, self.alarm, self.sighted, self.steps = {}, {}, {}, {}

    def act(self, agents, memory, random):
        self.sighted = {n: step for n, step in self.sighted.items() if memory.step - step < 3}
        self.sighted |= {n: memory.step for agent in agents for n in agent.opponents.values()}
        seen = [node for node, step in self.sighted.items() if step == memory.step]
        for node in seen:
            flag = min(memory.flags, key=lambda f: memory.distance(node, f))
            if memory.distance(node, flag) < 150:
                self.guarded[flag] = memory.step + 80
        return {agent.name: self.move(agent, seen, memory, random) for agent in agents}

    def move(self, agent, seen, memory, random):
        ways = [memory.path(n, agent.home) for n in seen if memory.distance(n, agent.home) < 350]
        for way in sorted(filter(None, ways), key=len):
            self.alarm[agent.name] = memory.step + self.patience
            if len(way) > 2 and way[1] in agent.neighbours and memory.ground(way[1]) == 1:
                return way[1]
        empty = [flag for flag in memory.flags if self.guarded.get(flag, 0) <= memory.step]
        if not empty or self.alarm.get(agent.name, 8) > memory.step:
            return (memory.path(agent.node, agent.home) or [agent.node])[:2][-1]
        target = min(empty, key=lambda flag: memory.distance(agent.node, flag))
        risky = {n for node in self.sighted for n in (node, *memory.exits(node))}

        def steps(node):  # A guess at the way left, which is corrected as we walk.
            return self.steps.get((target, node), memory.distance(node, target) / 45)

        def rank(node):
            danger = node in risky and memory.ground(node) == -1
            return node not in memory.flags, danger, steps(node) + random.random() / 2

        self.steps[target, agent.node] = 1 + min(map(steps, agent.neighbours[1:]))
        return min(agent.neighbours[1:], key=rank)
