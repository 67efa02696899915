"""What plays any game: policies by name, policy files, users' strategies, `idle` and `random`."""

from roadtag.policies.loading import POLICIES, load_policy, mixture
from roadtag.policies.player import Player, player
from roadtag.policies.ppo import open_policy
from roadtag.policies.strategies.batched import batched

__all__ = ["POLICIES", "Player", "batched", "load_policy", "mixture", "open_policy", "player"]
