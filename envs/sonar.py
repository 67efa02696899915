"""An example sensor: it tells an agent how near the nearest opponent is, but not where.

It is a part, so it can be added to any game for two teams; see docs/extending.md. This command
checks a scenario that uses it:
    roadtag check --scenario configs/scenarios/hill-with-sonar.yaml
"""

import numpy as np

from roadtag import kit


class Sonar(kit.Part):
    range: float = 800  # A setting: how far it reaches, in metres.

    # It is meant to tell of opponents who are out of sight. Without this line, `roadtag check`
    # would report that as a leak of hidden information.
    reveals = ("sonar",)

    def slices(self, moves):
        """Add one number to each agent's observation."""
        return {"sonar": kit.Block(1, ("nearness",))}

    def observe(self, games):
        """Return (games, agents) values: 1 at an opponent's place, falling to 0 at `range`."""
        places = games.agent_xy
        # These two arrays are (games, agents, agents): a value for every two agents.
        metres = np.linalg.norm(places[:, :, None] - places[:, None], axis=-1)
        opposed = (games.teams[:, None] != games.teams) & games.alive[:, None]
        nearest = np.where(opposed, metres, np.inf).min(axis=-1)
        return np.maximum(1 - nearest / self.range, 0)
