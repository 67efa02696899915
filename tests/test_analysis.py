"""The information measures, on known processes and in real games."""

import csv

import infomeasure
import numpy as np
import pytest
from PIL import Image
from scipy.stats import binom, entropy
from typer.testing import CliRunner

import roadtag
from roadtag.analysis import Series, active_information_storage, transfer_entropy
from roadtag.cli import app

N = 40_000


@pytest.fixture
def random():
    return np.random.default_rng(0)


def binary_entropy(chance):
    return entropy([chance, 1 - chance], base=2)


def test_storage_has_its_closed_forms(random):
    assert active_information_storage(np.arange(N) % 4).bits == pytest.approx(2, abs=0.001)
    sticky = np.cumsum(random.random(N) < 0.1) % 2
    for k in (1, 4):
        expected = 1 - binary_entropy(0.1)
        assert active_information_storage(sticky, k).bits == pytest.approx(expected, abs=0.015)
    two_back = np.tile([0, 0, 1, 1], N // 4)
    bits = [active_information_storage(two_back, k).bits for k in (1, 2)]
    assert bits == pytest.approx([0, 1], abs=0.001)


def test_transfer_has_its_closed_forms(random):
    four, (coin, other) = random.integers(4, size=N), random.integers(2, size=(2, N))
    copied = transfer_entropy(four, np.roll(four, 1))
    assert (copied.bits, copied.p_value) == pytest.approx((2, 1 / 200), abs=0.003)
    assert transfer_entropy(np.roll(four, 1), four).bits == pytest.approx(0, abs=0.001)
    assert transfer_entropy(four, np.roll(four, 3), lag=3).bits == pytest.approx(2, abs=0.003)
    flipped = random.random(N) < 0.2
    noisy = transfer_entropy(coin, np.roll(coin, 1) ^ flipped)
    assert noisy.bits == pytest.approx(1 - binary_entropy(0.2), abs=0.01)
    local = noisy.local[0, 1:]
    assert local == pytest.approx(np.where(flipped[1:], np.log2(0.4), np.log2(1.6)), abs=0.06)
    assert local.mean() == pytest.approx(noisy.raw_bits)

    both = np.roll(coin ^ other, 1)
    assert transfer_entropy(coin, both).bits == pytest.approx(0, abs=0.001)
    assert transfer_entropy(coin, both, given=other).bits == pytest.approx(1, abs=0.002)
    echo, driven = coin ^ flipped, np.roll(coin, 1)
    assert transfer_entropy(echo, driven).bits > 0.25
    assert transfer_entropy(echo, driven, given=coin).bits == pytest.approx(0, abs=0.001)


@pytest.mark.parametrize("k", [1, 3])
def test_the_raw_estimates_are_infomeasures(k, random):
    source, third, noise = random.integers(3, size=(3, 3000))
    target = (np.roll(source, 1) * (noise > 0) + np.roll(third, 1) * (noise > 1)) % 3
    options = {"approach": "discrete", "dest_hist_len": k, "base": 2}
    ours = transfer_entropy(source, target, k).raw_bits
    assert ours == pytest.approx(infomeasure.transfer_entropy(source, target, **options))
    ours = transfer_entropy(source, target, k, given=third).raw_bits
    assert ours == pytest.approx(
        infomeasure.transfer_entropy(source, target, cond=third, **options)
    )
    pasts = sum(target[k - back : -back] * 3**back for back in range(1, k + 1))
    theirs = infomeasure.mutual_information(pasts, target[k:], approach="discrete", base=2)
    assert active_information_storage(target, k).raw_bits == pytest.approx(theirs)


def test_surrogates_remove_the_bias_of_a_short_series(random):
    source, target = random.integers(5, size=(2, 1500))
    for measure in (transfer_entropy(source, target, 2), active_information_storage(target, 3)):
        assert measure.raw_bits > 0.2 > 0.04 > abs(measure.bits)


def test_no_sample_spans_a_game_a_gap_or_a_new_life():
    games = [[0, 1, 0, 1], [1, 0, -1, 0, 1, 1, 0], [1], []]
    lives = Series.of(games, [[0] * 4, [0, 0, 0, 0, 0, 1, 0], [0], []])
    measure = active_information_storage(lives)
    assert np.argwhere(~np.isnan(measure.local)).tolist() == [
        [0, 1], [0, 2], [0, 3], [1, 1], [1, 4], [1, 6],
    ]  # fmt: skip
    assert measure.raw_bits == pytest.approx(1)
    whole = [[0] * len(game) for game in games]
    assert (
        transfer_entropy(lives, whole).samples
        == transfer_entropy(whole, whole, given=lives).samples
        == 6
    )
    assert np.isnan(transfer_entropy([1], [1]).bits)


def test_what_a_start_gives_both_agents_is_no_link(random):
    leaning = random.choice([0.15, 0.85], (60, 1))
    flagged = [
        transfer_entropy(*(random.random((2, 60, 200)) < leaning)).p_value <= 0.05
        for _ in range(60)
    ]
    assert sum(flagged) <= binom.ppf(0.999, 60, 0.05)


def follow_the_leader(agent, memory, random):
    if agent.number == 1:
        return memory.path(agent.node, memory.teammates["red_0"])[:2][-1]
    return random.choice(agent.neighbours[1:])


def test_it_finds_a_follower_in_a_real_game():
    study = roadtag.analyse(
        follow_the_leader, "random", scenario="ctf-open", map="kotka", team_size=3, games=12
    )
    (source, target, bits), *others = study.links
    assert (source, target) == ("follow_the_leader_0", "follow_the_leader_1")
    assert bits > 0.2
    assert all(each[2] < bits / 3 for each in others)
    assert study.transfer_of(source, target).bits == bits
    assert study.responsiveness("follow_the_leader", to="follow_the_leader") > 20 * abs(
        study.responsiveness("random", to="random")
    )


def test_random_walkers_are_flagged_no_more_than_stated():
    p_values = np.concatenate(
        [
            roadtag.analyse("random", "random", team_size=8, games=12, seed=seed, map=city)
            .transfer["p_value"]
            .ravel()
            for seed, city in enumerate(["la-serena", "nauru", "grid:60"])
        ]
    )
    links = (~np.isnan(p_values)).sum()
    for level in (0.01, 0.05):
        assert (p_values <= level).sum() <= binom.ppf(0.99, links, level)
    assert (links, np.nanmean(p_values)) == pytest.approx((720, 0.5), abs=0.05)


def test_respawns_break_the_series_and_contests_are_counted():
    game = roadtag.record_game("astar", "potential", map="kotka", max_cycles=200, seed=1)
    study = roadtag.analyse(game, k=1)
    sent_home = game.nodes[1:] != game.reached
    assert study.storage["samples"].tolist() == (199 - sent_home[:-1].sum(axis=0)).tolist()
    expected = np.zeros(game.map.num_nodes, int)
    for nodes in game.reached.tolist():
        for number, node in enumerate(nodes):
            others = nodes[5:] if number < 5 else nodes[:5]
            expected[node] += any(node in game.map.neighbours(other) for other in others)
    assert study.contests[game.map].tolist() == expected.tolist()
    assert study.rigidity("astar") > 0.2
    assert 0.8 < sum(study.control.values()) <= 1


def test_a_tournaments_replays_from_the_command_line(tmp_path):
    policies = {"=A$": "astar", "still": "idle", "other": "random"}
    roadtag.evaluate(policies, maps="kotka", games=4, max_cycles=80, out=tmp_path, replays=2)
    with pytest.raises(roadtag.SettingsError, match="one pairing at a time"):
        roadtag.analyse(tmp_path)
    files = ["-o", tmp_path / "a.png", "-o", tmp_path / "a.csv"]
    words = ["analyse", tmp_path, "--players", "still", "=A$", "--given", "still_0", *files]
    printed = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout
    assert "4 games" in printed
    rows = list(csv.DictReader((tmp_path / "a.csv").open(encoding="utf-8-sig")))
    storage = {row["target"]: float(row["bits"]) for row in rows if row["measure"] == "storage"}
    # The players swap sides, and each keeps its own columns.
    assert storage["still_3"] == pytest.approx(0) != storage["'=A$_3"]
    assert len(rows) == 10 + 9 * 9
    assert Image.open(tmp_path / "a.png").size == (1560, 744)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["astar", "a.replay"], {}, "Give replays"),
        (["a.replay"], {"map": "kotka"}, "no settings"),
        (["idle", "idle"], {"level": 0.001}, "999 surrogates"),
        (["idle", "idle"], {"games": 1, "given": "red_0"}, "Unknown agent"),
        (["idle", "idle"], {"games": 1, "given": [1, 2]}, "same games and steps"),
        (["idle", "idle"], {"k": 0}, "k: "),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(roadtag.SettingsError, match=message):
        roadtag.analyse(*arguments, **options)
