"""One step of the foragers. Each uses only its own readings, its memory and what it has heard."""

import math

from roadtag import kit
from roadtag.games.forage import state as game_state
from roadtag.games.forage.policies import coordinator
from roadtag.games.forage.policies.coordinator import unpack_count
from roadtag.games.forage.policies.state import (
    ASK,
    BITS,
    CALL,
    COME,
    HEADER,
    REPORT,
    ROLES,
    Radio,
    Workspace,
)
from roadtag.games.forage.rules import has_stones_for
from roadtag.games.forage.state import KINDS, PLAYERS, STONES_NEEDED
from roadtag.kit import Array, Kernel, Record, TeamView, helper, routine

_CALL_LASTS = 12
"""An agent that has heard nothing of its meeting for this many steps takes it to be over."""
_NO_ACTION = -1


@routine
def _towards(view: TeamView, work: Workspace, game: int, node: int, target: int) -> int:
    """Return an action on a shortest path from `node` to `target`. Ties are broken at random."""
    nodes, moves = kit.roads_of(view.maps, view.map[game])
    steps = kit.hops_to(work.hops, view.map[game], target, work.scratch)
    here = nodes[node]
    chosen = 0
    ties = 0
    for action in range(1, here.exits + 1):
        if steps[moves[here.stay + action].target] < steps[node]:
            ties += 1
            chosen = action if kit.randint(work.rngs[game], ties) == 0 else chosen
    return chosen


@helper
def _listen(radio: Radio, memory: Record, game: int, number: int, step: int) -> None:
    """Update an agent's memory from the coordinator's message, if it has heard one."""
    if not radio.heard[game, 0, number]:
        return
    message = radio.messages[game, 0]
    payload = radio.payloads[game, 0]
    agents = radio.heard.shape[1]
    memory.level, memory.role = payload[KINDS], payload[ROLES + number]
    if message.word == ASK:
        memory.lacking, memory.owes_reply = payload[HEADER], True
        memory.order, memory.called_at = 0, kit.NEVER
    else:
        if payload[HEADER] != memory.meeting:
            memory.meeting, memory.order = payload[HEADER], payload[ROLES + agents + number]
        memory.place, memory.called_at = message.node, step


@helper
def _attend(
    view: TeamView, work: Workspace, memory: Record, forager: Record, game: int, node: int
) -> int:
    """Walk to the meeting and drop what was ordered. The six then wait, and a helper is free."""
    if node != memory.place:
        return _towards(view, work, game, node, memory.place)
    for kind in range(KINDS):
        if unpack_count(memory.order, kind) and forager.stones[kind]:
            memory.order -= 1 << BITS * kind
            return int(work.first_action + game_state.DROP + kind)
    memory.order *= forager.level > 0
    return 0 if memory.order else _NO_ACTION


@helper
def _priority(work: Workspace, memory: Record, forager: Record, kind: int) -> int:
    """Return 2 for a stone that is worth a walk, 1 for one that is worth picking up, or else 0."""
    if memory.lacking >= 0:
        return 2 * (unpack_count(memory.lacking, kind) > 0)
    carried = forager.stones[kind]
    later = int(carried < coordinator.still_needed(memory.level, kind))
    return later + int(carried < STONES_NEEDED[memory.level, kind])


@routine
def _gather(
    view: TeamView, work: Workspace, memory: Record, forager: Record, game: int, node: int
) -> int:
    """Take a stone, go for one in sight, or sweep the role's strip. A meeting's stones are left."""
    reserved = memory.place if view.step[game] - memory.called_at <= _CALL_LASTS else -1
    least = math.inf
    for kind in range(KINDS):
        priority, spotted = _priority(work, memory, forager, kind), forager.spotted[kind]
        if priority and forager.underfoot[kind] and node != reserved:
            memory.lacking -= (memory.lacking > 0) << BITS * kind
            return int(work.first_action + game_state.TAKE + kind)
        if priority and spotted >= 0 and spotted != reserved:
            steps = kit.hops_to(work.hops, view.map[game], spotted, work.scratch)[node]
            if steps <= 2 * priority and steps < least:
                memory.waypoint, least = spotted, steps
    if memory.waypoint < 0 or memory.waypoint == node:
        info, strips = view.maps.info[view.map[game]], view.agents.shape[1]
        strip = memory.role if memory.role >= 0 else kit.randint(work.rngs[game], strips)
        place = (strip * info.nodes + kit.randint(work.rngs[game], info.nodes)) // strips
        memory.waypoint = view.maps.cell_nodes[info.first_node + place]
    return _towards(view, work, game, node, memory.waypoint)


@helper
def _role_of(number: int, agents: int) -> int:
    """Return an agent's strip. They go from the middle outwards, so that the six stay central."""
    return (agents - 1) // 2 + (number + 1) // 2 * (1 if number % 2 else -1)


@helper
def _say(radio: Radio, work: Workspace, game: int, word: int, header: int) -> int:
    """Write the coordinator's message, and return the action that sends it."""
    draft, ledger = radio.drafts[game, 0], work.ledgers[game]
    draft[HEADER] = header
    for number, entry in enumerate(ledger):
        draft[ROLES + number] = _role_of(number, len(ledger))
        draft[ROLES + len(ledger) + number] = entry.order
    return int(work.first_word + word)


@helper
def _update_ledger(view: TeamView, radio: Radio, work: Workspace, game: int) -> None:
    """Note the reports. Without sharing, stones count only if one agent has enough for a level."""
    own, meeting = radio.foragers[game, 0], work.meetings[game]
    for sender, entry in enumerate(work.ledgers[game]):
        speaks = radio.heard[game, sender, 0] and not (meeting.calling and entry.order)
        if speaks or (sender == 0 and not meeting.calling):
            counts = work.sharing or sender > 0 or has_stones_for(own.stones, own.level)
            entry.node, entry.heard_at = radio.messages[game, sender].node, view.step[game]
            for kind in range(KINDS):
                entry.stones[kind] = (
                    radio.payloads[game, sender, kind] if sender else own.stones[kind] * counts
                )
        if not work.sharing and not has_stones_for(entry.stones, own.level):
            entry.heard_at = kit.NEVER


@routine
def _act_as_coordinator(view: TeamView, radio: Radio, work: Workspace, game: int) -> int:
    meeting = work.meetings[game]
    ledger = work.ledgers[game]
    memory = work.memories[game, 0]
    own = radio.foragers[game, 0]
    node, step = kit.as_int64(view.agents[game, 0].node), view.step[game]
    if view.legal[game, 0, work.first_action + game_state.RECRUIT]:
        return int(work.first_action + game_state.RECRUIT)
    if meeting.calling and (own.level != meeting.level or step > meeting.deadline):
        meeting.calling, meeting.asked_at = False, kit.NEVER
    meeting.level, memory.role = own.level, _role_of(0, len(ledger))
    _update_ledger(view, radio, work, game)
    if not meeting.calling and own.level < game_state.TOP_LEVEL:
        steps = kit.hops_to(work.hops, view.map[game], node, work.scratch)
        if coordinator.plan_meeting(work, meeting, ledger, own.underfoot, steps, step):
            memory.order, memory.place = ledger[0].order, node
            return _say(radio, work, game, CALL, meeting.number)
    if meeting.calling:
        if own.company == PLAYERS and has_stones_for(own.underfoot, own.level):
            return int(work.first_action + game_state.RITUAL)
        # The call is repeated, for those who have missed it.
        action = _attend(view, work, memory, own, game, node)
        return action or _say(radio, work, game, CALL, meeting.number)
    if step - meeting.asked_at >= work.interval:
        meeting.asked_at = step
        memory.lacking = -1
        if work.sharing:
            memory.lacking = coordinator.shortfall(work, ledger, own.level, step)
        return _say(radio, work, game, ASK, memory.lacking)
    return _NO_ACTION


@helper
def _act_as_member(view: TeamView, radio: Radio, work: Workspace, game: int, number: int) -> int:
    memory, forager = work.memories[game, number], radio.foragers[game, number]
    step, node = view.step[game], kit.as_int64(view.agents[game, number].node)
    _listen(radio, memory, game, number, step)
    if memory.owes_reply:
        memory.owes_reply = False
        if work.sharing or has_stones_for(forager.stones, memory.level):
            return int(work.first_word + REPORT)
    if memory.order & COME and step - memory.called_at <= _CALL_LASTS:
        return _attend(view, work, memory, forager, game, node)
    return _NO_ACTION


@Kernel
def choose_actions(
    view: TeamView, radio: Radio, work: Workspace, games: Array, actions: Array
) -> None:
    """Choose the team's actions in each of the games."""
    for game in games:
        kit.follow_seed(work.rngs[game], view.step[game], view.policy_seed[game])
        if kit.begins_anew(work.turns[game], view.step[game], view.policy_seed[game]):
            coordinator.reset(work.meetings[game], work.ledgers[game])
            for memory in work.memories[game]:
                memory.role = memory.waypoint = memory.lacking = memory.meeting = -1
                memory.level, memory.owes_reply = 1, False
                memory.order, memory.called_at = 0, kit.NEVER
        for number, agent in enumerate(view.agents[game]):
            memory, forager, action = work.memories[game, number], radio.foragers[game, number], 0
            if agent.alive:
                memory.level = max(memory.level, forager.level)
                if number == 0:
                    action = _act_as_coordinator(view, radio, work, game)
                else:
                    action = _act_as_member(view, radio, work, game, number)
            if action == _NO_ACTION:
                action = _gather(view, work, memory, forager, game, kit.as_int64(agent.node))
            actions[game, number] = action * view.legal[game, number, action]
