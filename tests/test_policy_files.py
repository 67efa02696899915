"""ONNX policy files: what export writes, what plays, and what is refused."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import onnx
import pytest
import torch
from helpers import go
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import roadtag
from roadtag.games.ctf.game import CtfScenario
from roadtag.policies.loading import load_policy
from roadtag.training.network import ExitNetwork
from roadtag.training.starting_weights import weights_for

STORED = Path(__file__).parent / "stored"
SMALL = {"map": "kotka", "opponent": "idle", "agent_arc": {"range": 123}}


def real_observations(preset, **settings):
    """10,000 observations from games of astar against potential."""
    batch = roadtag.batch_env(preset, **settings, map=["coquimbo", "city:2"], num_envs=10, seed=0)
    batch.reset()
    players = roadtag.player("astar", batch, "red"), roadtag.player("potential", batch, "blue")
    steps = [batch.step(np.hstack([each.act_batch() for each in players])).obs for _ in range(100)]
    return np.concatenate(steps).reshape(10_000, -1), batch.layout


@pytest.fixture(scope="module")
def biased(tmp_path_factory):
    """A network that ignores what it sees: action k scores k."""
    layout, path = roadtag.parallel_env().layout, tmp_path_factory.mktemp("é x") / "biased.onnx"
    network = torch.nn.Linear(layout.size, layout.num_actions)
    network.weight.data[:], network.bias.data[:] = 0, torch.arange(9)
    roadtag.export_policy(network, path, layout, recipe={"note": "by hand"})
    return path


def with_metadata(source, target, change):
    model = onnx.load(source)
    header = change(json.loads(model.metadata_props[0].value))
    onnx.helper.set_model_props(model, {} if header is None else {"roadtag": json.dumps(header)})
    content = model.SerializeToString()
    if isinstance(header, dict) and "checksum" in header:  # As docs/policies.md describes it.
        blank = content.replace(header["checksum"].encode(), b"0" * 64)
        digest = hashlib.sha256(blank).hexdigest()
        content = content.replace(header["checksum"].encode(), digest.encode())
    target.write_bytes(content)
    return target


@pytest.mark.parametrize("preset", ["ctf", "ctf-open"])
def test_the_shipped_file_and_torch_choose_the_same_actions(preset):
    path = CtfScenario.networks / f"{preset}.onnx"
    file = roadtag.open_policy(path)
    observations, layout = real_observations(preset, observe=file.layout)
    network = ExitNetwork(layout, file.recipe["width"])
    network.load_state_dict(weights_for(network, file), strict=False)
    expected = network(torch.tensor(observations))[0].detach().numpy()
    scores = file.logits(observations)
    assert np.array_equal(scores.argmax(1), expected.argmax(1))
    assert len(set(scores.argmax(1))) > 4
    assert scores == pytest.approx(expected, abs=1e-3)
    assert path.stat().st_size < 2_000_000


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
def test_an_sb3_model_exports_with_its_scaling(algorithm, tmp_path):
    env = VecNormalize(roadtag.sb3_env(num_games=2))
    model = algorithm("MlpPolicy", env, n_steps=32, n_epochs=1, seed=0).learn(320)
    roadtag.export_policy(model, tmp_path / "a.onnx", env.layout)
    observations, _ = real_observations("ctf")
    expected, _ = model.predict(env.normalize_obs(observations), deterministic=True)
    file = roadtag.open_policy(tmp_path / "a.onnx")
    assert np.array_equal(file.logits(observations).argmax(1), expected)
    assert file.recipe == {"algorithm": algorithm.__name__, "steps": 320}


def test_the_network_plays_a_turned_and_mirrored_city_the_same():
    observations, layout = real_observations("ctf-open")
    turned = observations.copy()
    for features in layout.unpack(turned).values():
        for name in (name for name in features if name.endswith("east")):
            east, north = features[name], features[name.replace("east", "north")]
            east[:], north[:] = 0.6 * east + 0.8 * north, 0.8 * east - 0.6 * north
    torch.manual_seed(0)
    network = ExitNetwork(layout, 64)
    one, other = (network(torch.tensor(each)).logits.detach() for each in (turned, observations))
    assert one.numpy() == pytest.approx(other.numpy(), abs=1e-4)


@pytest.mark.parametrize("preset", ["ctf", "ctf-open"])
def test_ppo_reads_a_turned_city_the_same(preset):
    city, layout = roadtag.load_map("kotka"), roadtag.open_policy("ppo", preset).layout
    turned = roadtag.RoadMap(city.xy @ [[0, 1], [-1, 0]], city.edges)
    homes = {"red_0": 3, "red_1": 70, "blue_0": 40, "blue_1": 110}
    envs = [
        roadtag.parallel_env(preset, map=m, team_size=2, observe=layout) for m in (city, turned)
    ]
    for env in envs:
        env.reset(seed=0, options={"homes": homes})
    players = [roadtag.player("ppo", envs[0], team) for team in ("red", "blue")]
    for _ in range(40):
        chosen = players[0].act() | players[1].act()
        targets = {agent: envs[0].sense(agent).neighbours[a] for agent, a in chosen.items()}
        one, other = (layout.unpack(go(env, **targets)[0]["red_0"]) for env in envs)
        exits = [env.sense("red_0").neighbours for env in envs]
        order = [exits[1].index(node) for node in exits[0]]
        for name in ("length", "straight_on", "towards_opponent", "towards_open", "progress_own"):
            assert one["moves"][name][: len(order)] == pytest.approx(
                other["moves"][name][order], abs=1e-4
            )


def test_actions_are_drawn_by_the_softmax_of_the_legal_scores(biased):
    batch = roadtag.batch_env(map="grid:3", num_envs=4000, seed=0, team_size=1)
    batch.reset(options={"homes": {"red_0": 0}})
    for temperature in (1, 3):
        drawn = roadtag.player(f"{biased}:temperature={temperature}", batch, "red").act_batch()
        odds = np.exp(np.arange(3) / temperature)
        assert np.bincount(drawn.ravel()) / 4000 == pytest.approx(odds / odds.sum(), abs=0.025)
    assert (roadtag.player(f"{biased}:temperature=0", batch, "red").act_batch() == 2).all()


def test_a_file_plays_without_torch(biased):
    code = (
        "import sys, roadtag\n"
        "roadtag.evaluate([sys.argv[1], 'ppo'], games=2, max_cycles=5)\n"
        "print('torch' in sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", code, biased], capture_output=True, text=True)
    assert run.stdout == "False\n", run.stderr


def test_no_file_holds_a_path_of_the_machine_that_made_it(biased):
    for path in (biased, *CtfScenario.networks.glob("*.onnx")):
        assert b".py" not in path.read_bytes()
        assert str(Path(torch.__file__).parent).encode() not in path.read_bytes()
    assert roadtag.open_policy(biased).recipe == {"note": "by hand"}


def test_another_layout_is_refused_with_both_named(biased):
    with pytest.raises(roadtag.PolicyError, match=r"ctf-v0 \(166 floats.*ctf-open-v0 \(184 floats"):
        roadtag.evaluate([biased, "idle"], "ctf-open", games=2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: None, "names no observation layout"),
        (lambda header: header | {"version": 3}, "format 3.*Upgrade"),
        (lambda header: {k: v for k, v in header.items() if k != "checksum"}, "has no checksum"),
        (lambda header: header | {"slices": 3}, "metadata .* is damaged"),
        (lambda header: [], "metadata .* is damaged"),
        (lambda header: header | {"slices": {"self": [1, ["a"]]}}, "does not fit"),
    ],
)
def test_bad_metadata_is_named(biased, tmp_path, change, message):
    with pytest.raises(roadtag.PolicyError, match=message):
        roadtag.open_policy(with_metadata(biased, tmp_path / "bad.onnx", change))


@pytest.mark.parametrize("length", [0, 40, 3000])
def test_a_file_that_is_cut_short_is_named(biased, tmp_path, length):
    (tmp_path / "cut.onnx").write_bytes(biased.read_bytes()[:length])
    with pytest.raises(roadtag.PolicyError, match=r"cut\.onnx is cut short"):
        roadtag.evaluate([tmp_path / "cut.onnx", "idle"])


def test_a_missing_file_and_a_misfit_network_are_named(tmp_path):
    layout = roadtag.parallel_env().layout
    with pytest.raises(roadtag.PolicyError, match="no policy file at"):
        roadtag.evaluate([tmp_path / "none.onnx", "idle"])
    with pytest.raises(roadtag.PolicyError, match=r"\(rows, 9\) scores"):
        roadtag.export_policy(torch.nn.Linear(layout.size, 4), tmp_path / "a.onnx", layout)
    assert not list(tmp_path.iterdir())


def test_no_damaged_file_opens(biased, tmp_path):
    whole, path = biased.read_bytes(), tmp_path / "damaged.onnx"
    zeroed = [whole[:at] + bytes(4096) + whole[at + 4096 :] for at in range(0, len(whole), 512)]
    flipped = [
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(0, len(whole), 37)
    ]
    for content in {*zeroed, *flipped, whole.replace(b'"version": 2', b'"version": 1')} - {whole}:
        path.write_bytes(content)
        with pytest.raises(roadtag.PolicyError, match=r"damaged\.onnx"):
            roadtag.open_policy(path)


def test_the_stored_file_of_format_2_opens_and_plays():
    file = roadtag.open_policy(STORED / "policy-2.onnx")
    assert (file.layout, file.temperature) == (roadtag.parallel_env(map="grid:3").layout, 0)
    assert file.layout.settings["agent_arc"]["range"] == 400
    observations = np.ones((1, file.layout.size), np.float32)
    assert file.logits(observations).tolist() == [list(range(9))]
    replay = roadtag.record_game(
        STORED / "policy-2.onnx", "idle", map="grid:2", max_cycles=3, team_size=1
    )
    assert replay.actions[:, 0].tolist() == [2] * 3


def test_a_file_of_format_1_has_the_settings_in_its_recipe(biased, tmp_path):
    spec = roadtag.parallel_env("ctf-open", map="grid:3").engine.spec
    assert load_policy("ppo").for_team(spec, "red").layout.settings["roads_known"] is True
    assert load_policy(STORED / "policy-1.onnx").layout.settings["agent_arc"]["range"] == 250

    def format_1(header):
        kept = {key: header[key] for key in ("layout", "slices", "temperature")}
        return kept | {"version": 1, "recipe": {"scenario": "ctf"}}

    old = with_metadata(biased, tmp_path / "old.onnx", format_1)
    assert roadtag.open_policy(old).layout.settings is None


def test_a_file_keeps_its_settings_without_their_folders(tmp_path):
    class Lookup(roadtag.kit.Part):
        table: Path

    layout = roadtag.parallel_env(map="grid:3", parts=[Lookup(table=tmp_path / "t.csv")]).layout
    roadtag.export_policy(torch.nn.Linear(layout.size, 9), tmp_path / "a.onnx", layout)
    settings = roadtag.open_policy(tmp_path / "a.onnx").layout.settings
    assert settings == dict(layout.settings) | {"parts": [{"use": "Lookup", "table": "t.csv"}]}


def trained(env):
    return PPO("MlpPolicy", env, n_steps=8, batch_size=8, n_epochs=1, seed=0).learn(8)


def test_a_loaded_model_exports_with_its_scaling_or_not_at_all(tmp_path):
    plain, path = roadtag.sb3_env(num_games=2, **SMALL), tmp_path / "a.onnx"
    model = trained(scaled := VecNormalize(plain))
    model.save(tmp_path / "model")
    for env in (None, plain, VecNormalize(plain)):
        loaded = PPO.load(tmp_path / "model", env)
        with pytest.raises(roadtag.PolicyError, match=r"VecNormalize\.load"):
            roadtag.export_policy(loaded, path, plain.layout)
        with pytest.raises(roadtag.PolicyError, match=r"VecNormalize\.load"):
            load_policy(loaded)
    assert not path.exists()
    policy, observations = load_policy(PPO.load(tmp_path / "model", scaled)), plain.reset()
    expected, _ = model.predict(scaled.normalize_obs(observations), deterministic=True)
    assert np.array_equal(policy.logits(observations).argmax(1), expected)
    assert policy.layout.settings["agent_arc"]["range"] == 123


def test_a_loaded_model_that_scaled_only_rewards_plays(tmp_path):
    env = VecNormalize(roadtag.sb3_env(num_games=2, **SMALL), norm_obs=False)
    trained(env).save(tmp_path / "model")
    policy = load_policy(PPO.load(tmp_path / "model"))
    assert (policy.layout, policy.layout.settings) == ((166, 9), None)


def test_a_model_behind_another_wrapper_of_observations_is_refused():
    single = gymnasium.make("roadtag/ctf-v0", teammates="idle", **SMALL)
    stacked = VecFrameStack(roadtag.sb3_env(**SMALL), 2)
    for env in (gymnasium.wrappers.NormalizeObservation(single), stacked):
        with pytest.raises(roadtag.PolicyError, match="only VecNormalize"):
            load_policy(trained(env))


class Remembers(torch.nn.Linear):
    before = 0

    def forward(self, observations):
        self.before = self.before + super().forward(observations).mean(0)
        return super().forward(observations) + self.before


class MixesRows(torch.nn.Linear):
    def forward(self, observations):
        return super().forward(observations).cumsum(0)


class TracesOtherwise(torch.nn.Linear):
    def forward(self, observations):
        return super().forward(observations) * (-1 if torch.compiler.is_exporting() else 1)


@pytest.mark.parametrize(
    ("kind", "message"),
    [(Remembers, "second time"), (MixesRows, "other rows"), (TracesOtherwise, "scores differ")],
)
def test_a_file_that_would_play_otherwise_is_not_written(kind, message, tmp_path):
    layout = roadtag.parallel_env(map="grid:3").layout
    with pytest.raises(roadtag.PolicyError, match=message):
        roadtag.export_policy(kind(layout.size, 9), tmp_path / "a.onnx", layout)
    assert not list(tmp_path.iterdir())
