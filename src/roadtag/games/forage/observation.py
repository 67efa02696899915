"""What forage adds to the observation. docs/games.md describes each feature."""

from roadtag.games.forage.state import KINDS, PLAYERS, STONES_NEEDED, TOP_LEVEL, Forage
from roadtag.kit import AgentView, Array, Slice, encode_offset, helper, squashed


def slices() -> dict[str, Slice]:
    """Each agent's own readings. The slice `heard` comes from the broadcast."""
    each_kind = "carried", "underfoot", "needed", "spotted", "east", "north"
    return {
        "forager": Slice(1, ("level", "coordinator", "company"), _encode_forager),
        "stones": Slice(KINDS, each_kind, _encode_stones),
    }


@helper
def _encode_forager(view: AgentView, forage: Forage, out: Array) -> None:
    forager = forage.foragers[view.game, view.number]
    out[0, 0], out[0, 1] = forager.level / TOP_LEVEL, view.number == 0
    out[0, 2] = forager.company / PLAYERS


@helper
def _encode_stones(view: AgentView, forage: Forage, out: Array) -> None:
    forager = forage.foragers[view.game, view.number]
    for kind in range(KINDS if view.agent.alive else 0):
        out[kind, 0] = squashed(forager.stones[kind], 3)
        out[kind, 1] = squashed(forager.underfoot[kind], 3)
        out[kind, 2] = squashed(STONES_NEEDED[forager.level, kind], 3)
        if forager.spotted[kind] >= 0:
            out[kind, 3] = 1
            encode_offset(view.agent, view.state.nodes[forager.spotted[kind]], out[kind], 4)
