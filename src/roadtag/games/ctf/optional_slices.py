"""The part that gives capture the flag its optional slices."""

from collections.abc import Mapping

import numpy as np

from roadtag import kit
from roadtag.errors import SettingsError
from roadtag.games.ctf import critic, move_features, targets
from roadtag.games.ctf.flag_distances import new_tables
from roadtag.games.ctf.survey import CANDIDATE, CANDIDATES, REPORT, Survey
from roadtag.kit import Array, Slice

_MAX_BYTES = 16 * 2**30


class OptionalSlices(kit.Part):
    """It is apart from the game, so that its tables exist only where these slices are observed."""

    optional_slices = ("targets",)

    def slices(self, moves: int) -> Mapping[str, Slice]:
        return targets.slices(moves) | move_features.slices(moves) | {"critic": critic.CRITIC}

    def bind(self, arrays: Mapping[str, Array], spec: kit.EnvInfo) -> Survey:
        (games, memories, nodes), flags = arrays["sites"].shape, len(spec.agents)
        if (size := arrays["sites"].nbytes * flags) > _MAX_BYTES:
            raise SettingsError(
                f"The steps to each flag would take {size / 2**30:,.0f} GB; the limit is 16. Lower "
                "num_envs, crop the map, or observe only the default slices."
            )
        return self.gather(
            Survey,
            arrays,
            roads_known=spec.roads_known,
            tables=new_tables((games, memories), nodes, flags),
            reports=np.zeros((games, memories, flags), REPORT),
            candidates=np.zeros((games, 2, CANDIDATES), CANDIDATE),
            totals=np.zeros((games, 4), np.float32),
            team_features=np.zeros((games, critic.TEAM_FEATURES), np.float32),
        )
