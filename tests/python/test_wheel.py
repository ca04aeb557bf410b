"""The wheel that scripts/test builds, in a new environment outside the checkout."""

import fnmatch
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT

import drrkit

SCRIPT = """
import drrkit, numpy
ct = drrkit.read_volume("ct.nii.gz")
numpy.save("python.npy", drrkit.render(ct, drrkit.read_camera("camera.json"), device="cpu"))
print(open("/proc/self/maps").read())
"""


@pytest.fixture
def wheel():
    tag = f"cp{sys.version_info.major}{sys.version_info.minor}"
    wheel = next(
        ROOT.glob(f"dist/drrkit-*-{'cp312-abi3' if sys.version_info >= (3, 12) else tag}-*.whl"), None
    )
    if wheel is None:
        pytest.skip("dist/ holds no wheel; scripts/test builds one")
    return wheel


def is_built_with_conda(wheel):
    return "drrkit/licenses/libitk/LICENSE" in zipfile.ZipFile(wheel).namelist()


def test_from_conda_it_carries_the_notices_of_its_libraries(wheel):
    if not list(Path(sys.base_prefix).glob("conda-meta/libitk-[0-9]*.json")):
        pytest.skip("this Python is not from a conda environment with ITK")
    with zipfile.ZipFile(wheel) as archive:
        for path, words in ("libitk/LICENSE", b"Apache"), ("libtiff/LICENSE.md", b"Leffler"):
            assert words in archive.read(f"drrkit/licenses/{path}")


def test_it_carries_the_notices_of_its_libraries(wheel):
    if is_built_with_conda(wheel):
        pytest.skip("its libraries are not the system's")
    with zipfile.ZipFile(wheel) as archive:
        for package in ("libinsighttoolkit5*", "libgdcm3*", "libtiff[0-9]*", "libeigen3-dev"):
            notices = list(Path("/usr/share/doc").glob(f"{package}/copyright"))
            if not notices:
                pytest.skip(f"the system has no notice for {package}")
            carried = fnmatch.filter(archive.namelist(), f"drrkit/licenses/{package}/copyright")
            assert carried and archive.read(carried[0]) in [notice.read_bytes() for notice in notices]


def test_it_renders_a_ct_with_the_libraries_that_it_carries(wheel, tmp_path):
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", home / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-index", "--no-deps", wheel], check=True)
    # Its one dependency is lent, so that the test needs no network.
    for part in Path(np.__file__).parents[1].glob("numpy*"):
        (next(home.glob("lib/python*/site-packages")) / part.name).symlink_to(part)

    grid = drrkit.Grid.centred((20, 20, 20), drrkit.Vector3D(5, 5, 5))
    water = np.zeros((20, 20, 20))
    water[0] = -1000
    drrkit.write_volume(tmp_path / "ct.nii.gz", drrkit.Volume(water, grid.world_from_index))
    drrkit.write_camera(tmp_path / "camera.json", drrkit.CArm(drrkit.Panel(3, 3, 1)).view("ap"))

    def run(*command):
        return subprocess.run(
            command, cwd=tmp_path, env={}, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    run(home / "bin/drrkit", "render", "ct.nii.gz", "--camera", "camera.json", "--out", "program.npy")
    maps = run(home / "bin/python", "-c", SCRIPT)
    for name in ("program.npy", "python.npy"):
        assert np.allclose(np.load(tmp_path / name), 100 * 0.019288, rtol=1e-3)
    ours = {
        Path(word)
        for word in maps.split()
        if any(name in word.lower() for name in ("libitk", "libgdcm", "libdrrkit"))
    }
    assert len(ours) > 5
    assert all(library.is_relative_to(home.resolve()) for library in ours)
