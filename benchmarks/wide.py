"""Every interface at several team sizes, maps and batch sizes, to find the worst gap.

python benchmarks/wide.py [MAP...]

Each cell is the nanoseconds for one agent in one call. The largest teams get fewer games, since
placing a crowd takes long.
"""

import sys
import time
from functools import partial

import gymnasium
import numpy as np
from measure import legal_actions

import roadtag
from roadtag.envs.rllib import RoadtagMultiAgentEnv
from roadtag.envs.torchrl import RoadtagTorchEnv

GAMES_BY_SIZE = {1: (1, 64, 4096), 5: (1, 64, 4096), 50: (1, 64), 500: (1, 8)}
SECONDS = 0.05
POLICIES = "random potential flock gliders astar guard ppo".split()


def timed(call, before=lambda: ()) -> float:
    """Seconds a call. `before` makes its arguments, off the clock."""
    call(*before())
    calls, elapsed = 0, 0.0
    while elapsed < SECONDS and calls < 2000:
        arguments, start = before(), time.perf_counter()
        call(*arguments)
        calls, elapsed = calls + 1, elapsed + time.perf_counter() - start
    return elapsed / calls


def of_a_batch(games: int, **settings) -> dict[str, float]:
    start = time.perf_counter()
    batch, random = roadtag.batch_env(num_envs=games, seed=0, **settings), np.random.default_rng(0)
    seconds = {"make": time.perf_counter() - start, "reset": timed(batch.reset)}
    seconds["step"] = timed(batch.step, lambda: [legal_actions(random, batch.observe()[1])])
    seconds |= {"state": timed(batch.state), "copy": timed(batch.copy)}
    seconds["save_state"] = timed(batch.save_state)
    for name in POLICIES:
        player, last = roadtag.player(name, batch, "red"), [np.zeros_like(batch.engine.actions)]

        def act(player=player, last=last):
            last[0][:, : len(player.agents)] = player.act_batch()

        seconds[name] = 2 * timed(act, lambda last=last: batch.step(last[0])[:0])
    vector = gymnasium.make_vec("roadtag/ctf-team-v0", games, opponent="idle", **settings)
    sb3 = roadtag.sb3_env(opponent="self", num_games=games, **settings)
    for name, env in (("Gymnasium", vector), ("SB3", sb3)):
        env.reset()
        seconds[name] = timed(
            partial(
                env.step, np.ones(vector.action_space.shape if env is vector else env.num_envs, int)
            )
        )
    torch = RoadtagTorchEnv(num_envs=games, max_cycles=10**6, **settings)
    return seconds | {"TorchRL": timed(partial(torch.step, torch.rand_action(torch.reset())))}


def of_one_game(**settings) -> dict[str, float]:
    settings["max_cycles"] = 10**6
    env, aec = roadtag.parallel_env(**settings), roadtag.env(**settings)
    rllib, drawn = (
        RoadtagMultiAgentEnv(settings),
        roadtag.parallel_env(render_mode="rgb_array", **settings),
    )
    for each in (env, aec, rllib, drawn):
        each.reset(seed=0)
    actions, short = dict.fromkeys(env.agents, 1), settings | {"max_cycles": 50}
    game = roadtag.record_game("potential", "potential", **short)
    return {
        "parallel step": timed(partial(env.step, actions)),
        "AEC step": timed(lambda: [aec.step(1) for _ in actions]),
        "RLlib": timed(partial(rllib.step, actions)),
        "sense": timed(partial(env.sense, "red_0")) * len(actions),
        "render": timed(drawn.render, lambda: drawn.step(actions)[:0]),
        "evaluate, a step": timed(
            partial(roadtag.evaluate, ["astar", "potential"], games=2, **short)
        )
        / 100,
    } | (
        {"analyse, a step": timed(partial(roadtag.analyse, game)) / 50}
        if len(actions) < 100
        else {}
    )


def main(*sources: str) -> None:
    cells = [(size, games) for size, counts in GAMES_BY_SIZE.items() for games in counts]
    for city in map(roadtag.load_map, sources or ["la-serena"]):
        columns: list[str] = []
        roadtag.batch_env(map=city)  # The first on a map builds its tables.
        for size, games in cells:
            seconds = of_a_batch(games, map=city, team_size=size)
            seconds |= of_one_game(map=city, team_size=size) if games == 1 else {}
            if not columns:
                columns = list(seconds)
                print(f"\n| {city.name} | {' | '.join(columns)} |\n|---{'|---' * len(columns)}|")
            each = {
                name: f"{1e9 * spent / (2 * size * games):,.0f}" for name, spent in seconds.items()
            }
            row = " | ".join(each.get(name, "") for name in columns)
            print(f"| {size} v {size} x {games:,} | {row} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
