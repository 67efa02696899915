"""A channel on which teammates hear each other. Any game can have it as a part."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
import pydantic

from roadtag.drawing import Canvas, Frame, Layer
from roadtag.engine.atlas import scene_of, squared_distance
from roadtag.engine.encoding import encode_offset, squashed
from roadtag.engine.jit import Kernel
from roadtag.engine.layout import Block
from roadtag.engine.parts import Field, Part, Sizes
from roadtag.engine.records import Array, Scratch, World, record
from roadtag.engine.streams import uniform
from roadtag.settings import Finite, Real, Whole

MESSAGE = record(sent="?", word="i2", node="i4")
_VALUES_OBSERVED = 7


class Channel(NamedTuple):
    """What the kernels get. The arrays have a first axis over games, and a second over senders."""

    messages: Array
    drafts: Array
    payloads: Array
    heard: Array
    chosen: Array
    first_action: int
    words: int
    range: float
    loss: float
    at: int


@Kernel
def _send(world: World, channel: Channel, scratch: Scratch, games: Array) -> None:
    for game in games:
        scene = scene_of(world, game)
        for sender, agent in enumerate(scene.agents):
            message = channel.messages[game, sender]
            word = channel.chosen[game, sender] - channel.first_action
            if not message.sent and not 0 <= word < channel.words:
                continue
            message.sent = 0 <= word < channel.words
            message.word, message.node = word * message.sent, agent.node * message.sent
            for index in range(channel.drafts.shape[2]):
                channel.payloads[game, sender, index] = (
                    channel.drafts[game, sender, index] * message.sent
                )
            for number, other in enumerate(scene.agents):
                listens = (
                    message.sent and other.alive and other.team == agent.team and number != sender
                )
                near = listens and squared_distance(agent, other) <= channel.range**2
                channel.heard[game, sender, number] = near and uniform(scene.game) >= channel.loss


@Kernel
def _observe(
    world: World, channel: Channel, scratch: Scratch, games: Array, observations: Array
) -> None:
    values = min(channel.drafts.shape[2], _VALUES_OBSERVED)
    for game in games:
        scene, count = scene_of(world, game), 0
        for sender, message in enumerate(channel.messages[game]):
            scratch.nodes[count] = sender
            count += message.sent
        for number in range(len(scene.agents) if count else 0):
            agent = scene.agents[number]
            row = observations[game, number]
            nearest = scratch.distances
            for word in range(channel.words):
                nearest[word] = math.inf
            for sender in scratch.nodes[:count]:
                message = channel.messages[game, sender]
                place, at = scene.nodes[message.node], channel.at + message.word * (3 + values)
                if (
                    channel.heard[game, sender, number]
                    and squared_distance(agent, place) < nearest[message.word]
                ):
                    nearest[message.word], row[at] = squared_distance(agent, place), 1
                    encode_offset(agent, place, row, at + 1)
                    for index in range(values):
                        row[at + 3 + index] = squashed(channel.payloads[game, sender, index], 3)


def _draw(canvas: Canvas, frame: Frame) -> None:
    numbers = frame.numbers[frame.state["messages"]["sent"][frame.numbers]]
    for radius, opacity in ((14, 0.8), (20, 0.4)):
        canvas.riding(numbers, pixels=True).circle((0, 0), radius, width=1.2, opacity=opacity)


class Broadcast(Part):
    """The action `say_k` takes an agent's turn, and sends word k, its node and its row of `drafts`.
    Teammates have it for their next action. The slice `heard` has each word's nearest speaker.

    Attributes:
        words: How many there are.
        values: The whole numbers in a draft.
        range: In metres, in a straight line.
        loss: The chance that any one listener misses a message.
    """

    words: Annotated[Whole, pydantic.Field(ge=1, le=32)] = 3
    values: Annotated[Whole, pydantic.Field(ge=0, le=4096)] = 0
    range: Annotated[Real, pydantic.Field(ge=0)] = math.inf
    loss: Annotated[Finite, pydantic.Field(ge=0, le=1)] = 0.0

    rule = _send
    observe = _observe
    layers = (Layer("broadcasts", _draw, 65, teams="own", colour="accent"),)

    @property
    def actions(self) -> tuple[str, ...]:  # type: ignore[override]
        """One for each word."""
        return tuple(f"say_{word}" for word in range(self.words))

    def fields(self, sizes: Sizes) -> Mapping[str, Field]:
        """`heard[sender, listener]` says who got each message."""
        each = sizes.agents, self.values
        return {
            "messages": Field(each[:1], MESSAGE, "agent", sent_to="heard"),
            "drafts": Field(each, np.int32, "agent", "never", writable=True),
            "payloads": Field(each, np.int32, "agent", sent_to="heard"),
            "heard": Field((sizes.agents, sizes.agents), np.bool_, "agent", sent_to="heard"),
        }

    def slices(self, moves: int) -> Mapping[str, Block]:
        """Up to seven of a message's values are observed."""
        values = (f"value_{n}" for n in range(min(self.values, _VALUES_OBSERVED)))
        return {"heard": Block(self.words, ("present", "east", "north", *values))}

    def bind(self, arrays: Mapping[str, Array], plan: Any) -> Channel:
        """For the kernels."""
        settings = self.words, self.range, self.loss, plan.layout["heard"].start
        return Channel._make(
            [
                *(arrays[name] for name in Channel._fields[:5]),
                plan.action_numbers["say_0"],
                *settings,
            ]
        )
