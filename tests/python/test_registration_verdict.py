"""Whether a fit is called right, and what the user can tell it."""

import pickle

import numpy as np
import pytest
import shapes
from scipy.ndimage import map_coordinates
from shapes import AP, LATERAL, errors, off, xrays_of

import drrkit
from drrkit import Pose

WIDE = drrkit.CArm(drrkit.Panel(128, 128, 3.0), 750)
FRONT = WIDE.camera(12, 5)


@pytest.fixture(scope="module")
def fine():
    return drrkit.make_phantom(2)


@pytest.fixture(scope="module")
def chest_xray(fine):
    return xrays_of([FRONT], [fine.ct])[0]


@pytest.mark.parametrize("starts", [None, 1])
def test_a_spine_that_repeats_names_the_next_level(device, starts):
    ct = shapes.volume(shapes.spine, (160, 56, 66), 2)
    result = drrkit.register(
        ct, xrays_of([AP], [ct]), [AP], device, start=[off(mm=(0, 0, 18))], starts=starts
    )
    fit = pickle.loads(pickle.dumps(result)).bodies[0]
    assert not (result.matched or result.converged) and "rival" in result.reason
    assert fit.rivals and all(abs((rival.mm + 12) % 24 - 12) < 1.5 for rival in fit.rivals)
    assert "y" in fit.free_directions and fit.uncertainty.mm > 12


def test_a_round_shaft_has_its_roll_named_until_that_is_held(device):
    ct, cameras = shapes.volume(shapes.shaft, (66, 24, 24), 1.5), [shapes.ARM.camera(a, 0) for a in (0, 90)]
    registrar, xrays, start = (
        drrkit.Registrar(ct, device),
        xrays_of(cameras, [ct]),
        [off(19, (2, 1, 3), (0, 0, 1))],
    )
    free = registrar.solve(xrays, cameras, start=start)
    assert not free.matched and free.bodies[0].free_directions == ["ry"] and "ry free" in free.reason
    held = registrar.solve(xrays, cameras, start=start, hold="ry")
    assert held.converged and errors(held.bodies[0]) == pytest.approx((19, 0, 0), abs=0.3)


def test_a_symmetric_implant_has_a_twin_and_is_not_called_mirrored(device):
    mesh, camera = shapes.implant(symmetric=True), shapes.ARM.camera(78, 0)
    xrays = xrays_of([camera], [shapes.volume(shapes.flesh, (50, 28, 33), 4)], [mesh])
    result = drrkit.register(mesh, xrays, [camera], device, start=[off(3, (2, 2, 2))])
    # Of the two, which are 24 degrees apart, it is the one near the start.
    assert errors(result.bodies[0], camera=camera)[0] < 24 / 3 and "mirror" not in result.reason
    assert not result.matched
    assert errors(result.bodies[0].rivals[0], camera=camera)[0] == pytest.approx(24, abs=6)


def test_a_phantoms_spine_in_a_small_field_is_right_or_not_matched(fine, device):
    camera = drrkit.CArm(drrkit.Panel(96, 96, 2.27), 750, drrkit.Point3D(0, 50, 0)).camera(5, 0)
    xray, registrar = xrays_of([camera], [fine.ct])[0], drrkit.Registrar(fine.ct, device)
    fits = [
        registrar.solve(xray, camera, start=[off(2, (0, 0, z))], starts=1).bodies[0]
        for z in (-26, -15, 2, 24)
    ]
    assert [errors(fit)[1] < 1 or not fit.matched for fit in fits] == [True] * 4 and fits[2].matched


def test_a_better_pose_beyond_the_range_is_named(fine, device):
    camera = drrkit.CArm(drrkit.Panel(96, 96, 2.27), 750, drrkit.Point3D(0, 50, 0)).camera(5, 0)
    xray, registrar = xrays_of([camera], [fine.ct])[0], drrkit.Registrar(fine.ct, device)
    result = registrar.solve(xray, camera, start=[off(0, (0, 0, -26))], starts=1, search_mm=10)
    assert not result.matched and "beyond the range" in result.reason
    assert errors(result.bodies[0].rivals[0])[1] < 2


@pytest.mark.parametrize("views", [1, 2])
def test_a_box_about_a_vertebra_is_matched_within_its_range(fine, device, views):
    names = [name for name in fine.label_names if name.startswith("vertebra")]
    middle = (
        np.argwhere(fine.labels.voxels == fine.label_names.index(names[len(names) // 2])).mean(0).astype(int)
    )
    low, affine = np.maximum(middle - 20, 0), fine.ct.world_from_index.copy()
    affine[:, 3] = affine @ [*low[::-1], 1]
    box = drrkit.Volume(fine.ct.voxels[tuple(map(slice, low, middle + 20))].copy(), affine, "hu")
    cameras = [drrkit.CArm(drrkit.Panel(128, 128, 1.25), 750, box.centre).camera(a, 0) for a in (5, 95)][
        :views
    ]
    result = drrkit.register(
        box, xrays_of(cameras, [fine.ct]), cameras, device, start=[off(mm=(4, 3, 5))], search_mm=10
    )
    x, y, depth = cameras[0].pose.inverse() @ (result.bodies[0].motion @ box.centre - box.centre)
    assert result.matched and np.hypot(x, y) < 1 and abs(depth) < (10, 1)[views - 1]


def test_a_tree_of_vessels_is_matched_where_it_is_filled(device):
    tree = shapes.volume(shapes.vessels, (60, 52, 52), 2)
    half = shapes.volume(lambda *at: shapes.vessels(*at, sides=1) + shapes.flesh(*at) + 1000, (60, 52, 52), 2)
    result = drrkit.register(
        tree, xrays_of([AP, LATERAL], [half]), [AP, LATERAL], device, start=[off(5, (4, -3, 5))]
    )
    assert result.converged and max(errors(result.bodies[0])) < 0.7


def test_a_small_crop_is_matched_in_no_more_steps(fine, chest_xray, device):
    registrar, start = drrkit.Registrar(fine.ct, device), [off(3, (3, -2, 3))]
    whole = registrar.solve(chest_xray, FRONT, start=start)
    crop = registrar.solve(chest_xray[30:78, 40:88], FRONT.cropped(40, 30, 48, 48), start=start)
    assert crop.matched and max(errors(crop.bodies[0], camera=FRONT)[:2]) < 0.5
    assert crop.iterations < 2 * whole.iterations


def test_a_negative_is_named(registrar, chest_xray):
    result = registrar.solve(-chest_xray, FRONT, start=[off(6, (5, 5, 5))])
    assert not result.matched and "polarity" in result.reason and "--bone" in result.reason


def test_the_uncertainty_holds_the_calibrations_tolerance(registrar, chest_xray):
    K = FRONT.K @ np.diag([1.012, 1.012, 1])
    wrong = drrkit.Camera(128, 128, FRONT.sdd, K, FRONT.pose)
    trusting, doubting = (
        registrar.solve(chest_xray, wrong, calibration_tolerance=each) for each in (0, 0.012)
    )
    assert (
        errors(trusting.bodies[0], camera=FRONT)[2] == pytest.approx(0.012 * 750, rel=0.25)
        and trusting.converged
    )
    assert doubting.bodies[0].uncertainty.translation.z == pytest.approx(0.012 * 750, rel=0.1)
    assert doubting.matched and not doubting.converged and doubting.bodies[0].free_directions == ["depth"]


def test_breathing_leaves_a_misfit(registrar, chest_xray):
    row, column = np.indices(chest_xray.shape)
    lowered = 7 * (row / 128) ** 2 * np.exp(-(((column - 64) / 45) ** 2))  # up to 15 mm
    still = registrar.solve(chest_xray, FRONT)
    moved = registrar.solve(map_coordinates(chest_xray, [row - lowered, column], mode="nearest"), FRONT)
    assert still.bodies[0].misfit < 0.2 and 0.7 < moved.bodies[0].misfit < 8
    assert not moved.converged and "misfit" in moved.reason


def test_a_fit_stays_within_its_range_and_says_so(registrar, chest_xray):
    result = registrar.solve(chest_xray, FRONT, start=[off(mm=(12, 0, 0))], search_mm=4, search_degrees=0.5)
    assert 12 - errors(result.bodies[0], camera=FRONT)[1] < 1.5 * 4 + 3
    assert not result.matched and "range" in result.reason
    unbounded = registrar.solve(chest_xray, FRONT, start=[off(mm=(12, 0, 0))], search_mm=0, search_degrees=0)
    assert unbounded.converged and errors(unbounded.bodies[0], camera=FRONT)[1] < 0.3


def test_depth_is_held_or_weighed_against_the_image(registrar, chest_xray):
    centre = registrar.solve(chest_xray, FRONT).bodies[0].motion
    start = [Pose.from_translation(FRONT.pose @ drrkit.Vector3D(4, -3, 8)) @ centre]

    def depth(**known):
        fit = registrar.solve(chest_xray, FRONT, start=start, calibration_tolerance=0.004, **known).bodies[0]
        return errors(fit, centre, FRONT)[2], fit.uncertainty.translation.z

    assert depth(hold=["depth"]) == pytest.approx((8, 0), abs=0.2)
    # The image knows it to 0.004 * 750 mm, and so does the start: the answer lies half way.
    assert depth(prior={"depth": 3}) == pytest.approx((4, 3 / np.sqrt(2)), abs=0.4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hold": "z"}, "choose x, y, depth"),
        ({"prior": {"depth": -1}}, "prior on depth is -1"),
        ({"anywhere": True, "hold": "x"}, "no start to hold"),
        ({"anywhere": True, "start": [Pose()]}, "takes no start"),
        ({"roll_limits": (-5, 5)}, "for a search from anywhere"),
        ({"anywhere": True, "primary_limits": (5, -5)}, "lower one first"),
        ({"anywhere": True, "distance_limits": (2000, 3000)}, "beyond the detector"),
        ({"calibration_tolerance": 1}, "as a fraction"),
    ],
)
def test_knowledge_that_makes_no_sense_is_named(phantom, chest_xray, options, cause):
    with pytest.raises(drrkit.InvalidArgument, match=cause):
        drrkit.register(phantom.ct, chest_xray, FRONT, "cpu", **options)
