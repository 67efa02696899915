"""All the slices that a game offers, and the layouts that are chosen from them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from roadtag.engine.observations.critic import CRITIC
from roadtag.engine.observations.kernel import ENGINE
from roadtag.engine.observations.layout import Block, GraphShape, Layout
from roadtag.engine.observations.slices import EXTENSIBLE, Slice, standard_slices
from roadtag.engine.observations.team_slices import team_slices
from roadtag.engine.observations.unit_slices import unit_slices
from roadtag.engine.parts import Part, hook_of
from roadtag.engine.scenario import Scenario
from roadtag.errors import GameError, SettingsError, unknown

_NO_USE_TO_A_CRITIC = "arc_map", "action_mask"


class Declared(NamedTuple):
    """A slice, or the features that a part adds to one."""

    part: int
    """The number of the part that declares it, or ENGINE."""
    name: str
    shape: Block | Slice


def distinct(kind: str, names: Iterable[str]) -> tuple[str, ...]:
    """Return the names, or raise `GameError` if two are alike. All parts share one set."""
    names = tuple(names)
    for name in (name for number, name in enumerate(names) if name in names[:number]):
        raise GameError(
            f"Among this game's {kind}, something else is named {name!r} too. Rename it."
        )
    return names


def _require_writer(part: Part, moves: int) -> None:
    """Without this, a slice would silently stay zero, or a hook would never be called."""
    names = [name for name, shape in part.slices(moves).items() if not isinstance(shape, Slice)]
    if names and not hook_of(part, "observe"):
        raise GameError(f"{type(part).__name__} has no observe hook to write its slice {names[0]}.")
    if hook_of(part, "observe") and not names:
        raise GameError(f"{type(part).__name__}.observe needs a kit.Block from slices() to write.")


class Catalogue:
    """The slices of a scenario that has so many moves and actions.

    Attributes:
        blocks: The shape of every slice, by name.
        default: The layout that an env has unless it chooses another.
        optional: The names of the slices that are observed only if they are chosen.
        for_critics: The names of those that hide nothing.
        critic: The layout of a critic's input.
    """

    def __init__(self, scenario: Scenario, moves: int, actions: int) -> None:
        self._scenario, self._moves, self._actions = scenario, moves, actions
        self._settings, parts = scenario.model_dump(exclude={"map"}), scenario.all_parts()
        blocks: dict[str, Block] = {}
        for _, name, shape in self.declared():
            slots, features = shape[:2]
            if isinstance(features, str):
                raise GameError(f"The features of {name} should be a tuple. Is a comma missing?")
            if name in blocks and name in EXTENSIBLE and isinstance(shape, Slice):
                slots, features = blocks[name].slots, (*blocks[name].features, *features)
            else:
                distinct("slices", [*blocks, name])
            blocks[name] = Block(int(slots), distinct(f"features of {name}", features))
        for name in (n for part in parts for n in (*part.optional_slices, *part.critic_slices)):
            if name not in blocks:
                raise GameError(unknown("optional or critic's slice", name, blocks))
        for part in parts:
            _require_writer(part, moves)
        order = dict.fromkeys([*scenario.slice_order, *blocks])
        self.blocks = {name: blocks[name] for name in order if blocks[name].slots}

        hidden = {"critic", *(name for part in parts for name in part.critic_slices)}
        optional = {*team_slices(moves), *(name for part in parts for name in part.optional_slices)}
        self._unusual = optional | hidden
        self.optional = [name for name in self.blocks if name in optional - hidden]
        self.for_critics = [name for name in self.blocks if name in hidden]
        self.default = self.layout_of(n for n in self.blocks if n not in self._unusual)
        own = (name for name in self.default if name not in _NO_USE_TO_A_CRITIC)
        self.critic = self.layout_of([*own, *self.for_critics])

    def declared(self, all_tabulated: bool = True) -> list[Declared]:
        """List every declaration, the engine's first."""
        standard = standard_slices(self._moves, self._actions, all_tabulated)
        scenario, mask = self._scenario, standard.pop("action_mask")
        standard |= unit_slices(self._moves, bool(scenario.units), bool(scenario.radio))
        standard["action_mask"] = mask
        for name, shape in team_slices(self._moves).items():
            standard[name] = shape if self._scenario.shared_memory else shape._replace(slots=0)
        listed: list[Mapping[str, Block | Slice]] = [standard | {"critic": CRITIC}]
        listed += [part.slices(self._moves) for part in self._scenario.all_parts()]
        declared = [Declared(n, *d) for n, own in enumerate(listed, ENGINE) for d in own.items()]
        # A part may use the name of a slice that the engine has only in other games.
        taken = {name for part, name, _ in declared if part != ENGINE} - set(EXTENSIBLE)
        return [d for d in declared if d.part != ENGINE or d.shape.slots or d.name not in taken]

    def compiled_for(self, layout: Layout, all_tabulated: bool) -> list[tuple[int, str, Slice]]:
        """List the slices to compile into the kernel that writes `layout`.

        There are two builds: one with the default slices, and one with all of them, which takes
        longer to compile.
        """
        needs_all = not self._unusual.isdisjoint(layout)
        return [
            (part, name, shape)
            for part, name, shape in self.declared(all_tabulated)
            if isinstance(shape, Slice)
            and (name not in self._unusual or (needs_all and name in self.blocks))
        ]

    def layout_of(self, names: Iterable[str], graph: GraphShape | None = None) -> Layout:
        """Return the layout with these slices in this order, whatever they show."""
        blocks = {name: self.blocks[name] for name in names}
        return Layout(self._scenario.layout_name, blocks, self._settings, self._actions, graph)

    def chosen(self, names: Sequence[str] | None, graph: GraphShape | None = None) -> Layout:
        """Return the layout for a user's `observe` list, or raise `SettingsError`."""
        if names is None:
            return self.layout_of(self.default, graph) if graph else self.default
        if not isinstance(names, list | tuple) or not all(isinstance(n, str) for n in names):
            raise SettingsError(f"observe should be a list of slices' names (got {names!r:.80}).")
        offered = [*self.default, *self.optional]
        if not names:
            raise SettingsError(f"observe is empty. Choose from: {', '.join(offered)}.")
        for name in names:
            if names.count(name) > 1:
                raise SettingsError(f"observe lists the slice {name} twice.")
            if name in self.for_critics:
                raise SettingsError(
                    f"The slice {name} shows what the team does not know, so it cannot be "
                    "observed. A critic gets it from critic_inputs()."
                )
            if name not in offered:
                alone = " Without shared memory, no slice shows what teammates know."
                why = alone * (not self._scenario.shared_memory)
                raise SettingsError(unknown("slice", name, offered) + why)
        return self.layout_of(names, graph)

    def what_is_missing(self, wanted: Layout) -> str:
        """Say why this game cannot give a policy the slices `wanted`, or return "" if it can.

        A policy need not read every slice, every part's features, or the actions that parts add.
        """
        if wanted.name != self.default.name:
            return f"this game has {self.default}"
        if not self._moves <= wanted.num_actions <= self._actions:
            return f"it has {wanted.num_actions} actions, and this game has {self._actions}"
        declared = self.declared()
        for name, (slots, features) in wanted.blocks.items():
            if name not in self.blocks or name in self.for_critics:
                return f"this game has no slice {name}"
            groups = [each.shape.features for each in declared if each.name == name]
            given = tuple(f for group in groups if set(group) <= set(features) for f in group)
            if given != features:
                odd = sorted(set(features) ^ set(self.blocks[name].features))
                return f"only one of the two has {', '.join(f'{name}.{f}' for f in odd[:6])}"
            if slots != self.blocks[name].slots and name != "action_mask":
                return f"its {name} has {slots} slots, and this game's {self.blocks[name].slots}"
        return ""
