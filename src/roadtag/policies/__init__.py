"""The shipped baselines, and policy files."""

from roadtag.policies.naming import POLICIES, load_policy
from roadtag.policies.onnx_files import open_policy
from roadtag.policies.player import Player, player

__all__ = ["POLICIES", "Player", "load_policy", "open_policy", "player"]
