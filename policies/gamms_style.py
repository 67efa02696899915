"""A strategy in the form of GAMMS's tutorial. The same file runs in GAMMS and here.

    roadtag evaluate policies/gamms_style.py potential

Its state is in globals. roadtag runs the file anew for each game and team, and seeds `random`.
"""

import math
import random
from collections import Counter

places = {}  # each node that any agent has sensed, with .id, .x and .y
targets = []
visits = Counter()


def mapper(names, territory, opposing_territory, flags):
    """`flags` maps the opposing flags' ids to nodes, and the territories are sets of ids."""
    targets.extend(flags.values())
    return {name: explorer(name.split("_")[1], set(names), opposing_territory) for name in names}


def explorer(number, team, opposing_territory):
    def strategy(state):
        sensors = state["sensor"]  # each is (its type, its data)
        places.update(sensors[f"map_{number}"][1]["nodes"])
        here = places[state["curr_pos"]]
        visits[here.id] += 1
        goal = min(targets, key=lambda flag: math.hypot(flag.x - here.x, flag.y - here.y))
        guarded = {
            node
            for name, node in sensors[f"agent_{number}"][1].items()
            if name not in team and node in opposing_territory
        }

        def cost(node):
            place = places.get(node, here)  # a neighbour may lie outside the arc
            way = math.hypot(goal.x - place.x, goal.y - place.y)
            return way + 30 * visits[node] + 1000 * (node in guarded) + 20 * random.random()

        exits = [node for node in sensors[f"neigh_{number}"][1] if node != here.id]
        state["action"] = min(exits, key=cost)

    return strategy
