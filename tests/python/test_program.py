"""`drrkit render` and `drrkit doctor`, as a user calls them."""

import json
import resource
import subprocess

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
        (["--view", "ap", "--primary", "-90"], True, 20),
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


def test_distances_that_grow_with_the_volume_are_told(run, tmp_path):
    tall = drrkit.Volume(np.full((9, 4, 4), -1000), np.diag([100, 100, 100, 1]))
    drrkit.write_volume(tmp_path / "tall.nii", tall)
    flags = "render", "tall.nii", "--size=8", "--out=x.npy", "--device=cpu", "--save-camera=c.json"
    told = run(*flags).stderr
    assert f"--sdd {drrkit.read_camera(tmp_path / 'c.json').sdd:g} " in told and "in place of 1020" in told
    assert run(*flags, "--sdd", "2000").stderr == ""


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
        (["--camera", "c.json", "--primary", "3"], None, 2, "excludes"),
        (["--camera", "manifest.jsonl"], None, 1, "save one line"),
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


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["ct.nii.gz", "labels.nii.gz", "labels.csv", "landmarks.csv"])
def test_the_phantom_replaces_other_files_only_by_force(run, tmp_path, ct, name):
    command = ("phantom", "--out", "p", "--spacing", 9.7)
    assert [run(*command).returncode for _ in range(2)] == [0, 0]
    phantom = files_in(tmp_path / "p")
    own = (tmp_path / ct).read_bytes() if name.endswith(".gz") else b"name,x,y,z\nmine,1,2,3\n"
    for path in (tmp_path / "p").iterdir():
        path.unlink()
    (tmp_path / "p" / name).write_bytes(own)
    done = run(*command)
    assert done.returncode == 1 and name in done.stderr and "--force" in done.stderr
    assert files_in(tmp_path / "p") == {name: own}
    assert run(*command, "--force").returncode == 0
    assert files_in(tmp_path / "p") == phantom


@pytest.mark.parametrize(
    "command",
    [
        "render ct.nii --landmarks x.landmarks.json --out x.png",
        "render ct.nii --out x.png --save-camera ./ct.nii",
        "render ct.npy --spacing 2 2 2 --out link.npy",
        "register ct.nii --xray x.npy --camera c.json --out c.json",
        "register ct.nii --xray r.overlay.png --camera c.json --out r.json",
        "register ct.nii --xray x.npy --camera c.json --landmarks x.landmarks.json --pixels p.csv"
        " --out x.landmarks.json",
        "register ct.nii --xray r.body0.tfm --camera c.json --out r.json",
        "convert volume ct.nii --out ct.nii",
        "convert xray r.overlay.png --out r.overlay.png",
        "convert camera c.json --volume ct.nii --out ct.nii",
        "convert landmarks marks.csv --out marks.csv",
    ],
)
def test_no_command_replaces_its_input(run, tmp_path, ct, command):
    volume = drrkit.read_volume(tmp_path / ct)
    camera = drrkit.CArm(drrkit.Panel(32, 32, 5), isocentre=volume.centre).view("ap")
    drrkit.write_volume(tmp_path / "ct.nii", volume)
    drrkit.write_camera(tmp_path / "c.json", camera)
    np.save(tmp_path / "ct.npy", volume.voxels)
    (tmp_path / "link.npy").symlink_to("ct.npy")
    for name in ("x.npy", "r.overlay.png"):
        drrkit.write_image(tmp_path / name, drrkit.render(volume, camera, "cpu"))
    (tmp_path / "r.body0.tfm").symlink_to("x.npy")
    points = {"a": (62, 24, -1476), "b": (0, 24, -1476), "c": (62, 60, -1476), "d": (62, 24, -1520)}
    marks = [{"label": name, "position": point} for name, point in points.items()]
    (tmp_path / "x.landmarks.json").write_text(json.dumps({"markups": [{"controlPoints": marks}]}))
    (tmp_path / "marks.csv").write_text("name,x,y,z,note\na,1,2,3,mine\n")
    pixels = ["{},{},{}\n".format(name, *camera.project(point)) for name, point in points.items()]
    (tmp_path / "p.csv").write_text("name,column,row\n" + "".join(pixels))
    before = files_in(tmp_path)
    done = run(*command.split(), env=NO_GPU)
    assert done.returncode == 2 and "would replace the input" in done.stderr
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("mode", [0o400, 0o600, 0o664])
def test_a_file_that_is_replaced_keeps_its_permissions(run, tmp_path, ct, mode):
    (tmp_path / "copy.nii").touch()
    (tmp_path / "copy.nii").chmod(mode)
    assert run("convert", "volume", ct, "--out", "copy.nii").returncode == 0
    status = (tmp_path / "copy.nii").stat()
    assert status.st_size > 0 and status.st_mode & 0o777 == mode


@pytest.mark.parametrize("command", [["convert", "camera"], ["info"]])
def test_a_full_standard_output_is_an_error(program, tmp_path, command):
    drrkit.write_camera(tmp_path / "c.json", scenes.camera())
    with open("/dev/full", "w") as full:
        done = subprocess.run([program, *command, tmp_path / "c.json"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"standard output" in done.stderr
