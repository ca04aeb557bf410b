"""Real X-rays, against their laboratories' poses. The CPU takes a few frames, and a GPU all."""

import numpy as np
import pytest
from conftest import ROOT

import drrkit


@pytest.fixture
def real(shared, monkeypatch):
    if not (shared / "data/xray/knee_single").is_dir():
        pytest.skip("the real X-rays are absent")
    monkeypatch.syspath_prepend(ROOT / "apps")
    from benchmark import real_cases

    return real_cases


def some(cases, device, step):
    return list(enumerate(cases))[:: step if device == "cpu" else 1]


def test_a_femoral_implant_in_two_views_and_in_one(real, shared, device):
    mesh, cases = real.knee_biplane(shared / "data/xray")
    registrar, good, depths = drrkit.Registrar(mesh, device), [], []
    for _, case in some(cases, device, 6):
        both = case.solve(registrar)
        good.append(both.matched and real.degrees_off(both) < 1.5)
        assert not both.matched or real.degrees_off(both) < 10
        one = case.solve(registrar, slice(1), start=[both.bodies[0].motion], starts=1)
        depths.append(abs(case.depth(one, 0) - case.depth(both, 0)))
    assert np.mean(good) > 0.8 and np.median(depths) < 3


def test_both_parts_of_a_knee_in_one_view(real, shared, device):
    degrees = []
    for part in ("fem", "tib"):
        mesh, cases = real.knee_single(shared / "data/xray", part)
        registrar = drrkit.Registrar(mesh, device)
        for n, case in some(cases, device, 16):
            result = case.solve(registrar, start=case.start(n, 10, 10))
            degrees.append(real.degrees_off(result))
            assert result.matched or part == "tib"
            assert degrees[-1] < 10 or not result.matched
    assert np.median(degrees) < 1.2 and np.mean(np.less(degrees, 2.5)) >= 0.9


def test_jointtracks_own_files_give_the_same_cameras(real, shared):
    folder = shared / "data/xray/knee_single"
    camera, _ = drrkit.import_camera(folder / "calibration.txt", size=(1024, 1024))
    for frame, motion in enumerate(drrkit.read_poses(folder / "tib.jts", camera)):
        given = drrkit.read_camera(folder / f"{frame:02}.tib.json")
        assert np.allclose(given.K, camera.K) and np.allclose(
            given.pose.matrix, (motion.inverse() @ camera.pose).matrix
        )
    assert frame == 15


@pytest.mark.parametrize(("name", "degrees", "mm"), [("cylinder", 3, 1.5), ("head_scout", 0.5, 1)])
def test_a_cylinder_and_a_skull_are_matched(real, shared, device, name, degrees, mm):
    ct, cases = getattr(real, name)(shared / "data/xray")
    registrar = drrkit.Registrar(ct, device)
    for n, case in some(cases, device, 6):
        result = case.solve(registrar, start=case.start(n, 8, 5))
        assert real.degrees_off(result) < degrees and case.mm_off(result) < mm
        # One pair of the cylinder's views disagrees by 2.6 degrees when each is fitted alone.
        assert result.matched or (name, n) == ("cylinder", 2)
