"""Policy files that read graphs or keep a state, and batched strategies that do."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import roadtag

SONAR = str(Path(__file__).parent.parent / "envs" / "sonar.py")
GAME = {"map": "grid:12", "team_size": 2, "max_cycles": 12}
SLICES = ["neighbours", "self"]


class Remembering(nn.Module):
    """Two LSTM layers, whose state is a tuple with the rows on its second axis."""

    def __init__(self, features):
        super().__init__()
        self.lstm, self.head = nn.LSTM(features, 8, num_layers=2), nn.Linear(8, 9, bias=False)

    def forward(self, observations, state):
        hidden, state = self.lstm(observations[None], state)
        return 30 * self.head(hidden[0]), state


class OnGraphs(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.score = nn.Linear(features, 1)

    def forward(self, observations):
        scores = self.score(observations["features"])[..., 0]
        return scores.gather(1, observations["actions"].clamp(min=0).long())


@pytest.fixture(scope="module")
def recurrent(tmp_path_factory):
    torch.manual_seed(0)
    layout = roadtag.batch_env(observe=SLICES, **GAME).layout
    module, path = Remembering(layout.size), tmp_path_factory.mktemp("files") / "lstm.onnx"
    roadtag.export_policy(module, path, layout, temperature=0)
    return module, path


def greedy(scores, masks):
    return np.where(masks.reshape(scores.shape), scores, -np.inf).argmax(axis=-1)


@pytest.mark.parametrize("games", [1, 7])
def test_a_recurrent_file_plays_as_its_module_across_game_ends(recurrent, games):
    module, path = recurrent
    batch = roadtag.batch_env(num_envs=games, seed=0, observe=SLICES, opponent="random", **GAME)
    observations, masks = batch.reset()
    player, random, memory_mattered = (
        roadtag.player(path, batch, "red"),
        np.random.default_rng(0),
        0,
    )
    state = torch.zeros(2, 2, games * 2, 8)
    for _ in range(60):
        rows = torch.tensor(observations.reshape(games * 2, -1))
        with torch.no_grad():
            (scores, after), forgetful = module(rows, tuple(state)), module(rows, None)[0]
        actions = player.act_batch()
        assert actions.ravel().tolist() == greedy(scores.numpy(), masks).tolist()
        memory_mattered += (actions.ravel() != greedy(forgetful.numpy(), masks)).sum()
        moving = random.random(games) < 0.8  # So the games end at different times.
        observations, masks, *_ = step = batch.step(actions, moving)
        state = torch.where(torch.tensor(moving.repeat(2))[:, None], torch.stack(after), state)
        state[:, :, torch.tensor(step.truncated.repeat(2))] = 0
    assert memory_mattered > 3 * games


def test_one_tournament_holds_every_kind_of_input_on_any_number_of_workers(recurrent, tmp_path):
    layout = roadtag.batch_env(observe=["self"], graph_nodes=12, **GAME).layout
    roadtag.export_policy(OnGraphs(len(layout.graph.features)), tmp_path / "gnn.onnx", layout)
    policies = ["ppo", "astar", tmp_path / "gnn.onnx", recurrent[1]]
    settings = {"maps": "grid:12", "team_size": 2, "max_cycles": 40, "games": 6}
    results = roadtag.evaluate(policies, parts=[SONAR], **settings)
    assert (len(results.games), len(results.forfeits)) == (36, 0)
    assert not any(game.red_totals["illegal_moves"] for game in results.games)
    one, two = (roadtag.evaluate(policies[1::2], workers=n, **settings) for n in (1, 2))
    assert [game.red_totals for game in one.games] == [game.red_totals for game in two.games]


def test_an_opened_file_is_stepped_with_its_state(recurrent):
    module, path = recurrent
    file = roadtag.open_policy(path)
    rows = np.random.default_rng(0).random((2, 3, file.layout.size), np.float32)
    scores = file.step(rows[1], file.step(rows[0])[1])[0]
    expected = module(torch.tensor(rows[1]), module(torch.tensor(rows[0]), None)[1])[0]
    assert (file.state_size, scores) == (32, pytest.approx(expected.detach().numpy(), abs=1e-4))
    with pytest.raises(roadtag.PolicyError, match="step"):
        file.logits(rows[0])


def test_the_shipped_networks_open_by_name():
    assert roadtag.open_policy("ppo").layout.name == "ctf-v0"
    assert roadtag.open_policy("ppo", "ctf-open").layout.name == "ctf-open-v0"
    with pytest.raises(roadtag.PolicyError, match="not for forage"):
        roadtag.open_policy("ppo", "forage")


def test_a_state_that_does_not_start_as_zeros_is_refused(tmp_path):
    class StartsAtOne(nn.Module):
        def forward(self, observations, state):
            state = observations[:, :9] + (1 if state is None else state)
            return state, state

    layout = roadtag.batch_env(**GAME).layout
    with pytest.raises(roadtag.PolicyError, match="does not act as zeros"):
        roadtag.export_policy(StartsAtOne(), tmp_path / "one.onnx", layout)
    assert not list(tmp_path.iterdir())


def test_recurrent_ppo_on_graphs_plays_as_sb3_predicts(tmp_path):
    from sb3_contrib import RecurrentPPO
    from stable_baselines3.common.vec_env import VecNormalize

    settings = GAME | {"graph_nodes": 6, "observe": SLICES}
    env = roadtag.sb3_env(opponent="random", num_games=2, **settings)
    small = {"lstm_hidden_size": 8, "net_arch": [8]}
    scaled = VecNormalize(env)
    model = RecurrentPPO(
        "MultiInputLstmPolicy", scaled, n_steps=16, n_epochs=1, policy_kwargs=small, seed=0
    )
    roadtag.export_policy(model.learn(64), tmp_path / "sb3.onnx", env.layout)
    file, observations = roadtag.open_policy(tmp_path / "sb3.onnx"), env.reset()
    theirs = ours = None
    for _ in range(10):
        actions, theirs = model.predict(
            scaled.normalize_obs(observations), theirs, deterministic=True
        )
        scores, ours = file.step(observations, ours)
        assert scores.argmax(axis=1).tolist() == actions.tolist()
        assert ours[:, :8] == pytest.approx(theirs[0][0], abs=1e-4)
        observations = env.step(actions)[0]


@roadtag.batched(observe=["self"], graph_nodes=4)
class EveryThirdStep:
    def reset(self, games, agents):
        return {"turns": np.zeros((games, agents), int)}

    def act(self, observations, masks, layout, draws, state):
        assert (list(layout), observations["features"].shape[2]) == (["self"], 4)
        return 1 * (state["turns"] % 3 == 2), {"turns": state["turns"] + 1}


def test_a_batched_class_has_a_state_for_each_game():
    batch = roadtag.batch_env(num_envs=5, seed=0, **GAME | {"max_cycles": 7})
    batch.reset()
    player, random = roadtag.player(EveryThirdStep, batch, "red"), np.random.default_rng(0)
    for _ in range(30):
        actions = player.act_batch()
        assert actions[:, 0].tolist() == (batch.steps % 3 == 2).tolist()
        batch.step(np.hstack([actions, 0 * actions]), random.random(5) < 0.7)


def test_a_batched_class_is_told_of_its_slips():
    @roadtag.batched
    class Rounding:
        def reset(self, games, agents):
            return np.zeros(games, int)

        def act(self, observations, masks, layout, draws, state):
            return masks.argmax(axis=-1), state + 0.5

    batch = roadtag.batch_env(**GAME)
    batch.reset()
    with pytest.raises(roadtag.PolicyError, match="should stay int64"):
        roadtag.player(Rounding, batch, "red").act_batch()
    with pytest.raises(roadtag.PolicyError, match="Unknown slice 'targets'"):
        roadtag.player(
            roadtag.batched(observe=["targets"])(Rounding), roadtag.batch_env("siege"), "red"
        )
