"""The A* policy's parameters, and the object that plays one team."""

from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from roadtag.drawing import Canvas
from roadtag.engine.atlas import edges_of
from roadtag.engine.jit import Kernel
from roadtag.engine.records import NEVER, Array
from roadtag.engine.view import Seat
from roadtag.errors import PolicyError
from roadtag.games.ctf.state import FLAG
from roadtag.policies.astar import state
from roadtag.policies.astar.navigation import navigate
from roadtag.policies.astar.turn import take_turn
from roadtag.policies.common import Named, bound
from roadtag.policies.search import new_workspace
from roadtag.settings import Finite, Whole


class AStar(Named):
    """Online A* over the sensed roads, with interception and guards. It uses no randomness.

    Attributes:
        horizon: Plan at most this many steps ahead; None plans all the way.
        caution: What passing next to a known guard costs, in steps.
        detour: How much longer than a straight line unknown road is taken to be.
        memory: A passing opponent is avoided for this many steps after it was seen.
        reach: Intercept an intruder that can be cut off within this many steps; 0 never does.
        guarding: How much a guard is taken to gain for each capture aimed at its flag; with 0,
            nobody guards.
        respite: A flag that costs more tags than it yields captures is left alone for this many
            steps, and longer each time.
        grudge: The place of a tag or a standoff is avoided for this many steps.
    """

    name = "astar"
    needs_shared_memory = True
    games = "ctf", "navigate"
    horizon: Annotated[Whole, Field(ge=1, le=1_000_000)] | None = None
    caution: Annotated[Finite, Field(ge=0, le=1e6)] = 25.0
    detour: Annotated[Finite, Field(ge=1, le=100)] = 2.0
    memory: Annotated[Whole, Field(ge=0, le=1_000_000)] = 3
    reach: Annotated[Whole, Field(ge=0, le=state.MAX_PATH)] = 3
    guarding: Annotated[Finite, Field(ge=0)] = 2.5
    respite: Annotated[Whole, Field(ge=0, le=1_000_000)] = 120
    grudge: Annotated[Whole, Field(ge=0, le=1_000_000)] = 25

    def join(self, seat: Seat) -> "Planner":
        """Take charge of a team."""
        if seat.plan.game.name == "ctf":
            return Planner(seat, self.tuning, take_turn)
        for name in self.model_dump(exclude_defaults=True).keys() - {"horizon"}:
            raise PolicyError(f"astar's {name} has no effect in navigate. Leave it out.")
        longest = np.maximum.reduceat(
            seat.view.atlas.moves["length"], seat.view.atlas.maps["first_move"]
        )
        planned_for = np.zeros(np.add(seat.briefing.obstacles.shape, (0, 1)), np.int64)
        return Planner(
            seat, self.tuning, navigate, np.maximum(longest, 1e-9).astype(float), planned_for
        )

    @property
    def tuning(self) -> state.Tuning:
        """Its parameters, for kernels."""
        return state.Tuning(**self.model_dump() | {"horizon": self.horizon or -NEVER})


class Planner:
    """`astar` or `guard` at play. `player.controller` is one."""

    def __init__(self, seat: Seat, tuning: state.Tuning, turn: Kernel, *more: Any) -> None:
        view, briefing, self._sketchbook = seat.view, seat.briefing, seat.sketchbook or None
        games, agents = view.agents.shape
        self._view, self._alone = view, not view.sightings.shape[1]
        self._plans = state.Plans(
            minds=np.zeros(games, state.MIND),
            pilots=np.zeros((games, agents), state.PILOT),
            paths=np.zeros((games, agents, state.MAX_PATH), np.uint32),
            tracks=np.zeros(view.sightings.shape, state.TRACK),
            posts=np.zeros((games, agents), state.POST),
            raids=np.zeros(view.sightings.shape, state.RAID),
            traps=np.zeros((games, 2 * agents), state.TRAP),
        )
        maps = view.atlas.maps
        space = new_workspace(maps["nodes"].max(), maps["moves"].max())
        route = np.empty(state.MAX_PATH, np.uint32)
        targets = np.empty(max(view.sightings.shape[1], 1), FLAG)
        self._act = bound(turn, (view, briefing), tuning, self._plans, space, route, targets, *more)

    def __call__(self, games: Array, actions: Array) -> None:
        self._act(games, actions)
        if self._sketchbook:
            for game in self._sketchbook.wanted(games):
                plans = self._plans.pilots[game].tobytes(), self._plans.paths[game].tobytes()
                self._sketchbook.add(game, "paths", partial(_draw_paths, *plans))
                if self._alone:
                    count = self._plans.minds["replans"].item(game)
                    self._sketchbook.add(game, "replans", partial(_draw_count, count))

    @property
    def replans(self) -> Array:
        """How many plans the team has made in each present game."""
        return self._plans.minds["replans"].copy()

    def path(self, agent: int, game: int = 0) -> list[int]:
        """The nodes that the team's `agent`-th member means to visit, from where its latest
        action leads."""
        pilot, atlas = self._plans.pilots[game, agent], self._view.atlas
        ahead = self._plans.paths[game, agent, pilot["done"] : pilot["length"]]
        moves = atlas.moves[atlas.maps["first_move"][self._view.map[game]] + ahead]
        return [int(pilot["expected"]), *moves["target"].tolist()]


def _draw_count(replans: int, canvas: Canvas) -> None:
    canvas.pinned(0, 1).text((22, -122), f"plans made: {replans}", 13, 0)


def _draw_paths(pilots: bytes, paths: bytes, canvas: Canvas) -> None:
    """From the move that is being made."""
    routes = np.frombuffer(paths, np.uint32).reshape(-1, state.MAX_PATH)
    spans = np.frombuffer(pilots, state.PILOT)[["done", "length"]].tolist()
    ahead = [
        route[max(done - 1, 0) : end] for route, (done, end) in zip(routes, spans, strict=True)
    ]
    canvas.roads(edges_of(canvas.map, np.concatenate(ahead)), opacity=0.55, width=1.6)
