"""The scripted policies of siege."""
