"""Batched state, movement, sensors and events. Nothing here is particular to one game."""
