# A leaderboard suite. It never changes: a new suite gets a new number.
#   roadtag evaluate configs/suite-1.yaml mine.py:raid
policies: [ppo, astar, potential, random, idle]
scenarios: [ctf, ctf-open]
maps: [la-serena, las-companias, coquimbo, tierras-blancas, la-florida, nauru, helsinki, kotka]
games: 100
seed: 1
