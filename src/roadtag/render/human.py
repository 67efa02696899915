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
from roadtag.kit.policy import Act, PolicyContext, require_plain
from roadtag.policies.strategies.runners import StrategyRunner, action_to
from roadtag.render.captions import panel
from roadtag.render.streets import streets_of

if TYPE_CHECKING:
    from roadtag.render.window import Window

NAME = "human"
_EDGE_PIXELS = 50
_CLICK_PIXELS = 16
_ROW, _FIRST_ROW, _LIST_WIDTH = 27, 3, 170
_HINT = (
    "number or click: move    click further: walk there    Enter: the rest stay    Backspace: undo"
)


def _special_actions(agent: Agent) -> list[str]:
    """The agent's legal actions that are not moves. The window lists them, to be clicked."""
    return [choice for choice in agent.choices if isinstance(choice, str)]


class Human:
    """The policy "human". `window` is a function, since the window opens after policies join."""

    label = digest = NAME

    def __init__(self, window: Callable[[], "Window"]) -> None:
        self._window = window

    def for_team(self, spec: EnvSpec, team: str) -> "Human":
        """Return this policy itself, or raise `PolicyError` if `team` has units or a radio."""
        require_plain(NAME, spec, team)
        return self

    def join(self, context: PolicyContext) -> Act:
        """Return the function that asks the person for the moves of the team in `context`."""
        return StrategyRunner(context, self._start_game)

    def _start_game(self, context: PolicyContext, game: int, random: Random) -> "_MovePrompt":
        return _MovePrompt(self._window(), memory_of(context, game))


class _MovePrompt:
    """At each step, asks for a move for every agent that is not already walking a route."""

    def __init__(self, window: "Window", memory: Memory) -> None:
        self._window, self._memory, self._scene = window, memory, window.scene
        self._routes: dict[int, list[int]] = {}
        self._targets: dict[int, Array] = {}
        self._in_view: dict[int, set[str]] = {}
        self._zoomed = False

    def __call__(self) -> list[int]:
        self._agents = self._memory._read()
        for agent in self._agents:
            route, to_target = (
                self._routes.pop(agent.number, []),
                self._targets.pop(agent.number, None),
            )
            surprised = agent.opponents.keys() - self._in_view.get(agent.number, set())
            self._in_view[agent.number] = set(agent.opponents)
            on_course = route[1:2] == [agent.node] and not (surprised or self._window.paused)
            if (
                on_course
                and to_target is not None
                and len(route := self._route_towards(agent, to_target)) > 1
            ):
                self._routes[agent.number], self._targets[agent.number] = route, to_target
            if not agent.alive:
                self._routes[agent.number] = [agent.node] * 2
        self._special: dict[int, str] = {}
        self._asked: list[Agent] = []
        if self._waiting_agent():
            self._scene.viewer, self._window.paused = self._memory.team, False
            self._bring_into_view()
            self._window.ask(self, lambda: not self._waiting_agent())
        chosen = {number: route[1] for number, route in self._routes.items()} | self._special
        return [
            action_to(each.name, each.neighbours, chosen[each.number], self._memory._actions)
            for each in self._agents
        ]

    def _waiting_agent(self) -> Agent | None:
        return next((each for each in self._agents if each.number not in self._routes), None)

    def _route_towards(self, agent: Agent, to_target: Array) -> list[int]:
        """The route over sensed roads that ends nearest to a click, given each node's distance."""
        nearest = min(self._memory.reachable(agent.node), key=to_target.item)
        return self._memory.path(agent.node, nearest) or []

    def _assign(self, route: list[int]) -> None:
        """Give `route` to the agent that is waiting, and turn to the next one."""
        if agent := self._waiting_agent():
            self._routes[agent.number] = route
            self._asked.append(agent)
            self._bring_into_view()

    def _bring_into_view(self) -> None:
        if not (agent := self._waiting_agent()):
            return
        camera, (x, y) = self._scene.camera, self._memory.position(agent.node)
        if not self._zoomed:
            wanted = (
                _EDGE_PIXELS * camera.pixel_ratio / streets_of(self._scene.replay.map).median_length
            )
            self._scene.camera = camera = camera._replace(scale=max(camera.scale, wanted))
            self._zoomed = True
        left, top = camera.to_pixels((x, y))
        if max(abs(left / camera.width - 0.5), abs(top / camera.height - 0.5)) > 0.3:
            self._scene.camera = camera._replace(x=x, y=y)

    def key(self, name: str) -> bool:
        agent = self._waiting_agent()
        assert agent
        if name.isdecimal():
            if int(name) < len(agent.neighbours) and agent.neighbours[int(name)] in agent.choices:
                self._assign([agent.node, agent.neighbours[int(name)]])
        elif name in ("return", "enter"):
            while waiting := self._waiting_agent():
                self._routes[waiting.number] = [waiting.node] * 2
        elif name == "backspace" and self._asked:
            del self._routes[number := self._asked.pop().number]
            self._targets.pop(number, None), self._special.pop(number, None)
            self._bring_into_view()
        else:
            return False
        return True

    def click(self, pixel: tuple[int, int]) -> None:
        """Choose the waiting agent's move with a click at `pixel`.

        A click on a neighbour is one move. The agent walks towards any other place, as the roads
        come into view, until it gets no nearer or sees a new opponent.
        """
        agent, camera = self._waiting_agent(), self._scene.camera
        assert agent
        row = round((camera.height - pixel[1]) / camera.pixel_ratio / _ROW) - _FIRST_ROW
        if pixel[0] < _LIST_WIDTH * camera.pixel_ratio and 0 <= row < len(
            specials := _special_actions(agent)
        ):
            self._special[agent.number] = specials[row]
            self._assign([agent.node] * 2)
            return
        metres = np.hypot(*(self._scene.replay.map.xy - camera.to_map(pixel)).T)
        nearest = min(agent.neighbours, key=metres.item)
        if metres[nearest] * camera.scale <= _CLICK_PIXELS * camera.pixel_ratio:
            self._assign([agent.node, nearest])
        else:
            route, self._targets[agent.number] = self._route_towards(agent, metres), metres
            self._assign(route if len(route) > 1 else [agent.node] * 2)

    def draw(self, canvas: Canvas) -> None:
        agent, position = self._waiting_agent(), self._memory.position
        for route in self._routes.values():
            canvas.path(route, colour="accent", opacity=0.6, width=3)
        if not agent:
            return
        canvas.at(position(agent.node), pixels=True).circle((0, 0), 17, colour="accent", width=2)
        for node in agent.neighbours:
            canvas.path([agent.node, node], colour="accent", width=2)
        for row, special in enumerate(_special_actions(agent), _FIRST_ROW):
            corner, height = canvas.pinned(0, 0), row * _ROW
            corner.polygons(panel(10, height + 12, _LIST_WIDTH, height - 12), colour="panel")
            corner.text((22, height), special, 13, 0, colour="accent")
        for action, node in enumerate(agent.neighbours):
            if node not in agent.choices:
                continue
            there = canvas.at(position(node), pixels=True)
            centre = (0, 0) if action else (-20 * math.sqrt(0.5),) * 2
            there.circle(centre, 10, colour="accent")
            there.text(centre, action, 13, bold=True, colour="paper")
        foot = canvas.pinned(0.5, 0)
        foot.polygons(panel(-330, 86, 330, 32), colour="panel", opacity=0.92)
        foot.text((0, 69), f"Move {agent.name}", 15, bold=True)
        foot.text((0, 47), _HINT, 12, colour="muted")
