"""The base of all validated settings, and the YAML files that hold them."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Self, get_args

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from roadtag.errors import SettingsError, unknown

MAX_YAML_BYTES = 1_000_000


def _number(value: object) -> object:
    """Read text such as `1e3` or `.inf` as a number. A bool is refused."""
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    if isinstance(value, str):
        try:
            return int(value) if value.isdecimal() else float(value.lower().replace(".inf", "inf"))
        except ValueError:
            raise ValueError("Input should be a number, without a unit or a comma") from None
    return value


def _not_nan(value: object) -> object:
    number = _number(value)
    if number != number:  # Unlike math.isnan, this works on a value of any type.
        raise ValueError("Input should be a number, not NaN")
    return number


Whole = Annotated[int, BeforeValidator(_number)]
"""The type of an integer setting. It accepts text such as "1e3", and refuses a bool."""
Real = Annotated[float, BeforeValidator(_not_nan)]
"""The type of a float setting that may be infinite, but not NaN."""
Finite = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_not_nan)]
"""The type of a float setting that is neither infinite nor NaN."""


class Settings(BaseModel):
    """The base class of validated, frozen settings. An unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], source: object = None) -> Self:
        """Validate settings.

        Args:
            values: The settings by name. Those that are left out take their defaults.
            source: Where they come from, such as a file. Error messages begin with it.

        Returns:
            An instance of this class.

        Raises:
            SettingsError: A setting is unknown, missing or out of range. Each such one is named.
        """
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            where = "" if source is None else f"{source}: "
            raise SettingsError(where + _explain(error, cls)) from None


def checked(name: str, value: object, kind: Any) -> Any:
    """Return the argument `name`'s `value` as the annotated type `kind`, or raise SettingsError."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise SettingsError(_error_message(name, error.errors()[0])) from None


def whole_number(name: str, value: object, least: int, most: int) -> int:
    """Return the argument `name`'s `value` as an int in [`least`, `most`], or raise an error."""
    return int(checked(name, value, Annotated[Whole, Field(ge=least, le=most)]))


def _error_message(name: str, problem: Mapping[str, Any]) -> str:
    message = problem["msg"].removeprefix("Value error, ")
    if not name:
        return f"{message}."
    if problem["type"] == "missing":
        return f"{name} is missing."
    return f"{name}: {message} (got {problem['input']!r:.80})."


def _explain(error: ValidationError, model: type[BaseModel]) -> str:
    """Return one line for each bad setting. An unknown one gets the list of those that exist."""
    lines = []
    for problem in error.errors():
        keys = [str(key) for key in problem["loc"]]
        if problem["type"] == "extra_forbidden":
            prefix = "".join(f"{key}." for key in keys[:-1])
            choices = [prefix + key for key in _nested_model(model, keys[:-1]).model_fields]
            lines.append(unknown("setting", ".".join(keys), choices))
        else:
            lines.append(_error_message(".".join(keys), problem))
    return "\n".join(lines)


def _nested_model(model: type[BaseModel], keys: list[str]) -> type[BaseModel]:
    for key in keys:
        if not key.isdecimal():  # A number is a place in a list of settings.
            model = next(_models_in(model.model_fields[key].annotation))
    return model


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)


class _Loader(yaml.SafeLoader):
    """Refuses repeated keys, and leaves numbers as text: YAML 1.1 reads 0500 as 320."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue
            if key.value in seen:
                problem = f"{key.value!r} is set twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


for _tag in ("int", "float", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the `key: value` lines of the file at `path`, or raise `SettingsError`."""
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise SettingsError(f"{path} is over 1 MB, so it is not a settings file.")
        with path.open("rb") as file:
            return parse_yaml(file, str(path))
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None


def parse_yaml(text: str | BinaryIO, name: str) -> dict[str, Any]:
    """Return the `key: value` lines in `text`, with numbers as text. Errors mention `name`."""
    try:
        values = yaml.load(text, _Loader)
    except yaml.reader.ReaderError as error:
        raise SettingsError(f"{name} is not UTF-8 text; save it as UTF-8. {error}") from None
    except yaml.YAMLError as error:
        raise SettingsError(f"{name} is not valid YAML: {error}") from None
    if not isinstance(values, dict):
        raise SettingsError(f"{name} should hold `key: value` lines, such as `team_size: 3`.")
    return values


def _jsonable(value: object) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    return to_jsonable_python(value, fallback=repr)


def as_json(values: object) -> Any:
    """Return `values` as they would be read back from JSON. Infinity becomes text."""
    return json.loads(json.dumps(values, default=_jsonable), parse_constant=str)


def _agrees(saved: object, given: object) -> bool:
    """Whether settings are unchanged. One that is newer than the saved run must be empty or off."""
    if not (isinstance(saved, dict) and isinstance(given, dict) and saved.keys() <= given.keys()):
        return saved == given
    return all(
        _agrees(saved[key], each) if key in saved else not each for key, each in given.items()
    )


def require_same(folder: Path, saved: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    """Raise `SettingsError` unless the run in `folder` was `saved` with the `given` settings."""
    changes = [
        f"{key} was {saved[key]!r:.200}, and is now {value!r:.200}"
        for key, value in given.items()
        if not _agrees(saved.get(key, value), value)
    ]
    if changes:
        raise SettingsError(
            f"{folder} holds a run with other settings: {'; '.join(changes)}. "
            "Give the same settings to go on with it, or another folder with --out."
        )
