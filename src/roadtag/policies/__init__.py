"""The shipped baselines, policy files, and the strategies that users write."""

from roadtag.policies.gliders import gliders_with
from roadtag.policies.naming import POLICIES, load_policy
from roadtag.policies.onnx_files import open_policy
from roadtag.policies.player import Player, player
from roadtag.policies.strategies import Agent, Memory, batched, tactical

__all__ = [
    "POLICIES",
    "Agent",
    "Memory",
    "Player",
    "batched",
    "gliders_with",
    "load_policy",
    "open_policy",
    "player",
    "tactical",
]
