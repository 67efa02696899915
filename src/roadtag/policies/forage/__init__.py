"""The baselines of forage."""

from roadtag.policies.forage.policy import SharedInventory, Solo

__all__ = ["SharedInventory", "Solo"]
