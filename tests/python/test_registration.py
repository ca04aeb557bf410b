"""Registration, on X-rays from a finer phantom with a spectrum, scatter, noise and a wire."""

import json
import pickle
import re

import numpy as np
import pytest
from PIL import Image
from scenes import body_of

import drrkit
from drrkit import Pose

ARM = drrkit.CArm(drrkit.Panel(128, 112, 3.0), 750)
TRUTH = [ARM.camera(12, 5), ARM.camera(95, -4)]
OFF = Pose.from_translation((25, -30, 18)) @ Pose.from_axis_angle((1, 2, -1), 17)
PHYSICS = drrkit.Physics(drrkit.Spectrum.tube(90), 1e5, drrkit.Detector(supersampling=2), True, 0.2)
POINTS = np.c_[np.random.default_rng(0).uniform(-100, 100, (50, 3)), np.ones(50)].T


def moved(cameras, motion):
    return [camera.with_pose(motion @ camera.pose) for camera in cameras]


def apart(a, b):
    return np.linalg.norm((a.matrix - b.matrix) @ POINTS, axis=0).mean()


def mtre(found, truth):
    return apart(found.pose.inverse(), truth.pose.inverse())


@pytest.fixture(scope="module")
def fine():
    return drrkit.make_phantom(2.5)


@pytest.fixture(scope="module")
def simulator(fine):
    wire = drrkit.make_wire(200, 3).moved(Pose.from_axis_angle((1, 1, 0), 50))
    return drrkit.Simulator(drrkit.Scene([fine.ct], [drrkit.Tool("wire", wire, "steel")]), PHYSICS, "cpu")


@pytest.fixture(scope="module")
def xrays(simulator):
    return simulator.render(TRUTH).images[:, 0]


@pytest.mark.parametrize(("similarity", "mm"), [("gradient_ncc", 1), ("local_ncc", 1), ("ncc", 5)])
def test_one_view_and_its_uncertain_depth(registrar, xrays, similarity, mm):
    result = registrar.solve(xrays[0], moved(TRUTH, OFF)[0], similarity=similarity)
    assert mtre(result.cameras[0], TRUTH[0]) < mm
    if similarity != "ncc":
        across, down, depth = result.bodies[0].uncertainty.translation
        assert result.converged and depth > 3 * max(across, down)
    assert apart(result.bodies[0].motion, OFF) == pytest.approx(mtre(result.cameras[0], TRUTH[0]))


def test_two_views_fix_the_depth_and_repeat(registrar, xrays):
    one, two = (registrar.solve(xrays[:n], moved(TRUTH, OFF)[:n]) for n in (1, 2))
    assert two.converged and all(mtre(*pair) < 0.3 for pair in zip(two.cameras, TRUTH, strict=True))
    assert two.bodies[0].uncertainty.translation.z < one.bodies[0].uncertainty.translation.z / 3
    assert pickle.loads(pickle.dumps(registrar.solve(xrays, moved(TRUTH, OFF)))).cameras == two.cameras


@pytest.mark.parametrize("cover", ["round", "blades", "zeros", "mask"])
def test_what_hides_part_of_the_image_does_no_harm(registrar, xrays, cover):
    row, column = np.indices(xrays[0].shape)
    inside = (
        np.hypot(row - 56, column - 64) < 54
        if cover == "round"
        else (abs(row - 50) < 42) & (abs(column - 70) < 48)
    )
    outside = {"zeros": 0, "mask": np.nan}.get(
        cover, 11 + np.random.default_rng(0).normal(0, 0.3, inside.shape)
    )
    result = registrar.solve(
        np.where(inside, xrays[0], outside), moved(TRUTH, OFF)[0], masks=inside if cover == "mask" else None
    )
    assert result.converged and mtre(result.cameras[0], TRUTH[0]) < 1


def test_a_wrong_optimum_and_a_wrong_patient_do_not_converge(registrar, xrays, phantom, device):
    lost = registrar.solve(xrays[0], moved(TRUTH, Pose.from_axis_angle((0, 1, 0), 120))[0], starts=1)
    assert mtre(lost.cameras[0], TRUTH[0]) > 5 and not lost.converged and "start" in lost.reason
    k, j, i = np.indices(phantom.ct.voxels.shape)
    warped = phantom.ct.voxels[
        (k + 4 * np.sin(i / 9)).astype(int).clip(0, k.max()),
        j,
        (i + 4 * np.sin(k / 7)).astype(int).clip(0, i.max()),
    ]
    assert not drrkit.register(
        drrkit.Volume(warped, phantom.ct.world_from_index), xrays[0], TRUTH[0], device
    ).converged


def test_ap_is_not_taken_for_pa(registrar, simulator):
    result = registrar.solve(simulator.render(ARM.view("ap")).images, ARM.view("pa"))
    assert not result.converged and "AP and PA" in result.reason


def test_chosen_bones_are_found_among_soft_tissue(phantom, xrays, device):
    result = drrkit.register(body_of(phantom), xrays, moved(TRUTH, OFF), device, groups=["vertebra*"])
    assert result.converged and len(result.bodies) == 1 and mtre(result.cameras[0], TRUTH[0]) < 1


def test_a_search_finds_a_start_that_is_upside_down(registrar, xrays):
    start = moved(TRUTH, Pose.from_axis_angle((0.2, 1, 0), 150))[0]
    result = registrar.solve(xrays[0], start, search_degrees=180, search_mm=10, starts=600)
    assert result.converged and mtre(result.cameras[0], TRUTH[0]) < 1


def test_intrinsics(registrar, xrays):
    truth = TRUTH[0]
    K = truth.K + np.array([[0.08 * truth.K[0, 0], 0, 6], [0, 0.08 * truth.K[1, 1], -5], [0, 0, 0]])
    result = registrar.solve(
        xrays[0], drrkit.Camera(128, 112, 1.08 * truth.sdd, K, truth.pose), intrinsics=True
    )
    found = result.cameras[0]
    assert found.K[0, 0] == pytest.approx(truth.K[0, 0], rel=0.02) and found.K[:2, 2] == pytest.approx(
        truth.K[:2, 2], abs=2
    )
    assert found.pixel_width == pytest.approx(truth.pixel_width)


def test_each_body_gets_its_own_motion(fine, phantom, device):
    groups = ["*vertebra*", "rib*"]
    motions = [Pose(), Pose.from_translation((4, 0, -5)), Pose.from_axis_angle((0, 1, 1), 5)]
    xrays = (
        drrkit.Simulator(drrkit.Scene(body_of(fine).split(groups)), PHYSICS, device)
        .render(TRUTH, motions=motions)
        .images
    )
    result = drrkit.register(
        body_of(phantom).split(groups), xrays, TRUTH, device, starts=4, search_degrees=5, search_mm=5
    )
    assert [apart(fit.motion, motion) < 1 for fit, motion in zip(result.bodies, motions, strict=True)] == [
        True
    ] * 3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda xray, camera: (xray * 0, camera), "blank"),
        (lambda xray, camera: (xray.T, camera), "112x128 pixels, but its camera is 128x112"),
        (lambda xray, camera: (xray * np.nan, camera), "NaN"),
        (
            lambda xray, camera: (xray, moved([camera], Pose.from_translation((0, 0, 2000)))[0]),
            "misses the volume",
        ),
        (lambda xray, camera: ("xray.tiff", camera), "read_xray"),
        (lambda xray, camera: ([xray], [camera] * 2), "1 X-rays for 2 cameras"),
    ],
)
def test_bad_input_is_named(phantom, xrays, change, cause):
    with pytest.raises(drrkit.InvalidArgument, match=cause):
        drrkit.register(phantom.ct, *change(xrays[0], TRUTH[0]), "cpu")


@pytest.fixture
def files(tmp_path, phantom, xrays):
    drrkit.write_volume(tmp_path / "ct.nii", phantom.ct)
    for n, start in enumerate(moved(TRUTH, OFF)):
        drrkit.write_image(tmp_path / f"x{n}.tiff", xrays[n])
        drrkit.write_camera(tmp_path / f"c{n}.json", start)
    return tmp_path


def result_of(run, files, flags):
    done = run("register", "ct.nii", "--out", "r.json", *flags.split())
    assert done.returncode == 0, done.stderr
    result = json.loads((files / "r.json").read_text())
    return result, [drrkit.camera_from("drrkit", camera) for camera in result["cameras"]]


def test_the_program_writes_cameras_a_transform_and_a_picture(run, files, device):
    result, cameras = result_of(
        run, files, f"--xray x0.tiff --camera c0.json --xray x1.tiff --camera c1.json --device {device}"
    )
    assert result["converged"] and all(mtre(*pair) < 0.3 for pair in zip(cameras, TRUTH, strict=True))
    numbers = np.array(
        re.search(r"\nParameters: (.*)", (files / result["bodies"][0]["transform"]).read_text())[1].split(),
        float,
    )
    assert apart(Pose(numbers[:9].reshape(3, 3), numbers[9:]), OFF.inverse()) < 0.3
    assert Image.open(files / "r.overlay.png").size == (2400, 840)
    result, _ = result_of(run, files, f"--xray x1.tiff --camera c0.json --starts 1 --device {device}")
    assert not result["converged"]
    assert drrkit.read_camera(files / "r.json") == drrkit.camera_from("drrkit", result["cameras"][0])


def test_the_program_starts_from_landmarks_and_takes_chosen_labels(run, files, phantom):
    drrkit.write_volume(files / "labels.nii", phantom.labels)
    (files / "names.csv").write_text(
        "".join(f"{n},{name}\n" for n, name in enumerate(phantom.label_names) if n)
    )
    drrkit.write_landmarks(files / "marks.csv", phantom.landmarks)
    pixels = (
        "{};{:.0f};{:.0f}\n".format(mark.name, *TRUTH[0].project(mark.position))
        for mark in phantom.landmarks[:7]
    )
    (files / "pixels.csv").write_text("Name;Column;Row\n" + "".join(pixels))
    drrkit.write_camera(files / "c0.json", ARM.camera(200, 70))
    flags = "--xray x0.tiff --camera c0.json --landmarks marks.csv --pixels pixels.csv --starts 1"
    _, cameras = result_of(
        run, files, flags + " --labels labels.nii --label-names names.csv --body rib*,*vertebra*"
    )
    assert mtre(cameras[0], TRUTH[0]) < 2


def test_the_program_starts_from_dicom_angles_and_follows_the_frames(run, files, simulator):
    pydicom = pytest.importorskip("pydicom")
    truths = [ARM.camera(30 + 4 * n, 10) for n in range(3)]
    counts = np.exp(-simulator.render(truths).images[:, 0]) * 50000
    data = pydicom.Dataset()
    data.set_pixel_data(counts.round().astype(np.uint16), "MONOCHROME2", 16)
    data.SOPClassUID, data.Modality, data.PixelIntensityRelationship = (
        "1.2.840.10008.5.1.4.1.1.12.1",
        "XA",
        "LIN",
    )
    data.ImagerPixelSpacing, data.DistanceSourceToDetector, data.DistanceSourceToPatient = [3, 3], 1020, 750
    data.PositionerPrimaryAngle, data.PositionerSecondaryAngle = 25, 14
    data.save_as(files / "run.dcm", enforce_file_format=True)
    result, _ = result_of(run, files, "--xray run.dcm --sequence")
    frames = result["frames"]
    assert result["converged"] and frames[2]["iterations"] <= 2 * frames[0]["iterations"]
    assert [
        mtre(drrkit.camera_from("drrkit", frame["cameras"][0]), truth) < 1
        for frame, truth in zip(frames, truths, strict=True)
    ] == [True] * 3


def test_the_program_refuses_what_does_not_fit(run, files):
    drrkit.write_image(files / "blank.tiff", np.zeros((112, 128)))
    for flags, code, cause in (
        ("--xray blank.tiff --camera c0.json --out r.json", 1, "blank"),
        ("--xray x0.tiff --out r.json", 1, "--camera"),
        ("--xray x0.tiff --xray x1.tiff --camera c0.json --out r.json", 2, "one of each"),
        ("--xray x0.tiff --camera c0.json --out c0.json", 2, "would replace"),
        ("--xray x0.tiff --camera c0.json --out x0.tiff", 2, ".json"),
        ("--xray x0.tiff --camera c0.json --mask blank.tiff --out r.json", 1, "leaves no pixel"),
    ):
        done = run("register", "ct.nii", "--device", "cpu", *flags.split())
        assert (done.returncode, done.stderr.count("\n"), list(files.glob("r.*"))) == (
            code,
            1,
            [],
        ) and cause in done.stderr
