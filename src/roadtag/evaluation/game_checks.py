"""`check_game`: tell an author what is wrong with a game or a part."""

import io
import pickle
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from roadtag.engine.engine import Engine
from roadtag.engine.games import Games
from roadtag.engine.parts import HOOKS, hook_of
from roadtag.engine.records import MIN_MOVES, Array
from roadtag.engine.scenario import Scenario
from roadtag.engine.sensors.readings import sense
from roadtag.envs.batch import BatchEnv, batch_env
from roadtag.envs.gym import RoadtagEnv
from roadtag.envs.parallel import parallel_env
from roadtag.errors import RoadtagError
from roadtag.evaluation.policy_checks import Findings
from roadtag.games.presets import ScenarioSource, load_maps, load_scenario, load_spec
from roadtag.render import Replay
from roadtag.usercode.loading import user_traceback

_GAMES, _STEPS = 6, 60


class _ProblemError(Exception):
    """A check has failed. The message is shown to the author as it is."""


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise _ProblemError(problem)


def _random_actions(masks: Array, seed: int) -> Array:
    """Each game draws the same numbers, so that it does not matter which batch it is in."""
    return np.asarray((np.random.default_rng(seed).random(masks.shape[1:]) * masks).argmax(axis=-1))


def _trajectory(batch: BatchEnv, steps: int) -> list[list[Array]]:
    """Play at random, and return all that each step gave."""
    masks, played = batch.observe()[1], []
    for number in range(steps):
        step = batch.step(_random_actions(masks, number))
        masks = step.masks
        played.append([step.obs, masks, step.rewards, step.scores, step.terminated, batch.state()])
    return played


def _same(one: list[list[Array]], other: list[list[Array]], game: Any = slice(None)) -> bool:
    steps = zip(one, other, strict=True)
    return all(np.array_equal(a[game], b) for pair in steps for a, b in zip(*pair, strict=True))


def _observed(scenario: Scenario) -> list[str]:
    """The default slices, and the optional ones to which a user's code contributes."""
    spec = load_spec(scenario)
    users = [not type(part).__module__.startswith("roadtag.") for part in spec.parts]
    own = {name for part, name, _ in spec.catalogue.declared() if part >= 0 and users[part]}
    return [*spec.layout, *(name for name in spec.catalogue.optional if name in own)]


def _started(scenario: Scenario, games: int = _GAMES, seed: int = 0, **more: Any) -> BatchEnv:
    batch = batch_env(scenario, num_envs=games, seed=seed, observe=_observed(scenario), **more)
    batch.reset()
    return batch


def _spaces(scenario: Scenario) -> None:
    batch = _started(scenario)
    for observations, masks, rewards, *_, state in _trajectory(batch, 2 * _STEPS):
        for name, place in batch.layout.items():
            _require(
                (np.abs(observations[..., place]) <= 1).all(), f"The slice {name} leaves [-1, 1]."
            )
        _require((np.abs(state) <= 1).all(), "The global state leaves [-1, 1].")
        _require(np.isfinite(rewards).all(), "A reward is not a finite number.")
        _require(masks[..., 0].all(), "Staying should always be legal.")


def _determinism(scenario: Scenario) -> None:
    advice = "Draw from games.random(), and keep all state in fields()."
    whole = _trajectory(_started(scenario), 2 * _STEPS)
    _require(
        _same(whole, _trajectory(_started(scenario), 2 * _STEPS)),
        f"A seed gave two different games. {advice}",
    )
    alone = _trajectory(_started(scenario, 1, _GAMES - 1), 2 * _STEPS)
    _require(
        _same(whole, alone, slice(-1, None)),
        "A game went otherwise in a batch than alone. Keep each game to its own rows.",
    )
    batch = _started(scenario)
    _trajectory(batch, _STEPS // 3)
    saved, twin, sent = batch.save_state(), batch.copy(), pickle.loads(cloudpickle.dumps(batch))
    onward = _trajectory(batch, _STEPS)
    batch.restore_state(saved)
    for how, each in (("restored", batch), ("copied", twin), ("pickled", sent)):
        _require(_same(onward, _trajectory(each, _STEPS)), f"A {how} game went otherwise. {advice}")


def _libraries(scenario: Scenario) -> None:
    from gymnasium.utils.env_checker import check_env
    from pettingzoo.test import parallel_api_test

    opponent = "random" if len(scenario.teams) > 1 else None
    teammates = "random" if scenario.team_size.red > 1 else None
    with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        parallel_api_test(parallel_env(scenario), num_cycles=_STEPS + 5)
        check_env(
            RoadtagEnv(scenario, opponent=opponent, teammates=teammates), skip_render_check=True
        )


def _pictures(scenario: Scenario) -> None:
    batch = _started(scenario, 1, record=True)
    _trajectory(batch, 5)
    with tempfile.TemporaryDirectory() as folder:
        batch.replay().save(path := Path(folder, "game.replay"))
        replay = Replay.load(path)
    for viewer in (None, *replay.teams):
        replay.scene(viewer=viewer, size=(320, 240)).picture()


def _differing(batch: BatchEnv, one: Array, other: Array) -> list[str]:
    """Return the names of the slices in which two sets of observations differ."""
    return [
        name
        for name, at in batch.layout.items()
        if not np.array_equal(one[..., at], other[..., at])
    ]


def _secret_fields(batch: BatchEnv, team: int, agents: slice) -> Iterator[tuple[str, str]]:
    """Swap each hidden field's values between games, and yield the slices that this changes."""
    spec, truth = batch.engine.spec, batch.observe()[0][:, agents]
    for name, field in spec.fields.items():
        twin = batch.copy()
        values, mixed = twin.engine.fields[name], np.roll(batch.engine.fields[name], 1, axis=0)
        if field.known_to in ("team", "agent"):
            own = agents if field.known_to == "agent" else spec.members[team]
            mixed[:, own] = values[:, own]
            if field.sent_to:
                received = batch.engine.fields[field.sent_to][:, :, agents].any(axis=2)
                mixed[received] = values[received]
                if name == field.sent_to:
                    mixed[:, :, agents] = values[:, :, agents]
        elif name in batch.engine.batch.knowledge(team) or field.internal:
            continue
        values[...] = mixed
        for changed in _differing(batch, truth, twin.observe()[0][:, agents]):
            yield changed, f"the field {name}, which is hidden from it"


def _beyond_the_radio(engine: Engine, number: int) -> Array:
    """(games, agents) bools: those that an agent does not reach, see or hear of in this step."""
    state, names = engine.world.state, engine.spec.agents
    memories, sightings = state.agents["memory"], state.sightings["step"]
    hidden = memories != memories[:, [number]]
    for game, row in enumerate(hidden):
        own = 1 + int(memories[game, number]) - len(engine.spec.teams)
        row &= sightings[game].reshape(-1, len(names))[own] != state.games["step"][game]
        row &= ~np.isin(names, list(sense(engine, game, names[number]).agents))
    return np.asarray(hidden)


def _unseen_agents(batch: BatchEnv, agents: slice) -> Iterator[tuple[str, str]]:
    """Move the unseen agents, and yield the slices that change in games where none is seen anew."""
    spec, observed, unseen = batch.engine.spec, [], list[Array]()
    others = np.ones(len(spec.agents), np.bool_)
    others[agents] = False
    for moving in (False, True):
        engine = batch.engine.copy()
        games = Games(engine.batch, engine.all_games)
        if moving:
            games.place(unseen[0] & games.alive, games.random_nodes(len(others)))
        engine.sense_again(outputs := engine.observer.blank_outputs())
        hidden = others & (games.ages > 0)
        if spec.unit_records["has_radio"][agents.start]:
            hidden = _beyond_the_radio(engine, agents.start)
        for game in range(0 if spec.scenario.shared_memory else engine.num_games):
            seen = sense(engine, game, spec.agents[agents.start]).agents
            hidden[game] = others & ~np.isin(spec.agents, list(seen))
        observed.append(outputs[0][:, agents])
        unseen.append(hidden)
    still = (unseen[0] == unseen[1]).all(axis=1)
    for changed in _differing(batch, observed[0][still], observed[1][still]):
        yield changed, "where unseen agents are"


def _leaks(scenario: Scenario) -> Findings:
    """A slice that shows something hidden is a problem, unless its part says that it should."""
    batch = _started(load_scenario(scenario, map=scenario.map_sources[0]), 2 * _GAMES)
    spec, found = batch.engine.spec, set[tuple[str, str]]()
    for _ in range(4):
        _trajectory(batch, _STEPS // 5)
        for team, members in enumerate(spec.members):
            first = slice(members.start, members.start + 1)
            found.update(_secret_fields(batch, team, first))
            shares_all = scenario.shared_memory and not spec.teams[team].radio
            found.update(_unseen_agents(batch, members if shares_all else first))
    meant = {name for part in spec.parts for name in part.reveals}
    problems, notes = [], []
    for name, secret in sorted(found):
        text = f"The slice {name} depends on {secret}."
        if name in meant:
            notes.append(text)
        else:
            problems.append(f'{text} If it is meant to, give its class `reveals = ("{name}",)`.')
    return Findings(tuple(problems), tuple(notes))


def check_game(scenario: ScenarioSource = "ctf", **settings: Any) -> Findings:
    """Check a game or a part of your own, by playing it at random.

    It checks that observations stay in their spaces, that a seed decides the game in any batch, and
    that copies go on the same way. It runs PettingZoo's and Gymnasium's tests, saves a replay and
    draws it. A slice that depends on something hidden from its agent is a problem, or only a note
    if its part lists the slice in `reveals`.

    Args:
        scenario: A preset's name, a YAML or Python file, a game's class or a scenario.
        **settings: Override the scenario's settings, such as `parts` or `map`.

    Returns:
        The `Findings`. An error in the game's own code is one of their problems.

    Raises:
        SettingsError: A setting is unknown or out of range.
        GameError: The game's or a part's file cannot be loaded.

    Example:
        >>> import roadtag
        >>> print(roadtag.check_game("ctf", map="grid:12", team_size=2))
        No problems found.
    """
    chosen = load_scenario(scenario, **settings)
    chosen = load_scenario(chosen, map=load_maps(chosen), max_cycles=min(chosen.max_cycles, _STEPS))
    problems = [
        f"{type(part).__name__} has no hook and no slice, so it does nothing. The hooks are "
        f"{', '.join(HOOKS)}."
        for part in chosen.parts
        if not (part.layers or part.slices(MIN_MOVES) or any(hook_of(part, name) for name in HOOKS))
    ]
    notes: list[str] = []
    for check in (_spaces, _determinism, _libraries, _pictures, _leaks):
        try:
            if findings := check(chosen):
                problems += findings.problems
                notes += findings.notes
        except _ProblemError as problem:
            problems.append(str(problem))
        except Exception as error:
            problems.append(
                str(error) if isinstance(error, RoadtagError) else user_traceback(error)
            )
            break
    return Findings(tuple(problems), tuple(notes))
