"""One policy for red and another for blue, as `scout+warden`."""

import hashlib

from roadtag.engine.view import Act, Policy, Seat


class Sides:
    """For games whose teams have different tasks."""

    def __init__(self, red: Policy, blue: Policy) -> None:
        self.by_team, self.label = {"red": red, "blue": blue}, f"{red.label}+{blue.label}"
        self.digest = hashlib.sha256(f"{red.digest} {blue.digest}".encode()).hexdigest()

    def join(self, seat: Seat) -> Act:
        """Take charge of a team."""
        return self.by_team[seat.plan.team_names[seat.view.team]].join(seat)
