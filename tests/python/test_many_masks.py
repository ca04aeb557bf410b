"""Many structures' masks come from one march through a map of their labels."""

import numpy as np
import pytest
from scipy import ndimage

import drrkit

SHAPE, SPACING = (40, 90, 100), (1.0, 1.0, 2.0)


@pytest.fixture(scope="module")
def body():
    """Twelve ragged structures that touch, some of them the volume's faces, in water that fades at those."""
    random = np.random.default_rng(1)
    fields = ndimage.gaussian_filter(random.normal(size=(13, *SHAPE)), (0, 3, 6, 6))
    fields[0] += 2 * fields.std()
    affine = np.diag([*SPACING, 1])
    water = np.einsum("k,j,i->kji", *map(np.hanning, SHAPE))
    names = ["", *(f"part {n:02}" for n in range(1, 13))]
    labels = drrkit.Labels.from_map(drrkit.Volume(fields.argmax(0), affine), names)
    return drrkit.Body(drrkit.Volume(water, affine, "density"), labels)


def test_masks_are_where_each_structures_own_projection_is_long_enough(device, body):
    names = [each.name for each in body.labels.structures]
    targets = [*names, "part 0*"]
    simulator = drrkit.Simulator(drrkit.Scene([body], targets=targets), device=device)
    cameras = [
        drrkit.CArm(drrkit.Panel(40, 36, 4.5, sdd=sdd), sod, body.volume.centre).camera(*angles)
        for sod, sdd in ((500, 700), (500, 510), (20, 200))
        for angles in ((0, 0), (90, 0), (44, 10), (-130, -35), (20, 85))
    ]
    masks = simulator.render(cameras, masks=True).masks
    for n, name in enumerate(targets):
        alone = body.labels.mask(name).astype("float64")
        for camera, found in zip(cameras, masks[:, n], strict=True):
            size = {"width": 40, "height": 36, "sdd": camera.sdd}
            length = drrkit.project(
                alone, body.volume.world_from_index, camera.world_from_camera[None], camera.K[None], **size
            )
            # The last target overlaps the others, and so has a march of its own, within the quality's bound.
            margin = 1e-3 if name in names else 0.3
            length = length.reshape(found.shape)
            assert found[length > 0.5 + margin].all() and not found[length < 0.5 - margin].any()
    assert 0.05 < masks.mean() < 0.7
    np.testing.assert_array_equal(simulator.render(cameras[3], masks=True).masks[0], masks[3])


@pytest.mark.gpu
def test_few_rays_that_are_marched_in_parts_give_the_masks_of_many(body):
    names = [each.name for each in body.labels.structures]
    simulator = drrkit.Simulator(drrkit.Scene([body], targets=names), device="cuda")
    arm = drrkit.CArm(drrkit.Panel(203, 181, 0.9), isocentre=body.volume.centre)
    cameras = [arm.camera(angle, angle % 70) for angle in range(0, 360, 45)]
    together = simulator.render(cameras, masks=True).masks
    assert together.any()
    np.testing.assert_array_equal([simulator.render(each, masks=True).masks[0] for each in cameras], together)


@pytest.mark.parametrize("flips", [(1, 1, 1), (-1, 1, 1), (1, -1, -1), (-1, -1, -1)])
def test_labels_move_to_a_flipped_and_cropped_grid_voxel_for_voxel(body, flips):
    window = np.s_[5:30, 10:, :70]
    expected = body.labels.mask("part 03")[window][:: flips[2], :: flips[1], :: flips[0]]
    new_from_old = np.diag([*flips, 1.0])
    new_from_old[:3, 3] = np.where(np.array(flips) > 0, (0, 10, 5), (69, 89, 29))
    grid = drrkit.Volume(np.zeros(expected.shape), body.volume.world_from_index @ new_from_old).grid
    assert expected.any()
    np.testing.assert_array_equal(body.labels.resampled(grid).mask("part 03"), expected)


@pytest.mark.parametrize(("supersampling", "least_mm"), [(1, 12), (3, 0.6), (3, 12)])
def test_a_masks_least_length_holds_for_the_mean_of_a_pixels_rays(device, body, supersampling, least_mm):
    job = {
        "volumes": [{"ct": body.volume, "labels": body.labels}],
        "views": 4,
        "detector": {"width": 40, "height": 36, "pixel": 4.5, "sdd": 1000, "supersampling": supersampling},
    }
    targets = {"each": ["part*"], "visible": {"part*": {"least_mm": least_mm}}}
    masks = drrkit.render_samples(job | {"targets": targets}, range(4), device).masks
    own_volumes = job | {"targets": {"each": ["part*"], "lengths": True}}
    lengths = drrkit.render_samples(own_volumes, range(4), device).lengths
    assert masks[lengths > least_mm + 0.3].all() and not masks[lengths < least_mm - 0.3].any()
    assert 0.01 < masks.mean() < 0.7
