"""Sphinx's settings for the manual. `scripts/docs` builds it."""

import atexit
import shutil
import sys
import tempfile
from pathlib import Path

import drrkit

sys.path.insert(0, str(Path(__file__).parent / "sphinx"))

project = "drrkit"
release = drrkit.__version__
extensions = [
    "breathe",
    "generated_lists",
    "myst_parser",
    "nanobind_functions",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinxcontrib.mermaid",
]
html_theme = "furo"
html_show_copyright = False
default_role = "code"

myst_heading_anchors = 3
myst_fence_as_directive = ["mermaid"]

autoclass_content = "both"
autodoc_member_order = "groupwise"
napoleon_use_ivar = True

# A project for each folder of installed headers, since some headers share a name.
# Breathe does not quote paths for Doxygen, so it gets copies whose paths have no spaces.
temporary = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, temporary)
root = Path(__file__).resolve().parents[1]
folders = [
    root / "support/include/drrkit",
    *root.glob("[a-z]*/include/drrkit/*/"),
    root / "renderer/torch/include/drrkit/torch",
]
breathe_projects_source = {
    folder.name: (
        str(shutil.copytree(folder, temporary / folder.name)),
        sorted(each.name for each in folder.glob("*.hpp")),
    )
    for folder in folders
    if folder.is_dir()
}
breathe_doxygen_config_options = {
    "EXTRACT_ALL": "YES",
    "DISTRIBUTE_GROUP_DOC": "YES",
    "MACRO_EXPANSION": "YES",
    "PREDEFINED": "DRRKIT_API= __attribute__(x)=",
    "QUIET": "YES",
    "WARN_AS_ERROR": "FAIL_ON_WARNINGS",
}
breathe_show_include = False
# Breathe declares the namespace anew for each header.
suppress_warnings = ["duplicate_declaration.cpp"]
