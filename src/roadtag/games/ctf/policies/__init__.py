"""The scripted policies of capture the flag."""
