"""Snatch a small lead, and then shut up shop.

A win by one point is a win, but the network is trained on points and keeps taking risks. The team
raids carefully until it leads, and then every agent goes home and blocks the ways into its flag.
"""


class Strategy:
    def __init__(self, lead=3):
        self.lead = lead

    def reset(self, memory, random):
        self.alarm, self.sighted, self.went = {}, {}, {}

    def act(self, agents, memory, random):
        seen = sorted({node for agent in agents for node in agent.opponents.values()})
        self.sighted = {n: step for n, step in self.sighted.items() if memory.step - step < 3}
        self.sighted |= dict.fromkeys(seen, memory.step)
        for agent in agents:  # A raider who has been tagged stays at home for a while.
            if self.went.get(agent.name, agent.node) not in (agent.node, *memory.flags):
                self.alarm[agent.name] = memory.step + 100
        self.went = {agent.name: self.move(agent, seen, memory, random) for agent in agents}
        return self.went

    def move(self, agent, seen, memory, random):
        ways = [memory.path(n, agent.home) for n in seen if memory.distance(n, agent.home) < 350]
        for way in sorted(filter(None, ways), key=len):
            self.alarm[agent.name] = max(memory.step + 30, self.alarm.get(agent.name, 0))
            ours = [node for node in agent.neighbours if memory.ground(node) == 1]
            if way[0] in ours and len(way) > 2 and random.random() < 0.5:
                return way[0]  # Lunge at a raider who waits next to us.
            entries = [n for n in ours if n in memory.exits(way[0]) and n in memory.exits(way[-1])]
            if entries:
                return agent.node if agent.node in entries else random.choice(entries)
        ahead = memory.score - memory.opponent_score >= self.lead
        if ahead or self.alarm.get(agent.name, 0) > memory.step:
            return (memory.path(agent.node, agent.home) or [agent.node])[:2][-1]
        reach = {n for node in self.sighted for n in (node, *memory.exits(node))}
        risky = {n for n in reach if memory.ground(n) == -1 and n not in memory.flags}
        return min(agent.neighbours, key=lambda n: (n in risky, memory.way_left(n)))
