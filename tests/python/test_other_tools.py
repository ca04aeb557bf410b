"""A camera from another program gives that program's own picture. Each test skips where it is absent."""

import shutil
import subprocess

import numpy as np
import pytest
import scenes
import torch

import drrkit
from drrkit.torch import attenuation

# Oblique, with a detector that is neither square nor centred, and pixels that are not square.
WIDTH, HEIGHT, DX, DY, SDD, X0, Y0 = 56, 36, 5.0, 7.0, 1100.0, 23.0, -31.0
ANGLES, SHIFT = [25.0, -12.0, 8.0], [14.0, 760.0, -9.0]


@pytest.fixture(scope="module", params=["phantom", "chest"])
def scan(request, tmp_path_factory):
    """Attenuation, so that no program's curve from HU comes into it, and the file that each one reads."""
    ct = drrkit.make_phantom(2).ct if request.param == "phantom" else request.getfixturevalue("chest")
    placement = ct.grid.moved(drrkit.Pose.from_translation(drrkit.Vector3D(40, -70, 300))).world_from_index
    volume = drrkit.Volume(attenuation(ct), placement, "attenuation")
    path = tmp_path_factory.mktemp("scan") / "mu.nii"
    drrkit.write_volume(path, volume)
    return drrkit.Projector(volume, "cpu", "exact"), path


def compare(theirs, projector, camera):
    def error(view):
        return scenes.error(theirs, projector.render(view))

    print(f"error {error(camera):.2%}")
    assert error(camera) < 0.01
    # The bound is tight enough to notice half a pixel.
    for axis in (0, 1):
        K = camera.K.copy()
        K[axis, 2] += 0.5
        assert error(drrkit.Camera(WIDTH, HEIGHT, SDD, K, camera.world_from_camera)) > 0.01


def our_camera(volume):
    arm = drrkit.CArm(drrkit.Panel(WIDTH + 9, HEIGHT + 5, DX, DY, SDD), 780, volume.centre)
    return arm.camera(-130, 20).cropped(1, 4, WIDTH, HEIGHT)


def test_nanodrr(scan):
    pytest.importorskip("nanodrr")
    from nanodrr.camera import make_k_inv, make_rt_inv
    from nanodrr.data import Subject
    from nanodrr.drr import DRR

    projector, path = scan
    subject = Subject.from_filepath(path, convert_to_mu=False)

    def render(p):
        k_inv, rt_inv = (torch.as_tensor(p[key]).reshape(1, n, n) for key, n in (("k_inv", 3), ("rt_inv", 4)))
        return DRR(k_inv, torch.tensor([p["sdd"]]), p["height"], p["width"])(subject, rt_inv, 1000).numpy()

    for orientation, side in (("AP", 1), ("PA", -1)):  # its PA turns the beam round, and leaves the source
        theirs = {"sdd": SDD, "height": HEIGHT, "width": WIDTH}
        theirs["k_inv"] = make_k_inv(SDD, DX, DY, X0, Y0, HEIGHT, WIDTH)
        theirs["rt_inv"] = make_rt_inv(
            torch.tensor([ANGLES]), side * torch.tensor([SHIFT]), orientation, subject.isocenter
        )
        compare(render(theirs), projector, drrkit.camera_from("nanodrr", theirs))
    for camera in (our_camera(projector.volume), our_camera(projector.volume).mirrored()):
        compare(render(drrkit.camera_to("nanodrr", camera)), projector, camera)


def test_diffdrr(scan, monkeypatch):
    pytest.importorskip("diffdrr")
    from diffdrr import data
    from diffdrr.drr import DRR

    projector, path = scan
    monkeypatch.setattr(data, "transform_hu_to_density", lambda values, _: values)

    def render(p):
        detector = {
            key: p[key] for key in ("sdd", "height", "width", "delx", "dely", "x0", "y0", "reverse_x_axis")
        }
        drr = DRR(data.read(path, orientation=p["orientation"]), **detector)
        pose = torch.tensor([p["rotation"]]), torch.tensor([p["translation"]])
        return drr(*pose, parameterization="euler_angles", convention=p["convention"]).numpy()

    for orientation, reverse, convention in (("AP", True, "ZXY"), ("AP", False, "XYZ"), ("PA", True, "ZXY")):
        theirs = {"sdd": SDD, "height": HEIGHT, "width": WIDTH, "delx": DX, "dely": DY, "x0": X0, "y0": Y0}
        theirs |= {"orientation": orientation, "reverse_x_axis": reverse, "convention": convention}
        theirs["rotation"] = np.radians(ANGLES).tolist()
        theirs["translation"] = SHIFT if orientation == "AP" else [-mm for mm in SHIFT]
        compare(render(theirs), projector, drrkit.camera_from("diffdrr", theirs, projector.volume))
    for camera in (our_camera(projector.volume), our_camera(projector.volume).mirrored()):
        compare(render(drrkit.camera_to("diffdrr", camera, projector.volume)), projector, camera)


@pytest.mark.skipif(not shutil.which("plastimatch"), reason="plastimatch is not installed")
def test_plastimatch(scan, tmp_path):
    projector, path = scan

    def render(p):
        flags = [
            word for key, value in p.items() for word in (f"--{key}", " ".join(map(str, np.ravel(value))))
        ]
        command = ["plastimatch", "drr", "-i", "exact", "-P", "none", "-t", "raw", "-I", path, "-O", "view"]
        subprocess.run(command + flags, cwd=tmp_path, check=True, capture_output=True)
        return 10 * np.fromfile(tmp_path / "view0000.raw", np.float32)  # its lengths are in cm

    theirs = {
        "nrm": [0.36, -0.8, 0.48],
        "vup": [0.1, 0, 1],
        "isocenter": np.array(projector.volume.centre) + 11,
    }
    theirs |= {"sad": 760, "sid": SDD, "dim": [WIDTH, HEIGHT], "detector-size": [WIDTH * DX, HEIGHT * DY]}
    theirs["image-center"] = [31.25, 13.5]
    picture = render(theirs)
    compare(picture, projector, drrkit.camera_from("plastimatch", theirs))
    compare(picture, projector, drrkit.import_camera(tmp_path / "view0000.txt", size=(WIDTH, HEIGHT))[0])
    camera = our_camera(projector.volume).mirrored()
    compare(render(drrkit.camera_to("plastimatch", camera)), projector, camera)
