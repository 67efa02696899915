"""Each kind of strategy: what it is told, that no state leaks, and what is refused."""

import importlib
import sys
from functools import lru_cache, partial
from pathlib import Path
from random import choice
from textwrap import dedent
from threading import Lock

import networkx as nx
import numpy as np
import pytest
from helpers import street
from stable_baselines3 import DQN, PPO

import roadtag
from roadtag.policies import load_policy

STARTERS = sorted((Path(__file__).parent.parent / "policies").glob("*.py"))
QUICK = {"maps": "kotka", "games": 4, "max_cycles": 30}
calls = []


def told(strategy_file, env, team, steps):
    """Yields what a strategy is given in each step, while astar plays for both teams."""
    sys.spied = spied = []
    spy = roadtag.player(strategy_file, env, team)
    players = [roadtag.player("astar", env, side) for side in ("red", "blue")]
    for _ in range(steps):
        spy.act()
        yield spied
        spied.clear()
        env.step(players[0].act() | players[1].act())
    del sys.spied


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, code):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(dedent(code))
        return name

    return write


@pytest.mark.parametrize("starter", STARTERS, ids=lambda path: path.stem)
def test_each_starter_is_sound_and_beats_random(starter):
    assert roadtag.check_policy(starter) == roadtag.evaluation.Findings((), ())
    assert roadtag.evaluate([starter, "random"], games=10).win_rate(str(starter)) == 1


@pytest.mark.parametrize("team", ["red", "blue"])
def test_a_function_gets_the_exact_readings_and_a_memory_of_just_those(write, team):
    code = """
        import sys
        def spy(agent, memory, random):
            sys.spied.append((agent, memory))
            return agent.node
    """
    env = roadtag.parallel_env(map="kotka", team_size=(6, 9), agent_arc={"range": 400, "fov": 3})
    env.reset(seed=1)
    roads, sightings = nx.DiGraph(), {}
    for spied in told(write("spy.py", code), env, team, 60):
        assert [agent.name for agent, _ in spied] == env.teams[team]
        for agent, _ in spied:
            seen = env.sense(agent.name)
            assert (agent.node, agent.home) == (seen.node, env.homes[agent.name])
            assert (*agent.neighbours, *agent.nodes) == (*seen.neighbours, *seen.nodes)
            assert (list(agent.edges), agent.agents) == (seen.edges, seen.agents)
            assert agent.opponents == {a: n for a, n in seen.agents.items() if team not in a}
            roads.add_nodes_from([*seen.nodes, *agent.opponents.values(), *env.homes.values()])
            roads.add_edges_from([*seen.edges, *((seen.node, n) for n in seen.neighbours[1:])])
            sightings |= {name: (node, env.steps) for name, node in agent.opponents.items()}
        memory = spied[0][1]
        assert (memory.step, memory.score, memory.sightings) == (
            env.steps,
            env.scores[team],
            sightings,
        )
        assert set(filter(memory.knows, range(-1, env.map.num_nodes + 1))) == set(roads)
    assert sightings
    assert memory.map is None
    assert set(memory.flags) == {node for name, node in env.homes.items() if team not in name}
    assert (memory.ground(agent.home), memory.ground(memory.flags[0])) == (1, -1)
    hops = nx.shortest_path_length(roads, agent.node)
    for node in roads:
        assert set(memory.exits(node)) == set(roads[node])
        assert memory.position(node) == tuple(env.map.xy[node])
        path = memory.path(agent.node, node)
        assert (path and len(path) - 1) == hops.get(node)
    with pytest.raises(roadtag.PolicyError, match="knows of no node"):
        memory.position(min(set(range(env.map.num_nodes)) - set(roads)))


def test_a_gamms_strategy_gets_the_tutorials_names_arguments_and_state(write):
    code = """
        import sys
        def mapper(names, territory, opposing_territory, flags):
            def strategy(state):
                sys.spied.append((names, territory, opposing_territory, flags, state))
                state["action"] = state["curr_pos"]
            return dict.fromkeys(names, strategy)
    """
    env = roadtag.parallel_env("tutorial", map="kotka", team_size=(3, 2), agent_arc={"range": 900})
    env.reset(seed=1)
    renamed, agents_seen = {name: f"agent_{n}" for n, name in enumerate(env.agents)}, 0
    for spied in told(write("blue_strategy.py", code), env, "blue", 40):
        for number, (*_, state) in enumerate(spied, 3):
            seen = env.sense(env.agents[number])
            (_, neighbours), (kind, roads), (_, agents) = (
                state["sensor"][f"{key}_{number}"] for key in ("neigh", "map", "agent")
            )
            assert (state["curr_pos"], neighbours, kind.name) == (seen.node, seen.neighbours, "ARC")
            assert agents == {renamed[name]: node for name, node in seen.agents.items()}
            assert {n: (p.id, p.x, p.y) for n, p in roads["nodes"].items()} == {
                n: (n, *env.map.xy[n]) for n in seen.nodes
            }
            assert [(edge.source, edge.target) for edge in roads["edges"]] == seen.edges
            for edge in roads["edges"]:
                assert edge.linestring.coords[0] == pytest.approx(env.map.xy[edge.source])
                assert edge.length == env.map.lengths[edge.id]
            agents_seen += len(agents)
        names, ours, theirs, flags, _ = spied[0]
    assert (names, agents_seen > 0) == (["agent_3", "agent_4"], True)
    assert env.homes["blue_0"] in ours
    assert set(flags) == {env.homes[f"red_{n}"] for n in range(3)} <= theirs - ours
    assert all(flag.id == node for node, flag in flags.items())


@lru_cache
def first_of(key):
    return []


def counting(agent, memory, random, mine=[]):  # noqa: B006
    for state in (calls, mine, first_of(0), memory.notes.setdefault("calls", [])):
        assert len(state) == 5 * memory.step + agent.number
        state.append(agent.name)
    return choice(agent.neighbours[: 1 + np.random.randint(9)])  # noqa: NPY002


class Counting:
    shared = 0

    def reset(self, memory, random):
        self.turns = 0

    def act(self, agents, memory, random):
        assert Counting.shared == type(self).shared == self.turns == len(calls) == memory.step
        Counting.shared, self.turns = Counting.shared + 1, self.turns + 1
        calls.append(0)
        return {agent.name: random.choice(agent.neighbours) for agent in agents}


@pytest.mark.parametrize("strategy", [counting, Counting, Counting()], ids="f class new".split())
def test_an_objects_state_leaks_neither_between_games_nor_teams_nor_back(strategy):
    settings = QUICK | {"maps": "grid:4", "games": 20}
    results = roadtag.evaluate([strategy, strategy], **settings)
    assert not results.forfeits, results
    assert results == roadtag.evaluate([strategy, strategy], workers=2, **settings)
    assert len({game.red_totals["points"] for game in results.games}) > 2
    assert (calls, Counting.shared) == ([], 0)


def test_a_files_state_does_not_leak_and_each_author_gets_their_own_neighbours(write):
    for author in ("ann", "bob"):
        write(f"{author}/utils.py", f"AUTHOR, calls = {author!r}, []")
        code = f"""
            from dataclasses import dataclass
            import utils
            @dataclass
            class _Count:
                calls: "int" = 0
            count = _Count()
            def play(agent, memory, random):
                assert utils.AUTHOR == {author!r}
                assert count.calls == len(utils.calls) == 5 * memory.step + agent.number
                count.calls += 1
                utils.calls.append(0)
                return agent.node
        """
        write(f"{author}/team.py", code)
    results = roadtag.evaluate(["ann/team.py", "bob/team.py", "ann/team.py:play"], **QUICK)
    assert not results.forfeits, results
    assert "utils" not in sys.modules
    before = load_policy("ann/team.py").digest
    write("ann/utils.py", "AUTHOR, calls = 'somebody else', []")
    assert load_policy("ann/team.py").digest != before


def test_a_neighbour_in_a_bare_folder_or_already_imported_is_copied_and_hashed(write, monkeypatch):
    write("lib/brain.py", "calls = []")
    write("aid.py", "calls = []")
    code = """
        import aid
        from lib import brain
        def play(agent, memory, random):
            assert len(aid.calls) == len(brain.calls) == 5 * memory.step + agent.number
            aid.calls.append(0), brain.calls.append(0)
            return agent.node
    """
    name = write("team.py", code)
    monkeypatch.syspath_prepend(Path.cwd())
    aid = importlib.import_module("aid")

    def uses_aid(agent, memory, random):
        return aid.calls

    before = [load_policy(each).digest for each in (name, uses_aid)]
    assert roadtag.play_game(name, name, max_cycles=5).winner is None
    write("aid.py", "calls = [] # edited")
    after = [load_policy(each).digest for each in (name, uses_aid)]
    assert (sys.modules.pop("aid"), aid.calls, "lib" in sys.modules) == (aid, [], False)
    assert not set(before) & set(after)


def test_a_seed_that_one_file_sets_does_not_fix_the_others_draws(write):
    write("seeder.py", "import random\nrandom.seed(42)\ndef f(agent, *_): return agent.node")
    write("walker.py", "import random\ndef f(agent, *_): raise KeyError(random.random())")
    results = roadtag.evaluate(["seeder.py", "walker.py"], **QUICK | {"games": 8})
    assert len({game.forfeit.traceback for game in results.games if game.blue == "walker.py"}) == 4


@pytest.mark.parametrize("name", ["a.py:f", "a.py", "a:f"])
@pytest.mark.parametrize("file", ["model.onnx", "C:/w.yaml", "b.py"])
def test_a_parameter_may_name_a_file(write, name, file):
    write("a.py", "def f(agent, memory, random, weights): ...")
    assert load_policy(f"{name}:weights={file}").fresh().keywords == {"weights": file}


def test_a_module_in_a_package_with_parameters(write):
    write("mine/__init__.py", "")
    write("mine/ways.py", "EAST = 1")
    code = """
        from . import ways
        def walk(agent, memory, random, until=0, way="none", on=False):
            going = on is True and way == "east" and memory.step < until
            return agent.neighbours[ways.EAST * going]
    """
    write("mine/walker.py", code)
    env = roadtag.parallel_env(map=street(20), team_size=1)
    env.reset(options={"homes": {"red_0": 0, "blue_0": 19}})
    red = roadtag.player("mine.walker:walk:until=3,way=east,on=true", env, "red")
    for _ in range(6):
        env.step(red.act() | {"blue_0": 0})
    assert env.positions["red_0"] == 3


def test_a_strategys_stream_follows_the_games_seed_in_any_slot():
    @roadtag.batched
    def dice(observations, masks, layout, draws):
        return (draws * masks).argmax(axis=-1)

    def wander(agent, memory, random):
        return random.choice(agent.neighbours)

    def course(strategy, seeds):
        batch = roadtag.batch_env(map="kotka", num_envs=len(seeds), max_cycles=8)
        batch.reset(seeds)
        red, blue = (roadtag.player(strategy, batch, team) for team in ("red", "blue"))
        steps = [batch.step(np.hstack([red.act_batch(), blue.act_batch()])) for _ in range(20)]
        assert not batch.counts["illegal_moves"].any()
        return steps[-1].obs

    for strategy in (dice, wander):
        assert np.array_equal(course(strategy, [4, 5, 6])[1], course(strategy, [5])[0])


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_an_sb3_model_plays_as_its_file_does(algorithm, tmp_path):
    env = roadtag.sb3_env(num_games=1)
    model = algorithm("MlpPolicy", env, seed=0, **{"buffer_size": 9} if algorithm is DQN else {})
    roadtag.export_policy(model, tmp_path / "a.onnx", env.layout)
    model.env = None  # As after `load`.
    live, filed = (
        roadtag.evaluate({"mine": each, "astar": "astar"}, games=4, max_cycles=150)
        for each in (model, tmp_path / "a.onnx")
    )
    assert live == filed
    assert not live.forfeits
    with pytest.raises(roadtag.PolicyError, match=r"reads 166 features.*ctf-open-v0"):
        roadtag.evaluate([model, "idle"], "ctf-open")


def test_a_strategy_can_be_an_opponent_in_training():
    env = roadtag.sb3_env(opponent=STARTERS[-1], num_games=2, map="grid:5", max_cycles=20)
    env.reset()
    infos = [env.step(np.zeros(10, int))[-1][0] for _ in range(40)]
    assert [info["opponent_score"] > 0 for info in infos if info] == [True, True]


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("gone.py:f", "", "no strategy file at gone.py"),
        ("gone:f", "", "no Python module gone"),
        ("a.py:rade", "def raid(a, m, r): ...", "Did you mean 'raid'"),
        ("a.py", "def f(a, m, r): ...\ndef g(): ...", r"a\.py:NAME. Its functions are: f, g"),
        ("a.py", "def f(agent): ...", r"called as f\(agent, memory, random\)"),
        ("a.py:f:sped=2", "def f(a, m, r, speed=1): ...", "sped"),
        ("a.py", "class T:\n def act(self): ...", r"act\(self, agents, memory, random\)"),
        ("a.py", "class T:\n def __init__(s, n): ...\n def act(*_): ...", "argument: 'n'"),
        ("a.py", "class T: ...", "not a strategy"),
        ("a.py", "def mapper(names): ...", "opposing_territory"),
        ("a.py", "x = (\ndef f(): ...", r"(?s)line 1.*SyntaxError"),
        ("a.py", "\nimport nowhere", r"(?s)a\.py\", line 2.*No module named 'nowhere'"),
        ("a.py", "raise SystemExit(3)", "SystemExit: 3"),
        ("a.py", "import roadtag\nroadtag.evaluate(['a.py:f', 'idle'])", "Put that under"),
    ],
)
def test_what_cannot_be_played_is_refused_before_any_game(write, name, code, message):
    write("a.py", code)
    with pytest.raises(roadtag.PolicyError, match=message):
        roadtag.evaluate([name, "idle"])


def test_an_object_that_cannot_be_copied_is_named():
    with pytest.raises(roadtag.PolicyError, match=r"counting cannot be copied.*lock"):
        load_policy(partial(counting, mine=Lock()))
