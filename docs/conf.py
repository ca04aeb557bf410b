"""Sphinx's settings for the manual. `scripts/docs` builds it."""

import os
import sys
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

breathe_projects = {"drrkit": os.environ["DRRKIT_DOXYGEN_XML"]}
breathe_default_project = "drrkit"
breathe_show_include = False
