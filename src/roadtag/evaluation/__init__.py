"""Play policies against each other, and say who is better."""

from roadtag.evaluation.game_checks import check_game
from roadtag.evaluation.game_results import Forfeit, GameResult
from roadtag.evaluation.harness import evaluate
from roadtag.evaluation.pairs import Rating, Summary
from roadtag.evaluation.payoffs import Payoff
from roadtag.evaluation.policy_checks import Findings, check_policy
from roadtag.evaluation.results import Results
from roadtag.evaluation.single_game import play_game, record_game, watch
from roadtag.evaluation.tournament_files import load_tournament

__all__ = [
    "Findings",
    "Forfeit",
    "GameResult",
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
