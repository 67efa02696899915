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


def refuse_fixed(settings: Mapping[str, Any], **reasons: str) -> None:
    """Raise if `settings` holds an argument that the interface has to set itself."""
    for name in sorted(settings.keys() & reasons.keys()):
        raise SettingsError(f"{name} cannot be given here: {reasons[name]}.")


class Watchable:
    """What a face with a `wrapper` passes on from its batch."""

    wrapper: "OpponentWrapper"

    def replay(self, game: int | None = None) -> Replay:
        """A recorded game so far or, until it has had a step, the one before."""
        return self.wrapper.batch.replay(game)

    def render(self, mode: str | None = None) -> Any:
        """With the render mode "rgb_array", a picture of the first recorded game."""
        return self.wrapper.batch.render()

    def close(self, **_: Any) -> None:
        """Close the window, if there is one."""
        self.wrapper.batch.close()


class OpponentWrapper:
    """What the single-learner faces share. Its arrays are (games, learners, ...).

    Args:
        batch: The games.
        learner: A team, or one agent. None means red or, in self-play, both teams.
        opponent: Plays the other team. Each game draws one from a pool. With "self", the caller
            moves both teams. None, here and for `teammates`, means the game's own baseline.
        teammates: Plays the rest of a single agent's team.
        bonuses: Extra reward for an agent's own events, or for features of the exit that it takes.
    """

    def __init__(
        self,
        batch: BatchEnv,
        learner: str | None,
        opponent: Pool,
        teammates: PolicySource = None,
        bonuses: Mapping[str, float] | None = None,
    ) -> None:
        usual, self._alone = batch.scenario.baseline, len(batch.teams) == 1
        if self._alone and opponent not in (None, SELF_PLAY):
            raise SettingsError("This game has one team, so it takes no opponent.")
        opponent = None if self._alone else usual if opponent is None else opponent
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
                policy = load_policy(usual if teammates is None else teammates)
                self._teammates = Player(policy, batch.engine, self.team)
        elif self.self_play:
            self._learners = slice(None)
        if teammates is not None and self._teammates is None:
            raise SettingsError(
                f"The learner {learner} is a whole team, which leaves no agent for teammates to "
                "play. Leave teammates out, or let one agent of a larger team learn."
            )
        self.agents = spec.agents[self._learners]
        self.teams_of_agents = [n for n, t in enumerate(spec.teams) for _ in range(t.size)][
            self._learners
        ]
        self.set_bonuses(bonuses)
        self._pool: list[Player] = []
        self._playing, self._undrawn = np.full(batch.num_envs, None, object), True
        self._observed = np.empty(0)
        self._opposed = not (self.self_play or self._alone)
        if self._opposed:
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
        if not self._opposed:
            raise SettingsError(
                "This env is for self-play or one team, so it has no opponents to change."
            )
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
        self._shares = np.cumsum(weights) / sum(weights)

    def _draw_opponents(self) -> None:
        """A new game's own seed decides, so that its course depends on nothing else."""
        games = self.engine.world.state.games
        new = ((games["step"] == 0) | self._undrawn).nonzero()[0]
        if len(new):
            self._undrawn = False
            draws = (games["policy_seed"][new] >> 11) / 2**53
            choices = np.searchsorted(self._shares[:-1], draws, side="right")
            self._playing[new] = [self._pool[choice] for choice in choices]
            in_play = dict.fromkeys(self._playing)
            self._turns = [(each, (self._playing == each).nonzero()[0]) for each in in_play]

    @exclusive
    def reset(self, seed: Seeds = None, options: dict[str, Any] | None = None) -> Outputs:
        """Start games anew, and return the learners' observations and masks."""
        observations, masks = self.batch.reset(seed, options)
        self._observed = observations[:, self._learners]
        return self._observed, masks[:, self._learners]

    @exclusive
    def step(self, actions: ArrayLike, step_mask: Array | None = None) -> Step:
        """Play the learners' (games, learners) actions and everyone else's, as the batch does."""
        engine, learners = self.engine, self._learners
        # Checked before any policy acts, as acting moves its plans and its random stream on.
        self.batch.require_running()
        given = checked_actions(actions, (self.batch.num_envs, len(self.agents)))
        engine.actions[:] = 0
        engine.actions[:, learners] = given
        engine.check_actions()
        turns = [(self._teammates, engine.all_games)] if self._teammates else []
        if self._opposed:
            self._draw_opponents()
            turns += self._turns
        for player, own in turns:
            if len(games := own if step_mask is None else own[step_mask[own]]):
                player.take_turn(games)
        engine.actions[:, learners] = given  # A teammate's policy chooses for the whole team.
        playing = engine.world.state.games["status"][:, None] == RUNNING
        if step_mask is not None:
            playing &= step_mask[:, None]
        step = self.batch.step(engine.actions, step_mask)
        rewards = step.rewards[:, learners]
        if self._bonuses is not None:
            taken, events = given, step.events[:, learners]
            rewards += self._bonuses.earned(self._observed, taken, events) * playing
        self._observed = step.obs[:, learners]
        return step._replace(
            obs=self._observed,
            masks=step.masks[:, learners],
            rewards=rewards,
            events=step.events[:, learners],
            final_obs=step.final_obs[:, learners],
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Policies are bound to an engine's memory, so a copy's join anew, and plan anew."""
        kept = {"_bonuses": self._bonuses, "_observed": self._observed}
        return OpponentWrapper, (self.batch, *self._arguments.values()), kept

    def outcome(self, step: Step, game: int, team: int) -> dict[str, Any]:
        """What a face reports to a team when a game has just ended."""
        own = float(step.scores[game, team])
        against = float(step.scores[game].sum()) - own
        opponent = self._playing[game].label if self._opposed else SELF_PLAY * self.self_play
        return {"score": own, "opponent_score": against, "opponent": opponent}
