"""Play policies against each other, and say who is better."""

from roadtag.evaluation.harness import evaluate
from roadtag.evaluation.results import Game, Results, Summary

__all__ = ["Game", "Results", "Summary", "evaluate"]
