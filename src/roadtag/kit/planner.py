"""Agents that plan paths with `search`, and follow them."""

from functools import partial
from typing import Any

import numpy as np

from roadtag.drawing import Canvas
from roadtag.engine.jit import helper
from roadtag.engine.packed_maps import edges_of
from roadtag.engine.records import Array, Record, record
from roadtag.engine.team_view import is_allowed
from roadtag.kit.astar import KnownRoads, new_workspace
from roadtag.kit.policy import Act, PolicyContext

MAX_PATH = 96
"""A longer route is planned in full, kept to this many moves, and planned again from there."""
_PLAN = {
    "length": "i4",
    "done": "i4",  # moves of the path already made
    "expected": "i4",  # the node that the last action should have led to
    "hopeful": "?",  # the path ends short of its goal
}


class Planner:
    """A planning policy at play. `player.controller` is one for `astar` and `guard`.

    Args:
        context: The team that it plays.
        **members: More members for each agent's plan record, with their dtypes.

    Attributes:
        turns: (games,) records for `begins_anew`, which also count `replans`.
        plans: (games, agents) records of how far along its path each agent is.
        paths: (games, agents, MAX_PATH) moves.
        workspace: For `search`.
        act: The policy sets this to its kernel; see `bind_policy`.
    """

    act: Act

    def __init__(self, context: PolicyContext, **members: Any) -> None:
        self._view, self._recorder = context.view, context.recorder
        shape, info = context.view.agents.shape, context.view.maps.info
        self.turns = np.zeros(shape[0], record(policy_seed="u8", step="i8", replans="i8"))
        self.plans = np.zeros(shape, record(**_PLAN, **members))
        self.paths = np.zeros((*shape, MAX_PATH), np.uint32)
        self.workspace = new_workspace(info["nodes"].max(), info["moves"].max())

    def __call__(self, games: Array, actions: Array) -> None:
        self.act(games, actions)
        if recorder := self._recorder:
            for game in recorder.among(games):
                # Copied as bytes, which is quickest. They are read only if someone looks.
                copies = self.plans.dtype, self.plans[game].tobytes(), self.paths[game].tobytes()
                recorder.add_drawing(game, self._view.team, "paths", partial(_draw_paths, *copies))
                if not self._view.sightings.shape[1]:  # With no opponents, there is room for it.
                    count = partial(_draw_count, self.turns["replans"].item(game))
                    recorder.add_drawing(game, self._view.team, "replans", count)

    @property
    def replans(self) -> Array:
        """How many plans the team has made in each present game, shape (games,)."""
        return self.turns["replans"].copy()

    def path(self, agent: int, game: int = 0) -> list[int]:
        """Return the nodes that the team's member number `agent` means to visit in the batch's game
        number `game`, from where its latest action leads."""
        plan, maps = self.plans[game, agent], self._view.maps
        ahead = self.paths[game, agent, plan["done"] : plan["length"]]
        moves = maps.moves[maps.info["first_move"][self._view.map[game]] + ahead]
        return [int(plan["expected"]), *moves["target"].tolist()]


@helper
def drop_if_barred(
    roads: KnownRoads, agent: Record, legal: Array, plan: Record, path: Array
) -> None:
    """Give up the `plan` of `agent` if the next move of its `path` over `roads` is not allowed by
    `legal`, the agent's row of `TeamView.legal`."""
    if plan.done < plan.length and agent.node == roads.moves[path[plan.done]].source:
        plan.length *= is_allowed(legal, path[plan.done] - roads.nodes[agent.node].stay)


@helper
def advance(roads: KnownRoads, agent: Record, plan: Record, path: Array) -> int:
    """Return the action that takes `agent` along its `path` over `roads`, and note that in its
    `plan`. With no path left, it stays."""
    move = stay = roads.nodes[agent.node].stay
    if plan.done < plan.length and agent.alive:
        move = path[plan.done]
        plan.done += 1
    plan.expected = roads.moves[move].target
    return int(move - stay)


def _draw_count(replans: int, canvas: Canvas) -> None:
    canvas.pinned(0, 1).text((22, -122), f"plans made: {replans}", 13, 0)


def _draw_paths(dtype: Any, plans: bytes, paths: bytes, canvas: Canvas) -> None:
    """From the move that is being made."""
    routes = np.frombuffer(paths, np.uint32).reshape(-1, MAX_PATH)
    spans = np.frombuffer(plans, dtype)[["done", "length"]].tolist()
    ahead = [path[max(done - 1, 0) : end] for path, (done, end) in zip(routes, spans, strict=True)]
    canvas.roads(edges_of(canvas.map, np.concatenate(ahead)), opacity=0.55, width=1.6)
