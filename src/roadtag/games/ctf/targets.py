"""The slice `targets`, and what capture the flag adds to `team`.

docs/observations.md describes each feature.
"""

from roadtag import kit
from roadtag.games.ctf.flag_distances import progress_of
from roadtag.games.ctf.sites import ground, way_left
from roadtag.games.ctf.survey import NO_FLAG, Survey, prepare_survey, roads_and_tables
from roadtag.games.ctf.tallies import CAPTURES, TAGS
from roadtag.kit import AgentView, Array, Slice, helper, squashed

_EACH_SIDE = 3
_FEATURES = """present east north steps guards teammates captures tags recent_captures
    recent_tags""".split()
_FIRST_EXIT = len(_FEATURES)


def slices(moves: int) -> dict[str, Slice]:
    """`targets` has the nearest opposing flags, and then the nearest of the team's own."""
    features = *_FEATURES, *(f"exit_{number}" for number in range(1, moves))
    return {
        "team": Slice(kit.TEAM_SLOTS, ("ground", "way_left"), _encode_team),
        "targets": Slice(2 * _EACH_SIDE, features, _encode_targets, prepare_survey),
    }


@helper
def _encode_team(view: AgentView, survey: Survey, out: Array) -> None:
    for slot, teammate in enumerate(kit.nearest_teammates(view)):
        site = survey.sites[view.game, view.agent.memory, teammate.node]
        out[slot, 0], out[slot, 1] = ground(site), squashed(way_left(site), kit.HALF_WAY_STEPS)


@helper
def _encode_targets(view: AgentView, survey: Survey, out: Array) -> None:
    agent, at = view.agent, (view.game, view.agent.memory)
    roads, tables = roads_and_tables(view, survey)
    for slot, row in enumerate(out):
        target = survey.candidates[view.game, slot // _EACH_SIDE, slot % _EACH_SIDE]
        if target.flag == NO_FLAG:
            continue
        report, tallies = survey.reports[at][target.flag], survey.tallies[at][target.flag]
        kit.encode_offset(agent, roads.flags[target.flag], row, 1)
        row[0], row[3] = 1, squashed(target.steps, kit.HALF_WAY_STEPS)
        row[4], row[5] = squashed(report.guards, 1), squashed(report.teammates, 1)
        row[6], row[7] = squashed(tallies[CAPTURES].count, 5), squashed(tallies[TAGS].count, 5)
        row[8], row[9] = squashed(report.captures, 1), squashed(report.tags, 1)
        for exit_number, move in enumerate(view.options[1:]):
            progress = progress_of(tables, roads, agent, move, target.flag)
            row[_FIRST_EXIT + exit_number] = squashed(progress, 1)
