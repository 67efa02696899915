"""The settings of a training run."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from roadtag.engine.records import MIN_MOVES
from roadtag.engine.scenario import Scenario
from roadtag.engine.teams import Size
from roadtag.errors import SettingsError
from roadtag.files import StrPath
from roadtag.games.presets import load_scenario, path_beside
from roadtag.maps.bundled import DEFAULT_MAP
from roadtag.policies.loading import policy_beside
from roadtag.policies.onnx_files import Temperature
from roadtag.settings import Finite, Settings, Whole, read_yaml

DEFAULT_MINUTES = 10.0
Share = Annotated[Finite, Field(ge=0, le=1)]
Positive = Annotated[Finite, Field(gt=0)]


class Recipe(Settings):
    """The settings of a training run. docs/training.md describes each one."""

    scenario: Any = "ctf"
    maps: Annotated[tuple[Any, ...], Field(min_length=1, max_length=1000)] | None = None
    team_sizes: Annotated[tuple[Size, ...], Field(min_length=1, max_length=16)] | None = None
    opponents: Annotated[dict[Any, Positive], Field(min_length=1, max_length=64)] = {}
    side: Literal["red", "blue"] | None = None
    self_play: Annotated[Share, Field(lt=1)] = 0.1
    live_self_play: Annotated[Share, Field(lt=1)] = 0.0
    variety: Annotated[Share, Field(lt=1)] = 0.0
    best_responses: Annotated[Share, Field(le=0.5)] = 0.0
    focus: Annotated[Finite, Field(ge=0, le=1000)] = 0.0
    minutes: Positive | None = None
    steps: Annotated[Whole, Field(ge=1)] | None = None
    seed: Annotated[Whole, Field(ge=0, lt=2**32)] = 0

    team_spirit: Share | None = None
    reward_sharing: Share = 0.0
    bonuses: dict[str, Finite] = {}
    early_bonuses: dict[str, Finite] = {}
    early_share: Share = 0.25

    network: Literal["feed-forward", "recurrent", "graph"] = "feed-forward"
    observe: tuple[str, ...] | None = None
    graph_nodes: Annotated[Whole, Field(ge=9, le=256)] = 16
    width: Annotated[Whole, Field(ge=1, le=2048)] = 24
    start_from: str | Path | None = None

    agents: Annotated[Whole, Field(ge=1, le=100_000)] = 4096
    rollout: Annotated[Whole, Field(ge=2, le=1024)] = 32
    batch_size: Annotated[Whole, Field(ge=2)] = 8192
    keep: Annotated[Positive, Field(le=1)] = 0.2
    epochs: Annotated[Whole, Field(ge=1, le=100)] = 1
    learning_rate: Annotated[Positive, Field(le=1)] = 3e-3
    gamma: Share = 0.97
    gae_lambda: Share = 0.85
    entropy: Annotated[Finite, Field(ge=0)] = 0.01
    kl_pull: Annotated[Finite, Field(ge=0)] = 0.0
    temperature: Temperature = 0.5
    test_pairs: Annotated[Whole, Field(ge=1, le=10_000)] = 100

    @field_validator("maps", "team_sizes", mode="before")
    @classmethod
    def _one_or_many(cls, given: object) -> object:
        return given if given is None or isinstance(given, list | tuple) else [given]

    @field_validator("opponents", mode="before")
    @classmethod
    def _weighted(cls, given: object) -> object:
        if isinstance(given, Mapping):
            return given
        pool = given if isinstance(given, list | tuple) else [given]
        if any(isinstance(each, Mapping | list) for each in pool):
            raise ValueError("Input should be a list of policies, or `policy: weight` lines")
        return {each: pool.count(each) for each in pool}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.minutes and self.steps:
            raise ValueError("Give the budget in minutes or in steps, not both")
        if self.agents * self.rollout > 10_000_000:
            raise ValueError("agents times rollout should be at most 10 million, which is 17 GB")
        return self

    def spent(self, steps: int, seconds: float) -> float:
        """The share of the budget that is used up."""
        if self.steps:
            return min(1.0, steps / self.steps)
        return min(1.0, seconds / 60 / (self.minutes or DEFAULT_MINUTES))

    @property
    def minibatches(self) -> int:
        """Into how many minibatches an update's samples are split."""
        return max(1, round(self.agents * self.rollout / self.batch_size))

    def completed(self, defaults: Mapping[str, Any] | None = None) -> Self:
        """Return the recipe with defaults where it gives no setting: these `defaults`, and else
        the game's own, such as its opponents.

        Raises:
            SettingsError: A setting that was given would have no effect.
        """
        game = load_scenario(self.scenario)
        given = {key: getattr(self, key) for key in self.model_fields_set}
        whole = self.parse(
            {"opponents": game.default_policy(), **_games_defaults(game), **(defaults or {})}
            | given
        )
        alone, fades = len(game.teams) == 1, any(whole.early_bonuses.values())
        samples, one_team = whole.agents * whole.rollout, "the game has one team"
        if alone and len(set(self.opponents.values())) > 1:
            raise SettingsError(
                "The weights of opponents would have no effect, as the game has one team. Give a "
                "list of the policies to compare with."
            )
        against = "self_play", "live_self_play", "variety", "best_responses", "focus", "side"
        for key, is_idle, reason in (
            *((key, alone and getattr(self, key), one_team) for key in against),
            ("live_self_play", self.side and self.live_self_play, "only one side learns"),
            (
                "self_play",
                self.side and self.self_play and not game.symmetric,
                "only one side learns",
            ),
            ("best_responses", self.side and self.best_responses, "only one side learns"),
            ("early_share", not fades and self.early_share, "there are no early_bonuses"),
            ("early_bonuses", fades and not whole.early_share, "early_share is 0"),
            ("batch_size", whole.batch_size > samples, f"an update has only {samples:,} samples"),
            ("graph_nodes", whole.network != "graph", "the network reads no graph"),
            ("keep", whole.network == "recurrent", "a recurrent network learns from every sample"),
        ):
            if is_idle and key in given and given[key] != type(self).model_fields[key].default:
                raise SettingsError(f"{key} would have no effect, as {reason}. Leave it out.")
        if whole.side:  # The network cannot stand in for a side that it does not learn.
            unused = ["live_self_play", "best_responses", *["self_play"] * (not game.symmetric)]
            return whole.model_copy(update=dict.fromkeys(unused, 0.0))
        return whole

    def at_team_sizes(self, scenario: Scenario) -> list[Scenario]:
        """Return the scenario at each of `team_sizes`, or as it is if there are none."""
        sized = [load_scenario(scenario, team_size=size) for size in self.team_sizes or ()]
        return sized or [scenario]

    def training_scenario(self) -> Scenario:
        """Return the scenario with the maps and the `team_spirit` that training uses."""
        scenario = load_scenario(self.scenario)
        # A file's maps come as a tuple, so the bare default means that it names none.
        names_no_map = scenario.map == DEFAULT_MAP and not isinstance(self.scenario, Scenario)
        maps = self.maps or ("train" if names_no_map else scenario.map)
        if self.team_spirit is not None:
            return load_scenario(scenario, map=maps, team_spirit=self.team_spirit)
        # Copied in, since a game in which it has no effect would refuse it as a change.
        default = {} if "team_spirit" in scenario.model_fields_set else {"team_spirit": 0.0}
        return load_scenario(scenario.model_copy(update=default), map=maps)


def _games_defaults(game: Scenario) -> Mapping[str, Any]:
    """The game's own recipe. Its choice of slices is dropped where it would miss a user's slice,
    or where the agents have no shared memory to fill them from. Units and a radio add theirs, and
    where the game's own opponents could not play, its default policy does."""
    recipe = dict(game.recipe)
    if game.default_policy() != game.baseline:
        recipe["opponents"] = game.default_policy()
    if "observe" in recipe:
        added = ["unit", "travel", "radio"] if game.units else ["radio"] * bool(game.radio)
        recipe["observe"] = (*added, *recipe["observe"])
    users = (
        p
        for p in game.all_parts()
        if p in game.parts or type(p).slices.__module__[:8] != "roadtag."
    )
    if game.shared_memory and not any(part.slices(MIN_MOVES) for part in users):
        return recipe
    return {key: value for key, value in recipe.items() if key != "observe"}


def load_recipe(source: StrPath | Recipe | None = None, /, **overrides: Any) -> Recipe:
    """The settings of a YAML file, a `Recipe` or the defaults, with `overrides` on top."""
    if isinstance(source, str | os.PathLike):
        source = _from_file(Path(source).expanduser())
    values = {key: getattr(source, key) for key in source.model_fields_set} if source else {}
    if overrides.keys() & {"minutes", "steps"}:
        values |= {"minutes": None, "steps": None}
    return Recipe.parse(values | overrides)


def _from_file(path: Path) -> Recipe:
    recipe = Recipe.parse(read_yaml(path), path)
    located: dict[str, Any] = {
        "scenario": path_beside(path, "scenario", recipe.scenario),
        "maps": recipe.maps and tuple(path_beside(path, "maps", each) for each in recipe.maps),
        "start_from": recipe.start_from and policy_beside(path, str(recipe.start_from)),
        "opponents": {policy_beside(path, name): n for name, n in recipe.opponents.items()},
    }
    return recipe.model_copy(update={k: located[k] for k in recipe.model_fields_set & set(located)})
