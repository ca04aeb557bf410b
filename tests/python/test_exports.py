"""What the libraries and the package make public."""

import re
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT

import drrkit


@pytest.mark.parametrize("library", ["geometry", "io", "renderer", "registration", "jobs"])
def test_a_library_exports_only_what_installed_headers_declare(library):
    headers = "".join(path.read_text() for path in ROOT.glob("*/include/drrkit/**/*.hpp"))
    classes = re.findall(r"(?:class|struct) DRRKIT_API (\w+)", headers)
    functions = re.findall(r"DRRKIT_API [^;{(]*?(\w+)\(", headers)
    declared = re.compile(
        rf"((typeinfo|typeinfo name|vtable) for )?drrkit::({'|'.join(classes + functions)})\b"
    )
    path = Path(drrkit.__file__).parent / f"lib/libdrrkit_{library}.so"
    listing = subprocess.check_output(["nm", "--dynamic", "--demangle", "--defined-only", path], text=True)
    symbols = [line.split(maxsplit=2)[2] for line in listing.splitlines()]
    assert len(symbols) > 20
    assert [symbol for symbol in symbols if not declared.match(symbol)] == []


def test_every_class_and_function_of_the_package_is_listed():
    names = {name for name, value in vars(drrkit).items() if callable(value) and not name.startswith("_")}
    assert "Uncertainty" in names and names <= set(drrkit.__all__)
