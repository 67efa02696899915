"""A batch in which the caller moves some agents, and policies move the rest."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from roadtag.engine.engine import Outputs
from roadtag.engine.exclusive import exclusive
from roadtag.engine.records import RUNNING, Array
from roadtag.envs.batch import BatchEnv, Step, checked_actions
from roadtag.envs.bonuses import Bonuses
from roadtag.envs.seeds import Seeds
from roadtag.errors import SettingsError, unknown
from roadtag.policies.loading import PolicySource, load_policy
from roadtag.policies.player import Player
from roadtag.render import Replay
from roadtag.settings import Finite, checked

Pool = PolicySource | Sequence[PolicySource] | Mapping[Any, float]
"""One policy, a list to draw from evenly, or `{policy: weight}`."""
SELF_PLAY = "self"
Weight = Annotated[Finite, Field(ge=0)]


def refuse_reserved(settings: Mapping[str, Any], **reasons: str) -> None:
    """Raise `SettingsError` if `settings` has one of the keys of `reasons`, and give the reason."""
    for name in sorted(settings.keys() & reasons.keys()):
        raise SettingsError(f"{name} cannot be given here: {reasons[name]}.")


class RenderMixin:
    """Passes rendering and replays on to the batch, for an interface that has a `wrapper`."""

    wrapper: "OpponentWrapper"

    def replay(self, game: int | None = None) -> Replay:
        """Return the recording of `game`, by default the first recorded one; see `BatchEnv`."""
        return self.wrapper.batch.replay(game)

    def render(self, mode: str | None = None) -> Any:
        """Return a picture of the first recorded game in "rgb_array" mode. `mode` is ignored."""
        return self.wrapper.batch.render()

    def close(self, **_: Any) -> None:
        """Close the window, if there is one."""
        self.wrapper.batch.close()


class OpponentWrapper:
    """A batch as its learners see it. Policies move all the other agents.

    The interfaces to the RL libraries are built on it. Its arrays are (games, learners, ...).

    Args:
        batch: The games.
        learner: A team, or one agent. None means red or, in self-play, both teams.
        opponent: The policy of the other team, or a pool from which each game draws one. With
            "self", the caller moves both teams. None means the game's baseline.
        teammates: The policy of the rest of a single learner's team. None means the baseline.
        bonuses: Extra reward for an agent's own events, or for features of the exit that it takes.

    Attributes:
        agents: The names of the learners.
        team: The learners' team, which is 0 for red and 1 for blue. In self-play it is 0.
        teams_of_agents: The team of each learner.
    """

    def __init__(
        self,
        batch: BatchEnv,
        learner: str | None,
        opponent: Pool,
        teammates: PolicySource = None,
        bonuses: Mapping[str, float] | None = None,
    ) -> None:
        baseline, self._one_team = batch.scenario.baseline, len(batch.teams) == 1
        if self._one_team and opponent not in (None, SELF_PLAY):
            raise SettingsError("This game has one team, so it takes no opponent.")
        opponent = None if self._one_team else baseline if opponent is None else opponent
        self._arguments = {"learner": learner, "opponent": opponent, "teammates": teammates}
        self.batch, self.engine, spec = batch, batch.engine, batch.engine.spec
        self.self_play = opponent == SELF_PLAY
        if self.self_play and learner is not None:
            raise SettingsError(
                f'With opponent="self" both teams learn, so learner={learner!r} would have no '
                "effect. Leave it out, or name a policy as the opponent."
            )
        learner = "red" if learner is None else learner
        teams = [n for n, (t, team) in enumerate(batch.teams.items()) if learner in (t, *team)]
        if not teams:
            raise SettingsError(unknown("learner", learner, [*spec.team_names, *spec.agents]))
        self.team = teams[0]
        self._learners, self._teammates = spec.members[self.team], None
        if learner in spec.agents:
            self._learners = slice(spec.agent_numbers[learner], spec.agent_numbers[learner] + 1)
            if spec.teams[self.team].size > 1:
                policy = load_policy(baseline if teammates is None else teammates)
                self._teammates = Player(policy, batch.engine, self.team)
        elif self.self_play:
            self._learners = slice(None)
        if teammates is not None and self._teammates is None:
            raise SettingsError(
                f"The learner {learner} is a whole team, which leaves no agent for teammates to "
                "play. Leave teammates out, or let one agent of a larger team learn."
            )
        self.agents = spec.agents[self._learners]
        team_numbers = [n for n, team in enumerate(spec.teams) for _ in range(team.size)]
        self.teams_of_agents = team_numbers[self._learners]
        self.set_bonuses(bonuses)
        self._pool: list[Player] = []
        self._opponent_of, self._never_drawn = np.full(batch.num_envs, None, object), True
        self._last_obs = np.empty(0)
        self._has_opponents = not (self.self_play or self._one_team)
        if self._has_opponents:
            self.set_opponents(opponent)

    @property
    def groups(self) -> dict[str, list[str]]:
        """The learning agents of each team that has any."""
        groups: dict[str, list[str]] = {}
        for agent, team in zip(self.agents, self.teams_of_agents, strict=True):
            groups.setdefault(self.engine.spec.team_names[team], []).append(agent)
        return groups

    def set_bonuses(self, bonuses: Mapping[str, float] | None) -> None:
        """Change the extra rewards."""
        self._bonuses = Bonuses(bonuses, self.engine.spec) if bonuses else None

    def set_opponents(self, opponent: Pool) -> None:
        """Change the pool. A game that is under way keeps its opponent."""
        if not self._has_opponents:
            raise SettingsError("An env for self-play or one team has no opponents to change.")
        if isinstance(opponent, Mapping):
            sources = list(opponent)
            weights = [checked(f"The weight of {key}", opponent[key], Weight) for key in opponent]
        else:
            sources = list(opponent) if isinstance(opponent, list | tuple) else [opponent]
            weights = [1.0] * len(sources)
        if not sum(weights):
            raise SettingsError("The pool of opponents is empty, or all its weights are 0.")
        self._pool = [Player(load_policy(each), self.engine, 1 - self.team) for each in sources]
        self._arguments["opponent"] = opponent
        self._cumulative = np.cumsum(weights) / sum(weights)

    def _draw_opponents(self) -> None:
        """Draw an opponent for each new game from that game's seed, so that it is reproducible."""
        games = self.engine.world.state.games
        new = ((games["step"] == 0) | self._never_drawn).nonzero()[0]
        if len(new):
            self._never_drawn = False
            # The top 53 bits of the seed make a uniform float in [0, 1).
            draws = (games["policy_seed"][new] >> 11) / 2**53
            choices = np.searchsorted(self._cumulative[:-1], draws, side="right")
            self._opponent_of[new] = [self._pool[choice] for choice in choices]
            in_play = dict.fromkeys(self._opponent_of)
            self._opponent_games = [
                (each, (self._opponent_of == each).nonzero()[0]) for each in in_play
            ]

    @exclusive
    def reset(self, seed: Seeds = None, options: dict[str, Any] | None = None) -> Outputs:
        """Start games anew, and return the learners' observations and masks."""
        observations, masks = self.batch.reset(seed, options)
        self._last_obs = observations[:, self._learners]
        return self._last_obs, masks[:, self._learners]

    @exclusive
    def step(self, actions: ArrayLike, step_mask: Array | None = None) -> Step:
        """Play the learners' (games, learners) `actions` and the policies'; see `BatchEnv.step`."""
        engine, learners = self.engine, self._learners
        # Check first, since a policy that has acted has changed its plans and its random stream.
        self.batch.require_running()
        given = checked_actions(actions, (self.batch.num_envs, len(self.agents)))
        engine.actions[:] = 0
        engine.actions[:, learners] = given
        engine.check_actions()
        players = [(self._teammates, engine.all_games)] if self._teammates else []
        if self._has_opponents:
            self._draw_opponents()
            players += self._opponent_games
        for player, own in players:
            if len(games := own if step_mask is None else own[step_mask[own]]):
                player.take_turn(games, named=player is not self._teammates)
        engine.actions[:, learners] = given  # A teammate's policy chooses for the whole team.
        playing = engine.world.state.games["status"][:, None] == RUNNING
        if step_mask is not None:
            playing &= step_mask[:, None]
        step = self.batch.step(engine.actions, step_mask)
        rewards = step.rewards[:, learners]
        if self._bonuses is not None:
            earned = self._bonuses.earned(self._last_obs, given, step.events[:, learners])
            rewards += earned * playing
        self._last_obs = step.obs[:, learners]
        return step._replace(
            obs=self._last_obs,
            masks=step.masks[:, learners],
            rewards=rewards,
            events=step.events[:, learners],
            final_obs=step.final_obs[:, learners],
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Policies are bound to an engine's memory, so a copy loads them again, without plans."""
        kept = {"_bonuses": self._bonuses, "_last_obs": self._last_obs}
        return OpponentWrapper, (self.batch, *self._arguments.values()), kept

    def outcome(self, step: Step, game: int, team: int) -> dict[str, Any]:
        """Return the final info of `team` for a `game` that has ended in this `step`."""
        own = float(step.scores[game, team])
        against = float(step.scores[game].sum()) - own
        opponent = SELF_PLAY if self.self_play else ""
        if self._has_opponents:
            opponent = self._opponent_of[game].label
        return {"score": own, "opponent_score": against, "opponent": opponent}
