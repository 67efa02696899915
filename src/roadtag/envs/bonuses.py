"""Reward shaping: extra rewards that speed learning up, and change no score."""

from collections.abc import Mapping

import numpy as np

from roadtag.engine.engine import Engine
from roadtag.engine.records import Array
from roadtag.errors import SettingsError, unknown
from roadtag.settings import Finite, checked


class Bonuses:
    """Pays an agent for its own events, and for features of the exits that it takes.

    It reads those features for itself, so they need not be among the slices that the env observes.

    Args:
        weights: The reward for each event, or for each unit of an exit's feature, by name.
        engine: The games. The agents whom it observes are paid.
    """

    def __init__(self, weights: Mapping[str, float], engine: Engine) -> None:
        spec, self._engine = engine.spec, engine
        self.weights = checked("bonuses", weights, dict[str, Finite])
        columns = spec.layout.move_columns(spec.num_moves)
        for name in self.weights.keys() - {*spec.events, *columns}:
            raise SettingsError(unknown("bonus", name, [*spec.events, *columns]))
        # An agent's events are a bit set, so every possible set gets its total in a table.
        sets = np.arange(2 ** len(spec.events))
        self._by_events = np.zeros(len(sets), np.float32)
        for number, name in enumerate(spec.events):
            self._by_events += self.weights.get(name, 0) * (sets >> number & 1)

        paid = {n: w for n, w in self.weights.items() if w and n not in spec.events}
        # Staying earns nothing, so only the columns of the exits are needed.
        exits = {name: columns[name][1:] for name in paid}
        holders = {name: _slice_with(spec.layout, each[0]) for name, each in exits.items()}
        layout = spec.catalogue.layout_of(dict.fromkeys(holders.values()))
        self._by_feature = [
            (exits[name] - spec.layout[holder].start + layout[holder].start, paid[name])
            for name, holder in holders.items()
        ]
        self._observer = engine.new_observer(layout, engine.observer.agents) if paid else None

    def for_moves(self, actions: Array) -> Array | float:
        """Return the (games, agents) bonuses for `actions` that are about to be played."""
        if not self._observer:
            return 0.0
        features, total = self._engine.read(self._observer, self._engine.all_games)[0], 0.0
        for columns, weight in self._by_feature:
            places = columns[np.clip(actions - 1, 0, len(columns) - 1), None]
            values = np.take_along_axis(features, places, axis=-1)[..., 0]
            total += weight * values * ((actions > 0) & (actions <= len(columns)))
        return total

    def for_events(self, events: Array) -> Array:
        """Return the (games, agents) bonuses for the `events` of a step."""
        total: Array = self._by_events[events]
        return total

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Bonuses, (self.weights, self._engine)


def _slice_with(layout: Mapping[str, slice], column: int) -> str:
    return next(name for name, place in layout.items() if place.start <= column < place.stop)
