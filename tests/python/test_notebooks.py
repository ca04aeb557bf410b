"""What a notebook shows: reprs, pictures of batches, and cameras in 3D."""

import inspect
import json

import matplotlib
import numpy as np
import pytest
import torch
from conftest import ROOT
from matplotlib import pyplot
from PIL import Image

import drrkit
import drrkit.torch

matplotlib.use("Agg")


@pytest.fixture
def shown(monkeypatch):
    """The figures that were shown."""
    figures = []
    monkeypatch.setattr(pyplot, "show", lambda: figures.append(pyplot.gcf()))
    yield figures
    pyplot.close("all")


def test_no_public_class_prints_as_an_address_and_every_public_name_is_explained():
    for module in drrkit, drrkit.torch:
        named = [getattr(module, name) for name in module.__all__]
        assert [each for each in named if inspect.isclass(each) and each.__repr__ is object.__repr__] == []
        assert [each for each in named if callable(each) and not each.__doc__] == []


def test_settings_print_as_the_call_that_makes_them():
    detector = drrkit.Detector(blur=0.5, collimation=[0.1, 0, 0, 0])
    assert repr(drrkit.Physics()) == "Physics()"
    assert repr(detector) == "Detector(blur=0.5, collimation=[0.1, 0.0, 0.0, 0.0])"
    arm = drrkit.CArm(drrkit.Panel(64, 32, 2.0), 600, (1, 2, 3))
    for settings in drrkit.Physics(photons=500, detector=detector, display="fluoroscopy"), arm:
        assert repr(eval(repr(settings), vars(drrkit))) == repr(settings)
    moved = arm.replace(sod=800, panel=arm.panel.replace(height=48))
    assert (moved.sod, moved.panel.width, moved.panel.height, moved.isocentre.z) == (800, 64, 48, 3)
    with pytest.raises(TypeError):
        arm.replace(distance=3)


def test_large_objects_print_briefly_and_without_being_prepared(phantom, body):
    scene = drrkit.Scene([body], [drrkit.Tool("wire", drrkit.make_sphere(5), "steel")], ["heart"])
    simulator = drrkit.Simulator(scene, device="cpu", memory="1 kB")
    assert "targets=['heart']" in repr(simulator) and "memory=1000" in repr(simulator)
    job = {"volumes": [{"ct": phantom.ct}], "views": 6, "detector": {"width": 20, "height": 10, "pixel": 12}}
    pairs = drrkit.torch.TrainingPairs(job, 3, "cpu")
    assert repr(pairs) == "TrainingPairs(<Job of 6 samples>, batch_size=3)"
    assert repr(next(iter(pairs))).startswith("Pairs(images=float32[3, 1, 10, 20], ")
    for each in phantom, scene, simulator, phantom.ct.grid, drrkit.Registrar(phantom.ct, "cpu"):
        assert " at 0x" not in repr(each) and len(repr(each)) < 700


def test_outlines_and_crosses_lie_on_their_pixels(shown, device):
    images, masks = torch.rand(5, 1, 20, 30, device=device, requires_grad=True), torch.zeros(5, 2, 20, 30)
    masks[1, 1, 4:9, 10:25] = 1
    landmarks = torch.tensor([[7.0, 15.0], [-50, 3], [torch.nan, torch.nan]]).expand(5, 3, 2)
    batch = drrkit.Radiographs(images, masks=masks.bool(), landmarks=landmarks)
    drrkit.show(batch, names=["_first", r"$\nothing$"], most=3)
    (figure,) = shown
    figure.canvas.draw()
    assert sum(len(axes.images) for axes in figure.axes) == 3
    axes = figure.axes[1]
    np.testing.assert_array_equal(axes.images[0].get_array(), images[1, 0].detach().cpu())
    outline, crosses = axes.collections
    assert tuple(outline.get_paths()[0].get_extents().extents) == (9.5, 3.5, 24.5, 8.5)
    assert tuple(crosses.get_offsets()[0]) == (7, 15) and axes.get_xlim() == (-0.5, 29.5)
    assert len(figure.legends[0].texts) == 2


def test_a_picture_goes_to_a_file_and_bad_shapes_are_named(shown, tmp_path):
    ramp = np.tile(np.arange(40.0), (40, 1))
    drrkit.show(ramp, path=tmp_path / "ramp.png")
    greys = np.array(Image.open(tmp_path / "ramp.png").convert("L"))
    assert greys[260, 30] < 30 and 215 < greys[260, 480] < 255 and not shown and not pyplot.get_fignums()
    for arguments, options, text in [
        ([np.zeros((2, 3, 8, 8))], {}, r"images must be \[H, W\].*\[2, 3, 8, 8\]"),
        ([np.zeros(5)], {}, "no image"),
        ([ramp, np.zeros((1, 8, 8))], {}, "a mask's size"),
        ([[ramp, ramp], np.zeros((2, 40, 40))], {}, r"masks must be \[2, T, 40, 40\]"),
        ([ramp, None, np.zeros((4, 3))], {}, "a landmark's size"),
        ([ramp], {"names": ["heart"]}, "number of names"),
    ]:
        with pytest.raises(drrkit.InvalidArgument, match=text):
            drrkit.show(*arguments, **options)


def test_cameras_are_drawn_where_they_are_and_a_miss_is_red(shown, phantom):
    arm = drrkit.CArm(drrkit.Panel(100, 50, 2.0, sdd=1000), 700)
    drrkit.show_geometry(phantom.ct, [arm.view("ap"), arm.replace(isocentre=(0, 0, 3000)).view("ap")])
    (axes,) = shown[0].axes
    assert axes.get_title() == "1 of 2 cameras miss the volume"

    def marks(marker):
        lines = [line for line in axes.lines if line.get_marker() == marker]
        return np.array([np.ravel(line.get_data_3d()) for line in lines]), [
            line.get_color() for line in lines
        ]

    sources, colours = marks("o")
    assert colours == ["C0", "red"]
    np.testing.assert_allclose(sources, [[0, -700, 0], [0, -700, 3000]], atol=1e-9)
    # An AP picture has the patient's right and the head at its first pixel.
    np.testing.assert_allclose(marks("s")[0][0], [-100, 300, 50], atol=1e-9)


def test_the_tour_runs(shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = {}
    for cell in json.loads((ROOT / "docs/tutorials/tour.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), variables)
    assert len(shown) == 4 and len((tmp_path / "data/manifest.jsonl").read_text().splitlines()) == 8
