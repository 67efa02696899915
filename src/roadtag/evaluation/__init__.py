"""Play policies against each other, and say who is better."""

from roadtag.evaluation.checks import Findings, check_policy
from roadtag.evaluation.conformance import check_game
from roadtag.evaluation.exhibition import record_game, watch
from roadtag.evaluation.games import Forfeit, Game
from roadtag.evaluation.harness import evaluate, play_game
from roadtag.evaluation.pairs import Rating, Summary
from roadtag.evaluation.payoffs import Payoff
from roadtag.evaluation.results import Results
from roadtag.evaluation.tournament_files import load_tournament

__all__ = [
    "Findings",
    "Forfeit",
    "Game",
    "Payoff",
    "Rating",
    "Results",
    "Summary",
    "check_game",
    "check_policy",
    "evaluate",
    "load_tournament",
    "play_game",
    "record_game",
    "watch",
]
