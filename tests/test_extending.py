"""Rules, sensors, rewards, start layouts and games of a user's own."""

import itertools
import pickle
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from helpers import go, street

import roadtag
from roadtag import kit

ROOT = Path(__file__).parent.parent
HILL = ROOT / "configs" / "scenarios" / "hill-with-sonar.yaml"


class Fatigue(kit.Part):
    """An agent that has moved twice running must rest, and is paid for it."""

    events = ("rests",)

    def fields(self, sizes):
        return {"tired": kit.Field((sizes.agents,), int, "team")}

    def rule(self, games):
        games.emit("rests", games["tired"] == 2)
        games["tired"] += 1
        games["tired"][~games.headings.any(axis=-1)] = 0

    def allow(self, games):
        return games["tired"][..., None] < 2

    def reward(self, games):
        return 0.25 * games.happened("rests")

    def homes(self, games):
        return 10 + 20 * games.teams[None]


def test_a_rules_state_is_reset_copied_and_replayed(tmp_path):
    env = roadtag.parallel_env(map=street(40), team_size=1, parts=[Fatigue], record=True)
    env.reset(seed=0, options={"homes": {"blue_0": 35}})
    assert env.homes == {"red_0": 10, "blue_0": 35}
    go(env, red_0=11)
    saved, twin = env.save_state(), env.copy()
    assert go(env, red_0=12)[4]["red_0"]["action_mask"].tolist() == [1] + [0] * 8
    assert go(env, red_0=13)[1] == {"red_0": 0.25, "blue_0": 0}
    assert (env.positions["red_0"], env.counts["red"]["illegal_moves"]) == (12, 1)
    env.replay().save(tmp_path / "a.replay")
    replay = roadtag.Replay.load(tmp_path / "a.replay")
    assert replay.state["tired"][:, 0].tolist() == [0, 1, 2, 0]
    assert replay.happened("rests")[:, 0].tolist() == [False, False, True]
    env.restore_state(saved)
    assert env.knowledge()["tired"].item() == twin.knowledge()["tired"].item() == 1
    env.reset()
    assert env.knowledge()["tired"].item() == 0


def test_parts_go_with_any_game_threads_and_the_harness():
    assert roadtag.check_game("ctf", parts=[Fatigue]) == roadtag.evaluation.Findings((), ())

    def course(threads):
        batch = roadtag.batch_env(HILL, num_envs=300, seed=0, threads=threads)
        batch.reset()
        return [batch.step(np.ones((300, 10), int)).obs for _ in range(3)]

    assert np.array_equal(course(1), course(2))

    def climber(agent, memory, random):
        return memory.map.routes.path(agent.node, int(memory.state["hill"]))[:2][-1]

    results = roadtag.evaluate([climber, "random"], HILL, games=4)
    assert (results.win_rate("climber"), results.forfeits) == (1, ())
    assert set(results.about["hashes"]["games and parts"]) == {
        "king_of_the_hill.py:KingOfTheHill",
        "sonar.py:Sonar",
    }
    assert str(ROOT) not in str(results.about)


def test_the_examples_are_short_and_do_what_they_say():
    assert all(len(path.read_text().splitlines()) < 60 for path in (ROOT / "envs").glob("*.py"))
    env = roadtag.parallel_env(HILL, map=street(5), team_size=1, radius=50)
    env.reset(seed=1)
    hill = env.knowledge()["hill"].item()
    near = hill - 1 if hill else 1
    observations, _ = env.reset(seed=1, options={"homes": {"red_0": hill, "blue_0": near}})
    assert observations["red_0"][env.layout["sonar"]] == pytest.approx(1 - 100 / 600)
    hill = env.knowledge()["hill"].item()
    env.reset(
        seed=1, options={"homes": {"red_0": hill, "blue_0": (near := hill - 1 if hill else 1)}}
    )
    assert go(env)[1] == {"red_0": 1, "blue_0": -1}
    assert go(env, blue_0=hill)[1] == {"red_0": 0, "blue_0": 0}
    assert go(env, red_0=near)[1] == {"red_0": -1, "blue_0": 1}


def part_with(**hooks):
    slices = (
        {"slices": lambda self, moves: {"mine": kit.Block(2, ("a", "b"))}}
        if "observe" in hooks
        else {}
    )
    return type("Mine", (kit.Part,), {"__module__": __name__, **slices, **hooks})


def jump(world, own, scratch, games):
    scene = kit.scene_of(world, games[0])
    kit.place(scene, scene.agents[0], 10**7)


def peek(world, own, scratch, games):
    scene = kit.scene_of(world, games[0])
    scene.agents[0].credit = scene.nodes[10**9].x


def scribble(world, own, scratch, games):
    world.state.agents[games[0], 0].node = 10**9


@pytest.mark.parametrize(
    ("hooks", "message"),
    [
        (
            {"rule": lambda self, games: games.place(True, 9)},
            "9 is not a node: this map has 0 to 8",
        ),
        ({"rule": lambda self, games: games.place(True, -1)}, "-1 is not a node"),
        ({"rule": lambda self, games: games.place(True, 1.5)}, "whole numbers"),
        ({"rule": lambda self, games: games.xy([[99]])}, "99 is not a node"),
        ({"rule": lambda self, games: games.hops(0, 99)}, "99 is not a node"),
        ({"homes": lambda self, games: 99}, "99 is not a node"),
        ({"rule": lambda self, games: games.emit("boom", True)}, "Unknown event 'boom'"),
        ({"rule": lambda self, games: games["nothing"]}, "Unknown field"),
        ({"rule": lambda self, games: games.score(np.ones(10))}, r"shape \(1, 10\), not \(10,\)"),
        ({"rule": lambda self, games: games.hops(games.nodes, games.step)}, "shape"),
        ({"reward": lambda self, games: games.end(True)}, "works in rule only"),
        ({"rule": lambda self, games: 1}, "return nothing"),
        ({"reward": lambda self, games: np.nan}, "finite"),
        ({"observe": lambda self, games: np.zeros((1, 10, 3))}, r"shape \(1, 10, 2, 2\)"),
        ({"observe": lambda self, games: np.full((1, 10, 2, 2), 2)}, r"\[-1, 1\]"),
        ({"rule": kit.Kernel(jump)}, "not a node of the map"),
        ({"rule": kit.Kernel(peek)}, "out of bounds"),
        ({"rule": kit.Kernel(scribble)}, "off the map"),
    ],
    ids=range(18),
)
def test_a_mistake_in_a_hook_is_an_error_that_names_it(hooks, message):
    env = roadtag.parallel_env(map="grid:3", parts=[part_with(**hooks)])
    with pytest.raises(roadtag.GameError, match=rf"Mine\.{next(iter(hooks))}: .*{message}"):
        go(env) if env.reset() else None
    with pytest.raises(roadtag.OrderError, match="reset"):
        go(env)


def test_a_kernel_of_ones_own_gets_its_fields_and_settings():
    class Counting(kit.Part):
        by: int = 1

        def fields(self, sizes):
            return {"count": kit.Field((), int, "all")}

        @kit.Kernel
        def rule(world, own, scratch, games):  # noqa: N805
            for game in games:
                own.count[game] += own.by

    env = roadtag.parallel_env(map="grid:3", parts=[Counting(by=3)])
    env.reset()
    go(env), go(env)
    assert env.knowledge()["count"].item() == 6


def test_agents_can_leave_any_game_and_parts_can_add_actions():
    class Quitting(kit.Part):
        actions = ("quit",)

        def rule(self, games):
            games.remove(games.did("quit"))
            games.end(~games.alive.any(axis=1))

    env = roadtag.parallel_env(map=street(9), team_size=1, parts=[Quitting])
    env.reset(options={"homes": {"red_0": 3, "blue_0": 5}})
    go(env, blue_0=4)
    env.step({"red_0": 0, "blue_0": 9})
    assert go(env, red_0=4)[4]["blue_0"]["action_mask"].sum() == 1
    assert (env.positions["red_0"], env.sense("red_0").agents) == (4, {})
    assert all(env.step({"red_0": 9, "blue_0": 0})[2].values())


_CALLS = itertools.count()


@pytest.mark.parametrize(
    ("hooks", "message"),
    [
        (
            {"rule": lambda self, games: games.score(next(_CALLS) * (games.teams == 0)[None])},
            "two different games",
        ),
        (
            {"rule": lambda self, games: games.score(len(games) * (games.teams == 0)[None])},
            "in a batch than alone",
        ),
        ({"state": lambda self, games: games.nodes}, "global state leaves"),
        ({"rule": lambda self, games: 1 / 0}, "ZeroDivisionError"),
    ],
    ids=range(4),
)
def test_check_game_finds_faults(hooks, message):
    assert message in str(roadtag.check_game(map="grid:6", parts=[part_with(**hooks)]).problems)


def test_check_game_finds_leaks():
    class Telling(kit.Part):
        def slices(self, moves):
            return {"tell": kit.Block(1, ("first",))}

        def observe(self, games):
            return games["real"][:, :1] * np.ones((1, 10))

    findings = roadtag.check_game("siege", parts=[Telling])
    assert not findings.ok
    assert findings.problems == (
        "The slice tell depends on the field real, which is hidden from it. If it is meant to, "
        'give its class `reveals = ("tell",)`.',
    )
    findings = roadtag.check_game(HILL)
    assert (findings.ok, findings.notes) == (
        True,
        ("The slice sonar depends on where unseen agents are.",),
    )


def test_a_return_counts_rewards_and_a_game_may_set_any_default(tmp_path):
    class Alone(kit.Scenario):
        teams = ["red"]
        map: str = "grid:5"
        team_size: int = 3
        arc_map: dict = {"range": 120}
        max_cycles: int = 6
        weights: dict[str, float] = {}
        kinds: set[int] = {2, 1}

        def reward(self, games):
            return games.headings.any(axis=-1)

    def failing(agent, memory, random):
        raise ValueError

    results = roadtag.evaluate(
        ["idle", "random", failing], Alone(weights={"a": 1}), games=8, out=tmp_path, replays=1
    )
    assert results.payoff("idle").mean == 0 < 3 < results.payoff("random").mean < 6
    assert results.win_rate("random", "idle") == 1
    assert "weights={'a': 1.0}" in results.forfeits[0].forfeit.command
    env = roadtag.parallel_env(Alone)
    assert (len(env.possible_agents), env.scenario.arc_map.fov) == (3, 1)


def test_an_edited_game_never_gets_the_old_results(tmp_path):
    (game := tmp_path / "game.py").write_text(
        "from roadtag import kit\nfrom prize import POINTS\n"
        "class G(kit.Scenario):\n teams = ('red',)\n def rule(self, games): games.score(POINTS)"
    )
    for out, points in (("a", "1"), ("b", "10")):
        (tmp_path / "prize.py").write_text(f"POINTS = {points}")
        results = roadtag.evaluate(["idle"], game, games=2, max_cycles=1, out=tmp_path / out)
        assert results.payoff("idle").mean == 5 * int(points)
    with pytest.raises(roadtag.SettingsError, match=r"hash of game\.py:G"):
        roadtag.evaluate(["idle"], game, games=2, max_cycles=1, out=tmp_path / "a")

    def typed_in(points):
        code = f"N = {points}\nclass Q(kit.Scenario):\n def rule(self, games): games.score(N)"
        exec(code, names := {"kit": kit, "__name__": "__main__"})
        return names["Q"]().code_hashes()

    assert typed_in(1) == typed_in(1) != typed_in(2)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"events": "rests"}, "comma"),
        ({"events": ("points",)}, "named 'points' too"),
        ({"rewards": lambda self, games: 1}, "named reward, not rewards"),
        ({"__annotations__": {"reward": float}, "reward": 1.0}, "cannot be named reward"),
    ],
    ids=range(4),
)
def test_a_slip_in_a_class_is_named(members, message):
    with pytest.raises(roadtag.GameError, match=message):
        roadtag.parallel_env(map="grid:3", parts=[part_with(**members)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("parts: [brodcast]", "Did you mean 'broadcast'"),
        ("parts: [{use: broadcast, los: 1}]", "Did you mean 'loss'"),
        ("parts: [broadcast, broadcast]", "named 'say_0'"),
        ("parts: missing.py", "no Python file"),
        ("parts: mine.py:Other", "Unknown class 'Other'"),
        ("preset: mine.py", "Unknown class"),
        ("preset: broken.py", "line 1"),
    ],
)
def test_a_scenario_files_mistakes_are_named(text, message, tmp_path):
    (tmp_path / "mine.py").write_text("from roadtag import kit\nclass Mine(kit.Part): pass")
    (tmp_path / "broken.py").write_text("1 / 0")
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(roadtag.RoadtagError, match=message):
        roadtag.parallel_env(tmp_path / "a.yaml")


def with_self(self, world, own, scratch, games):
    pass


def allocating(world, own, scratch, games):
    np.zeros(3)


def unbound(world, own, scratch, games):
    return own.hops


@pytest.mark.parametrize(
    ("function", "message"),
    [(with_self, "no `self`"), (allocating, "cannot make arrays"), (unbound, "'hops'.*`bind`")],
)
def test_a_kernel_that_does_not_compile_gets_a_short_message(function, message):
    part = type("Mine", (kit.Part,), {"__module__": __name__, "start": kit.Kernel(function)})
    with pytest.raises(roadtag.GameError, match=f"{function.__name__}.*{message}") as caught:
        roadtag.parallel_env(map="grid:5", parts=[part]).reset()
    assert len(str(caught.value)) < 500


def test_a_helper_that_was_pickled_by_value_still_compiles():
    source = (
        "@kit.helper\ndef two(): return 2\n"
        "def start(world, own, scratch, games): world.state.teams[0, 0].score = two()"
    )
    exec(source, names := {"kit": kit, "__name__": "__main__"})
    kernel = pickle.loads(cloudpickle.dumps(kit.Kernel(names["start"])))
    part = type("Mine", (kit.Part,), {"__module__": __name__, "start": kernel})
    env = roadtag.parallel_env(map="grid:5", parts=[part])
    env.reset()
    assert env.scores["red"] == 2


def test_a_sensor_that_would_do_nothing_is_named():
    def part(**members):
        return type("Mine", (kit.Part,), {"__module__": __name__, **members})

    block = {"mine": kit.Block(1, ("value",))}
    with pytest.raises(roadtag.GameError, match="no observe hook"):
        roadtag.parallel_env(map="grid:5", parts=[part(slices=lambda self, moves: block)])
    with pytest.raises(roadtag.GameError, match=r"needs a kit\.Block"):
        roadtag.parallel_env(map="grid:5", parts=[part(observe=lambda self, games: 0)])
    findings = roadtag.check_game(map="grid:5", parts=[part(step=lambda self, games: 0)])
    assert "does nothing" in findings.problems[0]
