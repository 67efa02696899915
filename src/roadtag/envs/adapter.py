"""What the interfaces to the RL libraries share. Each is built on one `BatchEnv`."""

from collections.abc import Mapping
from typing import Any

from roadtag.envs.batch import BatchEnv, batch_env
from roadtag.envs.opponents import BASELINE, SELF_PLAY, Pool
from roadtag.envs.steps import Step
from roadtag.errors import SettingsError
from roadtag.games.presets import ScenarioSource
from roadtag.render import Replay


def refuse_reserved(settings: Mapping[str, Any], **reasons: str) -> None:
    """Raise `SettingsError` if `settings` has one of the keys of `reasons`, and give the reason."""
    for name in sorted(settings.keys() & reasons.keys()):
        raise SettingsError(f"{name} cannot be given here: {reasons[name]}.")


def batch_against(opponent: Pool, scenario: ScenarioSource = "ctf", **options: Any) -> BatchEnv:
    """Make a batch in which an `opponent` of None stands for the game's baseline."""
    return batch_env(scenario, opponent=BASELINE if opponent is None else opponent, **options)


class BatchAdapter:
    """Passes rendering and replays on to the batch.

    Attributes:
        batch: The games.
    """

    batch: BatchEnv

    def replay(self, game: int | None = None) -> Replay:
        """Return the recording of `game`, by default the first recorded one; see `BatchEnv`."""
        return self.batch.replay(game)

    def render(self, mode: str | None = None) -> Any:
        """Return a picture of the first recorded game in "rgb_array" mode. `mode` is ignored."""
        return self.batch.render()

    def close(self, **_: Any) -> None:
        """Close the window, if there is one."""
        self.batch.close()

    def _outcome(self, step: Step, game: int, learner: int = 0) -> dict[str, Any]:
        """The final info of a learner, by its place, in a game that has ended in this step."""
        batch = self.batch
        own = float(step.scores[game, int(batch.agents[learner].startswith("blue"))])
        opponent = SELF_PLAY * (len(batch.teams) > 1)
        return {
            "score": own,
            "opponent_score": float(step.scores[game].sum()) - own,
            "opponent": batch.opponents.label(game) if batch.opponents else opponent,
        }
