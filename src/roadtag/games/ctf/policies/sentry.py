"""`sentry`: a defence that never attacks.

Each agent waits on its own flag. When an opponent is seen next to one of the flag's entries, the
agent steps onto that entry, and stays while an opponent is next to it. Then it goes home.
"""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from roadtag import kit
from roadtag.games.ctf.policies.astar.defence import no_estimates
from roadtag.games.ctf.policies.entries import NO_ACTION, action_to, block_entry, within_a_step
from roadtag.games.ctf.sites import OURS, ground
from roadtag.games.ctf.state import FLAG_PLACE, TeamInfo
from roadtag.kit import Array, Kernel, KnownRoads, PolicyContext, Record, TeamView, routine
from roadtag.kit.astar import new_workspace


class _Workspace(NamedTuple):
    """`Sentry`'s parameters, its random streams and its working space."""

    alertness: float
    lunge: float
    memory: int
    rngs: Array
    space: kit.SearchSpace
    goal: Array
    path: Array


class Sentry(kit.ScriptedPolicy):
    """Each agent waits on its own flag, and blocks the entry that an opponent comes to.

    Attributes:
        alertness: The chance in each step that an agent on its flag reacts to an opponent.
        lunge: The chance in each step that an agent on an entry steps onto an opponent who is
            waiting next to it.
        memory: An opponent is taken to be where it was seen for this many steps. With 1, only the
            opponents in sight count.
    """

    name = "sentry"
    game = "ctf"
    needs_shared_memory = True
    alertness: Annotated[kit.Finite, Field(ge=0, le=1)] = 1.0
    lunge: Annotated[kit.Finite, Field(ge=0, le=1)] = 0.0
    memory: Annotated[kit.Whole, Field(ge=1, le=1_000_000)] = 1

    def join(self, context: PolicyContext) -> kit.Act:
        maps = context.view.maps.info
        work = _Workspace(
            self.alertness,
            self.lunge,
            self.memory,
            kit.new_rngs(context),
            new_workspace(maps["nodes"].max(), maps["moves"].max()),
            np.empty(1, FLAG_PLACE),
            np.empty(1, np.uint32),
        )
        return kit.bind_policy(_choose_actions, (context.view, context.info), work)


@routine
def _go_home(roads: KnownRoads, work: _Workspace, agent: Record, legal: Array) -> int:
    action = action_to(roads, kit.as_int64(agent.node), kit.as_int64(agent.home))
    if action != NO_ACTION:
        return action if kit.is_allowed(legal, action) else 0
    # A lunge or a one-way road has taken it further off.
    goal, home = work.goal[0], roads.nodes[agent.home]
    goal.x, goal.y, goal.node = home.x, home.y, agent.home
    how = kit.SearchParams(-kit.NEVER, 0.0, 2.0, legal, no_estimates(roads), 1.0)
    end = kit.search(roads, work.space, how, agent.node, work.goal)
    if kit.trace(roads, work.space, end, work.path):
        return kit.as_int64(work.path[0]) - kit.as_int64(roads.nodes[agent.node].stay)
    return 0


@routine
def _choose_action(
    roads: KnownRoads,
    work: _Workspace,
    agent: Record,
    legal: Array,
    seen: Array,
    step: int,
    rng: Record,
) -> int:
    node, home = kit.as_int64(agent.node), kit.as_int64(agent.home)
    for sighting in seen:
        if step - sighting.step >= work.memory:
            continue
        intruder = kit.as_int64(sighting.node)
        if node == home:
            action = block_entry(roads, agent, legal, home, intruder, kit.uniform(rng))
            if action != NO_ACTION:
                return action if kit.uniform(rng) < work.alertness else 0
        elif within_a_step(roads, intruder, node) and within_a_step(roads, node, home):
            action = action_to(roads, node, intruder)
            exposed = sighting.previous == intruder and ground(roads.sites[intruder]) == OURS
            if exposed and action != NO_ACTION and kit.is_allowed(legal, action):
                return action if kit.uniform(rng) < work.lunge else 0
            return 0
    if node == home:
        return 0
    return _go_home(roads, work, agent, legal)


@Kernel
def _choose_actions(
    view: TeamView, info: TeamInfo, work: _Workspace, games: Array, actions: Array
) -> None:
    for game in games:
        step, rng, seen = view.step[game], work.rngs[game], view.sightings[game]
        kit.follow_seed(rng, step, view.policy_seed[game])
        roads = kit.known_roads(view, game, kit.step_length(view.record[game]), info.sites[game])
        for number, agent in enumerate(view.agents[game]):
            actions[game, number] = 0
            if agent.alive:
                legal = view.legal[game, number]
                actions[game, number] = _choose_action(roads, work, agent, legal, seen, step, rng)
