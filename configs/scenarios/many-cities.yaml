# A scenario for training, in which each game is played on one of several maps, drawn at random.
#   roadtag train --scenario configs/scenarios/many-cities.yaml
preset: ctf
map: [la-serena, las-companias, tierras-blancas, la-florida, "city:1", "city:2"]
team_spirit: 0.5  # Below 1, more of a team's reward goes to the agents who earned it.
