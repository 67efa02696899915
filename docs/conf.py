"""Sphinx's settings for the manual. `make docs` builds it into build/docs, and fetches nothing."""

import inspect
import re
import shutil
import sys
from pathlib import Path

from sphinx.pycode import ModuleAnalyzer

from roadtag import __version__, kit

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
LINKED_FILES = DOCS / "_files"  # Written at each build, and ignored by git.
LANGUAGES = {".py": "python", ".yaml": "yaml", ".toml": "toml"}

project = "roadtag"
version = release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

html_theme = "furo"
html_title = f"roadtag {version}"
html_show_copyright = False
html_copy_source = False
myst_heading_anchors = 4  # Headings get the anchors that a git host gives them.
smartquotes_action = "D"  # Dashes only, so that a quoted value can be copied into code.
toc_object_entries_show_parents = "hide"

default_role = "literal"  # Single backticks in a docstring mean code, as in Markdown.
napoleon_numpy_docstring = False
napoleon_use_ivar = True
python_maximum_signature_line_length = 90
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # Sphinx spells out each alias. The docstrings give types and shapes.
autodoc_inherit_docstrings = False  # Other libraries' docstrings link to their own sites.
autodoc_default_options = {"members": True, "inherited-members": True}
autodoc_mock_imports = ["ray"]  # It is large, and only its base classes are needed.


def with_site_links(text, file):
    """Return the Markdown `text` of `file`, with its relative links made to work on the site.

    A git host can show any file of the repository, but the site holds only docs/. So each file or
    folder outside docs/ that is linked to gets a page of its own.
    """

    def site_link(match):
        target = (file.parent / match["path"]).resolve()
        if not target.exists():
            return match[0]  # Sphinx reports it.
        if not target.is_relative_to(DOCS):
            target = page_for(target)
        return f"](/{target.relative_to(DOCS).as_posix()}"

    return re.sub(r"\]\((?P<path>[\w.][\w./-]*)(?=[#)])", site_link, text)


def page_for(target):
    """Write the page that shows the file or folder `target`, and return the page's path."""
    name = target.relative_to(ROOT).as_posix()
    page = LINKED_FILES / f"{name.removesuffix('.md')}.md"
    if not page.exists():
        page.parent.mkdir(parents=True, exist_ok=True)
        page.touch()  # Ends the recursion if two files link to each other.
        if target.suffix == ".md":
            body = with_site_links(target.read_text("utf-8"), target)
        elif target.is_dir():
            files = sorted(each for each in target.rglob("*") if each.suffix in LANGUAGES)
            parts = (f"## `{each.relative_to(target)}`\n\n{listing(each)}" for each in files)
            body = f"# `{name}/`\n\n" + "\n".join(parts)
        else:
            body = f"# `{name}`\n\n{listing(target)}"
        page.write_text(f"---\norphan: true\n---\n\n{body}", "utf-8")
    return page


def listing(file):
    """Return the contents of `file` as a Markdown code block."""
    return f"````{LANGUAGES.get(file.suffix, 'text')}\n{file.read_text('utf-8')}````\n"


def write_linked_files(app):
    """Write those pages before Sphinx lists the ones that it has to read."""
    shutil.rmtree(LINKED_FILES, ignore_errors=True)
    for page in list(DOCS.rglob("*.md")):
        with_site_links(page.read_text("utf-8"), page)


def rewrite_links(app, docname, source):
    page = DOCS / f"{docname}.md"
    source[0] = with_site_links(source[0], page)


def document_kit_constants(app):
    """Give autodoc the string that follows each constant or type that the kit exports.

    autodoc looks for it only in the kit's own file, and leaves out a constant that has none.
    """
    found = {}
    for name in [name for name in sys.modules if name.startswith("roadtag.")]:
        found |= ModuleAnalyzer.for_module(name).find_attr_docs()
    kit_docs = ModuleAnalyzer.for_module(kit.__name__).find_attr_docs()
    for name in kit.__all__:
        member = getattr(kit, name)
        if hasattr(member, "py_func"):  # Numba's wrapper would be shown as a constant.
            member = vars(kit)[name] = member.py_func
        is_code = inspect.isfunction(member) or inspect.isclass(member)
        if not (is_code and member.__module__.startswith("roadtag.")):
            kit_docs["", name] = found.get(("", name), [""])


def adapt_docstring(app, what, name, member, options, lines):
    """Turn the few habits of roadtag's docstrings that napoleon does not know into ones it does."""
    text = "\n".join(lines)
    # reStructuredText allows no letter straight after a closing backtick, as in `Part`s.
    text = re.sub(r"(`+[^`]+`+)(\w?)", lambda m: rf"{m[1]}\ {m[2]}" if m[2] else m[0], text)
    # A star in a shape, as in (games, *shape), starts no emphasis.
    text = re.sub(r"(\(games(?:, \w+)*, )\*", r"\1\\*", text)
    # The lists of settings that `lists_settings` appends have headings of their own.
    heading = r"(?m)^((?:Further s|S)ettings of .*):$"
    text = re.sub(heading, r"**\1**\n\nKeyword Args:", text)
    lines[:] = text.split("\n") if text else []


def skip_member(app, what, name, member, skip, options):
    """Of a class, show only the members that roadtag wrote."""
    if what == "module":
        return None
    current = app.env.current_document
    module = sys.modules[current.autodoc_module]
    bases = getattr(getattr(module, current.autodoc_class), "__mro__", ())
    owner = next((base for base in bases if name in vars(base)), None)
    is_foreign = owner is not None and not owner.__module__.startswith("roadtag.")
    is_generated = name.startswith("model_") or "Alias for field" in str(member.__doc__)
    return skip or is_foreign or is_generated


def setup(app):
    app.connect("builder-inited", write_linked_files)
    app.connect("builder-inited", document_kit_constants)
    app.connect("source-read", rewrite_links)
    app.connect("autodoc-process-docstring", adapt_docstring, priority=400)  # Before napoleon.
    app.connect("autodoc-skip-member", skip_member)
