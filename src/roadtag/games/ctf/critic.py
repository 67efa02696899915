"""What capture the flag adds to the slice `critic`: how far each team is from scoring.

docs/observations.md describes each feature.
"""

from roadtag import kit
from roadtag.games.ctf.sites import OURS, THEIRS, ground, way_left
from roadtag.games.ctf.survey import Survey
from roadtag.games.ctf.tallies import CAPTURES, TAGS, recent
from roadtag.kit import AgentView, Array, Slice, helper, squashed

_EACH_TEAM = """about_to_capture on_the_way raid_rate raiding defending waiting spotted captures
    times_tagged""".split()
_OWN = "way_left home_steps guard_ahead intruder_near".split()
_WIDTH, _FIRST_OWN = len(_EACH_TEAM), 2 * len(_EACH_TEAM)
TEAM_FEATURES = 2 * _WIDTH


@helper
def _describe_teams(view: AgentView, survey: Survey, out: Array) -> None:
    """Each feature is a mean over a team's agents. The agent's own team comes first."""
    state, step = view.state, view.state.game.step
    for index in range(len(out)):
        out[index] = 0
    for number, agent in enumerate(state.agents):
        sites, row = (
            survey.sites[view.game, agent.memory],
            out[_WIDTH * (agent.team != view.agent.team) :],
        )
        share, steps = (
            agent.alive / view.world.team_specs[agent.team].size,
            way_left(sites[agent.node]),
        )
        row[0] += share * 4 / (4 + steps * steps)
        row[1] += share * 100 / (100 + steps * steps)
        row[2] += share * 5 / max(way_left(sites[agent.home]), 5.0)
        row[3] += share * (ground(sites[agent.node]) == THEIRS)
        row[4] += share * (ground(sites[agent.node]) == OURS)
        row[5] += share * (agent.pose == state.nodes[agent.node].stay)
        row[6] += share * (view.world.state.sightings[view.game, number].step == step)
        # Flags are numbered as agents are, so these are the other team's raids on this one.
        other = out[_WIDTH * (agent.team == view.agent.team) :]
        tallies = survey.tallies[view.game, 1 - agent.team, number]
        other[7] += recent(tallies[CAPTURES], step) / view.world.team_specs[1 - agent.team].size
        other[8] += recent(tallies[TAGS], step) / view.world.team_specs[1 - agent.team].size
    for index in range(len(out)):
        out[index] = squashed(out[index], 3) if index % _WIDTH >= 7 else min(out[index], 1)


@helper
def _encode_critic(view: AgentView, survey: Survey, out: Array) -> None:
    agent, row, teams = view.agent, out[0], survey.team_features[view.game]
    if view.first:
        _describe_teams(view, survey, teams)
    for index in range(len(teams)):
        row[index] = teams[index]
    ours, theirs = survey.sites[view.game, agent.memory], survey.sites[view.game, 1 - agent.team]
    own = row[_FIRST_OWN:]
    own[0] = squashed(way_left(ours[agent.node]), kit.HALF_WAY_STEPS)
    own[1] = squashed(way_left(ours[agent.home]), kit.HALF_WAY_STEPS)
    for other in view.state.agents:
        if other.team != agent.team and other.alive and not kit.is_harmless(other):
            at = 2 if ground(theirs[other.node]) == OURS else 3
            own[at] = max(own[at], 1 / (1 + kit.squared_distance(agent, other) / 300**2))


_NAMES = *(f"{team}_{name}" for team in ("our", "their") for name in _EACH_TEAM), *_OWN
CRITIC = Slice(1, _NAMES, _encode_critic)
