"""A job is some games of one match, with all that a worker needs to play them."""

from collections.abc import Sequence
from contextlib import ExitStack
from threading import Event
from typing import Any, NamedTuple

from roadtag.evaluation.game_results import COLOURS, Forfeit
from roadtag.evaluation.matches import Match, Outcome, Rollout
from roadtag.evaluation.payloads import CachedPayload
from roadtag.render.replay_files import replay_bytes
from roadtag.usercode.dependencies import files_read
from roadtag.usercode.loading import user_traceback


class Job(NamedTuple):
    """What a worker is sent.

    Attributes:
        run: Identifies the call of `evaluate` that it belongs to.
        payloads: The fields of its `Match`: the spec, and each team's policy.
        names: What the results call those policies.
        seeds: One for each game.
        replay_seeds: The seeds of the games to record.
        singly: Whether to play the games one at a time, since a batch would gain nothing.
        turn_limit: The seconds that a strategy may take for a turn.
        strategies: For each team, the digest of a user's strategy. It is None for a shipped policy
            or a network, which has no time limit.
    """

    run: str
    payloads: tuple[CachedPayload[Any], ...]
    names: Sequence[str]
    seeds: Sequence[int]
    replay_seeds: frozenset[int]
    singly: bool
    turn_limit: float
    strategies: tuple[str | None, ...]


def play_job(job: Job, turn: Any, stop: Event | None = None) -> list[Outcome] | Forfeit:
    """Play a job as one batch in this process. An error in a policy's turn is its forfeit."""
    match = Match(*(payload.content for payload in job.payloads))
    recorded = [game for game, seed in enumerate(job.seeds) if seed in job.replay_seeds]
    try:
        with ExitStack() as stack:
            files = stack.enter_context(files_read()) if match.runs_users_code else {}
            rollout = Rollout(match, job.seeds, recorded, turn=turn)
            outcomes = rollout.finish(stop)
            replays = {n: replay_bytes(rollout.replay(n).played_by(job.names)) for n in recorded}
    except (Exception, SystemExit) as error:
        if not turn[0]:
            raise
        return forfeit_at(turn[0], "error", user_traceback(error))
    return [each._replace(replay=replays.get(n), files=files) for n, each in enumerate(outcomes)]


def forfeit_at(turn: int, reason: Any, traceback: str) -> Forfeit:
    """Return the forfeit of the team that had this turn, numbered as in `Rollout`."""
    step, team = divmod(turn - 1, 2)
    return Forfeit(COLOURS[team], reason, step, traceback)
