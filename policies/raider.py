"""An example of the simplest kind of strategy: a function that moves one agent.

Copy this file to start your own; docs/strategies.md is the guide. The first command checks it for
mistakes. The second plays it against a careless version of itself, and against `potential`:
    roadtag check policies/raider.py
    roadtag evaluate policies/raider.py:raid policies/raider.py:raid:wariness=0 potential
"""


def raid(agent, memory, random, wariness=6):
    """Head for a flag, and keep clear of opponents who could send us home.

    Args:
        agent: What this agent senses at this step.
        memory: All that its team has learned in this game.
        random: A `random.Random` that follows the game's seed.
        wariness: How many steps of detour it is worth to avoid one opponent.

    Returns:
        The node to go to, which is one of `agent.neighbours`.
    """
    # The team shares its sightings. An opponent is a danger only if it was seen in the last few
    # steps, and not on our own ground, where `memory.ground` is 1.
    threats = [
        seen.node
        for seen in memory.sightings.values()
        if memory.step - seen.step < 3 and memory.ground(seen.node) < 1
    ]

    def cost(node):
        danger = sum(memory.distance(node, threat) < 120 for threat in threats)  # In metres.
        # way_left is the team's estimate of the steps to a flag; it improves as roads are found.
        return memory.way_left(node) + wariness * danger + random.random() / 2

    return min(agent.neighbours[1:], key=cost)  # neighbours[0] is where the agent stands.
