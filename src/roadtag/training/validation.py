"""The games by which a training run tests its network and its opponents, in this process."""

from collections.abc import Mapping
from itertools import chain

import numpy as np

from roadtag.engine.spec import EnvSpec
from roadtag.evaluation.game_results import GameResult
from roadtag.evaluation.matches import Match, Outcome, Rollout, seed_batches
from roadtag.evaluation.mismatches import mismatches
from roadtag.evaluation.private_paths import without_folders
from roadtag.evaluation.results import Results
from roadtag.evaluation.tournament import unique_names
from roadtag.kit.policy import Policy
from roadtag.policies.simple import Random
from roadtag.policies.strategies.streams import global_streams
from roadtag.usercode.dependencies import files_read


def evaluate_against(
    label: str,
    policy: Policy,
    opponents: Mapping[str, Policy],
    spec: EnvSpec,
    pairs: int,
    seed: int,
    side: str | None = None,
) -> Results:
    """Play side-swapped pairs against each opponent or, in a game for one team, play each alone.

    Each game draws one of the spec's maps. They count as one map, which keeps the batches full.
    With a `side`, the policy plays only that one, in twice as many games.
    """
    label = unique_names([*opponents, without_folders(label)])[-1]
    players, games = {label: policy, **opponents}, []
    pool = spec.maps[0].name if len(spec.maps) == 1 else f"{len(spec.maps)} maps"
    matchups = [sides for each in opponents for sides in ((label, each), (each, label))]
    if side:
        matchups, pairs = matchups[side == "blue" :: 2], 2 * pairs
    if len(spec.teams) == 1:
        matchups = [(name, "") for name in players]
    for red, blue in matchups:
        match = Match(spec, players[red], players[blue] if blue else None)
        batches = seed_batches(spec, seed, pairs)
        played = (zip(seeds, Rollout(match, seeds).finish(), strict=True) for seeds in batches)
        for start, (own_seed, outcome) in enumerate(chain.from_iterable(played)):
            games.append(GameResult(spec.name, pool, start, own_seed, red, blue, *outcome[:4]))
    about = {"mismatches": mismatches(opponents, spec, spec.name)}
    return Results(tuple(players), tuple(games), about)


def standing(results: Results, name: str, opponent: str, side: str | None) -> tuple[float, float]:
    """Return a policy's win rate and margin: in pairs or, if it plays one `side`, in games."""
    if not side:
        return results.win_rate(name, opponent), results.summary(name, opponent).margin
    games = [game for game in results.games if opponent in (game.red, game.blue)]
    leads = np.array([game.red_totals["points"] - game.blue_totals["points"] for game in games])
    leads = leads if side == "red" else -leads
    return float(np.mean(np.sign(leads) + 1) / 2), float(leads.mean())


def sample_games(
    policies: Mapping[str, Policy], spec: EnvSpec, learners_side: str | None
) -> dict[str, Outcome]:
    """Play one fixed game of each policy on each side against `random`, if it runs users' code.

    A resumed run compares the outcomes, and the files that were read, with those that it stored.
    """
    outcomes, other = {}, Random()
    for name, policy in policies.items():
        matches = {"red": Match(spec, policy, other), "blue": Match(spec, other, policy)}
        if len(spec.teams) == 1:
            matches = {"red": Match(spec, policy)}
        for side, match in matches.items():
            if side != learners_side and match.runs_users_code:
                with global_streams(0), files_read() as files:
                    (outcome,) = Rollout(match, [0]).finish()
                outcomes[f"a game of {name} as {side}"] = outcome._replace(files=files)
    return outcomes
