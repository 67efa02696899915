"""An example of a strategy in the form of GAMMS's tutorial. The same file runs in GAMMS and here.

It keeps its state in globals. That is safe, because roadtag runs the file anew for each team in
each game, and seeds `random`. docs/gamms.md describes the form. To try it:
    roadtag evaluate policies/gamms_style.py potential
"""

import math
import random
from collections import Counter

places = {}  # Each node that the team has sensed, by its id. A node has .id, .x and .y.
targets = []  # The nodes of the opposing flags.
visits = Counter()  # How often the team's agents have stood on each node.


def mapper(names, territory, opposing_territory, flags):
    """Return a strategy function for each agent, by name. It is called once, as a game starts.

    Args:
        names: The names of the team's agents, such as "agent_0".
        territory: The ids of the nodes on the team's own ground, as a set.
        opposing_territory: The same for the opponents' ground.
        flags: The opposing flags, as `{id: node}`.
    """
    targets.extend(flags.values())
    return {name: explorer(name.split("_")[1], set(names), opposing_territory) for name in names}


def explorer(number, team, opposing_territory):
    """Return one agent's strategy: head for the nearest flag, by nodes that are little visited."""

    def strategy(state):
        sensors = state["sensor"]  # Each reading is a pair: the sensor's type, and its data.
        places.update(sensors[f"map_{number}"][1]["nodes"])
        here = places[state["curr_pos"]]
        visits[here.id] += 1
        goal = min(targets, key=lambda flag: math.hypot(flag.x - here.x, flag.y - here.y))
        # An opponent can tag us only on its own ground.
        guarded = {
            node
            for name, node in sensors[f"agent_{number}"][1].items()
            if name not in team and node in opposing_territory
        }

        def cost(node):
            place = places.get(node, here)  # The map sensor may not have seen this neighbour.
            way = math.hypot(goal.x - place.x, goal.y - place.y)
            return way + 30 * visits[node] + 1000 * (node in guarded) + 20 * random.random()

        exits = [node for node in sensors[f"neigh_{number}"][1] if node != here.id]
        state["action"] = min(exits, key=cost)

    return strategy
