"""The shipped baselines."""

from roadtag.policies.astar import AStar
from roadtag.policies.naming import POLICIES, load_policy
from roadtag.policies.player import Player, player
from roadtag.policies.potential import Potential
from roadtag.policies.simple import Idle, Random

__all__ = ["POLICIES", "AStar", "Idle", "Player", "Potential", "Random", "load_policy", "player"]
