"""Everything public explains its arguments and its result, and the examples run."""

import doctest
import inspect
import re
from functools import cached_property
from importlib import import_module

import pytest

import roadtag

SOURCE = roadtag.__path__[0]
PACKAGES = "kit tactics maps evaluation analysis drawing render policies".split()
ENV_MODULES = "parallel aec batch gym sb3 rllib torchrl benchmarl".split()
WITH_EXAMPLES = """parallel_env env batch_env load_map load_scenario evaluate play_game record_game
    player check_policy check_game analyse batched tactical sb3_env train""".split()


def exported():
    for module in (roadtag, *(import_module(f"roadtag.{name}") for name in PACKAGES)):
        yield from (getattr(module, name) for name in module.__all__)
    yield from (getattr(roadtag, name) for name in roadtag._LAZY)
    for module in (import_module(f"roadtag.envs.{name}") for name in ENV_MODULES):
        for name, each in vars(module).items():
            if not name.startswith("_") and getattr(each, "__module__", "") == module.__name__:
                yield each


def members(kind):
    """The methods and properties that roadtag gives a class, its bases included."""
    for name in dir(kind):
        member = inspect.getattr_static(kind, name, None)
        if isinstance(member, property):
            member = member.fget
        elif isinstance(member, cached_property):
            member = member.func
        member = getattr(member, "__func__", member)
        if not name.startswith(("_", "model_")) and inspect.isfunction(member):
            yield member


def public():
    found = {}
    for each in exported():
        for one in (each, *(members(each) if inspect.isclass(each) else ())):
            one = getattr(one, "py_func", one)
            is_code = inspect.isfunction(one) or inspect.isclass(one)
            if is_code and one.__module__.startswith("roadtag."):
                found[f"{one.__module__[8:]}.{one.__qualname__}"] = one
    return dict(sorted(found.items()))


PUBLIC = public()


def unexplained(one):
    text = inspect.getdoc(one)
    if not text:
        return ["the whole docstring"]
    function = vars(one).get("__init__") if inspect.isclass(one) else one
    if function is None or not inspect.unwrap(function).__code__.co_filename.startswith(SOURCE):
        return []  # a generated constructor takes the fields, which are described as attributes
    signature = inspect.signature(function)
    missing = [
        name
        for name in signature.parameters
        if name not in ("self", "cls", "_")
        and not re.search(rf"`\**{name}\b|^\s+\**{name}:", text, re.MULTILINE)
    ]
    takes_arguments = set(signature.parameters) - {"self", "cls"}
    gives_result = signature.return_annotation not in (None, "None", signature.empty)
    if takes_arguments and gives_result and not re.search(r"\b([Rr]eturn|Yield)s?\b", text):
        missing.append("the result")
    return missing


def test_everything_public_explains_its_arguments_and_its_result():
    assert len(PUBLIC) > 300
    faults = [
        f"{name}: {', '.join(missing)}"
        for name, one in PUBLIC.items()
        if (missing := unexplained(one))
    ]
    assert not faults, "\n".join(faults)


def test_the_main_entry_points_have_examples():
    assert [name for name in WITH_EXAMPLES if ">>>" not in getattr(roadtag, name).__doc__] == []


@pytest.mark.parametrize("name", [name for name in PUBLIC if ">>>" in (PUBLIC[name].__doc__ or "")])
def test_an_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, None)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed == 0
