"""`idle` and `random`: the two baselines that play any game, and that everything should beat."""

from roadtag.engine.jit import Kernel, helper
from roadtag.engine.records import Array, Record
from roadtag.engine.rng import randint
from roadtag.engine.team_view import TeamView
from roadtag.kit.policy import (
    Act,
    PolicyContext,
    ScriptedPolicy,
    bind_policy,
    follow_seed,
    new_rngs,
)


class Idle(ScriptedPolicy):
    """Always stays."""

    name = "idle"
    plays_units = True

    def join(self, context: PolicyContext) -> Act:
        def stay(games: Array, actions: Array) -> None:
            actions[games] = 0

        return stay


class Random(ScriptedPolicy):
    """Takes any legal action, staying included, with equal chance."""

    name = "random"
    plays_units = True

    def join(self, context: PolicyContext) -> Act:
        return bind_policy(_choose_actions, (context.view,), new_rngs(context))


@Kernel
def _choose_actions(view: TeamView, rngs: Array, games: Array, actions: Array) -> None:
    for game in games:
        follow_seed(rngs[game], view.step[game], view.policy_seed[game])
        first_node = view.maps.info[view.map[game]].first_node
        for number, agent in enumerate(view.agents[game]):
            exits = view.maps.nodes[first_node + agent.node].exits * agent.alive
            if view.legal.shape[2]:
                actions[game, number] = _draw_legal(rngs[game], view.legal[game, number])
            else:
                actions[game, number] = randint(rngs[game], exits + 1)


@helper
def _draw_legal(rng: Record, legal: Array) -> int:
    count = 0
    for allowed in legal:
        count += allowed
    left = randint(rng, count)
    for action in range(len(legal)):
        left -= legal[action]
        if left < 0:
            return action
    return 0
