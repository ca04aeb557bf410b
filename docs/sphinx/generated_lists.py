"""Directives that list what the code declares, so that the reference keeps no list by hand."""

import importlib
import inspect
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils.nodes import Node
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from drrkit import _core

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(_core.__file__).parent / "bin/drrkit"
PUBLIC_SECTIONS = (
    "briefdescription detaileddescription innernamespace enum typedef var innerclass func "
    "public-type public-attrib public-static-attrib public-func public-static-func"
)
FOREIGN_BASES = "BaseException, Dataset, Generic, IterableDataset, Module"


class GeneratedMarkdown(SphinxDirective):
    def blocks(self) -> Iterator[str]:
        raise NotImplementedError

    def run(self) -> list[Node]:
        return self.parse_text_to_nodes("\n\n".join(self.blocks()), allow_section_headings=True)


def rst(text: str) -> str:
    return f"```{{eval-rst}}\n{text}\n```"


def help_of(*command: str) -> str:
    return subprocess.run([PROGRAM, *command, "--help"], capture_output=True, text=True, check=True).stdout


class ProgramHelp(GeneratedMarkdown):
    """Each command's --help."""

    def blocks(self, *parents: str) -> Iterator[str]:
        listed = re.search(r"^subcommands:\n((?: .*\n)*)", help_of(*parents), re.IGNORECASE | re.MULTILINE)
        for command in re.findall(r"^  (\w+)", listed[1] if listed else "", re.MULTILINE):
            yield " ".join(["#" * (2 + len(parents)), "drrkit", *parents, command])
            yield f"```text\n{help_of(*parents, command).strip()}\n```"
            yield from self.blocks(*parents, command)


class PythonNames(GeneratedMarkdown):
    """All that a module's `__all__` has."""

    required_arguments = 1

    def blocks(self) -> Iterator[str]:
        module = importlib.import_module(self.arguments[0])
        members = {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
        for name, member in members.items():
            if inspect.isclass(member):
                yield rst(f".. autoclass:: {name}\n   :members:\n   :inherited-members: {FOREIGN_BASES}")
            elif callable(member):
                yield rst(f".. autofunction:: {name}")
            else:
                yield rst(f".. autodata:: {name}")


class CppHeaders(GeneratedMarkdown):
    """The installed headers in one folder."""

    required_arguments = 1

    def blocks(self) -> Iterator[str]:
        for header in sorted((ROOT / self.arguments[0]).glob("*.hpp")):
            name = header.as_posix().rpartition("/include/")[2]
            yield f"### `{name}`"
            options = f"   :project: {header.parent.name}\n   :sections: {PUBLIC_SECTIONS}"
            yield rst(f".. autodoxygenfile:: {header.name}\n{options}")


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_directive("program-help", ProgramHelp)
    app.add_directive("python-names", PythonNames)
    app.add_directive("cpp-headers", CppHeaders)
    return {"parallel_read_safe": True}
