"""How what a team knows is encoded as observations."""
