"""Each building block does what it is for."""

import itertools

import networkx as nx
import numpy as np
import pytest
import shapely
from helpers import graph_of, random_graph, street
from scipy.optimize import linear_sum_assignment
from scipy.spatial import Voronoi

import roadtag
from roadtag import tactics
from roadtag.drawing.regions import nearest_regions
from roadtag.kit.situation import Tracker
from roadtag.tactics.assignment import assign, new_ledger

NAN = complex(np.nan)


def fly(force, start, steps, velocity=0j, agility=1.0):
    """Positions in the open plane. `force(step, position, velocity)`."""
    course = [np.asarray(start, complex)]
    for step in range(steps):
        velocity = velocity + agility * force(step, course[-1], velocity)
        course.append(course[-1] + velocity)
    return np.array(course)


def test_seek_and_flee_are_desired_minus_present_velocity():
    assert tactics.seek(1j, 2, 3 + 5j, 10) == pytest.approx(6 + 8j - 2)
    assert tactics.flee(1j, 2, 3 + 5j, 10) == pytest.approx(-6 - 8j - 2)
    assert tactics.seek(1j, 2, 1j, 10) == -2


def test_pursuit_catches_sooner_than_seek():
    quarry = 1000j + 8 * np.arange(600)

    def caught(force):
        return (abs(fly(force, 0, 599) - quarry) < 10).nonzero()[0][0]

    pursuing = caught(lambda t, at, v: tactics.pursue(at, v, quarry[t], 8, 10))
    assert pursuing < 0.75 * caught(lambda t, at, v: tactics.seek(at, v, quarry[t], 10))


def test_evasion_keeps_further_off_than_flight():
    threat = -600 + 30j + 25 * np.arange(60)

    def closest(force):
        return abs(fly(force, 0, 59) - threat).min()

    evading = closest(lambda t, at, v: tactics.evade(at, v, threat[t], 25, 10))
    assert evading > 1.2 * closest(lambda t, at, v: tactics.flee(at, v, threat[t], 10))


def test_arrival_stops_where_seek_overshoots():
    arriving = fly(lambda _, at, v: tactics.arrive(at, v, 505, 10, 100), 0, 200, agility=0.5)
    seeking = fly(lambda _, at, v: tactics.seek(at, v, 505, 10), 0, 200, agility=0.5)
    assert abs(arriving[-20:] - 505).max() < 0.01
    assert arriving.real.max() <= 505 < seeking.real.max() - 4


def test_wandering_is_smooth_and_goes_everywhere():
    angles = np.random.default_rng(0).uniform(-0.5, 0.5, (300, 50)).cumsum(axis=0)
    moves = np.diff(
        fly(lambda t, _, v: tactics.wander(v, angles[t], 10), np.zeros(50), 300), axis=0
    )
    assert abs(moves) == pytest.approx(10)
    assert abs(np.angle(moves[1:] / moves[:-1])).max() < 0.75
    assert abs(moves.mean()) < 1


def test_a_path_is_followed_to_its_end_and_look_ahead_cuts_corners():
    path, corner = np.array([0, 500, 500, 500 + 500j, NAN]), 500
    courses = fly(lambda _, at, v: tactics.follow_path(at, v, path, 10, [20, 200]), [-90j] * 2, 150)
    assert abs(courses[-1] - path[3]) == pytest.approx(0, abs=1e-6)
    near, far = abs(courses - corner).min(axis=0)
    assert near < 10 < 40 < far
    assert abs(courses[25:45, 0].imag).max() < 1


def test_a_flow_field_carries_an_agent_round():
    course = fly(lambda _, at, v: tactics.follow_field(at, v, lambda z: 1j * z, 5), 300, 380)
    assert np.unwrap(np.angle(course))[-1] > 6
    assert abs(abs(course) - 300).max() < 30


def flock(separation, alignment, cohesion):
    random, others = np.random.default_rng(0), np.where(np.eye(20), NAN, 1)
    start, heading = random.normal(0, 100, (20, 2)) @ (1, 1j), 5 * np.exp(7j * random.random(20))

    def force(_, at, velocity):
        return tactics.combine(
            (separation, tactics.separation(at, velocity, at * others, 5, radius=60)),
            (alignment, tactics.alignment(velocity, velocity * others, 5)),
            (cohesion, tactics.cohesion(at, velocity, at * others, 5)),
        )

    before, last = fly(force, start, 100, heading, agility=0.2)[-2:]
    order = abs(((last - before) / abs(last - before)).mean())
    return order, last.std(), np.nanmin(abs(last[:, None] - last * others), axis=1).mean()


def test_alignment_orders_cohesion_gathers_and_separation_spaces():
    loose, gathered = flock(0, 0, 0), flock(0, 0, 1)
    assert loose[0] < 0.5 < 0.99 < flock(0, 1, 0)[0]
    assert gathered[1] < loose[1] / 10
    assert flock(1, 0, 0.5)[2] > 5 * gathered[2]


def test_repositioning_is_the_formula():
    push = tactics.repositioning(0, [50, -150j, 201, NAN, 0], 200)
    assert push == pytest.approx(-((150 / 200) ** 2) + 1j * (50 / 200) ** 2)


def points_of(*arguments):
    points = tactics.voronoi_points(*arguments)
    return np.sort_complex(points[~np.isnan(points)].round(4))


def as_complex(pairs):
    return np.reshape(pairs, (-1, 2)) @ (1, 1j)


@pytest.mark.parametrize("seed", range(10))
def test_voronoi_points_are_scipys_vertices_and_shapelys_crossings(seed):
    sites, homes = np.random.default_rng(seed).uniform(500, 2400, (2, 8, 2))
    centre, radius = 1400 + 1500j, 800

    def in_range(points):
        return np.sort_complex(points[abs(points - centre) <= radius])

    vertices = in_range(as_complex(Voronoi(sites).vertices))
    assert points_of(as_complex(sites), centre, radius) == pytest.approx(vertices, abs=1e-3)
    rings = nearest_regions(roadtag.load_map("grid:30"), homes, np.arange(8) < 4, 500)
    border = shapely.MultiLineString([rings[n] for n in range(len(rings))])
    edges = shapely.voronoi_polygons(shapely.MultiPoint(sites), only_edges=True)
    crossings = as_complex(shapely.get_coordinates(edges.intersection(border)))
    flags = as_complex(homes)
    found = points_of(as_complex(sites), centre, radius, flags[:4], flags[4:], 500)
    expected = np.concatenate([vertices, in_range(crossings)])
    assert len(found) == len(expected) > len(vertices)
    assert abs(found[:, None] - expected).min(axis=0).max() < 3  # Drawn circles have corners.


@pytest.mark.parametrize(
    ("opponents", "expected"),
    [
        ([], []),
        ([NAN, 5], []),
        ([7, 7, 7], []),
        ([-100, 100], [-500j, 500j]),
        ([-100, 100, 100, NAN], [-500j, 500j]),
        ([-100, 100, 500], [-500j, 500j, 300 - 400j, 300 + 400j]),
        ([100 + 100j, 100 - 100j, -100 + 100j, -100 - 100j], [-500, -500j, 0, 500j, 500]),
    ],
    ids=["none", "one", "coincident", "two", "repeated", "collinear", "square"],
)
def test_degenerate_opponents(opponents, expected):
    assert points_of(opponents, 0, 900, [0], [], 500).tolist() == expected


def test_the_best_point_of_each_list():
    points = np.array([[1, 2j, NAN], [NAN] * 3])
    assert tactics.best_points(points, [1, 5, 9]) == pytest.approx([2j, NAN], nan_ok=True)


@pytest.mark.parametrize("seed", range(5))
def test_field_control_is_who_gets_there_first(seed):
    random = np.random.default_rng(seed)
    graph = random_graph(random, 40, on_lattice=False, extra_edges=25)
    ours, theirs = random.integers(-1, 40, (2, 6, 3))
    owners = tactics.field_control(roadtag.RoadMap.from_networkx(graph), ours, theirs)
    steps = np.vstack([nx.floyd_warshall_numpy(graph), np.full(40, np.inf)])
    assert np.array_equal(owners, np.sign(steps[theirs].min(axis=1) - steps[ours].min(axis=1)))


def test_assignment_costs_what_scipys_does():
    random = np.random.default_rng(0)
    for workers, jobs, _ in itertools.product((1, 3, 8), (1, 4, 9), range(30)):
        costs = random.integers(-9, 4, (workers, jobs)) + 0.0
        costs[random.random(costs.shape) < 0.2] = np.inf
        assign(costs, new_ledger(jobs).view(np.recarray), chosen := np.empty(workers, int))
        taken, idling = chosen >= 0, np.hstack([costs, np.zeros((workers, workers))])
        assert len(set(chosen[taken])) == taken.sum()
        assert costs[taken, chosen[taken]].sum() == idling[linear_sum_assignment(idling)].sum()


def course(strategy, city, red, blue, steps, opponent="idle", preset="ctf", **settings):
    homes = {
        f"{t}_{n}": node for t, own in (("red", red), ("blue", blue)) for n, node in enumerate(own)
    }
    env = roadtag.parallel_env(
        preset, map=city, team_size=(len(red), len(blue)), record=True, **settings
    )
    env.reset(seed=0, options={"homes": homes})
    players = roadtag.player(strategy, env, "red"), roadtag.player(opponent, env, "blue")
    for _ in range(steps):
        env.step(players[0].act() | players[1].act())
    return env.replay()


def test_on_roads_arrival_stops_and_seek_does_not():
    def towards(behaviour, **more):
        def strategy(team):
            return team.steer(behaviour(team.position, team.velocity, 1020, team.speed, **more))

        return course(roadtag.tactical(strategy), street(40), [0], [39], 16).nodes[-4:, 0].tolist()

    assert towards(tactics.arrive, slowing=100) == [10] * 4
    assert towards(tactics.seek) == [11, 10, 11, 10]


def test_a_situation_is_what_the_team_senses():
    env = roadtag.parallel_env(map="grid:12", team_size=4, agent_arc={"fov": 6.283})
    env.reset(seed=2)

    class Spy(roadtag.kit.ScriptedPolicy):
        name = "spy"

        def join(self, context):
            return Tracker(context)

    observe, moved = roadtag.player(Spy(), env, "blue").controller, 0
    players = [roadtag.player("random", env, team) for team in env.teams]
    places, before = as_complex(env.map.xy), None
    for _ in range(60):
        team, now = observe(np.arange(1)), places[list(env.positions.values())]
        assert team.position[0].tolist() == now[4:].tolist()
        for number, reading in enumerate(map(env.sense, env.teams["blue"])):
            results = team.results[0, number]
            assert results[~np.isnan(results)].tolist() == places[reading.neighbours].tolist()
            seen = team.opponents_seen[0, number]
            reds = [node for name, node in reading.agents.items() if "red" in name]
            assert set(seen[~np.isnan(seen)]) == set(places[reds])
        if before:
            twice = (team.ages[0] == 0) & (before[0] == 0)
            assert (
                team.opponent_velocity[0, twice].tolist() == (now - before[1])[:4][twice].tolist()
            )
            moved += twice.sum()
        assert -1 <= team.control()[0] <= 1
        before = team.ages[0], now
        env.step(players[0].act() | players[1].act())
    assert moved > 10


def test_a_users_tactic_comes_first_where_it_applies():
    def west_for_one(team):
        assert team.model.activity[0] > 0
        return np.where(np.arange(2)[:, None] == 0, team.position[..., None] - 100, NAN)

    ours = course(roadtag.gliders_with(west_for_one), street(60), [10, 40], [59], 5)
    plain = course("gliders", street(60), [10, 40], [59], 5)
    assert ours.nodes[-1].tolist() == [5, plain.nodes[-1, 1], 59] != plain.nodes[-1].tolist()


def test_an_action_wins_by_its_own_desirable_state():
    @roadtag.tactical
    def strategy(team):
        return team.choose(team.results + np.array([30, 20j, -10, *[0] * 6]))

    assert course(strategy, street(9), [4], [8], 1).actions[0, 0] == 2


def runner(agent, memory, random):
    return min(agent.neighbours[1:], key=memory.way_left)


@pytest.mark.parametrize("policy", ["gliders", "guard"])
def test_it_stays_home_against_raiders_and_raids_the_idle(policy):
    layout = "grid:25x3", [30, 50], [38, 64, 14], 300
    against_raids, against_idling = course(policy, *layout, runner), course(policy, *layout)
    assert np.isin(against_raids.nodes[:, :2], [30, 29, 31, 5, 55]).any(axis=1).mean() > 0.8
    assert against_raids.happened("defences")[:, :2].sum() > 20
    assert against_idling.happened("captures")[-100:, :2].sum(0).min() >= 5, "both raid"


def test_guard_stands_at_the_mouth_of_a_lane():
    points = [
        (0, 0),
        (100, 0),
        (200, 0),
        (300, 100),
        (300, -100),
        *((400 + 100 * n, 0) for n in range(6)),
    ]
    edges = [(0, 1), (1, 2), (2, 3), (2, 4), (3, 5), (4, 5), *itertools.pairwise(range(5, 11))]
    city = roadtag.RoadMap.from_networkx(graph_of(points, edges))
    game = course("guard:vigilance=9", city, [0], [10], 60, opponent=runner, preset="ctf-open")
    assert np.bincount(game.nodes[:, 0]).argmax() == 2
    assert game.scores[-1, 1] == 0 < game.scores[-1, 0]


def test_gliders_glides_when_two_opponents_stand_in_its_way():
    def tactics_used(policy):
        sensors = {"agent_arc": {"range": 700, "fov": 6.283}, "territory_radius": 400}
        env = roadtag.parallel_env("ctf-open", map="grid:15", team_size=(1, 2), **sensors)
        env.reset(options={"homes": {"red_0": 106, "blue_0": 148, "blue_1": 88}})
        red, used = roadtag.player(policy, env, "red"), set()
        for step in range(12):
            west_then_stay = dict.fromkeys(env.teams["blue"], 3 if step < 3 else 0)
            env.step(red.act() | west_then_stay)
            used.add(red.controller.model().tactic[0, 0])
        return used

    assert tactics_used("gliders:modelling=false") == {"raid", "glide"}
    assert tactics_used("gliders:modelling=false,voronoi=0") == {"raid"}


def test_repositioning_takes_the_equal_route_that_is_further_from_an_opponent():
    def first_move(policy, opponent):
        settings = {"agent_arc": {"range": 300, "fov": 6.283}, "territory_radius": 100}
        env = roadtag.parallel_env("ctf-open", map="grid:12", team_size=1, **settings)
        env.reset(options={"homes": {"red_0": 26, "blue_0": 143}})
        while (at := env.positions["blue_0"]) != opponent:
            path = env.map.routes.path(at, opponent)
            env.step({"red_0": 0, "blue_0": env.sense("blue_0").neighbours.index(path[1])})
        env.step({"red_0": 0, "blue_0": 0})
        return roadtag.player(policy, env, "red").act()["red_0"]

    east, north = 1, 2
    assert [first_move("gliders:modelling=false", node) for node in (28, 50)] == [north, east]
    assert len({first_move("gliders:modelling=false,repositioning=0", n) for n in (28, 50)}) == 1


def test_a_boid_knows_nothing_that_only_a_teammate_has_sensed():
    def first_boid(teammate):
        return course("flock", "grid:60", [1830, teammate], [0], 8).nodes[:, 0].tolist()

    assert first_boid(2) == first_boid(3599)


def test_the_flocks_alignment_raises_its_order_on_roads():
    def order(alignment):
        policy = f"flock:seek=0,separation=0,cohesion=0,alignment={alignment}"
        homes = [100 * row + column for row in (49, 50, 51) for column in (49, 50, 51)]
        game = course(policy, "grid:100", homes, [0], 30, agent_arc={"range": 900, "fov": 6.283})
        return abs((np.diff(game.xy[5:, :9], axis=0) @ (1, 1j)).mean(axis=1)).mean() / 100

    assert order(4) > 0.8 > 0.5 > order(0)
