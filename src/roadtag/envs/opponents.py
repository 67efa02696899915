"""The policies that move the agents whom the caller does not."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from roadtag.engine.engine import Engine
from roadtag.engine.records import Array
from roadtag.engine.spec import EnvSpec
from roadtag.errors import SettingsError, unknown
from roadtag.policies.loading import PolicySource, load_policy
from roadtag.policies.mixtures import Weight
from roadtag.policies.player import Player
from roadtag.settings import checked

Pool = PolicySource | Sequence[PolicySource] | Mapping[Any, float]
"""One policy, a list to draw from evenly, or `{policy: weight}`."""
SELF_PLAY, BASELINE = "self", "baseline"


def learners_of(
    spec: EnvSpec, learner: str | None, opponent: Pool, teammates: PolicySource
) -> slice:
    """Return the place on the agents axis of those whom the caller moves, or `SettingsError`."""
    one_team = len(spec.teams) == 1
    if one_team and opponent not in (SELF_PLAY, BASELINE):
        raise SettingsError("This game has one team, so it takes no opponent.")
    if opponent == SELF_PLAY and not one_team:
        if learner is not None:
            raise SettingsError(
                f'With opponent="self" both teams learn, so learner={learner!r} would have no '
                "effect. Leave it out, or name a policy as the opponent."
            )
        learners = slice(0, len(spec.agents))
    elif learner is None or learner in spec.team_names:
        learners = spec.members[spec.team_names.index(learner or "red")]
    elif learner in spec.agents:
        learners = slice(spec.agent_numbers[learner], spec.agent_numbers[learner] + 1)
    else:
        raise SettingsError(unknown("learner", learner, [*spec.team_names, *spec.agents]))
    if teammates is not None and learners in (*spec.members, slice(0, len(spec.agents))):
        raise SettingsError(
            f"The learner {learner or 'red'} is a whole team, which leaves no agent for teammates "
            "to play. Leave teammates out, or let one agent of a larger team learn."
        )
    return learners


class Opponents:
    """Moves every agent that the engine does not observe: the other team, and any teammates.

    Args:
        engine: The games.
        pool: The policy of the other team, or a pool from which each game draws one.
        teammates: The policy of the rest of a single learner's team. None means the baseline.
    """

    def __init__(self, engine: Engine, pool: Pool, teammates: PolicySource = None) -> None:
        self._engine, self._pool_given, self._teammates_given = engine, pool, teammates
        spec, learners = engine.spec, engine.observer.agents
        self._team = int(learners.start >= spec.members[0].stop)
        self._teammates = None
        if learners.stop - learners.start < spec.teams[self._team].size:
            policy = load_policy(spec.scenario.default_policy() if teammates is None else teammates)
            self._teammates = Player(policy, engine, self._team)
        self._pool: list[Player] = []
        self._opponent_of = np.full(engine.num_games, None, object)
        self._drawn_for: Array | None = None
        self._games_of: list[tuple[Player, Array]] = []
        if len(spec.teams) > 1:
            self.set_pool(pool)

    def set_pool(self, pool: Pool) -> None:
        """Change the pool. A game that is under way keeps its opponent."""
        given = self._engine.spec.scenario.default_policy() if pool == BASELINE else pool
        if isinstance(given, Mapping):
            sources = list(given)
            weights = [checked(f"The weight of {key}", given[key], Weight) for key in given]
        else:
            sources = list(given) if isinstance(given, list | tuple) else [given]
            weights = [1.0] * len(sources)
        if not sum(weights):
            raise SettingsError("The pool of opponents is empty, or all its weights are 0.")
        # A policy that stays in the pool keeps its player, so a step makes fewer calls.
        held = {id(player.policy): player for player in self._pool}
        self._pool = [
            held.get(id(each)) or Player(load_policy(each), self._engine, 1 - self._team)
            for each in sources
        ]
        self._pool_given, self._cumulative = pool, np.cumsum(weights) / sum(weights)

    def _draw(self) -> None:
        """Draw an opponent for each new game from that game's seed, so that it is reproducible."""
        games = self._engine.world.state.games
        seeds = games["policy_seed"]
        new = ((games["step"] == 0) | (seeds != self._drawn_for)).nonzero()[0]
        if len(new):
            self._drawn_for = seeds.copy()
            # The top 53 bits of the seed make a uniform float in [0, 1).
            choices = np.searchsorted(self._cumulative[:-1], (seeds[new] >> 11) / 2**53, "right")
            self._opponent_of[new] = [self._pool[choice] for choice in choices]
            self._group_games()

    def _group_games(self) -> None:
        in_play = filter(None, dict.fromkeys(self._opponent_of))
        self._games_of = [(each, (self._opponent_of == each).nonzero()[0]) for each in in_play]

    def take_turns(self, moving: Array | None) -> None:
        """Write the policies' actions into the engine, in the games that the (games,) bools
        `moving` pick. A teammate's policy chooses for the learner too."""
        players = [(self._teammates, self._engine.all_games)] if self._teammates else []
        if self._pool:
            self._draw()
        for player, own in players + self._games_of:
            if len(games := own if moving is None else own[moving[own]]):
                player.take_turn(games, named=player is not self._teammates)

    def label(self, game: int) -> str:
        """The name of the opponent that played the last step of a game, if there is one."""
        return self._opponent_of[game].label if self._opponent_of[game] else ""

    def for_copy(self, engine: Engine) -> "Opponents":
        """The same policies in a copy of the games. They start again, without their plans."""
        twin = Opponents(engine, self._pool_given, self._teammates_given)
        twin.__setstate__(self._who_plays())
        return twin

    def _who_plays(self) -> tuple[Any, ...]:
        """A running game's opponent may have left the pool since it was drawn."""
        return self._drawn_for, [(player.policy, games) for player, games in self._games_of]

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._drawn_for, playing = state
        for policy, games in playing:
            self._opponent_of[games] = Player(policy, self._engine, 1 - self._team)
        self._group_games()

    def __reduce__(self) -> tuple[Any, ...]:
        return Opponents, (self._engine, self._pool_given, self._teammates_given), self._who_plays()
