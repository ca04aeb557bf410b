"""`drrkit render` and `drrkit doctor`, as a user calls them."""

import json
import resource

import numpy as np
import pytest
import scenes

import drrkit

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture
def ct(tmp_path):
    """Air at z = -1500, with a block of water towards the patient's left, front and head."""
    hu = np.full((40, 30, 50), -1000)
    hu[28:36, 4:10, 36:46] = 0
    grid = drrkit.Grid.centred((50, 30, 40), (2, 2, 2), (30, 40, -1500))
    drrkit.write_volume(tmp_path / "é ct.nii.gz", drrkit.Volume(hu, grid.world_from_index))
    return "é ct.nii.gz"


@pytest.mark.parametrize(
    ("flags", "on_the_right", "mm"),
    [
        ([], True, 12),
        (["--view", "pa"], True, 12),
        (["--view", "lateral"], True, 20),
        (["--primary", "90"], False, 20),
        (["--primary", "-180", "--size", "90x70", "--quality", "exact"], False, 12),
        (["--pixel", "2", "--sdd", "1800"], True, 12),
    ],
)
def test_views_are_head_up_and_the_right_way_round(run, tmp_path, ct, device, flags, on_the_right, mm):
    done = run("render", ct, "--out", "x.npy", "--device", device, "--save-camera", "c.json", *flags)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    image = np.load(tmp_path / "x.npy")
    assert image.max() == pytest.approx(mm * 0.019288, rel=3e-3)
    row, column = (np.average(axis, weights=image) for axis in np.indices(image.shape))
    assert row < image.shape[0] / 2
    assert (column > image.shape[1] / 2) == on_the_right
    assert drrkit.read_camera(tmp_path / "c.json").project((62, 24, -1476)) == pytest.approx(
        (column, row), abs=0.3
    )


def test_the_chest_matches_its_reference(run, tmp_path, shared, device):
    reference = shared / "reference/chest_oblique_mirrored"
    chest = shared / "data/ct/chest.nii.gz"
    assert (
        run("render", chest, "--camera", f"{reference}.json", "--device", device, "--out", "x.npy").returncode
        == 0
    )
    assert scenes.error(np.load(tmp_path / "x.npy"), np.load(f"{reference}.npy")) < 1e-3


def test_auto_says_what_it_chose_and_a_miss_warns(run, tmp_path, ct):
    drrkit.write_camera(tmp_path / "c.json", scenes.camera())
    done = run("render", ct, "--camera", "c.json", "--out", "x.npy", env=NO_GPU)
    assert done.returncode == 0
    assert "using cpu" in done.stderr
    assert "misses the volume" in done.stderr
    assert not np.load(tmp_path / "x.npy").any()


def camera_text(**changes):
    camera = scenes.camera()
    fields = {
        "width": 8,
        "height": 8,
        "sdd": 1000,
        "K": camera.K,
        "world_from_camera": camera.world_from_camera,
    }
    return json.dumps(fields | changes, default=np.ndarray.tolist)


@pytest.mark.parametrize(
    ("flags", "camera", "code", "words"),
    [
        (["--camera", "none.json"], None, 1, "none.json"),
        ([], camera_text(K=np.diag([0, 1, 1])), 1, "singular"),
        ([], camera_text(world_from_camera=np.diag([0, 0, 0, 1])), 1, "singular"),
        ([], camera_text(world_from_camera=np.full((4, 4), np.nan)), 1, "NaN"),
        ([], camera_text(width=0), 1, "0x8"),
        ([], camera_text(width=100000, height=100000), 1, "100000x100000"),
        (["--size", "0"], None, 1, "0x0"),
        (["--pixel", "1e-6"], None, 1, "image size"),
        (["--primary", "nan"], None, 1, "finite"),
        (["--device", "cuda"], None, 1, "no GPU"),
        (["--device", "tpu"], None, 2, "cuda:N"),
        (["--view", "ap", "--primary", "3"], None, 2, "excludes"),
        (["--quality", "best"], None, 2, "standard"),
    ],
)
def test_bad_input_gives_one_line_and_leaves_nothing(run, tmp_path, ct, flags, camera, code, words):
    if camera:
        (tmp_path / "c.json").write_text(camera)
        flags = ["--camera", "c.json"]
    before = set(tmp_path.iterdir())
    done = run("render", ct, "--out", "x.tiff", *flags, env=NO_GPU)
    assert done.returncode == code
    assert words in done.stderr
    assert done.stderr.count("\n") == 1
    assert set(tmp_path.iterdir()) == before


def test_bad_files_are_named(run, tmp_path, ct):
    (tmp_path / "junk.nii").write_text("not a scan")
    for source, out in ("none.nii", "x.png"), ("junk.nii", "x.png"), (ct, "no/x.png"), (ct, "x.jpeg"):
        done = run("render", source, "--out", out, "--device", "cpu")
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert (out if source == ct else source) in done.stderr


@pytest.mark.parametrize("name", ["x.npy", "x.tiff", "x.png"])
def test_a_failed_write_keeps_the_old_file(run, tmp_path, ct, name):
    (tmp_path / name).write_text("old")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))  # noqa: E731
    done = run("render", ct, "--out", name, "--device", "cpu", preexec_fn=limit)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert (tmp_path / name).read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_the_cpu_path_never_even_looks_for_cuda(run, ct):
    def searched(device):
        return run("render", ct, "--out", "x.npy", "--device", device, env={"LD_DEBUG": "libs"}).stderr

    assert "libcuda.so" in searched("auto")
    assert not any(name in searched("cpu") for name in ("libcuda", "libnvrtc"))


def test_doctor_is_content_without_a_gpu_but_not_with_a_wrong_setting(run):
    done = run("doctor", env=NO_GPU)
    assert done.returncode == 0
    assert all(
        words in done.stdout for words in ("driver", "libnvrtc.so", "kernel cache", "test on cpu     passed")
    )
    done = run("doctor", env=NO_GPU | {"DRRKIT_NVRTC": "/no/such/file"})
    assert done.returncode == 1
    assert "PROBLEM: /no/such/file" in done.stdout


@pytest.mark.gpu
def test_doctor_launches_on_the_gpu(run):
    done = run("doctor")
    assert done.returncode == 0
    assert "PCI 0000" in done.stdout
    assert "test on cuda:0  passed" in done.stdout


def test_the_phantom_is_written_with_its_labels_and_landmarks(run, tmp_path):
    assert run("phantom", "--out", "p", "--spacing", 8).returncode == 0
    phantom = drrkit.make_phantom(8)
    np.testing.assert_array_equal(drrkit.read_volume(tmp_path / "p/ct.nii.gz").voxels, phantom.ct.voxels)
    assert f"{phantom.label_names.index('heart')},heart\n" in (tmp_path / "p/labels.csv").read_text()
    assert "carina" in (tmp_path / "p/landmarks.csv").read_text()
