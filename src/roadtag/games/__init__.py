"""The games, and the scenarios that set them up."""
