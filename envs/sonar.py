"""A sensor for any game of two teams: how near the nearest opponent is, but not where.

roadtag check --scenario configs/scenarios/hill-with-sonar.yaml
"""

import numpy as np

from roadtag import kit


class Sonar(kit.Part):
    range: float = 800

    reveals = ("sonar",)  # It is meant to tell of opponents who are out of sight.

    def slices(self, moves):
        return {"sonar": kit.Block(1, ("nearness",))}

    def observe(self, games):
        places = games.xy(games.nodes)
        metres = np.linalg.norm(places[:, :, None] - places[:, None], axis=-1)
        opposed = (games.teams[:, None] != games.teams) & games.alive[:, None]
        nearest = np.where(opposed, metres, np.inf).min(axis=-1)
        return np.maximum(1 - nearest / self.range, 0)
