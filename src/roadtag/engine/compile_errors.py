"""Turn Numba's report on a user's kernel, which runs to pages, into a few lines."""

import linecache
import re
from collections.abc import Callable, Sequence
from typing import Any

from roadtag.errors import GameError

_FAILURE = re.compile(r"Failed in nopython mode pipeline.*\n\s*(.+)")
_PLACE = re.compile(r'File "(.+?)", line (\d+)')
_ADVICE = {
    "Only accept returning of array|NRT|nrt": "A kernel cannot make arrays; work in `scratch`.",
    "Unknown attribute": "A kernel's `own` has what `bind` returns.",
    "Untyped global name": "A function that a kernel calls needs @kit.helper.",
}


def compile_error(
    error: Exception, functions: Sequence[Callable[..., Any]], arguments: int
) -> GameError:
    """The error for users' `functions` that did not compile in a kernel of so many `arguments`."""
    text, names = str(error), " or ".join(each.__qualname__ for each in functions)
    reason = [text, *_FAILURE.findall(text)][-1].strip().partition("\n")[0]
    # The types of the engine's records run to thousands of characters.
    reason = re.sub(r"(\w+)\((?:array|Record|World|PackedMaps|Tuple).*", r"\1", reason)[:300]
    if isinstance(error, KeyError):
        reason = f"a record has no member {text}. The manual's page on kernels lists them"
    elif "Signature mismatch" in text:
        reason = f"it should take {arguments} arguments, and no `self`"
    advice = [hint for pattern, hint in _ADVICE.items() if re.search(pattern, text)][:1]
    files = {each.__code__.co_filename.rpartition("/")[2]: each for each in functions}
    place = ""
    for path, line in _PLACE.findall(text):
        if function := files.get(path.rpartition("/")[2]):
            source = linecache.getline(function.__code__.co_filename, int(line)).strip()
            place = place or f"\n{path}, line {line}: {source}"
    return GameError(" ".join([f"Numba cannot compile {names}: {reason}.", *advice]) + place)
