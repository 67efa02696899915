"""A person as a policy. They see what their team has sensed, and move one agent at a time."""

import math
from collections.abc import Callable
from random import Random
from typing import TYPE_CHECKING

import numpy as np

from roadtag.drawing import Canvas
from roadtag.engine.records import Array
from roadtag.engine.spec import EnvSpec
from roadtag.kit.memory import Agent, Memory, memory_of
from roadtag.kit.policy import Act, PolicyContext
from roadtag.policies.strategies.runners import StrategyRunner, action_to
from roadtag.render.captions import panel
from roadtag.render.streets import streets_of

if TYPE_CHECKING:
    from roadtag.render.window import Window

NAME = "human"
_EDGE_PIXELS = 50
_AIM_PIXELS = 16
_ROW, _FIRST_ROW, _LIST_WIDTH = 27, 3, 170
_HINT = (
    "number or click: move    click further: walk there    Enter: the rest stay    Backspace: undo"
)


def _deeds_of(agent: Agent) -> list[str]:
    """Its legal actions that are no moves. They are listed to be clicked."""
    return [choice for choice in agent.choices if isinstance(choice, str)]


class Human:
    """`window()` gives the window, which opens after the policies have joined."""

    label = digest = NAME

    def __init__(self, window: Callable[[], "Window"]) -> None:
        self._window = window

    def for_team(self, spec: EnvSpec, team: str) -> "Human":
        """A person can play any team."""
        return self

    def join(self, context: PolicyContext) -> Act:
        """Take charge of a team."""
        return StrategyRunner(context, self._start_game)

    def _start_game(self, context: PolicyContext, game: int, random: Random) -> "_Turns":
        return _Turns(self._window(), memory_of(context, game))


class _Turns:
    """Asks for each agent that is not walking a route already."""

    def __init__(self, window: "Window", memory: Memory) -> None:
        self._window, self._memory, self._scene = window, memory, window.scene
        self._routes: dict[int, list[int]] = {}
        self._aims: dict[int, Array] = {}
        self._in_view: dict[int, set[str]] = {}
        self._zoomed = False

    def __call__(self) -> list[int]:
        self._agents = self._memory._read()
        for agent in self._agents:
            route, aim = self._routes.pop(agent.number, []), self._aims.pop(agent.number, None)
            surprised = agent.opponents.keys() - self._in_view.get(agent.number, set())
            self._in_view[agent.number] = set(agent.opponents)
            on_course = route[1:2] == [agent.node] and not (surprised or self._window.paused)
            if on_course and aim is not None and len(route := self._way(agent, aim)) > 1:
                self._routes[agent.number], self._aims[agent.number] = route, aim
            if not agent.alive:
                self._routes[agent.number] = [agent.node] * 2
        self._deeds: dict[int, str] = {}
        self._asked: list[Agent] = []
        if self._next():
            self._scene.viewer, self._window.paused = self._memory.team, False
            self._bring_into_view()
            self._window.ask(self, lambda: not self._next())
        chosen = {number: route[1] for number, route in self._routes.items()} | self._deeds
        return [
            action_to(each.name, each.neighbours, chosen[each.number], self._memory._actions)
            for each in self._agents
        ]

    def _next(self) -> Agent | None:
        return next((each for each in self._agents if each.number not in self._routes), None)

    def _way(self, agent: Agent, aim: Array) -> list[int]:
        """Over sensed roads, as near as they come. `aim` has each node's metres from the click."""
        nearest = min(self._memory.reachable(agent.node), key=aim.item)
        return self._memory.path(agent.node, nearest) or []

    def _send(self, route: list[int]) -> None:
        if agent := self._next():
            self._routes[agent.number] = route
            self._asked.append(agent)
            self._bring_into_view()

    def _bring_into_view(self) -> None:
        if not (agent := self._next()):
            return
        camera, (x, y) = self._scene.camera, self._memory.position(agent.node)
        if not self._zoomed:
            wanted = _EDGE_PIXELS * camera.pixel / streets_of(self._scene.replay.map).usual_length
            self._scene.camera = camera = camera._replace(scale=max(camera.scale, wanted))
            self._zoomed = True
        left, top = camera.to_pixels((x, y))
        if max(abs(left / camera.width - 0.5), abs(top / camera.height - 0.5)) > 0.3:
            self._scene.camera = camera._replace(x=x, y=y)

    def key(self, name: str) -> bool:
        agent = self._next()
        assert agent
        if name.isdecimal():
            if set(agent.neighbours[int(name) :][:1]) & set(agent.choices):
                self._send([agent.node, agent.neighbours[int(name)]])
        elif name in ("return", "enter"):
            while waiting := self._next():
                self._routes[waiting.number] = [waiting.node] * 2
        elif name == "backspace" and self._asked:
            del self._routes[number := self._asked.pop().number]
            self._aims.pop(number, None), self._deeds.pop(number, None)
            self._bring_into_view()
        else:
            return False
        return True

    def click(self, pixel: tuple[int, int]) -> None:
        """A neighbour that is hit is one move. Any other place is walked towards, as the roads
        come into view, until the agent gets no nearer or sees a new opponent."""
        agent, camera = self._next(), self._scene.camera
        assert agent
        row = round((camera.height - pixel[1]) / camera.pixel / _ROW) - _FIRST_ROW
        if pixel[0] < _LIST_WIDTH * camera.pixel and 0 <= row < len(deeds := _deeds_of(agent)):
            self._deeds[agent.number] = deeds[row]
            self._send([agent.node] * 2)
            return
        metres = np.hypot(*(self._scene.replay.map.xy - camera.to_map(pixel)).T)
        nearest = min(agent.neighbours, key=metres.item)
        if metres[nearest] * camera.scale <= _AIM_PIXELS * camera.pixel:
            self._send([agent.node, nearest])
        else:
            route, self._aims[agent.number] = self._way(agent, metres), metres
            self._send(route if len(route) > 1 else [agent.node] * 2)

    def draw(self, canvas: Canvas) -> None:
        agent, position = self._next(), self._memory.position
        for route in self._routes.values():
            canvas.path(route, colour="accent", opacity=0.6, width=3)
        if not agent:
            return
        canvas.at(position(agent.node), pixels=True).circle((0, 0), 17, colour="accent", width=2)
        for node in agent.neighbours:
            canvas.path([agent.node, node], colour="accent", width=2)
        for row, deed in enumerate(_deeds_of(agent), _FIRST_ROW):
            corner, height = canvas.pinned(0, 0), row * _ROW
            corner.polygons(panel(10, height + 12, _LIST_WIDTH, height - 12), colour="panel")
            corner.text((22, height), deed, 13, 0, colour="accent")
        for action, node in (
            each for each in enumerate(agent.neighbours) if each[1] in agent.choices
        ):
            there = canvas.at(position(node), pixels=True)
            centre = (0, 0) if action else (-20 * math.sqrt(0.5),) * 2
            there.circle(centre, 10, colour="accent")
            there.text(centre, action, 13, bold=True, colour="paper")
        foot = canvas.pinned(0.5, 0)
        foot.polygons(panel(-330, 86, 330, 32), colour="panel", opacity=0.92)
        foot.text((0, 69), f"Move {agent.name}", 15, bold=True)
        foot.text((0, 47), _HINT, 12, colour="muted")
