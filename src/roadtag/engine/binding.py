"""Bind kernels and hooks to the arrays of one batch, so that a step can call them quickly."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from roadtag.engine.hooks import BoundHook, guarded, numpy_hook
from roadtag.engine.jit import Kernel
from roadtag.engine.movement import move_agents
from roadtag.engine.observations.kernel import ENGINE, Sensing
from roadtag.engine.observations.unit_slices import EngineTables
from roadtag.engine.records import Array
from roadtag.engine.spec import ARC_FEATURES, EnvSpec
from roadtag.engine.state import Batch
from roadtag.engine.units.sensing import UnitSensors, sense_units
from roadtag.engine.units.travel import move_units

_GAMES = np.empty(1, np.int64)
_NONE_CHOSEN = np.empty((1, 0), np.int16)


class Binder:
    """Makes `BoundHook`s for a batch. A kernel is compiled when it is first bound."""

    def __init__(self, spec: EnvSpec, batch: Batch) -> None:
        self.spec, self.batch = spec, batch
        tables = EngineTables(spec.unit_records, spec.road_tables.roads, spec.tables.poses)
        self._owns: dict[int, Any] = {ENGINE: tables}

    def own(self, part: int) -> Any:
        """What the kernels of the part with this number get as `own`."""
        if part not in self._owns:
            self._owns[part] = self.spec.parts[part].bind(self.batch.fields, self.spec)
        return self._owns[part]

    def hooks(self, name: str, *written: Array) -> list[BoundHook]:
        """The parts' hooks of this name, but for those that the sensing kernel has inlined."""
        return [self.hook(name, *each, *written) for each in self.spec.called_hooks[name]]

    def hook(self, name: str, number: int, hook: Any, *written: Array) -> BoundHook:
        """One hook of the part with this number. `written` is an example of what it writes to."""
        part = self.spec.parts[number]
        if not isinstance(hook, Kernel):
            return numpy_hook(self.batch, part, name)
        where, fixed = f"{type(part).__name__}.{name}", (self.batch.world, self.own(number))
        return self.kernel((number, name), hook, where, fixed, *written)

    def sensing(self, sensing: Sensing, first_agent: int, outputs: Any) -> BoundHook:
        """A sensing kernel, for outputs like these."""
        spec, batch, owns = self.spec, self.batch, tuple(map(self.own, sensing.parts))
        tables = spec.tables
        if spec.is_mixed:
            features = batch.fields[ARC_FEATURES]
            tables = tables._replace(features=features.reshape(-1, features.shape[-1]))
        fixed = batch.world, owns, tables, sensing.places, batch.legal, spec.num_moves
        kernel, where = sensing.kernel, sensing.kernel.users_names
        return self.kernel(kernel, kernel, where, (*fixed, first_agent), True, outputs)

    def unit_sensing(self) -> BoundHook:
        """The kernel that runs the standard sensors in a game with units or a radio."""
        spec, batch, units = self.spec, self.batch, self.spec.unit_records
        sensors = UnitSensors(
            units,
            spec.road_tables.roads,
            spec.tables,
            spec.skyline,
            reach=float(units["agent_arc"]["range"].max()),
            needs_luck=bool(units["agent_arc"]["miss"].any() or units["radio_loss"].any()),
            num_moves=spec.num_moves,
        )
        fixed = batch.world, sensors, batch.fields[ARC_FEATURES], batch.legal
        return self.kernel(sense_units, sense_units, "", fixed)

    def moving(self, actions: Array) -> Callable[[Array], None]:
        """What plays these (games, agents) actions in the games that it is called with."""
        spec, batch = self.spec, self.batch
        choices = actions, batch.legal, batch.fields.get("chosen", _NONE_CHOSEN), spec.num_moves
        if spec.is_mixed:
            fixed = batch.world, spec.unit_records, spec.road_tables, *choices
            move = self.kernel(move_units, move_units, "", fixed)
            this_thread = spec.scratches(spec.layout)
            return lambda games: move(this_thread.scratch, games)
        return partial(move_agents.entry(batch.world, *choices, _GAMES), batch.world, *choices)

    def kernel(self, key: Any, kernel: Kernel, where: str, fixed: Any, *more: Any) -> BoundHook:
        """A kernel with its `fixed` arguments given. It then takes scratch, games and `more`."""
        scratch = self.spec.scratches(self.spec.layout).scratch
        call = partial(self.spec.compiled(key, kernel, *fixed, scratch, _GAMES, *more), *fixed)
        return guarded(self.batch, where, call) if kernel.is_users else call
