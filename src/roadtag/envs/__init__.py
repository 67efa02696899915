"""Thin faces on the engine."""
