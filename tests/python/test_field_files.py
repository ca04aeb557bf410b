"""Displacement fields in files and in the program, against SimpleITK."""

import json

import numpy as np
import pytest
from fields import covering, waves
from scenes import error

import drrkit

sitk = pytest.importorskip("SimpleITK")
nibabel = pytest.importorskip("nibabel")

TURN = drrkit.Pose.from_axis_angle((1, 2, 3), 25)


@pytest.fixture(scope="module")
def field():
    return waves(drrkit.Grid.centred((11, 9, 10), (22, 25, 19), (5, -10, 0)).moved(TURN), 12)


def as_itk(field):
    image = sitk.GetImageFromArray(np.moveaxis(field.displacement, 0, -1).astype(float), isVector=True)
    image.SetSpacing(tuple(field.grid.spacing))
    image.SetOrigin(field.world_from_field[:3, 3])
    image.SetDirection((field.world_from_field[:3, :3] / np.asarray(field.grid.spacing)).ravel())
    return image


def assert_same(read, field):
    np.testing.assert_allclose(read.displacement, field.displacement, atol=1e-5)
    np.testing.assert_allclose(read.world_from_field, field.world_from_field, atol=1e-4)


@pytest.mark.parametrize("ending", ["nii.gz", "nrrd", "mha"])
def test_itks_files_are_read(tmp_path, field, ending):
    sitk.WriteImage(as_itk(field), tmp_path / f"u.{ending}")
    assert_same(drrkit.read_field(tmp_path / f"u.{ending}"), field)


def test_itk_reads_ours_and_a_displacement_intent_as_we_do(tmp_path, field):
    drrkit.write_field(tmp_path / "u.nii", field)
    image = nibabel.load(tmp_path / "u.nii")
    image.header.set_intent(1006)
    nibabel.save(
        nibabel.Nifti1Image(image.get_fdata() * (-1, -1, 1), None, image.header), tmp_path / "ras.nii"
    )
    for name in "u.nii", "ras.nii":
        theirs = sitk.ReadImage(tmp_path / name)
        np.testing.assert_allclose(
            sitk.GetArrayFromImage(theirs), np.moveaxis(field.displacement, 0, -1), atol=1e-5
        )
        np.testing.assert_allclose(theirs.GetDirection(), as_itk(field).GetDirection(), atol=1e-5)
        assert_same(drrkit.read_field(tmp_path / name), field)


def test_an_nrrds_vectors_are_in_its_space_and_measurement_frame(tmp_path):
    header = (
        "NRRD0005\ntype: float\ndimension: 4\nspace: right-anterior-superior\nsizes: 3 2 2 2\n"
        "encoding: ascii\nspace origin: (0,0,0)\n"
        "space directions: none (1,0,0) (0,1,0) (0,0,1)\nkinds: vector domain domain domain\n"
    )
    for frame, lps in ("", (-1, -2, 3)), ("measurement frame: (0,1,0) (0,0,1) (1,0,0)\n", (-3, -1, 2)):
        (tmp_path / "u.nrrd").write_text(f"{header}{frame}\n" + "1 2 3 " * 8)
        assert tuple(drrkit.read_field(tmp_path / "u.nrrd").displacement[:, 1, 0, 1]) == lps


def test_what_is_no_field_is_refused_with_its_cause(tmp_path):
    nibabel.save(nibabel.Nifti1Image(np.zeros((4, 4, 4, 3), "f"), np.eye(4)), tmp_path / "fsl.nii")
    nibabel.save(nibabel.Nifti1Image(np.zeros((4, 4, 4), "f"), np.eye(4)), tmp_path / "ct.nii")
    (tmp_path / "warp.h5").write_text("x")
    for name, cause in (
        ("fsl.nii", "in which frame"),
        ("ct.nii", "1 value in each"),
        ("warp.h5", "transform file"),
    ):
        with pytest.raises(drrkit.FileError, match=cause):
            drrkit.read_field(tmp_path / name)


def test_the_program_deforms_as_itk_resamples(run, inputs, field):
    drrkit.write_field(inputs / "u.nii.gz", field)
    transform = sitk.DisplacementFieldTransform(as_itk(field))
    for kind, name, how, outside in (
        ("volume", "a", sitk.sitkLinear, -1000),
        ("labels", "labels/a", sitk.sitkNearestNeighbor, 0),
    ):
        done = run("convert", kind, f"{name}.nii", "--deform", "u.nii.gz", "--out", "moved.nii")
        assert done.returncode == 0, done.stderr
        original = sitk.ReadImage(inputs / f"{name}.nii", sitk.sitkFloat32)
        theirs = sitk.GetArrayFromImage(sitk.Resample(original, transform, how, outside))
        ours = sitk.GetArrayFromImage(sitk.ReadImage(inputs / "moved.nii"))
        assert (
            (np.abs(ours - theirs) > 0.05).mean() < 1e-4 < (ours != sitk.GetArrayFromImage(original)).mean()
        )
    assert transform.TransformPoint(tuple(field.deform((10, 20, -30)))) == pytest.approx(
        (10, 20, -30), abs=1e-4
    )


def test_labels_that_overlap_are_each_deformed(field):
    grid = drrkit.Grid.centred((20, 20, 20), (5, 5, 5))
    both = [drrkit.Structure(n + 1, name, np.uint64([[1000 * n, 4000]])) for n, name in enumerate("ab")]
    moved = field.deform(drrkit.Labels(grid, both))
    for each in both:
        assert np.array_equal(
            moved.mask(each.name), field.deform(drrkit.Labels(grid, [each])).mask(each.name)
        )
    assert (moved.mask("a") & moved.mask("b")).any()


def test_render_takes_a_field(run, inputs):
    ct = drrkit.read_volume(inputs / "a.nii")
    field = waves(covering(ct, 20), 15)
    drrkit.write_field(inputs / "u.nii.gz", field)
    common = "render", "a.nii", "--size", 32, "--pixel", 12, "--out", "x.npy", "--deform", "u.nii.gz"
    done = run(*common, "--save-camera", "c.json", "--landmarks", "marks.csv")
    assert done.returncode == 0 and "warning" not in done.stderr, done.stderr
    camera = drrkit.read_camera(inputs / "c.json")
    assert error(np.load(inputs / "x.npy"), drrkit.render(ct, camera, displacement=field)) < 1e-4
    written = json.loads((inputs / "x.landmarks.json").read_text())["landmarks"][0]
    moved = field.deform(drrkit.read_landmarks(inputs / "marks.csv")[0].position)
    assert (written["column"], written["row"]) == pytest.approx(tuple(camera.project(moved)), abs=1e-3)
    drrkit.write_field(inputs / "u.nii.gz", waves(covering(ct, 20), 60))
    assert "it folds" in run(*common).stderr
