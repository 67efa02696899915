"""One turn. Each agent goes by its own readings, its own mind and what it has heard."""

import math

from roadtag.engine.atlas import roads_of
from roadtag.engine.hops import hops_to
from roadtag.engine.jit import Kernel, helper, routine
from roadtag.engine.records import NEVER, Array, Record
from roadtag.engine.streams import below
from roadtag.engine.view import TeamView
from roadtag.games.forage import state as game_state
from roadtag.games.forage.rules import has_stones_for
from roadtag.games.forage.state import KINDS, PLAYERS, STONES_NEEDED
from roadtag.policies.common import begins_anew, follow_seed
from roadtag.policies.forage import coordinator
from roadtag.policies.forage.coordinator import count_in
from roadtag.policies.forage.state import ASK, BITS, CALL, COME, HEADER, REPORT, ROLES, Kit, Radio

_CALL_LASTS = 12
"""An agent that has heard nothing of its meeting for this many steps takes it to be over."""
_NO_ACTION = -1


@routine
def _towards(view: TeamView, kit: Kit, game: int, node: int, target: int) -> int:
    nodes, moves = roads_of(view.atlas, view.map[game])
    steps = hops_to(kit.hops, view.map[game], target, kit.scratch)
    here = nodes[node]
    chosen = 0
    ties = 0
    for action in range(1, here.exits + 1):
        if steps[moves[here.stay + action].target] < steps[node]:
            ties += 1
            chosen = action if below(kit.streams[game], ties) == 0 else chosen
    return chosen


@helper
def _listen(radio: Radio, mind: Record, game: int, number: int, step: int) -> None:
    """To the coordinator."""
    if not radio.heard[game, 0, number]:
        return
    message = radio.messages[game, 0]
    payload = radio.payloads[game, 0]
    agents = radio.heard.shape[1]
    mind.level, mind.role = payload[KINDS], payload[ROLES + number]
    if message.word == ASK:
        mind.lacking, mind.owes_reply, mind.order, mind.called_at = payload[HEADER], True, 0, NEVER
    else:
        if payload[HEADER] != mind.meeting:
            mind.meeting, mind.order = payload[HEADER], payload[ROLES + agents + number]
        mind.place, mind.called_at = message.node, step


@helper
def _attend(view: TeamView, kit: Kit, mind: Record, forager: Record, game: int, node: int) -> int:
    """Walk to the meeting and drop what was ordered. The six then wait, and a helper is free."""
    if node != mind.place:
        return _towards(view, kit, game, node, mind.place)
    for kind in range(KINDS):
        if count_in(mind.order, kind) and forager.stones[kind]:
            mind.order -= 1 << BITS * kind
            return int(kit.first_action + game_state.DROP + kind)
    mind.order *= forager.level > 0
    return 0 if mind.order else _NO_ACTION


@helper
def _wish(kit: Kit, mind: Record, forager: Record, kind: int) -> int:
    """2 for a stone that is worth a walk, 1 for one that is worth picking up."""
    if mind.lacking >= 0:
        return 2 * (count_in(mind.lacking, kind) > 0)
    carried = forager.stones[kind]
    later = int(carried < coordinator.still_needed(mind.level, kind))
    return later + int(carried < STONES_NEEDED[mind.level, kind])


@routine
def _gather(view: TeamView, kit: Kit, mind: Record, forager: Record, game: int, node: int) -> int:
    """Take a stone, go for one in sight, or sweep the role's strip. A meeting's stones are left."""
    reserved = mind.place if view.step[game] - mind.called_at <= _CALL_LASTS else -1
    least = math.inf
    for kind in range(KINDS):
        wish, spotted = _wish(kit, mind, forager, kind), forager.spotted[kind]
        if wish and forager.underfoot[kind] and node != reserved:
            mind.lacking -= (mind.lacking > 0) << BITS * kind
            return int(kit.first_action + game_state.TAKE + kind)
        if wish and spotted >= 0 and spotted != reserved:
            steps = hops_to(kit.hops, view.map[game], spotted, kit.scratch)[node]
            if steps <= 2 * wish and steps < least:
                mind.waypoint, least = spotted, steps
    if mind.waypoint < 0 or mind.waypoint == node:
        info, strips = view.atlas.maps[view.map[game]], view.agents.shape[1]
        strip = mind.role if mind.role >= 0 else below(kit.streams[game], strips)
        place = (strip * info.nodes + below(kit.streams[game], info.nodes)) // strips
        mind.waypoint = view.atlas.cell_nodes[info.first_node + place]
    return _towards(view, kit, game, node, mind.waypoint)


@helper
def _role_of(number: int, agents: int) -> int:
    """From the middle of the map outwards, so that the six are never far from a meeting."""
    return (agents - 1) // 2 + (number + 1) // 2 * (1 if number % 2 else -1)


@helper
def _say(radio: Radio, kit: Kit, game: int, word: int, header: int) -> int:
    draft, ledger = radio.drafts[game, 0], kit.ledgers[game]
    draft[HEADER] = header
    for number, entry in enumerate(ledger):
        draft[ROLES + number] = _role_of(number, len(ledger))
        draft[ROLES + len(ledger) + number] = entry.order
    return int(kit.first_word + word)


@helper
def _update_ledger(view: TeamView, radio: Radio, kit: Kit, game: int) -> None:
    """Without sharing, the coordinator's own stones count only if they are enough by themselves."""
    own, chair = radio.foragers[game, 0], kit.chairs[game]
    for sender, entry in enumerate(kit.ledgers[game]):
        speaks = radio.heard[game, sender, 0] and not (chair.calling and entry.order)
        if speaks or (sender == 0 and not chair.calling):
            counts = kit.sharing or sender > 0 or has_stones_for(own.stones, own.level)
            entry.node, entry.heard_at = radio.messages[game, sender].node, view.step[game]
            for kind in range(KINDS):
                entry.stones[kind] = (
                    radio.payloads[game, sender, kind] if sender else own.stones[kind] * counts
                )
        if not kit.sharing and not has_stones_for(entry.stones, own.level):
            entry.heard_at = NEVER


@routine
def _coordinate(view: TeamView, radio: Radio, kit: Kit, game: int) -> int:
    chair = kit.chairs[game]
    ledger = kit.ledgers[game]
    mind = kit.minds[game, 0]
    own = radio.foragers[game, 0]
    node, step = view.agents[game, 0].node + 0, view.step[game]
    if view.legal[game, 0, kit.first_action + game_state.RECRUIT]:
        return int(kit.first_action + game_state.RECRUIT)
    if chair.calling and (own.level != chair.level or step > chair.deadline):
        chair.calling, chair.asked_at = False, NEVER
    chair.level, mind.role = own.level, _role_of(0, len(ledger))
    _update_ledger(view, radio, kit, game)
    if not chair.calling and own.level < game_state.TOP_LEVEL:
        steps = hops_to(kit.hops, view.map[game], node, kit.scratch)
        if coordinator.plan_meeting(kit, chair, ledger, own.underfoot, steps, step):
            mind.order, mind.place = ledger[0].order, node
            return _say(radio, kit, game, CALL, chair.meeting)
    if chair.calling:
        if own.company == PLAYERS and has_stones_for(own.underfoot, own.level):
            return int(kit.first_action + game_state.RITUAL)
        # The call is repeated, for those who have missed it.
        return _attend(view, kit, mind, own, game, node) or _say(
            radio, kit, game, CALL, chair.meeting
        )
    if step - chair.asked_at >= kit.interval:
        chair.asked_at = step
        mind.lacking = coordinator.shortfall(kit, ledger, own.level, step) if kit.sharing else -1
        return _say(radio, kit, game, ASK, mind.lacking)
    return _NO_ACTION


@helper
def _follow(view: TeamView, radio: Radio, kit: Kit, game: int, number: int) -> int:
    mind, forager, step = kit.minds[game, number], radio.foragers[game, number], view.step[game]
    _listen(radio, mind, game, number, step)
    if mind.owes_reply:
        mind.owes_reply = False
        if kit.sharing or has_stones_for(forager.stones, mind.level):
            return int(kit.first_word + REPORT)
    if mind.order & COME and step - mind.called_at <= _CALL_LASTS:
        return _attend(view, kit, mind, forager, game, view.agents[game, number].node + 0)
    return _NO_ACTION


@Kernel
def take_turn(view: TeamView, radio: Radio, kit: Kit, games: Array, actions: Array) -> None:
    """Choose the team's actions in each of the games."""
    for game in games:
        follow_seed(kit.streams[game], view.step[game], view.token[game])
        if begins_anew(kit.turns[game], view.step[game], view.token[game]):
            coordinator.forget(kit.chairs[game], kit.ledgers[game])
            for mind in kit.minds[game]:
                mind.role = mind.waypoint = mind.lacking = mind.meeting = -1
                mind.level, mind.owes_reply, mind.order, mind.called_at = 1, False, 0, NEVER
        for number, agent in enumerate(view.agents[game]):
            mind, forager, action = kit.minds[game, number], radio.foragers[game, number], 0
            if agent.alive:
                mind.level = max(mind.level, forager.level)
                action = (
                    _follow(view, radio, kit, game, number)
                    if number
                    else _coordinate(view, radio, kit, game)
                )
            if action == _NO_ACTION:
                action = _gather(view, kit, mind, forager, game, agent.node + 0)
            actions[game, number] = action * view.legal[game, number, action]
