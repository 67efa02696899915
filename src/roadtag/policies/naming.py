"""Find a policy by its name."""

from roadtag.engine.view import Policy
from roadtag.errors import SettingsError, unknown
from roadtag.policies.astar import AStar
from roadtag.policies.potential import Potential
from roadtag.policies.scripted import Scripted
from roadtag.policies.simple import Idle, Random

POLICIES: dict[str, type[Scripted]] = {kind.name: kind for kind in (AStar, Potential, Random, Idle)}


def load_policy(source: str | Policy) -> Policy:
    """Make the policy named like `astar` or `astar:horizon=12,caution=5`."""
    if isinstance(source, Policy) and not isinstance(source, type):
        return source
    name, _, text = str(source).partition(":")
    if not isinstance(source, str) or name not in POLICIES:
        raise SettingsError(unknown("policy", name, POLICIES))
    pairs = [[part.strip() for part in item.split("=")] for item in text.split(",") if item.strip()]
    if any(len(pair) != 2 for pair in pairs) or len(dict(pairs)) != len(pairs):
        raise SettingsError(f"In {source!r}, give each parameter once, as in astar:horizon=12.")
    try:
        return POLICIES[name].parse(dict(pairs))
    except SettingsError as error:
        raise SettingsError(f"Policy {name}: {error}") from None
