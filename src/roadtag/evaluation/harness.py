"""`evaluate`: hand a tournament's jobs to workers, and gather the games."""

import logging
import math
import uuid
from collections.abc import Callable, Container, Generator, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Annotated, Any

from pydantic import Field

from roadtag.errors import RoadtagError, SettingsError
from roadtag.evaluation.game_results import GameResult
from roadtag.evaluation.input_hashes import (
    Files,
    changed_game_error,
    merge_files,
    require_same_files,
)
from roadtag.evaluation.jobs import Job
from roadtag.evaluation.matches import Outcome
from roadtag.evaluation.results import Results
from roadtag.evaluation.run_folder import RunFolder
from roadtag.evaluation.saved_replays import Choice, chooser, missing_replays
from roadtag.evaluation.tournament import JobPlan, Tournament
from roadtag.evaluation.workers import close_sandboxes, run_job
from roadtag.files import StrPath, atomic_write, lock_folder
from roadtag.settings import Finite, checked, whole_number

_Keys = Container[tuple[Any, ...]]
_JOBS_ON_AN_EXECUTOR = 128
_RECHECK_PATIENCE = 6
"""A stored game is played again with this many times the turn limit: the machine may be busier."""


def evaluate(
    policies: Any,
    scenario: Any = "ctf",
    *,
    maps: Any = None,
    games: int = 200,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
    turn_limit: float | None = 10.0,
    out: StrPath | None = None,
    replays: Choice = 0,
    progress: Callable[[int, int, int], None] | None = None,
    **settings: Any,
) -> Results:
    """Play a tournament in which every policy meets every other.

    A random start often favours one team, so each start is played twice, with the sides swapped,
    and that pair of games is what is won or lost. All pairings play the same starts. Results are
    identical for any number of workers and any executor, apart from timings.

    Args:
        policies: A list of policies, or a `{name: policy}` dict. A policy is a name such as "astar"
            or "mine.py:raid", a policy file, a strategy or an SB3 model. It takes two or more, but
            one is enough in a game for one team.
        scenario: A preset's name, a YAML file or a scenario; or a list or a dict of them.
        maps: A map or a list of maps to play on. By default each scenario plays on its own.
        games: The number of games for each pairing, scenario and map. It must be even.
        seed: Decides the starts.
        workers: How many jobs run at once. The default is 1, or 128 on an executor.
        executor: Any `concurrent.futures` executor, or a Dask `Client`, to run the jobs on.
        turn_limit: The seconds that a Python strategy may take for its team's turn before it
            forfeits the game. None means no limit.
        out: A folder for the results. Games are stored there as they end, so a run that was stopped
            resumes. It first plays a few stored games again, to check that nothing has changed.
        replays: Which games to save in `out`/replays. A number saves the games of that many starts
            for each pairing and map. A function saves each game for which it returns true.
        progress: Called after each job with the games done, the games in all, and the forfeits.
        **settings: Override the scenarios' settings, such as `team_size` or `max_cycles`.

    Returns:
        The `Results`. Print them for tables, or ask them for win rates and ratings.

    Raises:
        SettingsError: An argument is wrong, or `out` holds a run whose settings, maps, code or
            files differ. The folder is then left as it was.
        PolicyError: A policy cannot be loaded, or does not fit the game.
        ResultsError: `out` holds damaged results, or files that would be overwritten.

    Example:
        >>> import roadtag
        >>> results = roadtag.evaluate(["astar", "idle"], maps="kotka", games=10, max_cycles=100)
        >>> len(results.games)
        10
        >>> results.win_rate("astar", "idle")
        1.0
    """
    if "team_spirit" in settings:
        raise SettingsError(
            "team_spirit shares a reward out within a team, so it changes no result. Leave it out."
        )
    if hasattr(executor, "get_executor"):  # A Dask client's own futures are of another kind.
        executor = executor.get_executor(pure=False)
    if executor is not None and not hasattr(executor, "submit"):
        raise SettingsError(f"executor should have submit() (got {executor!r:.80}).")
    default = _JOBS_ON_AN_EXECUTOR if executor else 1
    workers = whole_number("workers", default if workers is None else workers, 1, 10_000)
    turn_limit = checked("turn_limit", turn_limit, Annotated[Finite, Field(gt=0)] | None)
    wanted = chooser(replays, out is not None)
    tournament = Tournament(policies, scenario, maps, games, seed, settings)
    about = tournament.about()
    about["settings"]["turn_limit"] = turn_limit
    about["files"] = merge_files({}, tournament.read_at_import())
    run = partial(_play, tournament, executor=executor, workers=workers, turn_limit=turn_limit)

    with ExitStack() as stack:
        store = None
        if out is not None:
            stack.enter_context(lock_folder(folder := Path(out).expanduser()))
            store = RunFolder(folder, about)
            about = store.about
        played = {_key(game): game for game in (store.earlier if store else ())}
        if reused := len(played):
            patient = partial(run, turn_limit=turn_limit and _RECHECK_PATIENCE * turn_limit)
            _recheck(tournament, patient, played, folder, about["files"])
            played = {key: tournament.with_command(game) for key, game in played.items()}
        forfeits = sum(bool(game.forfeit) for game in played.values())
        if progress and reused:
            progress(reused, tournament.total, forfeits)
        to_play = (plan for plan in tournament.plans() if _keys(plan)[0] not in played)
        for batch, outcomes in stack.enter_context(closing(run(to_play))):
            files = merge_files(about["files"], (outcome.files for outcome in outcomes))
            if store:
                store.add(batch, files)
            about["files"] = files
            played |= {_key(game): game for game in batch}
            forfeits += sum(bool(game.forfeit) for game in batch)
            if progress:
                progress(len(played), tournament.total, forfeits)
        in_order = tuple(played[key] for plan in tournament.plans() for key in _keys(plan))
        results = Results(tuple(tournament.players), in_order, about, reused)
        if store:
            store.finish(results)
            _save_replays(tournament, run, missing_replays(in_order, wanted, folder))
    return results


def _recheck(
    tournament: Tournament, run: Any, stored: Mapping[Any, GameResult], folder: Path, files: Files
) -> None:
    """No hash covers everything, so play some stored games again, and raise if one differs."""
    require_same_files(folder, files, tournament.read_at_import())
    with closing(run(_sample(tournament, stored))) as finished:
        for games, outcomes in finished:
            require_same_files(folder, files, (outcome.files for outcome in outcomes))
            for game in (game for game in games if game != stored[_key(game)]):
                players = " against ".join(filter(None, (game.red, game.blue)))
                name = f"{players} on {game.map}, with the seed {game.seed},"
                raise changed_game_error(folder, name, _ending(stored[_key(game)]), _ending(game))


def _sample(tournament: Tournament, stored: Mapping[Any, GameResult]) -> Iterator[JobPlan]:
    """Choose stored games that show each policy on each map of each scenario, and on each side.

    A batch is played whole, since a network's arithmetic may depend on it. A game that hung or
    crashed may not do so again, so it is never chosen, and one that raised is a last resort.
    """
    covered: set[tuple[str, ...]] = set()
    for reasons in ({None}, {None, "error"}):
        for job in tournament.plans():
            shows = {(*job[:2], name) for name in job[2:4]} | {("red", job.red), ("blue", job.blue)}
            if shows <= covered or _keys(job)[0] not in stored:
                continue
            singles = (job._replace(starts=range(each, each + 1)) for each in job.starts)
            for plan in singles if tournament.plays_singly(job.scenario, job[2:4]) else [job]:
                forfeits = (stored[key].forfeit for key in _keys(plan))
                if {each.reason if each else None for each in forfeits} <= reasons:
                    covered |= shows
                    yield plan
                    break


def _ending(game: GameResult) -> str:
    if lost := game.forfeit:
        return f"a forfeit by {lost.side} ({lost.reason} at step {lost.step})"
    return " to ".join(str(totals) for totals in (game.red_totals, game.blue_totals) if totals)


def _save_replays(tournament: Tournament, run: Any, wanted: list[tuple[GameResult, Path]]) -> None:
    """Record the chosen games. Their jobs are played whole, so that the arithmetic is the same."""
    files = {_key(game): (game, path) for game, path in wanted}
    plans = (plan for plan in tournament.plans() if files.keys() & _keys(plan))
    with closing(run(plans if files else iter(()), recorded=files)) as finished:
        for games, outcomes in finished:
            for game, outcome in zip(games, outcomes, strict=True):
                first, path = files.get(_key(game), (None, None))
                if path and game == first:
                    with atomic_write(path) as file:
                        file.write(outcome.replay)
                elif path:
                    logging.getLogger("roadtag").warning(
                        "%s is not saved: that game went otherwise when it was played again. "
                        "`roadtag check` finds randomness that no seed controls.",
                        path.name,
                    )


def _key(game: GameResult) -> tuple[Any, ...]:
    return game.scenario, game.map, game.red, game.blue, game.layout


def _keys(plan: JobPlan) -> list[tuple[Any, ...]]:
    return [(*plan[:4], start) for start in plan.starts]


def _play(
    tournament: Tournament,
    plans: Iterator[JobPlan],
    executor: Executor | None,
    workers: int,
    turn_limit: float | None,
    recorded: _Keys = (),
) -> Generator[tuple[list[GameResult], list[Outcome]]]:
    """Yield each job's games and outcomes as it ends. The games in `recorded` get replays."""
    run, stop = uuid.uuid4().hex, Event()
    # Kernels release the GIL, and users' Python runs in child processes, so threads will do.
    pool, work = executor or ThreadPoolExecutor(workers), partial(run_job, stop=stop)
    waiting: dict[Future[list[Outcome]], JobPlan] = {}
    try:
        while True:
            room = (workers if executor else 2 * workers) - len(waiting)
            for plan in islice(plans, room):
                job = _job(tournament, plan, run, turn_limit, recorded)
                waiting[pool.submit(run_job if executor else work, job)] = plan
            if not waiting:
                return
            for future in wait(waiting, return_when=FIRST_COMPLETED).done:
                outcomes = _result(future) if executor else future.result()
                yield tournament.results_of(waiting.pop(future), outcomes), outcomes
    finally:
        stop.set()
        for future in waiting:
            future.cancel()
        if not executor:
            pool.shutdown()
        close_sandboxes(run)


def _result(future: "Future[list[Outcome]]") -> list[Outcome]:
    try:
        return future.result()
    except RoadtagError:
        raise
    except Exception as error:  # Each kind of executor has errors of its own.
        raise RoadtagError(
            f"The executor lost a job ({error!r}). Check its scheduler and workers; a run with a "
            "folder for its results goes on when it is started again."
        ) from error


def _job(
    tournament: Tournament, plan: JobPlan, run: str, turn_limit: float | None, recorded: _Keys
) -> Job:
    names = [name for name in (plan.red, plan.blue) if name]
    strategies = tournament.strategies(plan.scenario, names)
    return Job(
        run=run,
        payloads=(tournament.specs[plan[:2]], *(tournament.players[name] for name in names)),
        names=(plan.red, plan.blue),
        seeds=[tournament.seeds[start] for start in plan.starts],
        replay_seeds=frozenset(tournament.seeds[key[-1]] for key in _keys(plan) if key in recorded),
        singly=tournament.plays_singly(plan.scenario, names),
        turn_limit=turn_limit or math.inf,
        strategies=tuple(" ".join(each.digest for each in team) or None for team in strategies),
    )
