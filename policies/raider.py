"""A function for one agent: the simplest kind of strategy.

roadtag check policies/raider.py
roadtag evaluate policies/raider.py:raid policies/raider.py:raid:wariness=0 potential
"""


def raid(agent, memory, random, wariness=6):
    """Head for a flag, and keep clear of opponents who could tag us. Returns a neighbour."""
    # The team shares its sightings. Only fresh ones off our own ground are a danger.
    threats = [
        seen.node
        for seen in memory.sightings.values()
        if memory.step - seen.step < 3 and memory.ground(seen.node) < 1
    ]

    def cost(node):
        danger = sum(memory.distance(node, threat) < 120 for threat in threats)
        # way_left is the team's estimate of the steps to a flag; it improves as roads are found.
        return memory.way_left(node) + wariness * danger + random.random() / 2

    return min(agent.neighbours[1:], key=cost)  # neighbours[0] is where the agent stands
