# For training: each game draws one of these maps, and agents get credit for their own deeds.
preset: ctf
map: [la-serena, las-companias, tierras-blancas, la-florida, "city:1", "city:2"]
team_spirit: 0.5
