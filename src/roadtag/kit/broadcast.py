"""A channel on which teammates hear each other. Any game can have it as a part."""

import math
from collections.abc import Mapping
from typing import Annotated, NamedTuple

import numpy as np
import pydantic

from roadtag.drawing import Canvas, Frame, Layer
from roadtag.engine.fields import Field, Sizes
from roadtag.engine.jit import Kernel, helper
from roadtag.engine.observations.slices import AgentView, Slice, encode_offset, squashed
from roadtag.engine.packed_maps import scene_of, squared_distance
from roadtag.engine.parts import Part
from roadtag.engine.records import Array, Scratch, World, record
from roadtag.engine.rng import uniform
from roadtag.engine.scenario import SHIPPED_PARTS
from roadtag.engine.state import EnvInfo
from roadtag.engine.teams import Range
from roadtag.settings import Finite, Whole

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


@Kernel
def _send(world: World, channel: Channel, scratch: Scratch, games: Array) -> None:
    for game in games:
        state = scene_of(world, game)
        for sender, agent in enumerate(state.agents):
            message = channel.messages[game, sender]
            word = channel.chosen[game, sender] - channel.first_action
            if not message.sent and not 0 <= word < channel.words:
                continue
            message.sent = sent = 0 <= word < channel.words
            message.word, message.node = word * sent, agent.node * sent
            for index, value in enumerate(channel.drafts[game, sender]):
                channel.payloads[game, sender, index] = value * sent
            for number, other in enumerate(state.agents):
                listens = sent and other.alive and other.team == agent.team and number != sender
                near = listens and squared_distance(agent, other) <= channel.range**2
                channel.heard[game, sender, number] = near and uniform(state.game) >= channel.loss


@helper
def _encode_heard(view: AgentView, channel: Channel, out: Array) -> None:
    """Each word's slot describes its nearest speaker."""
    nearest = view.scratch.distances
    for sender, message in enumerate(channel.messages[view.game]):
        if channel.heard[view.game, sender, view.number]:
            place, slot = view.state.nodes[message.node], out[message.word]
            if not slot[0] or squared_distance(view.agent, place) < nearest[message.word]:
                nearest[message.word], slot[0] = squared_distance(view.agent, place), 1
                encode_offset(view.agent, place, slot, 1)
                for index in range(len(slot) - 3):
                    slot[3 + index] = squashed(channel.payloads[view.game, sender, index], 3)


def _draw(canvas: Canvas, frame: Frame) -> None:
    numbers = frame.numbers[frame.state["messages"]["sent"][frame.numbers]]
    for radius, opacity in ((14, 0.8), (20, 0.4)):
        canvas.riding(numbers, pixels=True).circle((0, 0), radius, width=1.2, opacity=opacity)


class Broadcast(Part):
    """Lets agents talk to their teammates. A scenario names it as `broadcast`.

    The action `say_k` takes an agent's turn, and sends word k, the agent's node and its row of the
    field `drafts`. Teammates have the message for their next action. The slice `heard` describes
    each word's nearest speaker.

    Attributes:
        words: How many different words there are.
        values: How many whole numbers a draft holds.
        range: How far a message carries, in metres in a straight line.
        loss: The chance that any one listener misses a message.
    """

    words: Annotated[Whole, pydantic.Field(ge=1, le=32)] = 3
    values: Annotated[Whole, pydantic.Field(ge=0, le=4096)] = 0
    range: Range = math.inf
    loss: Annotated[Finite, pydantic.Field(ge=0, le=1)] = 0.0

    rule = _send
    layers = (Layer("broadcasts", _draw, 65, teams="own", colour="accent"),)

    @property
    def actions(self) -> tuple[str, ...]:  # type: ignore[override]
        """One action for each word."""
        return tuple(f"say_{word}" for word in range(self.words))

    def fields(self, sizes: Sizes) -> Mapping[str, Field]:
        # `heard[sender, listener]` says who got each message.
        each = sizes.agents, self.values
        return {
            "messages": Field(each[:1], MESSAGE, "agent", sent_to="heard"),
            "drafts": Field(each, np.int32, "agent", "never", writable=True),
            "payloads": Field(each, np.int32, "agent", sent_to="heard"),
            "heard": Field((sizes.agents, sizes.agents), np.bool_, "agent", sent_to="heard"),
        }

    def slices(self, moves: int) -> Mapping[str, Slice]:
        values = (f"value_{n}" for n in range(min(self.values, _VALUES_OBSERVED)))
        return {"heard": Slice(self.words, ("present", "east", "north", *values), _encode_heard)}

    def bind(self, arrays: Mapping[str, Array], spec: EnvInfo) -> Channel:
        return self.gather(Channel, arrays, first_action=spec.action_numbers["say_0"])


SHIPPED_PARTS["broadcast"] = Broadcast
