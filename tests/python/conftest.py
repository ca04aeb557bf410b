import functools
import importlib.util
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import scenes
import surface

import drrkit
import jobs

ROOT = Path(__file__).resolve().parents[2]


@functools.cache
def has_gpu():
    return drrkit.Projector(drrkit.Volume(np.zeros((1, 1, 1)), np.eye(4))).device != "cpu"


def need(is_present, what):
    """Skips a test for want of a GPU or of CuPy, or fails it if DRRKIT_REQUIRE_GPU=1."""
    if not is_present:
        (pytest.fail if os.environ.get("DRRKIT_REQUIRE_GPU") == "1" else pytest.skip)(f"it needs {what}")


def import_cupy():
    need(importlib.util.find_spec("cupy"), "CuPy")
    return importlib.import_module("cupy")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        need(has_gpu(), "a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("DRRKIT_TEST_DATA", ROOT.parent / "shared")).resolve()
    if not (folder / "data").is_dir():
        pytest.skip(f"{folder} is absent; set DRRKIT_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def chest(shared):
    return drrkit.read_volume(shared / "data/ct/chest.nii.gz")


@pytest.fixture(scope="session")
def phantom():
    return drrkit.make_phantom(4)


@pytest.fixture(scope="session")
def body(phantom):
    return scenes.body_of(phantom)


@pytest.fixture
def registrar(phantom, device):
    return drrkit.Registrar(phantom.ct, device)


@pytest.fixture(scope="session")
def program():
    return surface.PROGRAM


@pytest.fixture
def run(program, tmp_path):
    """Runs the program in a folder of the test's own."""

    def call(*arguments, env=None, **options):
        command = [program, *map(str, arguments)]
        environment = os.environ | (env or {})
        return subprocess.run(
            command, capture_output=True, text=True, cwd=tmp_path, env=environment, **options
        )

    return call


@pytest.fixture
def fresh(tmp_path):
    """Runs a script in a new interpreter, which must exit cleanly, and returns what it printed."""

    def call(*parts):
        script = tmp_path / "script.py"
        script.write_text("\n".join(textwrap.dedent(part) for part in parts))
        done = subprocess.run(
            [sys.executable, script], capture_output=True, text=True, cwd=tmp_path, timeout=300
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return call


@pytest.fixture
def inputs(tmp_path):
    """The test's folder, with the files that the jobs in jobs.py name."""
    jobs.write_inputs(tmp_path, small_phantom())
    return tmp_path


@pytest.fixture
def in_inputs(inputs, monkeypatch):
    monkeypatch.chdir(inputs)


@functools.cache
def small_phantom():
    return drrkit.make_phantom(8)
