"""`pincer` and `adaptive`: raiders that can beat a guard.

Each raider picks the flag at which it expects the most points (targets.py), and does not step where
a guard is likely to tag it (risks.py). Where two raid a guarded flag, one waits next to an entry,
which pins the guard there, and the other goes round to a second entry (moves.py). `adaptive` also
posts guards where that pays better than raiding (posts.py), and meets intruders (defence.py).
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from roadtag import kit
from roadtag.games.ctf.flag_distances import new_tables
from roadtag.games.ctf.policies import threats
from roadtag.games.ctf.policies.astar.state import TRAP
from roadtag.games.ctf.policies.raiding.act import choose_actions
from roadtag.games.ctf.policies.raiding.risks import KINDS
from roadtag.games.ctf.policies.raiding.state import (
    HABITS,
    PLAN_MEMBERS,
    POST,
    RISK,
    TARGET,
    Params,
    Workspace,
)
from roadtag.kit import PolicyContext
from roadtag.tactics.assignment import new_ledger

_Weight = Annotated[kit.Finite, Field(ge=0, le=1e6)]


class Pincer(kit.ScriptedPolicy):
    """Raiders in pairs: one pins the guard at an entry, and the other takes a second entry.

    Attributes:
        caution: A route is charged this many extra steps for a certain tag.
        daring: A raider takes a step only if the chance of a tag is below this.
        patience: This many steps of being held up at a flag count as one step more on each raid
            there. The higher it is, the longer raiders keep trying one flag.
        guard_cost: A raid on a guarded flag with no partner counts as this many steps longer.
    """

    name = "pincer"
    game = "ctf"
    needs_shared_memory = True
    caution: _Weight = 16.0
    daring: Annotated[kit.Finite, Field(gt=0, le=1)] = 0.25
    patience: Annotated[kit.Finite, Field(ge=0.01, le=1e6)] = 1.0
    guard_cost: _Weight = 8.0

    def join(self, context: PolicyContext) -> kit.Planner:
        return _planner(context, Params(**self.model_dump()))


class Adaptive(Pincer):
    """Guards, raids alone or raids in pairs, by what each has been yielding.

    It has the parameters of `Pincer`, and these.

    Attributes:
        vigilance: A guard is assumed to gain this many points for each raid aimed at its flag. With
            0, no agent guards.
        travel: Each straight-line step on the way to a post is charged as this many steps.
        boredom: A post's worth is divided by 1 plus this much for every eight steps in which no
            raid has come to its guard.
        protect: With a large lead, guarding counts for this much more. With 1, it counts double.
        lunge: The chance in each step that an agent steps onto an opponent who is waiting next to
            it on our ground.
    """

    name = "adaptive"
    vigilance: _Weight = 0.8
    travel: _Weight = 10.0
    boredom: _Weight = 0.2
    protect: _Weight = 0.3
    lunge: Annotated[kit.Finite, Field(ge=0, le=1)] = 0.7

    def join(self, context: PolicyContext) -> kit.Planner:
        return _planner(context, Params(**self.model_dump(), defends=True))


def _planner(context: PolicyContext, params: Params) -> kit.Planner:
    planner, view = kit.Planner(context, **PLAN_MEMBERS), context.view
    (games, agents), opponents = view.agents.shape, view.sightings.shape[1]
    nodes, moves = (int(view.maps.info[name].max()) for name in ("nodes", "moves"))
    # The tables of steps use only these three members of a `Scratch`.
    used = {"nodes": np.int32, "moves": np.int32, "marks": np.int8}
    scratch = (np.zeros(moves * (name in used), used.get(name)) for name in kit.Scratch._fields)
    work = Workspace(
        planner.turns,
        kit.new_rngs(context),
        planner.plans,
        planner.paths,
        targets=np.zeros((games, opponents), TARGET),
        risks=np.zeros((games, KINDS), RISK),
        traps=np.zeros((games, 2 * agents), TRAP),
        habits=np.zeros((games, HABITS)),
        their_raids=np.zeros(games, threats.THEIR_RAIDS),
        posts=np.zeros((games, agents), POST),
        tables=new_tables((games, 1), nodes, agents + opponents),
        space=planner.workspace,
        scratch=kit.Scratch(*scratch),
        costs=np.empty((agents, agents)),
        ledger=new_ledger(agents),
        chosen=np.empty(agents, np.int64),
    )
    planner.act = kit.bind_policy(choose_actions, (view, context.info), params, work)
    return planner
