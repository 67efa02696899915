"""A team scores while it alone has agents on the hill, which moves now and then.

roadtag play random random --scenario envs/king_of_the_hill.py
"""

import numpy as np

from roadtag import kit


def draw_hill(canvas, frame):
    radius = frame.replay.about["settings"]["radius"]
    canvas.circle(frame.map.xy[frame.state["hill"]], radius, colour="accent", opacity=0.25)


class KingOfTheHill(kit.Scenario):
    radius: float = 150
    moves_every: int = 60
    map: object = "kotka"
    roads_known: bool = True
    max_cycles: int = 200

    events = ("holding",)
    layers = (kit.Layer("hill", draw_hill, order=28),)
    recipe = {"early_bonuses": {"progress": 0.1}}

    def fields(self, sizes):
        return {"hill": kit.Field((), int, known_to="all")}

    def start(self, games):
        games["hill"] = games.random_nodes()

    def rule(self, games):
        apart = games.xy(games.nodes) - games.xy(games["hill"])[:, None]
        on_hill = np.linalg.norm(apart, axis=-1) <= self.radius
        reds, blues = (on_hill[:, games.teams == team].sum(axis=1) for team in (0, 1))
        holding = on_hill & ((reds == 0) | (blues == 0))[:, None]
        games.emit("holding", holding)
        games.score(holding / np.maximum(reds + blues, 1)[:, None])
        moving = games.step % self.moves_every == 0
        games["hill"] = np.where(moving, games.random_nodes(), games["hill"])

    def slices(self, moves):
        return {"to_hill": kit.Block(moves, ("progress", "hops"))}

    def observe(self, games):
        hops = games.hops(games.results, games["hill"][:, None, None])
        return np.stack([(hops[..., :1] - hops).clip(-1, 1), kit.squashed(hops, 10)], axis=-1)
