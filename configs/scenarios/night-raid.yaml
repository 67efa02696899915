# Three far-sighted raiders against six who see all round, but not far.
#   roadtag evaluate astar potential --scenario configs/scenarios/night-raid.yaml
preset: ctf
map: coquimbo
team_size: {red: 3, blue: 6}
territory_radius: 400
max_cycles: 300
agent_arc:
  red: {range: 500, fov: 0.8}
  blue: {range: 150, fov: 6.283}
