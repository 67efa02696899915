"""An example of a strategy for a whole team: a class that moves all the agents together.

Each game gets a new object; see docs/strategies.md. This plays it against a version with no guards:
    roadtag evaluate policies/squad.py:Squad policies/squad.py:Squad:guards=0
"""


class Squad:
    """Some agents guard their homes and go for intruders, and the rest head for opposing flags.

    Args:
        guards: How many agents guard. At least one agent always attacks.
    """

    def __init__(self, guards=1):
        self.guards = guards

    def reset(self, memory, random):
        """Prepare for a game. roadtag calls this before the first step."""
        self.replans = 0  # Optional: if a team counts its plans here, the results show the count.
        # Opponents make for the nearest flag, so guard the homes that lie nearest to theirs.
        self.exposure = {
            home: min(memory.distance(home, flag) for flag in memory.flags)
            for home in memory.own_flags
        }

    def act(self, agents, memory, random):
        """Return the node that each agent goes to, by name. roadtag calls this at every step."""
        by_exposure = sorted(agents, key=lambda agent: self.exposure[agent.home])
        guards = by_exposure[: min(self.guards, len(agents) - 1)]
        return {
            agent.name: self.guard(agent, memory)
            if agent in guards
            else min(agent.neighbours[1:], key=memory.way_left)
            for agent in agents
        }

    def guard(self, agent, memory):
        """Return a guard's next node: into the way of an intruder if it can, or else homewards."""
        for intruder in agent.opponents.values():
            # Look for a node on our ground that is next to both of us, where we could tag it.
            for node in agent.neighbours[1:]:
                if intruder in memory.exits(node) and memory.ground(node) == 1:
                    self.replans += 1
                    return node
        way_home = memory.path(agent.node, agent.home)  # Over the roads that the team has sensed.
        return way_home[1] if way_home and len(way_home) > 1 else agent.node
