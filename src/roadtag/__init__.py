"""Fast multi-agent reinforcement learning on real street maps.

Where to start:

- `parallel_env`, `env`, `batch_env` and `sb3_env` make environments.
- `load_map` and `load_scenario` choose the map and the game's settings.
- `player` lets a policy play one team, and `evaluate` runs a tournament.
- `train` trains a policy, and `watch` shows a game.
- `kit` has all that a new game, sensor or scripted policy is written with.

Importing roadtag registers each preset with PettingZoo and Gymnasium, as `roadtag/ctf-v0` and so
on.
"""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

from roadtag import kit, tactics
from roadtag.analysis import analyse
from roadtag.drawing import Canvas, Frame, Layer
from roadtag.envs.aec import env
from roadtag.envs.batch import batch_env
from roadtag.envs.parallel import parallel_env
from roadtag.errors import (
    ActionError,
    GameError,
    MapError,
    MissingExtraError,
    OrderError,
    PolicyError,
    ReplayError,
    ResultsError,
    RoadtagError,
    SettingsError,
)
from roadtag.evaluation import (
    Results,
    check_game,
    check_policy,
    evaluate,
    load_tournament,
    play_game,
    record_game,
    watch,
)
from roadtag.games.presets import PRESETS, load_scenario
from roadtag.kit.memory import Agent, Memory
from roadtag.kit.situation import tactical
from roadtag.maps import RoadMap, city_map, grid_map, load_map
from roadtag.policies import batched, mixture, open_policy, player
from roadtag.render import Replay, Scene

if TYPE_CHECKING:
    from roadtag.envs.pyg import to_pyg as to_pyg
    from roadtag.envs.sb3 import sb3_env as sb3_env
    from roadtag.envs.sb3_evaluation import GameEvalCallback as GameEvalCallback
    from roadtag.envs.sb3_evaluation import sb3_eval_env as sb3_eval_env
    from roadtag.games.ctf import gliders_with as gliders_with
    from roadtag.policies.export import export_policy as export_policy
    from roadtag.training.exploitability import exploit as exploit
    from roadtag.training.trainer import train as train

__version__ = version("roadtag")
__all__ = [
    "ActionError",
    "Agent",
    "Canvas",
    "Frame",
    "GameError",
    "Layer",
    "MapError",
    "Memory",
    "OrderError",
    "PolicyError",
    "Replay",
    "ReplayError",
    "Results",
    "ResultsError",
    "RoadMap",
    "RoadtagError",
    "Scene",
    "SettingsError",
    "analyse",
    "batch_env",
    "batched",
    "check_game",
    "check_policy",
    "city_map",
    "env",
    "evaluate",
    "grid_map",
    "kit",
    "load_map",
    "load_scenario",
    "load_tournament",
    "mixture",
    "open_policy",
    "parallel_env",
    "play_game",
    "player",
    "record_game",
    "tactical",
    "tactics",
    "watch",
]
# Imported on first use, since they load torch or belong to one game.
_LAZY = {
    "gliders_with": "games.ctf",
    "sb3_env": "envs.sb3",
    "sb3_eval_env": "envs.sb3_evaluation",
    "GameEvalCallback": "envs.sb3_evaluation",
    "to_pyg": "envs.pyg",
    "export_policy": "policies.export",
    "train": "training.trainer",
    "exploit": "training.exploitability",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'roadtag' has no attribute {name!r}")
    try:
        return getattr(import_module(f"roadtag.{_LAZY[name]}"), name)
    except ModuleNotFoundError as error:
        if name == "to_pyg":
            raise MissingExtraError("to_pyg needs: pip install torch torch_geometric") from None
        raise MissingExtraError(
            f"{name} needs {error.name}. Install roadtag again as before, with [train] after "
            'its folder or wheel: pip install ".[train]"'
        ) from None


for _preset in PRESETS:
    for _api, _make in (("parallel", parallel_env), ("aec", env)):
        pettingzoo.register(_api, f"roadtag/{_preset}-v0", _make, kwargs={"scenario": _preset})
    for _id, _learner in ((_preset, "red_0"), (f"{_preset}-team", "red")):
        gymnasium.register(
            f"roadtag/{_id}-v0",
            entry_point="roadtag.envs.gym:RoadtagEnv",
            vector_entry_point="roadtag.envs.gym:RoadtagVectorEnv",
            kwargs={"scenario": _preset, "learner": _learner},
        )
