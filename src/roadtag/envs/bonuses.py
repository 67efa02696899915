"""Reward shaping: extra rewards that speed learning up, and change no score."""

from collections.abc import Mapping

import numpy as np

from roadtag.engine.records import Array
from roadtag.engine.spec import EnvSpec
from roadtag.errors import SettingsError, unknown
from roadtag.settings import Finite, checked


class Bonuses:
    """Pays an agent for its own events, and for features of the exits that it takes.

    Args:
        weights: The reward for each event, or for each unit of an exit's feature, by name.
        spec: The env, which says what events and features there are.
    """

    def __init__(self, weights: Mapping[str, float], spec: EnvSpec) -> None:
        events, layout = spec.events, spec.layout
        columns = layout.move_columns()
        # An agent's events are a bit set, so every possible set gets its total in a table.
        sets = np.arange(2 ** len(events))
        self._by_events = np.zeros(len(sets), np.float32)
        self._by_feature = []
        for name, weight in checked("bonuses", weights, dict[str, Finite]).items():
            if name in events:
                self._by_events += weight * (sets >> events.index(name) & 1)
            elif name in columns:
                # Staying has the column `layout.size`. It earns nothing, so any valid one will do.
                self._by_feature.append((columns[name] % layout.size, weight))
            else:
                raise SettingsError(unknown("bonus", name, [*events, *columns]))

    def earned(self, observations: Array, actions: Array, events: Array) -> Array:
        """Return (games, agents) bonuses for `actions` taken on `observations`, and `events`."""
        total: Array = self._by_events[events]
        for columns, weight in self._by_feature:
            places = columns[np.minimum(actions, len(columns) - 1), None]
            values = np.take_along_axis(observations, places, axis=-1)[..., 0]
            total += weight * values * ((actions > 0) & (actions < len(columns)))
        return total
