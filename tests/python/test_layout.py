"""Includes point one way, as docs/architecture.md draws them."""

import re

from conftest import ROOT

RENDERER = [
    "device",
    "rays",
    "displacement",
    "physics",
    "projector",
    "meshes",
    "focal_spot",
    "primary",
    "detector",
    "scatter",
    "display",
    "scene",
    "deformation",
]
ORDER = ["support", "geometry", "io", *(f"renderer/{name}" for name in RENDERER), "registration", "jobs"]


def includes(folder):
    for path in (ROOT / folder).rglob("*.[ch][pu][ph]"):
        for name in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
            yield path.name, name


def test_a_folder_includes_only_earlier_ones():
    for place, folder in enumerate(ORDER):
        later = tuple(f"{name}/" for name in ORDER[place + 1 :])
        found = list(includes(folder))
        assert found
        assert [each for each in found if each[1].removeprefix("drrkit/").startswith(later)] == []


def test_the_device_layer_knows_nothing_of_x_rays():
    allowed = (
        r"support/|renderer/device/|drrkit/(api|error|interrupt|renderer/(array|device|raw_kernel))\.hpp"
    )
    assert [each for each in includes("renderer/device") if not re.match(allowed, each[1])] == []


def test_the_march_knows_no_camera_and_the_renderer_no_file():
    kernels = [each for each in includes("renderer/projector") if each[0].endswith(".cuh")]
    assert {path for path, name in kernels if "pinhole" in name} == {"transpose.cuh"}
    assert [each for each in includes("renderer") if re.match("(drrkit/)?io/", each[1])] == []
