"""Policies that hand over to another one, depending on the game or the team."""

import hashlib
from collections.abc import Mapping, Sequence

from roadtag.engine.spec import EnvSpec
from roadtag.errors import PolicyError
from roadtag.kit.policy import Policy, ScriptedPolicy, TeamPolicy
from roadtag.policies.mixtures import Combination


class ByGame:
    """A shipped policy by its name. Several games may each have their own policy of that name.

    Args:
        kinds: The classes that have the name.
        parameters: As they were typed. They need only suit the game that is played.
    """

    def __init__(
        self, kinds: Sequence[type[ScriptedPolicy]], parameters: Mapping[str, str]
    ) -> None:
        self._kinds, self._parameters = {kind.game: kind for kind in kinds}, parameters
        fitting = (kind for kind in kinds if parameters.keys() <= kind.model_fields.keys())
        first = self._parsed(next(fitting, kinds[0]))
        self.label, self.digest = first.label, first.digest

    def _parsed(self, kind: type[ScriptedPolicy]) -> ScriptedPolicy:
        return kind.parse(self._parameters, f"Policy {kind.name}")

    def for_team(self, spec: EnvSpec, team: str) -> TeamPolicy | None:
        """See `Policy`."""
        if not (kind := self._kinds.get(spec.name) or self._kinds.get(None)):
            games = " and ".join(map(str, self._kinds))
            raise PolicyError(f"{self.label} plays {games}, not {spec.name}.")
        return self._parsed(kind).for_team(spec, team)


class ByTeam:
    """One policy for red and another for blue, as in `attack.py+defend.py`."""

    def __init__(self, red: Policy, blue: Policy) -> None:
        self.policies, self.label = {"red": red, "blue": blue}, f"{red.label}+{blue.label}"
        self.digest = hashlib.sha256(f"{red.digest} {blue.digest}".encode()).hexdigest()

    def for_team(self, spec: EnvSpec, team: str) -> TeamPolicy | None:
        """See `Policy`."""
        return self.policies[team].for_team(spec, team)


def is_shipped(policy: Policy) -> bool:
    """Return whether `policy` comes with roadtag, for both teams."""
    if isinstance(policy, ByTeam):
        return all(map(is_shipped, policy.policies.values()))
    if isinstance(policy, Combination):
        return all(map(is_shipped, policy.members))
    return isinstance(policy, ByGame)
