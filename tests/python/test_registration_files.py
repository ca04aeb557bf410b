"""Sequences, distorted X-rays, JointTrack's files and the pictures, mostly through the program."""

import csv
import json

import numpy as np
import pytest
import shapes
from PIL import Image
from scenes import obj_text
from scipy.spatial.transform import Rotation
from shapes import errors, off, xrays_of

import drrkit
from drrkit import Pose

CAMERA = drrkit.CArm(drrkit.Panel(96, 96, 4.0), 750).camera(10, 5)
CALIBRATION = "JT_INTCALIB\n1200\n3\n-6\n1.5\n"
JTS = "JT_EULER_312\n  x_tran,  y_tran,  z_tran,  z_rot,  x_rot,  y_rot\n"


def test_a_sequence_goes_on_with_its_motion_across_lost_frames(phantom, device):
    # The steps grow beyond the range, and only the motion so far keeps up.
    truths = [off(1.5 * n, (z, 0, z)) for n, z in enumerate([0, 5, 14, 25, 36, 47, 58])]
    xrays = [xrays_of([CAMERA], [phantom.ct], motions=[truth])[0] for truth in truths]
    xrays[4], xrays[5] = np.zeros((96, 96)), np.random.default_rng(0).random((96, 96))
    registrar, results = drrkit.Registrar(phantom.ct, device), []
    for xray in xrays:
        results.append(
            registrar.solve(xray, CAMERA, start=results[-1] if results else (), search_mm=4, search_degrees=4)
        )
    assert [each.matched for each in results] == [True] * 4 + [False, False, True] and "blank" in results[
        4
    ].reason
    assert max(errors(results[6].bodies[0], truths[6], CAMERA)) < 1


def test_the_program_writes_a_sequences_table_and_animation(run, tmp_path, phantom):
    truths = [off(2 * n, (3 * n, 0, -2 * n)) for n in range(3)]
    drrkit.write_volume(tmp_path / "=ct.nii", phantom.ct)
    drrkit.write_camera(tmp_path / "c.json", CAMERA)
    frames = [xrays_of([CAMERA], [phantom.ct], motions=[truth])[0] for truth in truths]
    np.save(tmp_path / "run.npy", np.stack([frames[0], frames[1], 0 * frames[1], frames[2]]))
    flags = ["--xray", "run.npy", "--camera", "c.json", "--sequence", "--jts", "--device", "cpu"]
    done = run("register", "=ct.nii", *flags, "--out", "r.json")
    assert done.returncode == 0, done.stderr
    result = json.loads((tmp_path / "r.json").read_text())
    assert not result["matched"] and result["reason"].startswith("frame 2: ")
    rows = list(csv.DictReader((tmp_path / "r.poses.csv").read_text().splitlines()))
    assert [(row["frame"], row["body"], row["matched"]) for row in rows] == [
        (str(n), "'=ct.nii", m) for n, m in enumerate("1101")
    ]
    last = {name: float(text) for name, text in rows[3].items() if name != "body"}
    turn = Rotation.from_euler("ZXY", [last[f"r{axis}_degrees"] for axis in "zxy"], degrees=True).as_matrix()
    assert turn == pytest.approx(truths[2].matrix[:3, :3], abs=3e-3)
    assert [last[f"{axis}_mm"] for axis in "xyz"] == pytest.approx([6, 0, -4], abs=1)
    poses = drrkit.read_poses(tmp_path / "r.body0.jts", CAMERA)
    assert poses[2] is None and poses[3].matrix == pytest.approx(
        np.array(result["frames"][3]["bodies"][0]["motion"])
    )

    def count(picture, colour):
        return (np.array(picture.convert("RGB")) == colour).all(-1).sum()

    with Image.open(tmp_path / "r.overlay.gif") as gif:
        assert (gif.n_frames, gif.size) == (4, (480, 480)) and count(gif, (0, 230, 90)) > 1000
        gif.seek(2)
        assert count(gif, (0, 230, 90)) == 0 < count(gif, (255, 70, 40))
    corner = np.array(Image.open(tmp_path / "r.overlay.png"))[:24, :88, 0]
    assert set(np.unique(corner)) == {0, 255} and 0.1 < (corner == 255).mean() < 0.4


def test_python_writes_the_same_files(tmp_path, phantom):
    registrar, xray = drrkit.Registrar(phantom.ct, "cpu"), xrays_of([CAMERA], [phantom.ct])[0]
    results = [registrar.solve(xray, CAMERA, starts=1)] * 2
    drrkit.write_poses(tmp_path / "p.csv", results, names=["chest"])
    assert (tmp_path / "p.csv").read_text().splitlines()[2].startswith("1,chest,1,1,")
    registrar.write_animation(tmp_path / "a.gif", [xray] * 2, CAMERA, results)
    assert Image.open(tmp_path / "a.gif").n_frames == 2
    with pytest.raises(drrkit.FileError, match="camera"):
        drrkit.write_poses(tmp_path / "p.jts", results)


def test_jointtrack_has_y_up_and_looks_along_minus_z(tmp_path):
    camera = drrkit.camera_from("jointtrack", CALIBRATION, size=(101, 81))
    # 10 mm to the right and up, at half of the distance, from a principal point 3 mm right and 6 mm down.
    assert camera.project(drrkit.Point3D(10, 10, -600)) == pytest.approx((50 + 23 / 1.5, 40 - 14 / 1.5))
    assert [float(each) for each in drrkit.camera_to("jointtrack", camera).split()[1:]] == pytest.approx(
        [1200, 3, -6, 1.5]
    )
    (tmp_path / "p.jts").write_text(JTS + "1, 2, -900, 30, 20, -50\nNOT_OPTIMIZED,0,0,0,0,0,\n")
    pose, lost = drrkit.read_poses(tmp_path / "p.jts", camera)
    assert lost is None and pose.matrix[:3, 3] == pytest.approx([1, 2, -900])
    assert pose.matrix[:3, :3] == pytest.approx(
        Rotation.from_euler("ZXY", [30, 20, -50], degrees=True).as_matrix()
    )
    for text, cause in (
        (JTS.replace("312", "123"), "line 1"),
        (JTS + "1,2,3,4,5\n", "5 entries"),
        (JTS, "no pose"),
    ):
        (tmp_path / "p.jts").write_text(text)
        with pytest.raises(drrkit.FileError, match=cause):
            drrkit.read_poses(tmp_path / "p.jts", camera)


def test_the_program_fits_a_mesh_from_jointtracks_files(run, tmp_path):
    mesh, camera = shapes.implant(), drrkit.camera_from("jointtrack", CALIBRATION, size=(100, 90))
    (tmp_path / "m.obj").write_text(obj_text(mesh.vertices / 10, mesh.triangles))
    (tmp_path / "c.txt").write_text(CALIBRATION)
    (tmp_path / "r.body0.jts").write_text(JTS + "8, -5, -905, 35, 4, -3\n")
    truth = Pose.from_translation((4, -2, -900)) @ Pose.from_axis_angle((0, 0, 1), 30)
    np.save(tmp_path / "x.npy", xrays_of([camera], [], [mesh], [truth], "bone", drrkit.Physics())[0])
    flags = ["register", "m.obj=bone", "--mesh-unit", "cm", "--xray", "x.npy", "--camera", "c.txt"]
    flags += ["--start", "r.body0.jts", "--device", "cpu", "--jts", "--out"]
    assert "would replace" in run(*flags, "r.json").stderr
    done = run(*flags, "s.json", "--hold", "depth", "--prior", "rz=20", "--starts", "4")
    assert done.returncode == 0, done.stderr
    numbers = np.loadtxt(tmp_path / "s.body0.jts", delimiter=",", skiprows=2)
    assert numbers == pytest.approx([4, -2, -905, 30, 0, 0], abs=1)


@pytest.mark.parametrize("count", [4, 5, 8, 12, 14])
def test_a_straightened_pixel_comes_from_where_kornia_distorts_it(count):
    torch, calibration = pytest.importorskip("torch"), pytest.importorskip("kornia.geometry.calibration")
    numbers = [-0.3, 0.2, 0.01, -0.02, 0.1, 0.05, 0.02, 0.01, 0.01, 0.02, -0.01, 0.01, 0.02, -0.03][:count]
    K, (row, column) = np.array([[90.0, 0, 33], [0, 80, 22], [0, 0, 1]]), np.indices((48, 64))
    ideal = torch.tensor(np.stack([column, row], -1).reshape(1, -1, 2), dtype=torch.float64)
    seen = calibration.distort_points(ideal, torch.tensor(K)[None], ideal.new_tensor([numbers])).reshape(
        48, 64, 2
    )
    assert drrkit.undistort(column + 2.0 * row, K, numbers) == pytest.approx(
        (seen[..., 0].clip(0, 63) + 2 * seen[..., 1].clip(0, 47)).numpy(), abs=1e-3
    )


@pytest.mark.parametrize("form", ["opencv", "named", "autoscoper"])
def test_a_distorted_xray_is_straightened_on_reading(run, tmp_path, phantom, form):
    import drrkit.torch as dt

    camera, numbers = CAMERA.mirrored(), [3.0, 1.0, 0.05, -0.08, 0, 0, 0, 0]
    camera = drrkit.camera_from("autoscoper", drrkit.camera_to("autoscoper", camera), sdd=camera.sdd)
    poses, K = dt.camera_tensors([camera], "cpu")
    size = {"width": 96, "height": 96, "sdd": camera.sdd}
    np.save(
        tmp_path / "x.npy",
        dt.Projector(phantom.ct, **size)
        .project_rays(*dt.distorted_rays(poses[0], K.reshape(3, 3), numbers, **size))
        .squeeze()
        .numpy(),
    )
    drrkit.write_volume(tmp_path / "ct.nii", phantom.ct)
    added = (
        {"dist": [numbers]}
        if form == "opencv"
        else dict(zip(["p2", "k1", "k2", "p1"], np.roll(numbers[:4], 1), strict=True))
    )
    maya = drrkit.camera_to("autoscoper", camera) + "\nundistortion\n" + "\n".join(map(str, numbers))
    (tmp_path / "c.txt").write_text(
        maya if form == "autoscoper" else json.dumps(drrkit.camera_to("opencv", camera) | added)
    )

    def miss(*flags):
        given = ["--xray", "x.npy", "--camera", "c.txt", "--starts", "1", "--device", "cpu"]
        done = run("register", "ct.nii", *given, "--out", "r.json", *flags)
        assert done.returncode == 0, done.stderr
        return np.linalg.norm(
            np.array(json.loads((tmp_path / "r.json").read_text())["bodies"][0]["motion"])[:3, 3]
        )

    assert miss() < 1 and miss("--undistorted") > 10
    assert run(*["convert", "xray", "x.npy", "--camera", "c.txt", "--out", "y.npy"]).returncode == 0
    assert np.array_equal(
        np.load(tmp_path / "y.npy"), drrkit.read_xray(tmp_path / "x.npy", camera=tmp_path / "c.txt").image
    )
    with pytest.raises(drrkit.InvalidArgument, match="folds"):
        drrkit.undistort(np.ones((96, 96)), camera.K, [-40, 0, 0, 0])
