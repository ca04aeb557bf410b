"""Jobs whose inputs are large, oddly named, replaced, or seen from within."""

import json
import os
import shutil
import struct
import warnings
import zlib

import numpy as np
import pytest
from scenes import obj_text

import drrkit
import drrkit.torch
import jobs


def test_a_table_of_120000_matrices(tmp_path):
    pose = drrkit.CArm().camera(33, 12).world_from_camera[:3].ravel()
    row = ",".join(f"{value:.18e}" for value in pose) + "\n"
    (tmp_path / "poses.csv").write_text(row * 120_000)
    assert len(drrkit.Job("volumes: a.nii\nposes: poses.csv", tmp_path)) == 120_000
    os.truncate(tmp_path / "poses.csv", 257 << 20)
    with pytest.raises(drrkit.FileError, match=r"limit .* 256"):
        drrkit.Job("volumes: a.nii\nposes: poses.csv", tmp_path)


def test_100000_landmarks_are_written_and_resumed(inputs):
    names = [f"point {n}" for n in range(100_000)]
    (inputs / "many.csv").write_text(
        "name,x,y,z\n" + "".join(f"{name},{n % 50},2,3\n" for n, name in enumerate(names))
    )
    job = jobs.SMALLEST | {"volumes": [{"ct": "a.nii", "landmarks": "many.csv"}], "views": 1}
    job = drrkit.read_job(jobs.save(inputs, job | {"targets": {"landmarks": names}}))
    assert [drrkit.run_batch(job, inputs / "out", device="cpu").written for _ in range(2)] == [1, 0]
    (line,) = jobs.manifest(inputs / "out")
    last = line["landmarks"][names[-1]]
    assert list(line["landmarks"]) == names
    assert (last["column"], last["row"]) == pytest.approx(jobs.camera_of(line).project((49, 2, 3)), abs=1e-3)


def test_names_that_are_not_utf8_are_told_apart(inputs):
    for byte in b"\xe4\xf6":
        shutil.copy(inputs / "a.nii", inputs / os.fsdecode(b"m" + bytes([byte]) + b".nii"))
    (inputs / os.fsdecode(b"m\xfc.nii")).write_text("not a scan")
    job = drrkit.Job(json.dumps(jobs.SMALLEST | {"volumes": "m*.nii", "views": 1}), inputs)
    assert job.volume_names == ["m\\xe4.nii", "m\\xf6.nii", "m\\xfc.nii"]
    assert drrkit.run_batch(job, inputs / "out", device="cpu").failures[0][0] == "m\\xfc.nii"
    assert [line["volume"] for line in jobs.manifest(inputs / "out")] == job.volume_names[:2]


ODD = "x\x1b[31m\ny"


@pytest.mark.parametrize(
    ("job", "out"),
    [
        ({"volumes": ODD + ".nii", "detector": {"width": 8, "pixel": 0.001}}, "out"),
        ({"volumes": ODD + ".nii", "views": 1, "camera": {"shift": 5000}}, "out"),
        ({"volumes": ODD + ".nii", "camera": {"aim": ODD}}, "out"),
        ({"tools": [{"mesh": "wire", "material": ODD}]}, "out"),
        ({"physics": {"kvp": 80, "filters": ODD}}, "out"),
        ({}, ODD),
    ],
)
def test_users_text_cannot_garble_the_terminal(run, inputs, job, out):
    shutil.copy(inputs / "a.nii", inputs / f"{ODD}.nii")
    done = run("batch", jobs.save(inputs, jobs.SMALLEST | job), "--out", out, "--dry-run", "--device", "cpu")
    assert "[31m" in done.stderr
    assert all(line.startswith("drrkit: ") and line.isprintable() for line in done.stderr[:-1].split("\n"))


def test_a_line_has_the_hash_of_its_ct(inputs):
    drrkit.run_batch(jobs.save(inputs, jobs.SMALLEST | {"views": 1}), inputs / "out", device="cpu")
    ct = drrkit.read_volume(inputs / "a.nii")
    placement = np.round(1000 * ct.world_from_index.T) + 0.0
    crc = zlib.crc32(ct.voxels.tobytes() + struct.pack("3i", *ct.grid.size) + placement.tobytes())
    assert jobs.manifest(inputs / "out")[0]["hashes"] == {"ct": f"{crc:08x}"}


@pytest.mark.parametrize("resume", [drrkit.run_batch, drrkit.dry_run])
@pytest.mark.parametrize("changed", ["labels", "landmarks"])
def test_replaced_labels_and_landmarks_are_noticed(inputs, resume, changed):
    job = jobs.save(inputs, jobs.RICH | {"views": 2})
    drrkit.run_batch(job, inputs / "out", shard=(0, 6), device="cpu")
    if changed == "labels":
        shutil.copy(inputs / "labels/c.nii", inputs / "labels/a.nii")
    else:
        marks = drrkit.read_landmarks(inputs / "marks.csv")
        drrkit.write_landmarks(inputs / "marks.csv", [drrkit.Landmark(m.name, (1, 2, 3)) for m in marks])
    with pytest.warns(drrkit.FileWarning, match=rf"a\.nii has changed \({changed}\)"):
        assert resume(job, inputs / "out", device="cpu").complete


def test_every_route_warns_of_a_detector_within_the_anatomy(run, inputs):
    ct = drrkit.read_volume(inputs / "a.nii")
    clear, cutting = (drrkit.CArm(drrkit.Panel(32, 32, 12), sod).view("ap") for sod in (750, 1000))
    xray = drrkit.render(ct, clear, "cpu")
    job = jobs.save(inputs, jobs.SMALLEST | {"camera": {"sod": 1000}})
    towards_detector = [drrkit.Pose.from_translation(250 * clear.world_from_camera[:3, 2])]
    for call in (
        lambda: drrkit.render(ct, [clear, cutting, cutting], "cpu"),
        lambda: drrkit.Simulator(ct, device="cpu").render(cutting),
        lambda: drrkit.Simulator(ct, device="cpu").render(clear, motions=towards_detector),
        lambda: drrkit.register(ct, xray, cutting, "cpu", starts=1),
        lambda: drrkit.dry_run(job, inputs / "out", device="cpu"),
        lambda: list(drrkit.torch.TrainingPairs(job, 2, "cpu")),
    ):
        with pytest.warns(UserWarning, match="the detector, 1020 mm .* lies within the anatomy") as caught:
            call()
        assert len(caught) == 1

    drrkit.write_camera(inputs / "c.json", cutting)
    drrkit.write_image(inputs / "x.npy", xray)
    for command in (
        "render a.nii --camera c.json --out y.npy",
        "register a.nii --xray x.npy --camera c.json --starts 1 --out r.json",
        "batch job.json --out out",
    ):
        done = run(*command.split(), "--device", "cpu")
        assert (done.returncode, done.stderr.count("lies within the anatomy")) == (0, 1)


@pytest.mark.parametrize("name", ["chest", "abdomen_3mm"])
def test_a_detector_all_round_a_real_ct_is_quiet_until_it_cuts_the_patient(shared, name):
    ct = drrkit.read_volume(shared / f"data/ct/{name}.nii.gz")
    projector = drrkit.Projector(ct, "cpu", "exact")

    def cameras(clearance):
        arm = drrkit.CArm(drrkit.Panel(8, 8, 50), 1020 - clearance, ct.centre)
        return [arm.camera(primary, 0) for primary in range(0, 360, 15)]

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        projector.render(cameras(230))
    for camera in cameras(50):
        with pytest.warns(UserWarning, match="within the anatomy"):
            projector.render(camera)


def test_a_mesh_in_metres_is_warned_of_until_its_unit_is_given(inputs):
    mesh = drrkit.make_sphere(0.06)
    (inputs / "ball.obj").write_text(obj_text(mesh.vertices, mesh.triangles))

    def longest_chord(**keys):
        tool = {"mesh": "ball.obj", "shift": 0, **keys}
        job = jobs.SMALLEST | {"tools": [tool], "targets": {"structures": ["ball"], "lengths": True}}
        return next(iter(drrkit.torch.TrainingPairs(jobs.save(inputs, job), 1, "cpu"))).lengths.max().item()

    with pytest.warns(drrkit.FileWarning, match="ball.obj.*mesh_unit"):
        assert longest_chord() < 0.13
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert longest_chord(mesh_unit="m") == pytest.approx(120, rel=0.02)
