# A fixed tournament for comparing policies, on all the bundled maps.
# Do not edit it, or results could no longer be compared: a new suite gets a new number.
# To play it with a strategy of your own added:
#   roadtag evaluate configs/suite-2.yaml mine.py:raid
policies: [ppo, gliders, guard, astar, flock, potential, random, idle]
scenarios: [ctf, ctf-open]
maps: [la-serena, las-companias, coquimbo, tierras-blancas, la-florida, nauru, helsinki, kotka]
games: 100  # For every two policies, in each scenario and on each map.
seed: 1
