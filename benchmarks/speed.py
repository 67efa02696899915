"""Each interface beside its peer, 10 v 10 with all three sensors.

    python benchmarks/speed.py [MAP]

Ours and the peers take turns for several rounds, and the table gives medians.
"""

import statistics
import sys
import time
import timeit
from collections import defaultdict

from measure import as_gamms_job, ask_peer, batch_agent_steps_a_second, parallel_steps_a_second

import roadtag

ROUNDS, SECONDS, GAMES, AGENTS = 5, 2.0, 1024, 20


def evaluated_agent_steps_a_second(city, games: int) -> float:
    start = time.perf_counter()
    roadtag.evaluate(["astar", "potential"], maps=city, games=games, team_size=10, workers=2)
    return games * 500 * AGENTS / (time.perf_counter() - start)


def copied_agent_steps_a_second(batch) -> float:
    """What a batch would reach if a step only copied its observations, on one thread."""
    observations = batch.observe()[0]
    return GAMES * AGENTS * 200 / timeit.timeit(observations.copy, number=200)


def main(source: str = "la-serena") -> None:
    city = roadtag.load_map(source)
    env = roadtag.parallel_env(map=city, team_size=10)
    env.reset(seed=0)
    gamms_job = as_gamms_job(env)
    batch = roadtag.batch_env(map=city, team_size=10, num_envs=GAMES, seed=0, threads=2)
    evaluated_agent_steps_a_second(city, games=2)

    rates = defaultdict(list)
    for _ in range(ROUNDS):
        rates["gamms"].append(ask_peer("gamms", task="step_rate", seconds=SECONDS, **gamms_job))
        rates["parallel"].append(parallel_steps_a_second(env, SECONDS))
        rates["magent2"].append(ask_peer("magent2", seconds=SECONDS))
        rates["batch"].append(batch_agent_steps_a_second(batch))
        rates["copy"].append(copied_agent_steps_a_second(batch))
        rates["jaxmarl"].append(ask_peer("jaxmarl", seconds=SECONDS, games=GAMES))
        rates["evaluate"].append(evaluated_agent_steps_a_second(city, games=400))
    rates["per agent"] = [rate * AGENTS for rate in rates["parallel"]]

    print(f"{city}\n\n| Interface | roadtag | Peer | Its rate | Ratio | Range over rounds |")
    rows = [
        ("`parallel_env.step`, steps/s", "parallel", "GAMMS", "gamms"),
        ("the same, agent-steps/s", "per agent", "MAgent2", "magent2"),
        ("`batch_env`, agent-steps/s", "batch", "JaxMARL", "jaxmarl"),
        ("the same", "batch", "copying its observations", "copy"),
        ("`evaluate`, agent-steps/s", "evaluate", "our batch", "batch"),
    ]
    print_ratios(rates, rows)


def print_ratios(rates: dict[str, list[float]], rows: list[tuple[str, str, str, str]]) -> None:
    """Print a table's body. A row has our label and key in `rates`, and then the peer's."""
    print("|---|---|---|---|---|---|")
    for interface, ours, peer, theirs in rows:
        ratios = [a / b for a, b in zip(rates[ours], rates[theirs], strict=True)]
        our_rate, their_rate, ratio = map(statistics.median, (rates[ours], rates[theirs], ratios))
        print(
            f"| {interface} | {short(our_rate)} | {peer} | {short(their_rate)} | {short(ratio)} "
            f"| {short(min(ratios))} to {short(max(ratios))} |"
        )


def short(number: float) -> str:
    """Three significant figures."""
    return f"{float(f'{number:.3g}'):,.10g}"


if __name__ == "__main__":
    main(*sys.argv[1:])
