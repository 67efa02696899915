"""`check_policy`: tell an author what is wrong with a policy before a tournament does."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from roadtag.errors import PolicyError, SettingsError
from roadtag.evaluation.game_results import mean_totals
from roadtag.evaluation.harness import evaluate
from roadtag.evaluation.results import Results
from roadtag.games.presets import ScenarioSource, load_scenario
from roadtag.maps.settings import MapSettings
from roadtag.policies.loading import PolicySource, load_policy
from roadtag.policies.strategies.strategy import Strategy

_STEPS = 150
_SLOW_MICROSECONDS, _SLOW_COPY_SECONDS = 1000, 0.05
_NAME = "the policy"


@dataclass(frozen=True)
class Findings:
    """What `check_policy` or `check_game` found. Print it to read them.

    Attributes:
        problems: A message for each thing that would forfeit games or spoil results.
        notes: A message for each thing that is allowed, but may not be meant.
    """

    problems: tuple[str, ...]
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether there are no problems."""
        return not self.problems

    def __str__(self) -> str:
        lines = [f"Problem: {each}" for each in self.problems] or ["No problems found."]
        return "\n\n".join([*lines, *(f"Note: {each}" for each in self.notes)])


def check_policy(
    policy: PolicySource, scenario: ScenarioSource = "ctf", turn_limit: float = 2.0, **settings: Any
) -> Findings:
    """Look for errors, hangs and unseeded randomness in a policy, before a tournament does.

    It plays short games on both sides: in the scenario, with one agent in each team, and with
    unequal teams on one-way streets.

    Args:
        policy: A policy, in any form that `evaluate` takes.
        scenario: A preset's name, a YAML file or a scenario.
        turn_limit: A turn that takes more than this many seconds counts as a hang.
        **settings: Override the scenario's settings, such as `map` or `team_size`.

    Returns:
        The `Findings`. A policy that cannot be loaded is one of their problems.

    Raises:
        SettingsError: A setting or the policy's name is unknown.

    Example:
        >>> import roadtag
        >>> roadtag.check_policy("astar", map="kotka").ok
        True
    """
    base = load_scenario(scenario, **settings)
    base = load_scenario(base, map=base.map_sources[0], max_cycles=min(base.max_cycles, _STEPS))
    try:
        loaded = load_policy(policy)
    except PolicyError as error:
        return Findings((str(error),))
    one_way = {"map": "helsinki", "map_settings": {"bidirectional": False}}
    small = "kotka" if base.sight_range() else "grid:8"  # Line of sight needs buildings.
    trials = {"in this scenario": base}
    for trial, changes in (
        ("with one agent a team", {"team_size": 1, "map": small}),
        ("with unequal teams on one-way streets", {"team_size": (2, 7)} | one_way),
    ):
        with suppress(SettingsError):  # Not every game takes every team size.
            plain = load_scenario(base, map_settings=MapSettings())
            trials[trial] = load_scenario(plain, **changes)
    opponent = base.default_policy() if base.shared_memory else "random"

    sides = {_NAME: policy, opponent: opponent}
    results = evaluate(sides, trials, games=2, turn_limit=turn_limit)
    if results.forfeits:
        return Findings(_failures(results))
    problems = []
    if evaluate(sides, trials, games=2, turn_limit=turn_limit) != results:
        problems.append(
            "The same seed gave different games, so results could not be reproduced. Draw from "
            "the `random` or `draws` that it is given, and not from the clock or its own stream."
        )
    return Findings(tuple(problems), _notes(results, loaded, base.goal_event))


def _failures(results: Results) -> tuple[str, ...]:
    """Describe the forfeits, once for each place in the code at which one happened."""
    found: dict[str, str] = {}
    for game in results.forfeits:
        assert game.forfeit
        forfeit = game.forfeit
        where = "\n".join(line for line in forfeit.traceback.splitlines() if 'File "' in line)
        found.setdefault(
            where,
            f"It forfeits at step {forfeit.step} as {forfeit.side}, {game.scenario}.\n"
            f"{forfeit.traceback}\nTo play that game again: {forfeit.command}",
        )
    return tuple(found.values())


def _notes(results: Results, policy: object, goal: str) -> tuple[str, ...]:
    means, notes = mean_totals(_NAME, results.games), []
    if illegal := means["illegal_moves"]:
        notes.append(f"It chooses {illegal:.0f} masked actions a game, which mean staying.")
    if means.get(goal) == 0:
        notes.append(f"It made no {goal}, not even on a small map.")
    if (microseconds := means["microseconds"]) > _SLOW_MICROSECONDS:
        notes.append(f"It takes {microseconds / 1000:.1f} ms for each agent's decision.")
    if isinstance(policy, Strategy) and policy.plays_singly:
        start = time.perf_counter()
        policy.fresh()
        if (seconds := time.perf_counter() - start) > _SLOW_COPY_SECONDS:
            notes.append(
                f"Each game gets its own copy of it, which takes {seconds:.2f} s to make. Move "
                "costly set-up out of its file's top level, into an installed module."
            )
    return tuple(notes)
