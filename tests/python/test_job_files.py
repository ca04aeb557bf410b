"""What a job file says, and what it must not get away with."""

import json
import re
import shutil

import numpy as np
import pytest
from conftest import ROOT
from PIL import Image

import drrkit
import jobs

CLEAN = (
    "volumes:\n  - ct: a.nii\nviews: 6\nseed: 7\ndetector: {width: 24, height: 20, pixel: 12.5, sdd: 1020}\n"
)


def written(folder, job, name="out"):
    summary = drrkit.run_batch(
        drrkit.Job(json.dumps(jobs.SMALLEST | job), folder), folder / name, device="cpu"
    )
    assert summary.complete, summary.failures
    return jobs.manifest(folder / name)


def test_the_smallest_job_renders_views_about_ap_as_render_does(inputs):
    ct = drrkit.read_volume(inputs / "a.nii")
    lines = written(inputs, {"views": 40})
    assert [line["id"] for line in lines] == list(range(40))
    for line in lines:
        camera = jobs.camera_of(line)
        assert (
            camera.world_from_camera[1, 2] > 0.8
            and camera.project((50, 0, 0))[0] > camera.project((0, 0, 0))[0]
        )
        np.testing.assert_array_equal(
            Image.open(inputs / "out" / line["image"]), drrkit.render(ct, camera, "cpu")
        )
    assert len({json.dumps(line["camera"]) for line in lines}) == 40


def test_draws_fill_their_ranges(inputs):
    camera = {"primary": [10, 50], "secondary": -5, "sod": [600, 800], "aim": {"x": [0, 20], "y": 3, "z": 4}}
    lines = written(
        inputs, {"views": 300, "camera": camera, "physics": {"kvp": [60, 62], "photons": [10, 1000]}}
    )
    primary = [line["arm"]["primary"] for line in lines]
    np.testing.assert_allclose(np.quantile(primary, [0, 0.5, 1]), [10, 30, 50], atol=3)
    assert {line["physics"]["kvp"] for line in lines} == {60, 61, 62}
    assert 70 < np.median([line["physics"]["photons"] for line in lines]) < 140
    for line in lines:
        arm, (a, b) = line["arm"], np.radians([line["arm"]["primary"], -5])
        to_detector = np.array([np.sin(a) * np.cos(b), -np.cos(a) * np.cos(b), np.sin(b)])
        np.testing.assert_allclose(
            jobs.camera_of(line).world_from_camera[:3, 3], arm["isocentre"] - arm["sod"] * to_detector
        )
        assert 0 <= arm["isocentre"][0] <= 20 and arm["isocentre"][1:] == [3, 4] and 600 <= arm["sod"] <= 800


def test_views_that_miss_are_drawn_again(inputs):
    for line in written(inputs, {"views": 30, "camera": {"shift": [-900, 900]}}):
        assert (np.array(Image.open(inputs / "out" / line["image"])) > 0.1).mean() > 0.08
    job = drrkit.Job(json.dumps(jobs.SMALLEST | {"camera": {"shift": 5000}}), inputs)
    assert "saw enough of its anatomy" in drrkit.run_batch(job, inputs / "far", device="cpu").failures[0][1]


def test_an_orbit_steps_evenly(inputs):
    for name, last, step in (("whole", 360, 60), ("part", -50, -10)):
        lines = written(inputs, {"orbit": {"primary": [0, last]}}, name)
        assert [line["arm"]["primary"] for line in lines] == pytest.approx(step * np.arange(6))


@pytest.mark.parametrize(
    "table",
    [
        "primary,secondary,sod\n10.5,-5,700\n-20,0.25,650\n",
        "\ufeffMy poses\r\n\r\nSOD [cm];Primary Angle;Secondary Angle\r\n70;10,5;-5\r\n;;\r\n65;-20;0,25\r\n",
    ],
)
def test_a_table_of_angles(inputs, table):
    (inputs / "poses.csv").write_text(table)
    lines = written(inputs, {"views": None, "poses": "poses.csv"})
    assert [[line["arm"][key] for key in ("primary", "secondary", "sod")] for line in lines] == [
        [10.5, -5, 700],
        [-20, 0.25, 650],
    ]


def test_a_table_of_matrices(inputs):
    pose = drrkit.CArm().camera(33, 12).world_from_camera
    np.savetxt(inputs / "poses.csv", [pose.ravel()])
    np.testing.assert_allclose(
        written(inputs, {"views": None, "poses": "poses.csv"})[0]["camera"]["world_from_camera"],
        pose,
        atol=1e-12,
    )


@pytest.mark.parametrize(("view", "sign"), [(None, 1), (None, -1), ("ap", 1)])
def test_intrinsics_in_a_table_of_angles_do_not_mirror_it(inputs, view, sign):
    (inputs / "poses.csv").write_text(f"primary,secondary,fx,fy,cx,cy\n0,0,{sign * 75},60,9,8\n")
    line = written(inputs, {"views": None, "poses": "poses.csv", "camera": {"view": view}})[0]
    left_and_up = np.add(line["arm"]["isocentre"], (50, 0, 25))
    assert jobs.camera_of(line).project(left_and_up) == pytest.approx((9 + 75 * 50 / 750, 8 - 60 * 25 / 750))


def test_a_table_may_be_in_inches_and_its_sdd_counts(inputs):
    (inputs / "poses.csv").write_text("primary in deg,sdd (in)\n10,50\n")
    line = written(inputs, {"views": None, "poses": "poses.csv", "camera": {"sod": 1100}})[0]
    assert (line["arm"]["primary"], line["camera"]["sdd"]) == pytest.approx((10, 1270))


IDENTITY = "1,0,0,0,0,1,0,0,0,0,1,0\n"


@pytest.mark.parametrize(
    ("table", "camera", "cause"),
    [
        (
            "primary,sod\n0,700\n\n5,1100\n",
            {},
            r"poses\.csv: line 4: sod reaches 1100 mm.*detector.sdd at 1020",
        ),
        ("primary,sdd\n0,900\n5,700\n", {"sod": [600, 800]}, r"poses\.csv: line 3: camera.sod reaches 800"),
        ("sod,sdd\n700,900\n950,900\n", {}, r"poses\.csv: line 3: sod reaches 950"),
        ("fx,fy,cx,cy\n1e-300,1e-300,0,0\n", {}, r"poses\.csv: line 2: K"),
        (IDENTITY, {"roll": 90}, "camera.roll has no meaning beside a table of matrices"),
        (IDENTITY, {"shift": 10}, "camera.shift has no meaning"),
    ],
)
def test_a_table_that_does_not_fit_its_job_is_refused_at_once(tmp_path, table, camera, cause):
    (tmp_path / "poses.csv").write_text(table)
    job = jobs.SMALLEST | {"views": None, "poses": "poses.csv", "camera": camera}
    with pytest.raises(drrkit.FileError, match=cause):
        drrkit.read_job(jobs.save(tmp_path, job))


def test_a_deep_pattern_follows_links_and_ends_in_a_circle(tmp_path):
    for name in ("scans/ct.nii", "disk/b/1/ct.nii", "disk/ct.nii"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "scans/more").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/b/back").symlink_to(tmp_path / "scans")
    job = drrkit.Job("volumes: [scans/**/ct.nii]\nviews: 1\n", tmp_path)
    assert job.volume_names == ["scans/ct.nii", "scans/more/b/1/ct.nii", "scans/more/ct.nii"]


OWN_LANDMARKS = {
    "volumes": [{"ct": "?.nii", "labels": "labels/?.nii", "label_names": "names.csv", "landmarks": "?.csv"}],
    "views": 1,
}


def write_landmarks(folder, **names):
    for volume, marks in names.items():
        (folder / f"{volume}.csv").write_text("name,x,y,z\n" + "".join(f"{mark},1,2,3\n" for mark in marks))


def test_a_landmark_that_a_file_lacks_is_not_a_structures_centre(inputs):
    write_landmarks(inputs, a=["heart", "tip"], b=["tip"], c=["tip"])
    hearts = {line["volume"]: line["landmarks"]["heart"] for line in written(inputs, OWN_LANDMARKS)}
    assert hearts["a.nii"]["in_view"]
    assert hearts["b.nii"] == {"column": None, "row": None, "in_view": False}


def test_mending_a_landmark_file_never_strands_a_data_set(inputs):
    write_landmarks(inputs, a=["tip"], b=[], c=["tip"])
    with pytest.raises(drrkit.FileError, match=r"b\.csv.*mend it first"):
        drrkit.read_job(jobs.save(inputs, jobs.SMALLEST | OWN_LANDMARKS))
    listed = jobs.SMALLEST | OWN_LANDMARKS | {"targets": {"landmarks": ["tip", "heart"]}}
    with pytest.raises(drrkit.FileError, match=r"'heart' is a landmark or a structure.*b\.csv"):
        drrkit.read_job(jobs.save(inputs, listed))

    job = jobs.save(inputs, listed | {"targets": {"landmarks": ["tip"]}})
    assert drrkit.run_batch(job, inputs / "out", device="cpu").skipped == 1
    write_landmarks(inputs, b=["base", "tip"])
    summary = drrkit.run_batch(job, inputs / "out", device="cpu")
    assert (summary.found, summary.written) == (2, 1)


def test_targets_belong_to_their_images(inputs):
    job = jobs.RICH | {"materials": {"heart": "iodine@0.1"}, "camera": {"aim": "heart"}}
    job["targets"] = job["targets"] | {"landmarks": ["screw", "heart"], "shares": True}
    lines = written(inputs, job | {"output": {"images": "npy"}})
    assert [line["volume"] for line in lines] == [f"{name}.nii" for name in "aaaaaaaaaabbbcccbbbcccbbbcccbc"]
    assert 8 < sum(line["world_from_tool"]["screw"] is not None for line in lines) < 28
    for line in lines:
        lengths, shares = (np.load(inputs / "out" / line[key]) for key in ("lengths", "shares"))
        masks = {name: np.array(Image.open(inputs / "out" / path)) for name, path in line["masks"].items()}
        assert list(masks) == ["heart", "lungs", "screw"] and masks["heart"][10, 12] == 255
        np.testing.assert_array_equal(masks["lungs"] > 0, lengths[1] > 4)
        assert np.all(shares[0][lengths[0] > 10] / lengths[0][lengths[0] > 10] > 0.025)
        heart, tip = line["landmarks"]["heart"], line["landmarks"]["screw"]
        assert (heart["column"], heart["row"]) == pytest.approx((11.5, 9.5), abs=1e-3)
        if pose := line["world_from_tool"]["screw"]:
            assert (tip["column"], tip["row"]) == pytest.approx(
                jobs.camera_of(line).project(np.array(pose)[:3, 3]), abs=1e-3
            )
        else:
            assert not masks["screw"].any() and not tip["in_view"]


def test_a_png_is_on_a_fixed_scale(inputs):
    exact, png = written(inputs, {})[0], written(inputs, {"output": {"images": "png"}}, "png")[0]
    black, white = png["png_range"]
    values = black + np.array(Image.open(inputs / "png" / png["image"])) / 65535 * (white - black)
    np.testing.assert_allclose(values, Image.open(inputs / "out" / exact["image"]), atol=0.51 * 16 / 65535)
    np.testing.assert_allclose(drrkit.read_xray(inputs / "png" / png["image"]).image, values, atol=1e-6)


def test_a_png_of_counts_is_read_on_its_own_scale(inputs):
    job = {"views": 1, "physics": {"photons": 1e6, "signal": "counts"}}
    exact = written(inputs, job)[0]
    png = written(inputs, job | {"output": {"images": "png", "png_range": [-1e5, 2e6]}}, "png")[0]
    with pytest.warns(drrkit.FileWarning, match="bone has low values"):
        found = drrkit.read_xray(inputs / "png" / png["image"]).image
    assert np.ptp(found + np.log(Image.open(inputs / "out" / exact["image"]))) < 0.02


def test_a_samples_line_serves_as_a_camera_file(inputs):
    line = written(inputs, {"views": 1})[0]
    camera = drrkit.read_camera(jobs.save(inputs, line, "line.json"))
    np.testing.assert_array_equal(camera.projection_matrix, jobs.camera_of(line).projection_matrix)


@pytest.mark.parametrize("detector", [{"pixel": 0.012}, {"sdd": 1.02}, {"pixel": 1.2, "sdd": 102}])
def test_lengths_in_another_unit_are_doubted(inputs, detector):
    with pytest.warns(drrkit.FileWarning, match="pixel and sdd are in millimetres"):
        written(inputs, {"views": 1, "detector": jobs.SMALLEST["detector"] | detector})


def test_a_job_that_wrote_nothing_says_how_to_mend_it(run, inputs):
    def complaint(volume, structure):
        job = jobs.SMALLEST | {"volumes": [volume], "targets": {"structures": [structure]}}
        return run("batch", jobs.save(inputs, job), "--out", "out", "--device", "cpu").stderr

    unnamed = {"ct": "a.nii", "labels": "labels/a.nii"}
    named = unnamed | {"label_names": "names.csv"}
    assert "give a table of label names" in complaint(unnamed, "heart")
    assert "so delete out/drrkit-job.json" in complaint(named, "heart")
    (inputs / "out/drrkit-job.json").unlink()
    assert re.search(r"called 'Heart'; there are \d+: heart", complaint(named, "Heart"))
    (inputs / "out/drrkit-job.json").unlink()
    assert "a key beside ct" in complaint(named | {"ct": "labels/a.nii"}, "heart")


def test_no_name_leads_out_of_the_folder_or_breaks_the_manifest(inputs):
    name = '../../x"\n/y'
    before = set(inputs.rglob("*"))
    lines = written(inputs, jobs.RICH | {"views": 1, "targets": {"structures": [{name: "heart"}]}})
    assert all(
        (inputs / "out" / line["masks"][name]).resolve().is_relative_to(inputs / "out") for line in lines
    )
    assert all(path.is_relative_to(inputs / "out") for path in set(inputs.rglob("*")) - before)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        "# My job\n" + CLEAN.replace("views", "Views").replace("sdd: 1020", "SDD: 1020.0"),
        json.dumps(jobs.SMALLEST | {"detector": {"sdd": 1020, "pixel": 12.5, "width": 24, "height": 20}}),
    ],
)
def test_spelling_does_not_change_a_job(tmp_path, text):
    (tmp_path / "job.yaml").write_text(text)
    assert drrkit.read_job(tmp_path / "job.yaml").fingerprint == drrkit.Job(CLEAN).fingerprint


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("seed", "sead"), "line 4: unknown key 'sead'; did you mean 'seed'"),
        (CLEAN.replace("width", "size"), "give width and height"),
        (CLEAN + "kvp: 80\n", "line 6.*belongs under physics"),
        (CLEAN.replace("12.5", "12,5"), "decimal comma"),
        (CLEAN + "views: 7\n", "line 6: views stands twice"),
        (CLEAN.replace("views: 6\n", ""), "views is missing"),
        (CLEAN.replace("views: 6", "views: -1"), "whole number"),
        (CLEAN.replace("a.nii", "none/*.nii"), "no file matches"),
        ("My job\n" + CLEAN, "start it with #"),
        (CLEAN + "physics: {kvp: [120, 80]}\n", "lower end first"),
        (CLEAN + "physics: {kvp: 80, filters: [Unobtanium: 1]}\n", "line 6.*Unobtanium"),
        (CLEAN + "targets: {structures: [heart]}\n", "a.nii has no labels"),
        (CLEAN + "version: 2\n", "upgrade"),
    ],
)
def test_a_bad_job_names_its_line_and_cause(tmp_path, text, cause):
    (tmp_path / "job.yaml").write_text(text)
    with pytest.raises(drrkit.FileError, match=cause):
        drrkit.read_job(tmp_path / "job.yaml")


def test_format_version_1_keeps_its_fingerprint_and_its_draws(inputs):
    """Stored data sets and checkpoints resume only while these stay as they are."""
    assert drrkit.Job(json.dumps(jobs.RICH), inputs).fingerprint == "18f348855e691725"
    line = written(inputs, jobs.RICH)[13]
    assert (line["volume"], line["view"], line["image"]) == ("c.nii", 0, "samples/000000/000000013.tiff")
    drawn = (
        line["arm"]["primary"],
        line["arm"]["isocentre"][1],
        line["physics"]["kvp"],
        line["physics"]["photons"],
    )
    assert drawn == pytest.approx((208.4209468794905, -2.980002716025645, 72, 20813.638074327962), rel=1e-12)


def test_the_example_jobs_pass_a_dry_run(run, tmp_path):
    assert run("phantom", "--out", ".", "--spacing", 6).returncode == 0
    (tmp_path / "scans").mkdir()
    shutil.copy(tmp_path / "ct.nii.gz", tmp_path / "scans")
    for path in sorted((ROOT / "data/jobs").glob("*.yaml")):
        done = run("batch", shutil.copy(path, tmp_path), "--out", path.stem, "--dry-run", "--device", "cpu")
        assert done.returncode == 0, done.stderr
        assert [each.name for each in (tmp_path / path.stem).iterdir()] == ["contact-sheet.png"]
    sheet = np.array(Image.open(tmp_path / "phantom/contact-sheet.png")).astype(int)
    assert sheet.shape == (1024, 1024, 3) and 0.01 < (np.ptp(sheet, axis=2) > 50).mean() < 0.1
