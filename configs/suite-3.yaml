# The fixed tournament whose results are in docs/leaderboard.md.
# Do not edit it, or results could no longer be compared: a new suite gets a new number.
# To play it with a strategy of your own added:
#   roadtag evaluate configs/suite-3.yaml mine.py:raid
policies: [ppo, adaptive, pincer, sentry, gliders, guard, astar, flock, potential, random, idle]
scenarios: [ctf, ctf-open]
maps: [test]  # The standard set, on which no shipped network has trained.
games: 50  # For every two policies, in each scenario and on each map.
seed: 1
