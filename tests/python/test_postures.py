"""Fields from few parameters, and registration through them."""

import json
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from conftest import ROOT
from fields import displacement_at, nodes_of
from scenes import error

import drrkit
import drrkit.torch as dt
from drrkit import Body, DeformationModel, Pose


@pytest.fixture(scope="module")
def pelvis(shared):
    stem = shared / "data/ct/abdomen_3mm"
    ct = drrkit.read_volume(f"{stem}.nii.gz")
    return Body(ct, drrkit.read_labels(f"{stem}_labels.nii.gz", ct, names=f"{stem}_labels.csv"))


def points_of(body, name):
    return nodes_of(body.volume.grid)[body.labels.mask(name)]


def moved(motion, points):
    return points @ motion.matrix[:3, :3].T + motion.matrix[:3, 3]


def sources_of(field, points):
    return points + displacement_at(field, torch.tensor(points)[None])[0].numpy()


def test_a_turned_femur_stays_rigid_and_opens_no_air(device, pelvis):
    """The other femur has a nail, whose streaks are as dark as air."""
    femur = points_of(pelvis, "femur_right")
    top = femur[femur[:, 2] > femur[:, 2].max() - 40]
    head = top[top[:, 0] > top[:, 0].max() - 45].mean(0)
    model = DeformationModel(pelvis, ["femur_right"], [head], device=device)
    field = model.field(rotations=[(0, 20, 0)])
    turned = moved(Pose.from_axis_angle((0, 1, 0), 20, head), femur)
    assert np.linalg.norm(turned - femur, axis=1).max() > 15
    assert np.linalg.norm(sources_of(field, turned) - femur, axis=1).max() < 0.2
    assert field.least_jacobian() > 0
    spine = nodes_of(pelvis.volume.grid)[pelvis.labels.mask("vertebrae_L3") & (pelvis.volume.voxels > 300)]
    assert np.linalg.norm(sources_of(field, spine) - spine, axis=1).max() < 0.2
    # Where the femur was, but for what now comes from beyond the CT's end.
    is_within = sources_of(field, femur)[:, 2] > nodes_of(pelvis.volume.grid)[..., 2].min()
    assert is_within.mean() > 0.5
    assert field.deform(pelvis.volume).voxels[pelvis.labels.mask("femur_right")][is_within].min() > -300


def test_a_warp_has_its_size_and_does_not_fold(device, body):
    model = DeformationModel(body, spacing=10, device=device)
    fields = [model.field(warp=15, warp_scale=60, seed=seed) for seed in range(6)]
    assert min(field.least_jacobian() for field in fields) > 0
    sizes = [np.square(field.displacement).sum(0).mean() for field in fields]
    assert np.sqrt(np.mean(sizes)) == pytest.approx(15, rel=0.15)
    assert abs(np.corrcoef(*(field.displacement.ravel() for field in fields[:2]))[0, 1]) < 0.3
    again = pickle.loads(pickle.dumps(model)).field(warp=15, warp_scale=60, seed=0)
    assert np.array_equal(again.displacement, fields[0].displacement)


def test_a_stretch_is_about_the_centre(device, body):
    field = DeformationModel(body, device=device).field(stretch=(1.2, 0.9, 1))
    offsets = nodes_of(field.grid) - body.volume.centre
    np.testing.assert_allclose(
        np.moveaxis(field.displacement, 0, -1), offsets / (1.2, 0.9, 1) - offsets, atol=1e-3
    )


@pytest.mark.parametrize("mm", [-20, 30])
def test_breathing_moves_the_diaphragm_and_leaves_the_apex(device, body, mm):
    field = DeformationModel(body, lungs="lung*", device=device).field(breathing=mm)
    assert field.least_jacobian() > 0
    dome, apex = np.array([[-58.0, -17, -72], [42, 28, 126]])
    now = np.array([dome - (0, 0, mm), apex])
    assert np.abs(sources_of(field, now) - [dome, apex])[:, 2].max() < 0.25 * abs(mm)


def test_fields_are_differentiable_in_every_parameter(device, body):
    model = dt.DeformationModel(body, ["humerus_left"], lungs="lung*", spacing=30).to(device)
    given = {
        "rotations": [[4.0, -6, 3]],
        "translations": [[2.0, 1, -3]],
        "breathing": 9.0,
        "warp": 7.0,
        "warp_scale": 140.0,
        "stretch": [1.05, 0.95, 1.1],
    }
    values = [
        torch.tensor(each, dtype=torch.float64, device=device, requires_grad=True) for each in given.values()
    ]
    weights = torch.randn(model(seed=3).shape, dtype=torch.float64, generator=torch.manual_seed(0)).to(device)

    def loss(*values):
        return (model(**dict(zip(given, values, strict=True)), seed=3) * weights).sum()

    assert torch.autograd.gradcheck(loss, values, eps=1e-7, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(
    ("posture", "cause"),
    [
        ({"warp": 60}, "warp"),
        ({"stretch": 0}, "stretch"),
        ({"breathing": 5}, "lungs"),
        ({"rotations": [(0, 0, 5)]}, "bone"),
        ({"warp": np.nan}, "warp|finite"),
    ],
)
def test_a_posture_past_the_limits_is_named(body, posture, cause):
    with pytest.raises(drrkit.InvalidArgument, match=cause):
        DeformationModel(body, device="cpu").field(**posture)


def test_registration_finds_a_bone_and_writes_a_field_that_repeats_the_xrays(
    run, tmp_path, device, phantom, body
):
    centre = points_of(body, "humerus_left").mean(0)
    model = DeformationModel(body, ["humerus_left"], spacing=5, device=device)
    posture = {"rotations": [(5, -4, 0)], "translations": [(2, -3, 1)]}
    arm = drrkit.CArm(drrkit.Panel(64, 64, 4.0, sdd=1200), 850, centre)
    cameras = [arm.camera(primary, 0) for primary in (-20, 25)]
    xrays = drrkit.render(phantom.ct, cameras, device, displacement=model.field(**posture))
    drrkit.write_volume(tmp_path / "ct.nii", phantom.ct)
    drrkit.write_volume(tmp_path / "labels.nii", phantom.labels)
    (tmp_path / "names.csv").write_text(f"id,name\n{phantom.label_names.index('humerus_left')},arm\n")
    flags = []
    for n in range(2):
        np.save(tmp_path / f"{n}.npy", xrays[n])
        drrkit.write_camera(tmp_path / f"{n}.json", cameras[n])
        flags += ["--xray", f"{n}.npy", "--camera", f"{n}.json"]
    labels = "--labels", "labels.nii", "--label-names", "names.csv", "--body", "arm"
    done = run("register", "ct.nii", *flags, *labels, "--deformable", "--device", device, "--out", "fit.json")
    assert done.returncode == 0, done.stderr
    (fit,) = json.loads((tmp_path / "fit.json").read_text())["bodies"]
    bone, found = points_of(body, "humerus_left"), Pose(np.array(fit["motion"]))
    assert np.linalg.norm(moved(found, bone) - moved(model.motions(**posture)[0], bone), axis=1).mean() < 0.5

    done = run("render", "ct.nii", "--camera", "0.json", "--deform", "fit.field.nii.gz", "--out", "again.npy")
    assert done.returncode == 0, done.stderr
    at_rest = drrkit.render(phantom.ct, cameras[0], device)
    assert error(np.load(tmp_path / "again.npy"), xrays[0]) < error(at_rest, xrays[0]) / 4


def test_the_free_form_example_finds_most_of_a_warp(tmp_path):
    drrkit.write_volume(tmp_path / "ct.nii", drrkit.make_phantom(8).ct)
    example = ROOT / "apps/examples/fit_free_form_field.py"
    command = [sys.executable, example, "ct.nii", "--size", "32", "--steps", "60", "--out", "field.nii.gz"]
    printed = subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout
    before, after = map(float, re.findall(r"([\d.]+) mm", printed))
    assert after < before / 2
    assert drrkit.read_field(tmp_path / "field.nii.gz").least_jacobian() > 0
