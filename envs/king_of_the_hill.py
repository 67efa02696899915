"""An example game: a team scores while it alone has agents on a hill that moves now and then.

docs/extending.md explains the hooks. Each works on many games at once. To watch a game:
    roadtag play random random --scenario envs/king_of_the_hill.py
"""

import numpy as np

from roadtag import kit


def draw_hill(canvas, frame):
    radius = frame.replay.about["settings"]["radius"]
    canvas.circle(frame.map.xy[frame.state["hill"]], radius, colour="accent", opacity=0.25)


class KingOfTheHill(kit.Scenario):
    # Annotated attributes are settings. Two are new, and the rest give other defaults.
    radius: float = 150  # The hill's radius, in metres.
    moves_every: int = 60  # The steps between two moves of the hill.
    map: object = "kotka"
    roads_known: bool = True
    max_cycles: int = 200

    events = ("holding",)  # What the rule counts for each agent.
    abilities = ("captures",)  # A unit that cannot capture, such as a drone, cannot hold the hill.
    layers = (kit.Layer("hill", draw_hill, order=28),)
    recipe = {"early_bonuses": {"progress": 0.1}}  # Defaults for `roadtag train`.

    def fields(self, sizes):
        """Declare the game's state: the node at the hill's centre, which everyone knows."""
        return {"hill": kit.Field((), int, known_to="all")}

    def start(self, games):
        """Put the hill on a random node when a game begins."""
        games["hill"] = games.random_nodes()

    def rule(self, games):
        """After each move, give a point to a team that holds the hill, and move the hill if due."""
        apart = games.agent_xy - games.xy(games["hill"])[:, None]
        on_hill = (np.linalg.norm(apart, axis=-1) <= self.radius) & games.can_capture
        reds, blues = (on_hill[:, games.teams == team].sum(axis=1) for team in (0, 1))
        holding = on_hill & ((reds == 0) | (blues == 0))[:, None]
        games.emit("holding", holding)
        games.score(holding / np.maximum(reds + blues, 1)[:, None])  # The holders share the point.
        moving = games.step % self.moves_every == 0
        games["hill"] = np.where(moving, games.random_nodes(), games["hill"])

    def slices(self, moves):
        """Add a slice to the observation, with a slot for each move. Slot 0 is for staying."""
        return {"to_hill": kit.Block(moves, ("progress", "hops"))}

    def observe(self, games):
        """Fill that slice: the steps to the hill that each move saves, and the steps left then."""
        hops = games.hops(games.results, games["hill"][:, None, None])
        return np.stack([(hops[..., :1] - hops).clip(-1, 1), kit.squashed(hops, 10)], axis=-1)
