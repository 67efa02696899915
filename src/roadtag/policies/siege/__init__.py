"""The baselines of siege."""

from roadtag.policies.siege.scout import Scout
from roadtag.policies.siege.warden import Warden

__all__ = ["Scout", "Warden"]
