"""A class that plans for the whole team. Each game gets a new object.

roadtag evaluate policies/squad.py:Squad policies/squad.py:Squad:guards=0
"""


class Squad:
    """Some agents stay on their own ground and go for intruders; the rest raid."""

    def __init__(self, guards=1):
        self.guards = guards

    def reset(self, memory, random):
        """Called before each game's first step."""
        self.replans = 0  # If a team counts these, the results show them.
        # Opponents make for the nearest flag, so guard the homes that lie nearest to theirs.
        self.exposure = {
            home: min(memory.distance(home, flag) for flag in memory.flags)
            for home in memory.own_flags
        }

    def act(self, agents, memory, random):
        """Returns a neighbouring node for each agent, by name."""
        by_exposure = sorted(agents, key=lambda agent: self.exposure[agent.home])
        guards = by_exposure[: min(self.guards, len(agents) - 1)]
        return {
            agent.name: self.guard(agent, memory)
            if agent in guards
            else min(agent.neighbours[1:], key=memory.way_left)
            for agent in agents
        }

    def guard(self, agent, memory):
        for intruder in agent.opponents.values():
            # Step into its way if it is two steps from us, on our ground.
            for node in agent.neighbours[1:]:
                if intruder in memory.exits(node) and memory.ground(node) == 1:
                    self.replans += 1
                    return node
        way_home = memory.path(agent.node, agent.home)  # over the roads that the team has sensed
        return way_home[1] if way_home and len(way_home) > 1 else agent.node
