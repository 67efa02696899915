"""A setting has its effect, or is refused."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import roadtag
from roadtag import SettingsError, load_scenario
from roadtag.engine.units.settings import Unit
from roadtag.games.presets import PRESETS
from roadtag.settings import Settings

NIGHT_RAID = Path(__file__).parent.parent / "configs" / "scenarios" / "night-raid.yaml"
SHORT = {"map": "kotka", "max_cycles": 60}
# Another value for each setting. One with several parts is changed as a whole.
OTHER = {
    "map": "helsinki",
    "parts": ["broadcast"],
    "map_settings.network": "all",
    "map_settings.resolution": 70,
    "map_settings.tolerance": 60,
    "map_settings.box": (26.93, 60.52, 26.96, 60.535),
    "map_settings.centre": {"centre": (26.95, 60.53), "radius": 800},
    "map_settings.radius": {"centre": (26.95, 60.53), "radius": 600},
    "max_cycles": 31,
    "min_cycles": 20,
    "cycle_increment": 7,
    "range": 60,
    "fov": 0.3,
    "team_spirit": 0.3,
    "regrowth": 0.5,
    "density": 0.7,
    "loss": 0.9,
    "move_chance": 0.9,
    "step_cost": 0.5,
    "territory_radius": 150,
    "miss": 0.9,
    "units": [{"count": 6, "speed": 30}],
    "units.red": [{"count": 5, "speed": 30}],
    "units.blue": [{"count": 5, "speed": 30}],
    "radio": 200,
}


def every_setting(settings, prefix=""):
    for name, value in settings:
        if isinstance(value, Settings):
            yield from every_setting(value, f"{prefix}{name}.")
        else:
            yield prefix + name


def changed(scenario, setting):
    """The keyword argument that gives a setting another value."""
    *parents, name = setting.split(".")
    holders = [scenario]
    for parent in parents:
        holders.append(getattr(holders[-1], parent))
    value = getattr(holders[-1], name)
    if name == "line_of_sight" and parents[0] in ("arc_map", "agent_arc"):
        teams = parents[1:] or scenario.teams
        value = any(holders[1].of(team).line_of_sight for team in teams)
    other = OTHER.get(setting, OTHER.get(name))
    if other is None:
        other = not value if isinstance(value, bool) else value + 1
    change = other if isinstance(other, dict) else {name: other}
    for parent in reversed(parents):
        change = {parent: change}
    return change


def course(scenario, observe=None):
    """A hash of all that some games show, played by the baseline with some random moves."""
    batch = roadtag.batch_env(scenario, num_envs=12, seed=0, observe=observe)
    (_, masks), digest, random = batch.reset(), hashlib.sha256(), np.random.default_rng(0)
    try:
        players = [roadtag.player(scenario.default_policy(), batch, team) for team in batch.teams]
    except roadtag.PolicyError:  # A game's scripts may refuse units or a radio.
        assert scenario.units or scenario.radio
        players = [roadtag.player("random", batch, team) for team in batch.teams]
    for _ in range(60):
        actions = np.hstack([player.act_batch() for player in players])
        wild = (random.random(masks.shape) * masks).argmax(axis=-1)
        step = batch.step(np.where(random.random(wild.shape) < 0.1, wild, actions))
        masks = step.masks
        digest.update(step.obs.tobytes() + step.rewards.tobytes() + step.truncated.tobytes())
    return digest.hexdigest()


@cache
def usual(preset):
    scenario = load_scenario(preset, **SHORT)
    return scenario, course(scenario)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_setting_changes_the_game_or_is_refused(preset):
    (base, before), ignored, refused = usual(preset), [], []
    for setting in every_setting(base):
        try:
            if course(load_scenario(base, **changed(base, setting))) == before:
                ignored.append(setting)
        except (SettingsError, roadtag.GameError):
            refused.append(setting)
    assert ignored == []
    # Roads are never missed, and a lone agent has nobody to miss or to call.
    needs_others = {name for name in refused if name.endswith(("miss", "radio"))}
    assert len({*refused} - needs_others) < len({*every_setting(base)} - needs_others) / 2, refused


def test_every_setting_of_a_unit_changes_the_game():
    vehicle, drone = {"count": 4, "speed": 60}, {"speed": 90, "flies": True}
    sensors = [
        {sensor: change}
        for sensor in ("arc_map", "agent_arc")
        for change in ({"range": 150}, {"fov": 0.3}, {"line_of_sight": True})
    ]
    either = [{"count": 2}, {"speed": 45}, {"agent_arc": {"miss": 1}}, *sensors]
    on_roads = [
        {"captures": False},
        {"tags": False},
        {"roads": "residential"},
        {"obeys_limits": True},
    ]
    in_the_air = [{"captures": True}, {"tags": True}, {"altitude": 30}]
    assert {key for each in either + on_roads + in_the_air for key in each} == {
        *Unit.model_fields
    } - {"flies"}
    teams = [[vehicle, drone], *([vehicle | each, drone] for each in either + on_roads)]
    teams += [[vehicle, drone | each] for each in either + in_the_air]
    # The slice `unit` tells of most settings, so it is left out.
    courses = {
        course(load_scenario(units=each, **SHORT), ["arc_map", "agent_arc"]) for each in teams
    }
    assert len(courses) == len(teams)


@pytest.mark.parametrize("reach", [0, 250, 5000])
def test_a_later_layer_wins_over_a_teams_own_value(reach):
    red, blue = load_scenario(NIGHT_RAID, agent_arc={"range": reach}).team_specs()
    assert (red.agent_arc[:2], blue.agent_arc.range) == ((reach, 0.8), reach)


def test_within_one_layer_a_teams_own_value_wins():
    scenario = load_scenario(NIGHT_RAID, agent_arc={"range": 90, "blue": {"range": 30}})
    assert [team.agent_arc.range for team in scenario.team_specs()] == [90, 30]


def test_line_of_sight_can_be_turned_off_in_siege_sight():
    scenario = load_scenario("siege-sight", agent_arc={"line_of_sight": False})
    assert [team.agent_arc.line_of_sight for team in scenario.team_specs()] == [False, False]


@pytest.mark.parametrize(
    ("preset", "settings", "message"),
    [
        ("ctf", {"arc_map": {"line_of_sight": True}}, "la-serena, which has no buildings"),
        ("siege-sight", {"map": ["kotka", "grid:9"]}, "grid:9x9, which has no buildings"),
        ("ctf", {"cycle_increment": 5}, "min_cycles, which is not set"),
        ("ctf", {"min_cycles": 600}, "games end at max_cycles, 500"),
        ("navigate", {"team_spirit": 0}, "only one agent"),
        ("forage", {"team_size": (8, 9)}, r"team_size\.blue .* one team"),
        ("forage", {"agent_arc": {"blue": {"range": 9}}}, r"agent_arc\.blue .* one team"),
        ("siege", {"roads_known": False}, "only with roads_known = True"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(preset, settings, message):
    with pytest.raises(SettingsError, match=message):
        roadtag.parallel_env(preset, **settings)


@pytest.mark.parametrize(
    ("preset", "attribute", "value"),
    [("siege", "shared_memory", False), ("ctf", "teams", ("red",))],
)
def test_a_subclass_cannot_change_what_the_rules_rely_on(preset, attribute, value):
    game = type("Mine", (type(load_scenario(preset)),), {attribute: value, "__module__": __name__})
    with pytest.raises(SettingsError, match=f"only with {attribute}"):
        roadtag.parallel_env(game)


@pytest.mark.parametrize("sizes", [(100, 100), (1, 300), (300, 1)])
@pytest.mark.parametrize("city", ["helsinki", "grid:2x1"])
def test_only_teammates_share_homes(city, sizes):
    env = roadtag.parallel_env(map=city, team_size=sizes)
    for seed in range(5):
        env.reset(seed=seed)
        red, blue = ({env.homes[agent] for agent in team} for team in env.teams.values())
        assert (red & blue, len(red | blue)) == (set(), env.map.num_nodes)
        env.step(dict.fromkeys(env.agents, 0))
        assert env.scores == {"red": 0, "blue": 0}


class Roadworks(roadtag.kit.Part):
    """Bars a third of the moves at random, and now and then takes an agent out."""

    def rule(self, games):
        games.remove(games.random(len(games.teams)) < 0.002)

    def allow(self, games):
        return games.random(*games.results.shape[1:]) > 1 / 3


@pytest.mark.parametrize(
    ("preset", "policy", "event"),
    [
        *(
            ("ctf", name, "captures")
            for name in ("astar", "guard", "gliders", "potential", "flock", "pincer", "adaptive")
        ),
        ("siege", "scout+warden", "captures"),
        ("navigate", "astar", "arrivals"),
        ("forage", "shared-inventory", "levels"),
    ],
)
def test_the_scripted_policies_keep_to_a_parts_mask(preset, policy, event):
    sides = [policy] * len(load_scenario(preset).teams)
    games = [
        roadtag.play_game(*sides, scenario=preset, map="kotka", parts=[Roadworks], seed=seed)
        for seed in range(3)
    ]
    totals = [each for game in games for each in (game.red_totals, game.blue_totals) if each]
    assert sum(each["illegal_moves"] for each in totals) == 0
    assert sum(each[event] for each in totals) > 0


def test_a_parameter_that_a_game_does_not_use_is_refused():
    with pytest.raises(roadtag.RoadtagError, match="caution"):
        roadtag.play_game("astar:caution=5", scenario="navigate")


def test_results_record_the_settings_that_each_map_was_built_with():
    maps = [roadtag.load_map("kotka", resolution=80), "grid:9"]
    results = roadtag.evaluate(["idle", "random"], maps=maps, games=2, max_cycles=2)
    built = results.about["settings"]["scenarios"]["ctf"]["map_settings"]
    assert (built["kotka"]["resolution"], built["grid:9x9"]) == (80, None)


def test_a_shortened_tutorials_forfeit_can_be_played_again():
    def failing(agent, memory, random):
        raise ZeroDivisionError

    results = roadtag.evaluate([failing, "idle"], "tutorial", games=2, max_cycles=9)
    with pytest.raises(ZeroDivisionError):
        eval(results.forfeits[0].forfeit.command, {"roadtag": roadtag, "failing": failing})
