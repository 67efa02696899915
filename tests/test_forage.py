"""Forage, its channel, and its two policies."""

import math
from collections import Counter

import numpy as np
import pytest
from helpers import played_out, street

import roadtag

STONES = "linemate deraumere sibur mendiane phiras thystame".split()
RITUALS = {
    1: (1, [1, 0, 0, 0, 0, 0]),
    2: (2, [1, 1, 1, 0, 0, 0]),
    3: (2, [2, 0, 1, 0, 2, 0]),
    4: (4, [1, 1, 2, 0, 1, 0]),
    5: (4, [1, 2, 1, 3, 0, 0]),
    6: (6, [1, 2, 3, 0, 1, 0]),
    7: (6, [2, 2, 2, 2, 2, 1]),
}


def test_each_step_follows_the_rules():
    settings = {"map": street(2), "team_size": 9, "density": 8, "regrowth": 0.5, "max_cycles": 500}
    env, random, counts = (
        roadtag.parallel_env("forage", record=True, **settings),
        np.random.default_rng(0),
        Counter(),
    )
    names = np.array(env.action_names)
    liking = np.array([{"take": 0.3, "drop": 1.5, "ritu": 0.5}.get(name[:4], 1) for name in names])
    for seed in range(6):
        _, infos = env.reset(seed=seed)
        masks, team = [], roadtag.player("shared-inventory", env, "red")
        while env.agents:
            masks.append(np.array([info["action_mask"] for info in infos.values()]))
            actions = (random.random(masks[-1].shape) * masks[-1] * liking).argmax(axis=1)
            actions = np.where(random.random(9) < seed / 8, actions, list(team.act().values()))
            *_, terminated, _, infos = env.step(
                dict(zip(env.agents, actions.tolist(), strict=True))
            )
        game = env.replay()
        stock, foragers = game.state["stock"], game.state["foragers"]
        for step, actions in enumerate(names[game.actions]):
            heaps, at = game.state["heaps"][step, :2, :6].astype(int), game.nodes[step + 1].tolist()
            carried, levels = foragers["stones"][step].astype(int), foragers["level"][step].tolist()
            for agent, alive in enumerate(game.alive[step]):
                heap = heaps[game.nodes[step, agent]]
                ritual = levels[agent] in RITUALS and (heap >= RITUALS[levels[agent]][1]).all()
                recruit = agent == 0 and not game.alive[step].all()
                legal = [
                    1,
                    1,
                    *[0] * 7,
                    *(heap > 0),
                    *(carried[agent] > 0),
                    ritual,
                    recruit,
                    1,
                    1,
                    1,
                ]
                assert masks[step][agent].tolist() == (legal if alive else [1] + [0] * 25)
            took = game.happened("takes")[step]
            for verb, sign in (("drop", -1), ("take", 1)):
                for agent, action in enumerate(actions):
                    if action.startswith(verb) and (verb == "drop" or took[agent]):
                        heaps[at[agent], STONES.index(action[5:])] -= sign
                        carried[agent, STONES.index(action[5:])] += sign
            for agent in (
                n for n, action in enumerate(actions) if action[:4] == "take" and not took[n]
            ):
                assert heaps[at[agent], STONES.index(actions[agent][5:])] == 0
                counts["lost a draw"] += 1
            begun = {(levels[n], at[n]) for n, action in enumerate(actions) if action == "ritual"}
            for level, node in sorted(begun, reverse=True):
                present = [n for n in range(6) if (levels[n], at[n]) == (level, node)]
                if len(present) >= RITUALS[level][0] and (heaps[node] >= RITUALS[level][1]).all():
                    heaps[node] -= RITUALS[level][1]
                    levels = [each + (n in present) for n, each in enumerate(levels)]
                    counts[level] += 1
            grown = game.state["heaps"][step + 1, :2, :6] - heaps
            assert grown.min() >= 0
            assert (
                grown.sum(axis=0).tolist()
                == (stock["grown"][step + 1] - stock["grown"][step]).tolist()
            )
            assert (carried.tolist(), levels) == (
                foragers["stones"][step + 1].tolist(),
                foragers["level"][step + 1].tolist(),
            )
            assert game.rewards[step, 0] == sum(levels) - foragers["level"][step].sum()
            assert game.alive[step + 1].sum() == game.alive[step].sum() + (actions[0] == "recruit")
        assert terminated["red_0"] == (levels[:6] == [8] * 6)
    assert set(counts) == {*RITUALS, "lost a draw"}


def speakers(preset, **settings):
    env = roadtag.parallel_env(preset, map=street(40), **settings)
    env.reset(seed=0, options={"homes": {f"red_{n}": 3 * n for n in range(4)}})
    return env, dict.fromkeys(env.agents, 0) | {"red_0": env.action_names.index("say_1")}


def test_a_broadcast_arrives_for_the_next_action_within_range():
    env, speech = speakers("forage", broadcast={"range": 650})
    env.knowledge()["drafts"][0, 0, 7] = 42
    observations, *_ = env.step(speech)
    heard = [env.layout.unpack(observations[f"red_{n}"])["heard"] for n in range(4)]
    assert [each["present"].tolist() for each in heard] == [
        [0, 0, 0],
        [0, 1, 0],
        [0, 1, 0],
        [0, 0, 0],
    ]
    assert heard[1]["east"][1] == pytest.approx(-300 / 550)
    assert env.knowledge()["payloads"][0, 0, :8].tolist() == [0] * 6 + [1, 42]
    observations, *_ = env.step(dict.fromkeys(env.agents, 0))
    assert not observations["red_1"][env.layout["heard"]].any()


def test_another_game_can_use_the_channel_and_messages_are_lost_one_by_one():
    env, speech = speakers("ctf-open", parts=[{"use": "broadcast", "loss": 0.25}])
    heard = np.array(
        [
            [
                env.layout.unpack(each)["heard"]["present"][1]
                for each in env.step(speech)[0].values()
            ]
            for _ in range(490)
        ]
    )
    assert heard.mean(axis=0) == pytest.approx([0] + [0.75] * 4 + [0] * 5, abs=0.07)
    assert abs(np.corrcoef(heard[:, 1], heard[:, 2])[0, 1]) < 0.15
    assert env.counts["red"]["illegal_moves"] == 0
    plain = roadtag.parallel_env("ctf-open", map=street(40))
    plain.reset(options={"homes": env.homes})
    routes = [each.observe()[0]["red_0"][each.layout["routes"]] for each in (plain, env)]
    assert np.array_equal(*routes)


def conserved(batch, players):
    arrays = batch.engine.fields
    lying, stock = arrays["heaps"].sum(axis=1)[:, :6], arrays["stock"]
    assert np.array_equal(lying, stock["lying"])
    assert np.array_equal(
        lying + arrays["foragers"]["stones"].sum(axis=1) + stock["used"], stock["grown"]
    )


def steps_taken(policy, **settings):
    batch, step = played_out("forage", policy, games=40, watch=conserved, **settings)
    assert step.terminated.mean() >= 0.9
    assert not batch.counts["illegal_moves"].any()
    return batch.engine.world.state.games["step"].mean()


def test_sharing_wins_sooner_even_with_lost_messages_and_stones_are_conserved():
    solo = steps_taken("solo")
    assert steps_taken("shared-inventory") < 0.7 * solo
    assert steps_taken("shared-inventory", broadcast={"loss": 0.2}) < solo


@pytest.mark.parametrize(("loss", "told"), [(0, True), (1, False)])
def test_with_no_messages_nobody_is_told_anything(loss, told):
    """If every message is lost, the others act just as they do when the coordinator is silent."""

    def course(coordinator_speaks):
        env = roadtag.parallel_env("forage", team_size=6, density=0, broadcast={"loss": loss})
        env.reset(seed=3)
        team, spoken, actions = roadtag.player("shared-inventory", env, "red"), 0, []
        for _ in range(12):
            chosen = team.act()
            if not coordinator_speaks and env.action_names[chosen["red_0"]].startswith("say"):
                chosen["red_0"] = 0
            observations, *_ = env.step(chosen)
            spoken += env.knowledge()["messages"]["sent"].sum()
            actions.append(list(chosen.values()))
            heard = [each[env.layout["heard"]].any() for each in observations.values()]
            assert told or not any(heard)
        return spoken, np.array(actions)[:, 1:].tolist()

    (spoken, listening), (_, alone) = course(True), course(False)
    assert spoken > 0
    assert (listening != alone) == told


def test_the_coordinator_uses_the_sixs_stones_and_then_the_fewest_and_nearest_helpers():
    env = roadtag.parallel_env("forage", map=street(200), team_size=10, density=0, regrowth=0)
    env.reset(seed=0, options={"homes": {f"red_{n}": 100 + n for n in range(6)}})
    team, arrays = roadtag.player("shared-inventory", env, "red"), env.engine.fields
    arrays["heaps"][:], arrays["foragers"]["level"][0, :6] = 0, 5  # It takes 1, 2, 1, 3, 0, 0.
    stones = {
        2: [1, 1, 0, 0, 0, 0],
        6: [0, 1, 0, 0, 0, 0],
        7: [0, 0, 1, 3, 0, 0],
        8: [4, 1, 1, 3, 0, 0],
    }
    for agent, own in (stones | {9: stones[8]}).items():
        arrays["foragers"]["stones"][0, agent] = own
    asked = []
    while (actions := team.act())["red_0"] != env.action_names.index("say_2"):
        asked.append(env.action_names[actions["red_0"]])
        actions["red_9"] = actions["red_9"] if actions["red_9"] > 8 else 0
        actions["red_8"] = (
            actions["red_8"] if actions["red_8"] > 8 else int("red_8" in env.positions)
        )
        env.step(actions)
    assert asked[:5] == ["recruit"] * 4 + ["say_0"]
    distances = [abs(env.positions[f"red_{n}"] - env.positions["red_0"]) for n in (8, 9)]
    orders = arrays["drafts"][0, 0, 18:].tolist()
    drops = {
        n: [order >> 4 * kind & 15 for kind in range(6)] for n, order in enumerate(orders) if order
    }
    nearest = 8 + int(np.argmin(distances))
    assert not math.isclose(*distances)
    assert drops == {n: [0] * 6 for n in range(6)} | {2: stones[2], nearest: [0, 1, 1, 3, 0, 0]}


def test_a_python_strategy_takes_other_actions_by_name():
    def hoarder(agent, memory, random):
        takes = [each for each in agent.choices if str(each).startswith("take")]
        assert memory.state["foragers"]["level"][agent.number] == agent.alive * (agent.number < 6)
        return random.choice(takes or agent.neighbours[1:] * agent.alive or agent.choices)

    totals = roadtag.play_game(hoarder, scenario="forage", max_cycles=60).red_totals
    assert (totals["takes"] > 5, totals["illegal_moves"]) == (True, 0)
