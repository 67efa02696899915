"""`evaluate`: hand a tournament's jobs to workers, and gather the games."""

import logging
import math
import uuid
from collections.abc import Callable, Container, Generator, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Annotated, Any

from pydantic import Field

from roadtag.envs.seeds import checked_seed
from roadtag.errors import RoadtagError, SettingsError
from roadtag.evaluation.games import Game
from roadtag.evaluation.highlights import Choice, chooser, missing_replays
from roadtag.evaluation.inputs import Files, played_otherwise, require_same_files, with_files
from roadtag.evaluation.jobs import Job, close_sandboxes, run_job
from roadtag.evaluation.journal import Journal
from roadtag.evaluation.matches import Filming, Match, Outcome, play
from roadtag.evaluation.payloads import CachedPayload
from roadtag.evaluation.results import Results
from roadtag.evaluation.sandbox import Limits
from roadtag.evaluation.tournament import Slot, Tournament, plays_singly
from roadtag.files import StrPath, alone_in, atomic_write
from roadtag.policies.naming import PolicySource
from roadtag.policies.strategies.strategy import Strategy
from roadtag.policies.strategies.streams import global_streams
from roadtag.settings import Finite, checked, whole_number

_JOBS_ON_AN_EXECUTOR = 128
_RECHECK_PATIENCE = 6
"""A stored game is played again with this many times the turn limit: the machine may be busier."""
_NOBODY: CachedPayload[Any] = CachedPayload(None)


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
    """Play every policy against every other.

    A random layout often favours one side, so each is played twice, with the sides swapped. All
    pairings play the same layouts. Results do not depend on the workers or the executor.

    Args:
        policies: Two or more, or in a game for one team just one: a list, or `{name: policy}`.
        scenario: A preset's name, a YAML file or a settings object; or a list or dict of them.
        maps: The maps to play on; by default each scenario's.
        games: Games for each pairing, scenario and map. It is even, as games come in pairs.
        seed: Decides the layouts.
        workers: Jobs at once: by default 1, or 128 on an executor.
        executor: Any `concurrent.futures` executor, or a Dask `Client`.
        turn_limit: A Python strategy forfeits a game if its team's turn takes more seconds.
        out: A folder for the results. Games are kept there as they end, and a run that was
            stopped goes on from them, once a game of each policy has gone the same way again.
        replays: Save games in `out`/replays: so many layouts of each pairing on each map, or
            those for which `replays(game)` is true.
        progress: Called with the games done, the games in all, and the forfeits.
        **settings: Override the scenarios: `team_size`, `max_cycles` and so on.

    Raises:
        SettingsError: An argument is wrong, or `out` holds a run whose settings, maps, code or
            files differ. The folder is then left as it was.
        PolicyError: A policy cannot be loaded, or does not fit the game.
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
    about["files"] = with_files({}, tournament.read_at_import())
    run = partial(_play, tournament, executor=executor, workers=workers, turn_limit=turn_limit)

    with ExitStack() as stack:
        journal = None
        if out is not None:
            stack.enter_context(alone_in(folder := Path(out).expanduser()))
            journal = Journal(folder, about)
            about = journal.about
        played = {_key(game): game for game in (journal.earlier if journal else ())}
        if reused := len(played):
            patient = partial(run, turn_limit=turn_limit and _RECHECK_PATIENCE * turn_limit)
            _recheck(tournament, patient, played, folder, about["files"])
            played = {key: _with_command(tournament, game) for key, game in played.items()}
        forfeits = sum(bool(game.forfeit) for game in played.values())
        if progress and reused:
            progress(reused, tournament.total, forfeits)
        to_play = (slot for slot in tournament.slots() if _keys(slot)[0] not in played)
        for batch, outcomes in stack.enter_context(closing(run(to_play))):
            files = with_files(about["files"], (outcome.files for outcome in outcomes))
            if journal:
                journal.add(batch, files)
            about["files"] = files
            played |= {_key(game): game for game in batch}
            forfeits += sum(bool(game.forfeit) for game in batch)
            if progress:
                progress(len(played), tournament.total, forfeits)
        in_order = tuple(played[key] for slot in tournament.slots() for key in _keys(slot))
        results = Results(tuple(tournament.players), in_order, about, reused)
        if journal:
            journal.finish(results)
            _film(tournament, run, missing_replays(in_order, wanted, folder))
    return results


def _recheck(
    tournament: Tournament, run: Any, stored: Mapping[Any, Game], folder: Path, files: Files
) -> None:
    """No hash covers everything, so play some stored games again, and raise if one differs."""
    require_same_files(folder, files, tournament.read_at_import())
    with closing(run(_sample(tournament, stored))) as finished:
        for games, outcomes in finished:
            require_same_files(folder, files, (outcome.files for outcome in outcomes))
            for game in (game for game in games if game != stored[_key(game)]):
                players = " against ".join(filter(None, (game.red, game.blue)))
                name = f"{players} on {game.map}, with the seed {game.seed},"
                raise played_otherwise(folder, name, _ending(stored[_key(game)]), _ending(game))


def _sample(tournament: Tournament, stored: Mapping[Any, Game]) -> Iterator[Slot]:
    """Stored games in which each policy plays on each map of each scenario, and on each side.

    A batch is played whole, since a network's arithmetic may depend on it. A game that hung or
    crashed may not do so again, so it is never chosen, and one that raised is a last resort.
    """
    covered: set[tuple[str, ...]] = set()
    for reasons in ({None}, {None, "error"}):
        for job in tournament.slots():
            shows = {(*job[:2], name) for name in job[2:4]} | {("red", job.red), ("blue", job.blue)}
            if shows <= covered or _keys(job)[0] not in stored:
                continue
            singles = (job._replace(layouts=range(each, each + 1)) for each in job.layouts)
            singly = any(map(plays_singly, tournament.seated(job.scenario, job[2:4])))
            for slot in singles if singly else [job]:
                forfeits = (stored[key].forfeit for key in _keys(slot))
                if {each.reason if each else None for each in forfeits} <= reasons:
                    covered |= shows
                    yield slot
                    break


def _ending(game: Game) -> str:
    if lost := game.forfeit:
        return f"a forfeit by {lost.side} ({lost.reason} at step {lost.step})"
    return " to ".join(str(totals) for totals in (game.red_totals, game.blue_totals) if totals)


def _film(tournament: Tournament, run: Any, wanted: list[tuple[Game, Path]]) -> None:
    """Play the chosen games' jobs again, whole, so that their arithmetic is the same."""
    files = {_key(game): (game, path) for game, path in wanted}
    slots = (slot for slot in tournament.slots() if files.keys() & _keys(slot))
    with closing(run(slots if files else iter(()), filmed=files)) as finished:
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


def _key(game: Game) -> tuple[Any, ...]:
    return game.scenario, game.map, game.red, game.blue, game.layout


def _keys(slot: Slot) -> list[tuple[Any, ...]]:
    return [(*slot[:4], layout) for layout in slot.layouts]


def _play(
    tournament: Tournament,
    slots: Iterator[Slot],
    executor: Executor | None,
    workers: int,
    turn_limit: float | None,
    filmed: Container[tuple[Any, ...]] = (),
) -> Generator[tuple[list[Game], list[Outcome]]]:
    """Yields each job's games as it ends, and its outcomes, which hold the replays of `filmed`."""
    run, stop = uuid.uuid4().hex, Event()
    # Kernels release the GIL, and users' Python runs in child processes, so threads will do.
    pool, work = executor or ThreadPoolExecutor(workers), partial(run_job, stop=stop)
    waiting: dict[Future[list[Outcome]], Slot] = {}
    try:
        while True:
            room = (workers if executor else 2 * workers) - len(waiting)
            for slot in islice(slots, room):
                job = _job(tournament, slot, run, turn_limit, filmed)
                waiting[pool.submit(run_job if executor else work, job)] = slot
            if not waiting:
                return
            for future in wait(waiting, return_when=FIRST_COMPLETED).done:
                outcomes = _result(future) if executor else future.result()
                yield _games(tournament, waiting.pop(future), outcomes), outcomes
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
    tournament: Tournament, slot: Slot, run: str, turn_limit: float | None, filmed: Container[Any]
) -> Job:
    seated, players = tournament.seated(slot.scenario, slot[2:4]), tournament.players
    digests = tuple(each.digest if isinstance(each, Strategy) else None for each in seated)
    sides = players[slot.red], players.get(slot.blue) or _NOBODY
    seeds = frozenset(tournament.seeds[key[-1]] for key in _keys(slot) if key in filmed)
    return Job(
        run=run,
        payloads=(tournament.places[slot[:2]].spec, *sides),
        seeds=[tournament.seeds[layout] for layout in slot.layouts],
        singly=any(map(plays_singly, seated)),
        limits=Limits(turn_limit or math.inf, digests),
        filming=Filming(seeds, (slot.red, slot.blue)),
    )


def _games(tournament: Tournament, slot: Slot, outcomes: Iterable[Outcome]) -> list[Game]:
    games = []
    for layout, outcome in zip(slot.layouts, outcomes, strict=True):
        seed = tournament.seeds[layout]
        game = Game(slot.scenario, slot.map, layout, seed, slot.red, slot.blue, *outcome[:4])
        games.append(_with_command(tournament, game))
    return games


def _with_command(tournament: Tournament, game: Game) -> Game:
    if not game.forfeit:
        return game
    return replace(game, forfeit=replace(game.forfeit, command=tournament.command(game)))


def play_game(
    red: PolicySource,
    blue: PolicySource = None,
    scenario: Any = "ctf",
    *,
    seed: int = 0,
    **settings: Any,
) -> Game:
    """Play one game in this process, as `evaluate` would, but let a policy's error through.

    Args:
        red: A policy, or its name.
        blue: Likewise; None in a game for one team.
        scenario: A preset's name, a YAML file or a settings object.
        seed: A game's `seed`, from the results.
        **settings: Override the scenario: `map`, `team_size` and so on.
    """
    seed, sides = checked_seed(seed), [red] if blue is None else [red, blue]
    tournament = Tournament(sides, scenario, None, 2, 0, settings)
    if len(tournament.places) > 1:
        raise SettingsError("One game needs one scenario and one map.")
    (((name, city), place),), players = tournament.places.items(), tournament.players
    match = Match(place.spec.content, *(each.content for each in players.values()))
    with global_streams(seed):
        (outcome,) = play(match, [seed], [0])
    red_name, blue_name, *_ = *players, ""
    return Game(name, city, 0, seed, red_name, blue_name, *outcome[:4])
