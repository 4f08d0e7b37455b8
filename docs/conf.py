"""Sphinx's settings. The source folder is the whole checkout, so links work as on a git host."""

import tomllib
from pathlib import Path

HERE = Path(__file__).parent

project = "constellation-sim"
release = tomllib.loads((HERE.parent / "pyproject.toml").read_text("utf-8"))["project"]["version"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**"]
exclude_patterns = [".*", "build", "data", "runs", "docs/site"]

myst_enable_extensions = ["html_image"]
myst_heading_anchors = 4
highlight_language = "none"
smartquotes_action = "D"  # Only dashes: quotes must stay as Python reads them.

default_role = "literal"
add_module_names = False
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
python_use_unqualified_type_names = True
maximum_signature_line_length = 90
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_google_docstring = False
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_extra_path = ["site/index.html"]
html_copy_source = False
html_show_copyright = False


def add_navigation(app, page, source):
    """A git host would print the navigation's directives, so they join the README only here."""
    if page == root_doc:
        source[0] += "\n" + (HERE / "site" / "navigation.md").read_text("utf-8")


def skip_boilerplate(app, kind, name, member, skip, options):
    """Leave out what pydantic and named tuples document by themselves."""
    is_field = (member.__doc__ or "").startswith("Alias for field number")
    return True if is_field or name.startswith("model_") else None


def keep_colons(app, kind, name, member, options, lines):
    """Napoleon takes all before a property's first colon for its type, so give it an empty one."""
    if kind in ("property", "attribute", "data") and lines:
        lines[0] = f": {lines[0]}"


def setup(app):
    app.connect("autodoc-process-docstring", keep_colons, priority=100)
    app.connect("autodoc-skip-member", skip_boilerplate)
    app.connect("source-read", add_navigation)
