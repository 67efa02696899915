"""One policy against several, in this process, on layouts drawn from a pool of maps."""

from collections.abc import Mapping

from roadtag.engine.spec import EnvSpec
from roadtag.evaluation.games import Game
from roadtag.evaluation.matches import Match, Outcome, batch_size, layout_seeds, play
from roadtag.evaluation.mismatches import mismatches
from roadtag.evaluation.results import Results
from roadtag.evaluation.sharing import without_folders
from roadtag.evaluation.tournament import distinct
from roadtag.kit.policy import Policy
from roadtag.policies.simple import Random
from roadtag.policies.strategies.streams import global_streams
from roadtag.usercode.dependencies import files_read


def run_gauntlet(
    label: str,
    policy: Policy,
    opponents: Mapping[str, Policy],
    spec: EnvSpec,
    pairs: int,
    seed: int,
) -> Results:
    """Play side-swapped pairs, or each alone. The maps count as one, to keep batches full."""
    label = distinct([*opponents, without_folders(label)])[-1]
    seeds, size, players = layout_seeds(seed, pairs), batch_size(spec), {label: policy, **opponents}
    pool = spec.maps[0].name if len(spec.maps) == 1 else f"{len(spec.maps)} maps"
    line_ups = [sides for each in opponents for sides in ((label, each), (each, label))]
    if len(spec.teams) == 1:
        line_ups = [(name, "") for name in players]
    games = [
        Game(spec.name, pool, layout, seeds[layout], red, blue, *outcome[:4])
        for red, blue in line_ups
        for first in range(0, pairs, size)
        for layout, outcome in enumerate(
            play(
                Match(spec, players[red], players.get(blue) if blue else None),
                seeds[first : first + size],
                [0],
            ),
            first,
        )
    ]
    about = {"mismatches": mismatches(opponents, spec, spec.name)}
    return Results(tuple(players), tuple(games), about)


def sample_games(policies: Mapping[str, Policy], spec: EnvSpec) -> dict[str, Outcome]:
    """Wherever a user's code takes part, one fixed game of each policy from each side, against
    `random`. The outcomes have the files that were read."""
    outcomes, other = {}, Random()
    for name, policy in policies.items():
        matches = {"red": Match(spec, policy, other), "blue": Match(spec, other, policy)}
        if len(spec.teams) == 1:
            matches = {"red": Match(spec, policy)}
        for side, match in matches.items():
            if match.runs_users_code:
                with global_streams(0), files_read() as files:
                    (outcome,) = play(match, [0], [0])
                outcomes[f"a game of {name} as {side}"] = outcome._replace(files=files)
    return outcomes
