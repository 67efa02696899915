"""Fast multi-agent reinforcement learning on real street maps."""

from importlib.metadata import version

import pettingzoo

from roadtag.envs.aec import env
from roadtag.envs.batch import batch_env
from roadtag.envs.parallel import parallel_env
from roadtag.errors import ActionError, MapError, OrderError, RoadtagError, SettingsError
from roadtag.evaluation import Results, evaluate
from roadtag.games.presets import PRESETS, load_scenario
from roadtag.maps import RoadMap, city_map, grid_map, load_map
from roadtag.policies import player

__version__ = version("roadtag")
__all__ = [
    "ActionError",
    "MapError",
    "OrderError",
    "Results",
    "RoadMap",
    "RoadtagError",
    "SettingsError",
    "batch_env",
    "city_map",
    "env",
    "evaluate",
    "grid_map",
    "load_map",
    "load_scenario",
    "parallel_env",
    "player",
]

for _preset in PRESETS:
    for _api, _make in (("parallel", parallel_env), ("aec", env)):
        pettingzoo.register(_api, f"roadtag/{_preset}-v0", _make, kwargs={"scenario": _preset})
