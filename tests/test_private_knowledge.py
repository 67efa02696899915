"""What one agent or one team knows stays with it."""

import numpy as np
import pytest
from helpers import go, street

import roadtag
from roadtag import PolicyError, kit

HOMES = {"red_0": 0, "red_1": 20, "blue_0": 22, "blue_1": 39}


class NoRadio(type(roadtag.load_scenario("ctf"))):
    shared_memory = False


def first_turns(strategy, scenario, homes=HOMES, turns=1, **settings):
    env = roadtag.parallel_env(scenario, map=street(40), **settings)
    env.reset(seed=0, options={"homes": homes})
    red = roadtag.player(strategy, env, "red")
    for _ in range(turns):
        env.step(dict.fromkeys(env.agents, 0) | red.act())
    return env


@pytest.mark.parametrize(("scenario", "told"), [("ctf", True), (NoRadio, False)])
def test_without_shared_memory_a_teammates_walk_changes_no_observation(scenario, told):
    def observed(walks):
        env = roadtag.parallel_env(scenario, map=street(40), team_size=2, territory_radius=50)
        env.reset(seed=0, options={"homes": {"red_0": 0, "red_1": 9, "blue_0": 14, "blue_1": 39}})
        for node in (10, 11, 12, 11, 10, 9, 8, 7, 6, 5, 4, 5, 6, 7, 8, 9):
            go(env, red_1=node if walks else 9)
        return [go(env, red_0=node)[0]["red_0"].tolist() for node in (1, 2, 3, 4)]

    assert (observed(True) != observed(False)) == told


def test_ctf_without_shared_memory_conforms_and_refuses_policies_that_share():
    assert roadtag.check_game(NoRadio) == roadtag.evaluation.Findings((), ())
    assert roadtag.play_game("flock", "idle", NoRadio, map="grid:12").red_totals["captures"] > 0
    with pytest.raises(PolicyError, match="astar acts on what the whole team has sensed"):
        roadtag.evaluate(["astar", "flock"], NoRadio)


def test_a_removed_agent_is_told_of_no_sightings():
    class Benching(kit.Part):
        def rule(self, games):
            games.remove(np.arange(4)[None] == 0)

    env = roadtag.parallel_env(map=street(40), team_size=2, parts=[Benching])
    env.reset(options={"homes": HOMES})
    observations = go(env)[0]
    assert [observations[a][env.layout["memory"]].any() for a in ("red_0", "red_1")] == [0, 1]


def test_without_shared_memory_each_agent_has_its_own_memory_notes_and_globals():
    calls = []

    def strategy(agent, memory, random):
        calls.append(memory.notes.setdefault("owner", agent.name))
        assert set(calls) == {agent.name}
        assert memory.teammates == {agent.name: agent.node}
        assert list(memory.sightings) == ["blue_0"] * agent.number
        assert (memory.knows(1), memory.knows(19)) == (not agent.number, bool(agent.number))
        assert memory.reachable(agent.node)[-1] in ((2,), (18, 22))[agent.number]
        return agent.node

    assert first_turns(strategy, NoRadio, turns=3, team_size=2).steps == 3


def test_a_forager_knows_its_own_row_and_the_messages_that_it_has_heard():
    def strategy(agent, memory, random):
        state = memory.state
        assert state["foragers"]["level"].nonzero()[0].tolist() == [agent.number]
        assert not np.delete(state["drafts"], agent.number, axis=0).any()
        if memory.step == 0:
            state["drafts"][:, 7] = 42 + agent.number
            return "say_1" if agent.number == 0 else agent.node
        in_range = agent.number < 3
        assert state["payloads"][0, 7] == 42 * in_range
        assert state["messages"]["sent"][0] == in_range
        assert state["heard"][0].nonzero()[0].tolist() == [agent.number] * (0 < agent.number < 3)
        return agent.node

    homes = {f"red_{n}": 3 * n for n in range(6)}
    env = first_turns(strategy, "forage", homes, 2, team_size=6, broadcast={"range": 650})
    assert env.knowledge()["drafts"][0, :, 7].tolist() == [42, 43, 44, 45, 46, 47]


@pytest.mark.parametrize("preset", ["ctf", "ctf-open"])
def test_a_strategys_canvas_knows_no_more_roads_than_its_team(preset):
    def strategy(agent, memory, random):
        canvas = memory.layer("plan")
        assert canvas.map is canvas.at([(0, 0)]).map is memory.map
        canvas.path([0, 0, 1])
        canvas.path([10, 11])
        return agent.node

    if preset == "ctf":
        with pytest.raises(PolicyError, match="knows of no node 10"):
            first_turns(strategy, preset, team_size=2)
    else:
        assert first_turns(strategy, preset, team_size=2).steps == 1
