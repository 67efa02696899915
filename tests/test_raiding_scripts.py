"""`sentry` blocks entries, `pincer` gets past it, and `adaptive` does whichever pays."""

import numpy as np
import pytest
from helpers import street

import roadtag
from roadtag import kit

GRID = "grid:21x7"
"""Node 21 * row + column, with 100 m between neighbours."""
FLAG = 21 * 3 + 16
WEST = FLAG - 1
FAR_WEST = [21 * 3 + 2, 21 * 3 + 4]


def start(city, red, blue, preset="ctf-open", **settings):
    env = roadtag.parallel_env(preset, map=city, team_size=(len(red), len(blue)), **settings)
    env.reset(seed=0, options={"homes": dict(zip(env.possible_agents, red + blue, strict=True))})
    return env


def play(env, red, blue, steps):
    """Return the nodes of all agents after each step."""
    players, nodes = (roadtag.player(red, env, "red"), roadtag.player(blue, env, "blue")), []
    for _ in range(steps):
        env.step(players[0].act() | players[1].act())
        nodes.append(list(env.positions.values()))
    return np.array(nodes)


def lead_past(policy, route):
    """Walk one red agent along `route` to a blue flag. Return blue's nodes and score."""
    env = start(GRID, [route[0]], [FLAG])
    blue, nodes = roadtag.player(policy, env, "blue"), []
    for node in route[1:]:
        env.step({"red_0": env.sense("red_0").neighbours.index(node)} | blue.act())
        nodes.append(env.positions["blue_0"])
    return nodes, env.scores["blue"]


APPROACH = list(range(FLAG - 8, FLAG - 1))
"""It ends next to the western entry."""


def test_a_sentry_tags_a_raider_on_the_entry():
    assert lead_past("sentry", [*APPROACH, WEST]) == ([FLAG] * 6 + [WEST], 1)
    assert lead_past("sentry:alertness=0", [*APPROACH, WEST]) == ([FLAG] * 7, 0)


def test_a_sentry_holds_the_entry_until_the_opponent_leaves():
    route = [*APPROACH, *[WEST - 1] * 3, *range(WEST - 2, WEST - 7, -1)]
    assert lead_past("sentry", route) == ([FLAG] * 6 + [WEST] * 4 + [FLAG] * 4, 0)


@pytest.mark.parametrize("memory", [1, 3])
def test_a_sentry_goes_home_once_it_forgets_the_raider_that_it_tagged(memory):
    nodes, _ = lead_past(f"sentry:memory={memory}", [*APPROACH, WEST, *[APPROACH[0]] * 4])
    assert (nodes.count(WEST), nodes[-1]) == (memory, FLAG)


@pytest.mark.parametrize("policy", ["sentry:lunge=1", "adaptive:lunge=1,vigilance=99"])
def test_a_lunge_tags_an_opponent_who_waits(policy):
    nodes, score = lead_past(policy, [*APPROACH, WEST - 1, WEST - 1])
    assert (nodes[-2:], score) == ([WEST, WEST - 1], 1)


@pytest.mark.parametrize("preset", ["ctf", "ctf-open"])
def test_a_pair_gets_past_a_sentry_while_one_of_them_pins_it(preset):
    env = start(GRID, FAR_WEST, [FLAG], preset)
    nodes = play(env, "pincer", "sentry", 200)
    assert env.scores["red"] >= 7
    assert env.scores["blue"] <= 2
    stands_still = (np.diff(nodes[50:], axis=0) == 0).mean(axis=0)
    assert stands_still[0] > 0.8 > 0.2 > stands_still[1], "the one from further off pins"


@pytest.mark.parametrize("policy", ["pincer", "adaptive"])
@pytest.mark.parametrize("preset", ["ctf", "ctf-open"])
def test_raiders_do_not_feed_tags_to_a_guard_with_one_entry(preset, policy):
    env = start(street(14), [0, 1], [13], preset)
    play(env, policy, "sentry", 300)
    assert env.scores["blue"] <= 2


@pytest.mark.parametrize("policy", ["pincer", "adaptive"])
def test_a_flag_whose_guard_sleeps_is_raided_at_nearly_full_speed(policy):
    env = start(street(11), [0], [10])
    play(env, policy, "idle", 300)
    assert env.scores["red"] >= 27


def test_adaptive_guards_a_flag_that_several_raiders_make_for():
    def margin_and_time_at_home(policy):
        env = start(street(40), [0], [12, 18, 24])
        nodes = play(env, policy, "astar:guarding=0,reach=0,respite=0", 300)
        return env.scores["red"] - env.scores["blue"], (nodes[:, 0] <= 2).mean()

    margin, at_home = margin_and_time_at_home("adaptive")
    assert margin > 15
    assert at_home > 0.8
    assert margin_and_time_at_home("adaptive:vigilance=0")[0] < margin - 15


class Removal(kit.Part):
    def rule(self, games):
        games.remove(games.random(len(games.teams)) < 0.01)


@pytest.mark.parametrize("policy", ["sentry:lunge=0.5", "pincer", "adaptive"])
def test_removed_agents_stay_still(policy):
    batch = roadtag.batch_env(map="kotka", num_envs=8, seed=0, parts=[Removal])
    batch.reset()
    players = [
        roadtag.player(name, batch, team) for name, team in ((policy, "red"), ("pincer", "blue"))
    ]
    for _ in range(60):
        actions = np.hstack([player.act_batch() for player in players])
        removed = ~batch.engine.world.state.agents["alive"]
        assert not actions[removed].any()
        batch.step(actions)
    assert removed.sum() > 10


def summary(policy, opponent, preset, **settings):
    maps = ["la-serena", "coquimbo"]
    sides = {"ours": policy, "theirs": opponent}
    return roadtag.evaluate(sides, preset, maps=maps, games=30, **settings).summary("ours")


@pytest.mark.parametrize("preset", ["ctf", "ctf-open"])
def test_sentry_beats_astar_and_pincer_beats_sentry(preset):
    assert summary("sentry", "astar", preset).win_rate > 0.65
    pincer = summary("pincer", "sentry", preset)
    assert pincer.win_rate > 0.9
    assert pincer.margin > 20


@pytest.mark.parametrize("opponent", ["astar", "sentry", "pincer"])
@pytest.mark.parametrize("preset", ["ctf", "ctf-open"])
def test_adaptive_beats_the_others(preset, opponent):
    assert summary("adaptive", opponent, preset).win_rate > 0.65


def test_with_a_lead_to_protect_adaptive_concedes_less():
    def conceded(policy):
        games = [roadtag.play_game(policy, "pincer", map="coquimbo", seed=n) for n in range(6)]
        return sum(game.blue_totals["captures"] for game in games)

    assert conceded("adaptive:protect=20") < 0.9 * conceded("adaptive:protect=0")
