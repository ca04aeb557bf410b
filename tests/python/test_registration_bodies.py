"""Meshes and metal as bodies, and the search from anywhere."""

import numpy as np
import pytest
import shapes
from shapes import AP, LATERAL, errors, off, xrays_of

import drrkit
from drrkit import Pose

BOTH = [AP, LATERAL]


@pytest.fixture(scope="module")
def implant():
    return shapes.implant()


@pytest.fixture(scope="module")
def limb():
    return shapes.volume(shapes.flesh, (50, 28, 33), 4)


@pytest.fixture(scope="module")
def prepared(implant):
    """Once for each device, since a mesh takes a second."""
    made = {}
    return lambda device: made.get(device) or made.setdefault(device, drrkit.Registrar(implant, device))


def test_a_mesh_has_the_chords_of_its_shape():
    registrar = drrkit.Registrar(drrkit.Tool("ball", drrkit.make_sphere(9, 5), "bone"), "cpu")
    image = registrar.render(AP)
    rays = np.array([[list(AP.back_project(c, r) - AP.source) for c in range(128)] for r in range(128)])
    miss = np.linalg.norm(np.cross(list(AP.source), rays), axis=-1) / np.linalg.norm(rays, axis=-1)
    chords = 2 * np.sqrt(np.maximum(81 - miss**2, 0)) * drrkit.Material("bone").attenuation(70)
    assert np.linalg.norm(image - chords) < 0.01 * np.linalg.norm(chords)


def test_metal_saturates_behind_scatter_and_not_without(implant, limb, prepared, device):
    start = [off(10, (6, -5, 6))]
    real = prepared(device).solve(xrays_of(BOTH, [limb], [implant]), BOTH, start=start)
    assert real.converged and real.metal_depth < 20 and max(errors(real.bodies[0])) < 0.7
    ideal = prepared(device).solve(
        xrays_of([AP], [], [implant], physics=drrkit.Physics())[0], AP, start=start, starts=8
    )
    degrees, across, depth = errors(ideal.bodies[0])
    assert ideal.matched and ideal.metal_depth == np.inf and degrees < 0.3 and across < 0.1 and depth < 2


def test_metal_within_a_ct_saturates_too(device):
    def steel(x, y, z):
        bean = shapes.inside(np.sqrt(x**2 + (y - z * z / 40) ** 2 * 2 + z**2 / 2) - 14)
        return np.maximum(bean, shapes.inside(np.maximum(np.hypot(y - 4, z - x / 2) - 4, abs(x - 12) - 18)))

    ct = shapes.volume(lambda *at: shapes.flesh(*at) + 2e4 * steel(*at), (60, 72, 84), 1.5)
    # A floor of scatter, which hides all but the outline.
    xrays = -np.log(np.exp(-drrkit.render(ct, BOTH, "cpu")) + 0.02)
    result = drrkit.register(ct, xrays, BOTH, device, start=[off(5, (3, 3, -3))], starts=8)
    assert result.matched and result.metal_depth < 20 and max(errors(result.bodies[0])) < 0.7


def test_a_mesh_beside_a_ct_has_a_motion_of_its_own(phantom, implant, device):
    cameras = [drrkit.CArm(drrkit.Panel(160, 160, 2.2), 750).camera(angle, 4) for angle in (10, 80)]
    truths = [off(4, (3, 0, -4)), off(-7, (25, 10, 20))]
    xrays = xrays_of(cameras, [phantom.ct], [implant], truths)
    result = drrkit.register(
        [phantom.ct, implant],
        xrays,
        cameras,
        device,
        start=[Pose(), off(mm=(20, 14, 25))],
        starts=6,
        search_degrees=8,
        search_mm=8,
    )
    assert (
        result.matched
        and [max(errors(*pair)) < 1.5 for pair in zip(result.bodies, truths, strict=True)] == [True] * 2
    )


def test_two_implants_are_found_anywhere_in_two_views(implant, limb, device):
    screw = drrkit.Mesh(implant.vertices * (0.7, -0.9, 0.6), implant.triangles)
    truths = [off(130, (-8, 5, 35)), off(-70, (10, 0, -38), (2, 0, 1))]
    xrays = xrays_of(BOTH, [limb], [implant, screw], [Pose(), *truths])
    result = drrkit.register(
        [implant, screw], xrays, BOTH, device, anywhere=True, distance_limits=(700, 800), resolution=96
    )
    assert [max(errors(*pair)) < 2.5 for pair in zip(result.bodies, truths, strict=True)] == [True] * 2


@pytest.mark.parametrize(("angles", "roll", "pixel"), [((140, -35), 100, 3.2), ((-60, 50), -160, 1.9)])
def test_a_ct_is_found_from_intrinsics_alone(phantom, device, angles, roll, pixel):
    view = drrkit.CArm(drrkit.Panel(128, 128, pixel), 790, drrkit.Point3D(30, -20, 25)).camera(*angles)
    truth = view.with_pose(view.pose @ Pose.from_axis_angle((0, 0, 1), roll))
    limits = {"distance_limits": (700, 850)} if pixel < 3 else {}
    xray = xrays_of([truth], [drrkit.make_phantom(2.5).ct])[0]
    result = drrkit.register(phantom.ct, xray, view.with_pose(Pose()), device, anywhere=True, **limits)
    assert (
        result.matched
        and np.linalg.norm(
            list(
                result.cameras[0].pose.inverse() @ drrkit.Point3D() - truth.pose.inverse() @ drrkit.Point3D()
            )
        )
        < 2
    )


def test_limits_are_the_c_arms_angles(phantom, device):
    truth = drrkit.CArm(drrkit.Panel(96, 96, 4.0), 750).camera(170, 25)
    registrar, xray = drrkit.Registrar(phantom.ct, device), xrays_of([truth], [phantom.ct])[0]

    def within(primary, secondary=(15, 35), roll=(-10, 10), distance=(700, 800)):
        return registrar.solve(
            xray,
            truth.with_pose(Pose()),
            anywhere=True,
            primary_limits=primary,
            secondary_limits=secondary,
            roll_limits=roll,
            distance_limits=distance,
        )

    right = within((-200, -180))
    assert right.converged and np.linalg.norm(list(right.cameras[0].source - truth.source)) < 3
    assert not within((60, 100)).matched and not within((160, 180), roll=(80, 100)).matched
    near = within((160, 180), distance=(650, 700))
    assert np.linalg.norm(list(near.cameras[0].source)) < 730 and not near.converged
