"""The learner's kinds of network, its population, its processes, and older checkpoints."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import roadtag
from roadtag.games.presets import load_maps
from roadtag.maps.bundled import SPLIT
from roadtag.policies import load_policy
from roadtag.policies.mixtures import MixedTeam, Switching
from roadtag.training import league
from roadtag.training.checkpoints import load_checkpoint
from roadtag.training.learner import Learner, Setup
from roadtag.training.recipe import load_recipe
from roadtag.training.workers import Workers

TINY = {
    "maps": "grid:12",
    "opponents": ["astar", "idle"],
    "agents": 40,
    "batch_size": 640,
    "width": 8,
}


def learner(**settings):
    recipe = load_recipe(**{"scenario": roadtag.load_scenario(max_cycles=20)} | TINY | settings)
    recipe = recipe.completed()
    scenario = roadtag.load_scenario(
        recipe.training_scenario(), map=load_maps(recipe.training_scenario())
    )
    opponents = {load_policy(name): weight for name, weight in recipe.opponents.items()}
    return Learner(Setup(recipe, scenario, opponents, 0, None), Workers(), "cpu")


@pytest.mark.parametrize("network", ["feed-forward", "recurrent", "graph"])
def test_an_update_sees_the_probabilities_that_the_rollout_played(network):
    """With a recurrent network, that takes the right first state and the right resets."""
    ppo = learner(network=network)._ppo
    with torch.no_grad():
        ppo.network.score.weight *= 100
    for _ in range(2):
        ppo.collect()
    advantages = ppo._advantages()
    for rows, weights in ppo._minibatches(advantages):
        terms = ppo._loss(rows, weights, advantages, advantages + ppo._values[:-1])
        assert terms["approx_kl"] < 1e-7
        expected = (weights * advantages.flatten()[rows.flatten()] ** 2).mean()
        assert terms["value_loss"].item() == pytest.approx(expected.item(), rel=1e-3)


def test_advantages_are_those_of_the_plain_formula_and_dropping_samples_is_unbiased():
    ppo = learner(gamma=0.9, gae_lambda=0.5)._ppo
    ppo.collect()
    advantages, ends = ppo._advantages(), ppo._starts[1:, 3].tolist()
    rewards, values = ppo._rewards[:, 3].tolist(), ppo._values[:, 3].tolist()
    last = ends.index(True, 2)
    errors = [rewards[t] + 0.9 * values[t + 1] * (t < last) - values[t] for t in range(2, last + 1)]
    assert advantages[2, 3] == pytest.approx(
        sum(0.45**n * e for n, e in enumerate(errors)), abs=1e-5
    )
    counts = torch.zeros(advantages.numel())
    for _ in range(400):
        for rows, weights in ppo._minibatches(advantages):
            counts.index_add_(0, rows, weights)
    # However small its advantage, a sample counts as much as any other in the long run.
    by_size = counts[advantages.abs().flatten().argsort()].reshape(10, -1).mean(1)
    assert by_size.numpy() / (400 * 0.2) == pytest.approx(1, abs=0.03)


def test_the_critics_input_changes_values_and_no_score():
    network = learner().network
    torch.nn.init.normal_(network.critic[-1].weight)
    rows = torch.rand(5, network._size + network.critic[0].in_features)
    other = torch.cat([rows[:, : network._size], -rows[:, network._size :]], 1)
    assert network(rows).logits.equal(network(other).logits)
    assert not network(rows).values.equal(network(other).values)


def test_the_population_has_every_kind_and_leans_towards_those_who_win():
    shares = {"self_play": 0.2, "variety": 0.6, "best_responses": 0.3, "focus": 4, "kl_pull": 0.1}
    own = learner(**shares)
    responding = [not own.advance(spent) for spent in np.arange(0, 1, 0.025)]
    assert (np.mean(responding), len(own.state.responses)) == (pytest.approx(0.3, abs=0.1), 4)
    kinds = league.PAST, league.RESPONSES, league.VARIED, league.MIXED, league.SWITCHING
    assert own.win_rates.keys() == {"astar", "idle", *kinds}
    weights = {each.label: w for each, w in own._league.pool({"astar": 0, "idle": 1}).items()}
    assert weights["astar"] == pytest.approx(5 * weights["idle"])
    assert len({own._league._varied().label for _ in range(20)}) > 5


def moved(policy, steps=12):
    """Whether each agent of red has chosen to move, shape (steps, games, agents)."""
    batch = roadtag.batch_env(map="grid:12", num_envs=400, seed=0, max_cycles=steps)
    batch.reset()
    player, course = roadtag.player(policy, batch, "red"), []
    for _ in range(steps):
        course.append(player.act_batch())
        batch.step(np.hstack([course[-1], 0 * course[-1]]))
    return np.array(course) > 0


@roadtag.batched
def restless(observations, masks, layout, draws):
    return np.ones(masks.shape[:2], int)


def test_a_mixture_draws_one_policy_for_each_whole_game():
    course = moved(roadtag.mixture({restless: 3, "idle": 1, "random": 0}))
    assert (course == course[:1, :, :1]).all()
    assert course.mean() == pytest.approx(0.75, abs=0.07)
    nested = roadtag.mixture({roadtag.mixture({restless: 1, "idle": 1}): 1, "idle": 1})
    assert moved(nested).mean() == pytest.approx(0.25, abs=0.07)


def test_a_mixed_team_splits_by_agent_and_a_switch_by_step():
    members = [load_policy("idle"), load_policy(restless)]
    team, switch = moved(MixedTeam(members, "")), moved(Switching(members, ""))
    assert (team == team[:1]).all()
    assert set(team[0].sum(axis=1)) == {1, 2, 3, 4}
    assert (switch == switch[..., :1]).all()
    assert (np.diff(1 * switch, axis=0) >= 0).all()
    assert switch.mean() == pytest.approx(0.45, abs=0.07)


def test_a_mixture_is_named_in_text_and_a_strategy_in_it_forfeits(tmp_path):
    (tmp_path / "flawed.py").write_text("def strategy(agent, memory, random):\n    return 1 / 0\n")
    (tmp_path / "cup.yaml").write_text(
        "policies: [idle, 1*random | 1*flawed.py:strategy | 0*astar]\n"
    )
    cup = roadtag.load_tournament(tmp_path / "cup.yaml")
    results = roadtag.evaluate(**cup, maps="grid:8", games=16, max_cycles=5)
    assert 0 < len(results.forfeits) < 16
    for text, message in (("0*idle|0*random", "above 0"), ("-1*idle|random", "weight of idle")):
        with pytest.raises(roadtag.SettingsError, match=message):
            load_policy(text)


def test_a_run_starts_from_a_files_weights_and_trains_one_side(tmp_path):
    settings = {"scenario": roadtag.load_scenario("siege", max_cycles=9), "maps": "grid:12"}
    settings |= {"agents": 20, "batch_size": 640, "test_pairs": 2, "steps": 1, "side": "blue"}
    first = roadtag.train(
        out=tmp_path / "a", opponents="scout", network="recurrent", width=6, **settings
    )
    assert {game.red for game in first.results.games} == {"scout"}
    roadtag.train(out=tmp_path / "b", start_from=first.best, learning_rate=1e-9, seed=1, **settings)
    one, two = (load_checkpoint(tmp_path / each / "checkpoint.npz").state.network for each in "ab")
    assert all(
        torch.allclose(one[key], two[key], atol=1e-6) for key in one if key[:5] not in "value criti"
    )
    file = roadtag.open_policy(tmp_path / "b" / "best.onnx")
    assert (file.state_size, file.recipe["early_bonuses"]) == (6, {})


def test_torchrun_joins_two_processes_on_loopback(tmp_path):
    (tmp_path / "job.py").write_text(
        "import os, torch, roadtag\n"
        "from roadtag.training.learner import Learner\n"
        "made, real = [], Learner.__init__\n"
        "Learner.__init__ = lambda self, *given: made.append(self) or real(self, *given)\n"
        f"run = roadtag.train(out='run', steps=3 * 40 * 32, test_pairs=2, **{TINY})\n"
        "kept = made[0].network.state_dict(), made[0]._ppo._actions, run.steps\n"
        "torch.save(kept, os.environ['RANK'] + '.pt')\n"
    )
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    command += ["--master-addr", "127.0.0.1", "--master-port", "29731", "job.py"]
    done = subprocess.run(
        ["env", "GLOO_SOCKET_IFNAME=lo", *command], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    (weights, actions, steps), other = (torch.load(tmp_path / f"{rank}.pt") for rank in "01")
    assert all(each.equal(other[0][name]) for name, each in weights.items())
    assert not actions.equal(other[1])
    assert steps == other[2] == load_checkpoint(tmp_path / "run" / "checkpoint.npz").record.steps


def test_the_split_is_disjoint_and_no_shipped_network_has_trained_on_test():
    names = {
        key: [city.name for city in roadtag.batch_env(map=key).engine.spec.maps] for key in SPLIT
    }
    assert not set(names["train"]) & set(names["test"])
    assert sum(":" not in name for name in names["test"]) >= 3
    for preset in ("ctf", "ctf-open", "siege"):
        trained_on = roadtag.open_policy("ppo", preset).recipe["maps"]
        assert [entry.split()[0] for entry in trained_on] == names["train"]
    with pytest.raises(roadtag.MapError, match="set of maps"):
        roadtag.load_map("test")
