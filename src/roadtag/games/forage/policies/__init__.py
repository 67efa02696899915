"""The scripted policies of forage."""
