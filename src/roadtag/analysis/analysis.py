"""`analyse`: measure how the teams behave in some games."""

from typing import Any

from roadtag.analysis import outputs
from roadtag.analysis.games import MAX_GAMES, load_replays, names_replays, play_replays, read_games
from roadtag.analysis.information import SURROGATES
from roadtag.analysis.measures import Measures, Options
from roadtag.errors import SettingsError
from roadtag.files import StrPath, atomic_write
from roadtag.games.presets import ScenarioSource
from roadtag.settings import whole_number


class Analysis(Measures):
    """How two teams behave, as `analyse` returns it. Print it for tables.

    A team is named after its policy, whichever side that played, and its agents after the team, as
    in `astar_0`. A method that is given an unknown name raises `SettingsError`.

    Attributes:
        teams: The names of each team's agents, by the team's name.
        agents: The names of all agents, in the order of the arrays.
        games: How many games were analysed.
        moves: Each agent's moves as a `Series`: staying, then east, and on counter-clockwise.
        storage: Each agent's active information storage, shape (agents,), as records of `bits`,
            `raw_bits`, `p_value` and `samples`.
        transfer: Each link's transfer entropy as such records, shape (sources, targets). It is NaN
            from an agent to itself.
        control: For each team, the mean share of the nodes that it would reach first. It counts
            edges, so it is NaN if units have speeds or roads of their own.
        contests: For each map, how often a move ended at each node with an opponent at most an edge
            away, shape (nodes,). A unit counts at the nearer end of its road, and a drone never.
    """

    def save(self, path: StrPath) -> None:
        """Write the analysis to a file.

        Args:
            path: A .png for the pictures, or a .csv for the figures of every agent and link.

        Raises:
            SettingsError: The ending is neither of these.
        """
        content = outputs.writer_for(path)(self)
        with atomic_write(path) as file:
            file.write(content)

    def _repr_png_(self) -> bytes:
        return outputs.as_png(self)

    def __repr__(self) -> str:
        return outputs.as_text(self)


def analyse(
    *sources: Any,
    scenario: ScenarioSource | None = None,
    games: int | None = None,
    players: tuple[str, ...] | None = None,
    k: int = 2,
    given: Any = None,
    lag: int = 1,
    directions: int = 4,
    surrogates: int = SURROGATES,
    level: float = 0.01,
    seed: int = 0,
    **settings: Any,
) -> Analysis:
    """Measure how rigid two teams are, who responds to whom, and where they meet.

    It reads recorded games, or plays new ones in this process, with the first policy as red.

    Args:
        *sources: Replays, their files or folders of them; or two policies to play.
        scenario: The scenario that the policies play. The default is "ctf".
        games: How many games the policies play. The default is 100.
        players: The names of the two policies to take, if the replays hold several pairings.
        k: How many of an agent's own moves count as its history.
        given: An agent's name, or symbols of shape (games, steps). Each link then counts only what
            its source adds to that process.
        lag: The steps from a source's move to the response.
        directions: A move counts as staying, or as going into one of this many compass sectors.
        surrogates: How many randomised data sets give each estimate's bias and p-value.
        level: A link is flagged if its p-value is at most this. Chance flags the same share of
            unrelated links.
        seed: Decides the starts, which are those of `evaluate`, and the surrogates.
        **settings: Override the scenario that the policies play, such as `map` or `team_size`.

    Returns:
        The `Analysis`. Print it, save it, or ask it for figures.

    Raises:
        SettingsError: An argument is wrong, the replays hold several pairings, team sizes or
            sets of units, or there is too much to analyse.
        ReplayError: A replay cannot be read.

    Example:
        >>> import roadtag
        >>> analysis = roadtag.analyse("random", "idle", map="kotka", games=4, team_size=2)
        >>> analysis.agents
        ['random_0', 'random_1', 'idle_0', 'idle_1']
        >>> analysis.rigidity("idle")  # in bits a move
        0.0
    """
    estimator = {"k": k, "lag": lag, "surrogates": surrogates, "seed": seed}
    options = Options.parse(estimator | {"directions": directions, "level": level})
    if len(sources) == 1 and isinstance(sources[0], list | tuple):
        sources = tuple(sources[0])
    kinds = {names_replays(source) for source in sources}
    if kinds == {True}:
        if settings or scenario or games:
            raise SettingsError("Replays have their own scenario and games, so give no settings.")
        replays = load_replays(sources)
    elif kinds == {False} and len(sources) <= 2:
        games = whole_number("games", 100 if games is None else games, 1, MAX_GAMES)
        replays = play_replays(sources, scenario or "ctf", games, options.seed, settings)
    else:
        raise SettingsError(
            f"Give replays, folders of them, or two policies (got {sources!r:.200})."
        )
    return Analysis(read_games(replays, options.directions, players), options, given)
