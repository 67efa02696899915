# Unequal teams: three red agents who see far in a narrow arc, against six blue agents who see all
# round, but not far.
#   roadtag evaluate astar potential --scenario configs/scenarios/night-raid.yaml
preset: ctf
map: coquimbo
team_size: {red: 3, blue: 6}
territory_radius: 400  # The ground round each flag, in metres.
max_cycles: 300  # The length of a game, in steps.
# The sensor that sees other agents: its range in metres, and its field of view in radians.
agent_arc:
  red: {range: 500, fov: 0.8}
  blue: {range: 150, fov: 6.283}
