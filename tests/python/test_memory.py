"""A memory budget changes the speed, and neither the bound nor a pixel's bits in a batch."""

import pickle

import numpy as np
import pytest
import torch
from scenes import bead, bead_image, error
from scipy import ndimage

import drrkit
import drrkit.torch
import jobs

BOUNDS = {"standard": 1e-3, "fast": 5e-3}
ANGLES = [(0, 0), (90, 0), (45, 0), (3, 2), (20, -15), (-38, 30), (130, 25), (200, -40), (10, 80)]


def views_of(volume, field, side=48, sod=750.0, angles=ANGLES):
    pixel = field / side * (sod + 400) / sod
    arm = drrkit.CArm(drrkit.Panel(side, side, pixel, sdd=sod + 400), sod, volume.centre)
    return [arm.camera(*each) for each in angles]


def samples(projector, views):
    return sum(map(projector.sample_count, views))


def errors(projector, views):
    exact = drrkit.Projector(projector.volume, projector.device, "exact").render(views)
    return [error(*pair) for pair in zip(projector.render(views), exact, strict=True)]


@pytest.fixture(scope="module")
def cloud():
    """Smooth tissue that fills its box, in HU, with voxels of 1 x 1 x 2.5 mm."""
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(70, 128, 140)), (1.5, 3, 3))
    return drrkit.Volume(np.clip(150 * noise / noise.std(), -900, None), np.diag([1, 1, 2.5, 1]), "hu")


@pytest.mark.parametrize("quality", BOUNDS)
def test_more_memory_takes_fewer_samples_of_the_same_image(device, quality):
    volume = bead()
    views = views_of(volume, 140)
    plain = drrkit.Projector(volume, device, quality)
    sheared = drrkit.Projector(volume, device, quality, memory="200 MB")
    assert plain.nbytes < sheared.nbytes <= 200e6
    assert samples(sheared, views) < 0.6 * samples(plain, views)
    assert max(errors(sheared, views)) < BOUNDS[quality]
    for view in views:
        # Trilinear voxels of 1 mm are 1.3e-3 from this Gaussian.
        assert error(sheared.render(view), bead_image(view)) < 1.3e-3 + BOUNDS[quality]


@pytest.mark.parametrize("memory", [4.5e6, 1e7, 1.5e7, 3e8])
def test_any_budget_is_kept_with_the_bound_and_a_pixels_bits(device, cloud, memory):
    projector = drrkit.Projector(cloud, device, memory=memory)
    inside = drrkit.CArm(drrkit.Panel(48, 48, 5.0, sdd=760), 750, cloud.centre).camera(25, 10)
    views = [*views_of(cloud, 260), inside]
    assert projector.nbytes <= memory
    assert max(errors(projector, views)) < 1e-3
    together = projector.render(views)
    np.testing.assert_array_equal(together, [projector.render(view) for view in views])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(projector)).render(views), together)


@pytest.mark.parametrize("memory", [4.5e6, 3e8])
def test_gradients_and_free_rays_hold_at_any_budget(device, cloud, memory):
    views = views_of(cloud, 200, angles=ANGLES[3:])
    poses, K = drrkit.torch.camera_tensors(views, device)
    size = {"width": 48, "height": 48, "sdd": views[0].sdd}
    weights = torch.linspace(0, 1, 48 * 48, device=device).reshape(48, 48) ** 2
    found = []
    for options in {"quality": "exact"}, {"memory": memory}:
        projector = drrkit.torch.Projector(cloud, **size, **options).to(device)
        by = poses.clone().requires_grad_()
        found.append(torch.autograd.grad((projector(by, K) * weights).sum(), by)[0].cpu().numpy())
    assert max(error(ours, exact) for exact, ours in zip(*found, strict=True)) < 0.02
    rays = drrkit.torch.camera_rays(poses, K, **size)
    assert error(projector.project_rays(*rays), projector(poses, K).cpu().numpy()) < 1e-3


@pytest.mark.gpu
def test_a_launch_whose_threads_take_several_pixels_changes_no_bit(chest):
    projector = drrkit.Projector(chest, "cuda", memory="4 GB")
    arm = drrkit.CArm(drrkit.Panel(275, 243, 1.2), isocentre=chest.centre)
    views = [arm.camera(angle, angle % 20) for angle in range(0, 335, 5)]
    together = projector.render(views)
    for n in 0, 9, 66:
        np.testing.assert_array_equal(together[n], projector.render(views[n]))
    exact = drrkit.Projector(chest, "cuda", "exact").render(views)
    assert max(map(error, together, exact)) < 1e-3


def test_what_cannot_fit_or_be_read_says_so(cloud):
    with pytest.raises(drrkit.InvalidArgument, match=r"memory is 1000000 bytes.* at least 2661120"):
        drrkit.Projector(cloud, "cpu", memory="1MB").render(views_of(cloud, 200))
    with pytest.raises(drrkit.InvalidArgument, match=f"at least {4 * cloud.voxels.size}"):
        drrkit.Projector(cloud, "cpu", "exact", memory=4e6).render(views_of(cloud, 200))
    for memory in 0, -5, "lots", "4 G", "1,5 GB", float("nan"), float("inf"), True:
        with pytest.raises(drrkit.InvalidArgument, match="such as 250 MB"):
            drrkit.Projector(cloud, "cpu", memory=memory)
    field = drrkit.DisplacementField(np.zeros((3, 2, 2, 2), "float32"), np.diag([200.0, 200, 200, 1]))
    with pytest.raises(drrkit.InvalidArgument, match="three times as much"):
        drrkit.Projector(cloud, "cpu", memory="4 MiB").render(views_of(cloud, 200)[0], displacement=field)


@pytest.mark.parametrize("memory", [1.1e7, 3e7, 6e8])
def test_a_scenes_parts_share_one_budget(device, cloud, memory):
    ids = np.zeros(cloud.voxels.shape)
    ids[10:40, 30:80, 50:90] = 1
    labels = drrkit.Labels.from_map(drrkit.Volume(ids, cloud.world_from_index), ["", "box"])
    scene = drrkit.Scene([drrkit.Body(cloud, labels)], targets=["box"])
    physics, views = drrkit.Physics(drrkit.Spectrum.tube(80)), views_of(cloud, 260)
    simulator = drrkit.Simulator(scene, physics, device, memory=memory)
    assert memory / 3 < simulator.nbytes <= memory
    found = simulator.render(views, lengths=True)
    exact = drrkit.Simulator(scene, physics, device, "exact").render(views, lengths=True)
    assert error(found.images, exact.images) < 1e-3 and error(found.lengths, exact.lengths) < 5e-3
    with pytest.raises(drrkit.InvalidArgument, match="this scene needs at least"):
        drrkit.Simulator(scene, physics, device, memory=5e6).render(views)


def test_the_program_and_jobs_take_a_budget(device, cloud, run, tmp_path):
    drrkit.write_volume(tmp_path / "a.nii", cloud)
    flags = ["render", "a.nii", "--size", 32, "--device", device, "--out"]
    assert (
        run(*flags, "usual.npy").returncode == run(*flags, "small.npy", "--memory", "4.5MB").returncode == 0
    )
    assert 0 < error(np.load(tmp_path / "small.npy"), np.load(tmp_path / "usual.npy")) < 1e-3
    assert "needs at least" in run(*flags, "none.npy", "--memory", "1 MB").stderr

    def pairs(**more):
        made = drrkit.torch.TrainingPairs(jobs.save(tmp_path, jobs.SMALLEST | more), 6, device)
        return next(iter(made)).images.cpu().numpy(), made.nbytes

    (usual, _), (small, taken) = pairs(), pairs(memory="4.5 MB")
    assert taken <= 4.5e6 and error(small, usual) < 1e-3
    with pytest.raises(drrkit.FileError, match=r"memory.*such as 250 MB"):
        pairs(memory="plenty")


def test_the_chests_sheared_stacks_match_the_references_without_a_seam(device, shared, chest):
    projector = drrkit.Projector(chest, device, memory=4e9)
    views = views_of(chest, 220, 128)
    assert samples(projector, views[:-1]) < samples(drrkit.Projector(chest, device), views[:-1]) / 2
    for name in "ap", "lateral", "oblique_mirrored", "steep":
        path = shared / f"reference/chest_{name}"
        image = projector.render(drrkit.read_camera(path.with_suffix(".json")))
        assert error(image, np.load(path.with_suffix(".npy"))) < 1e-3
    # The narrower a beam, the more of its rays may lie at the worst place between the stack's slopes.
    random = np.random.default_rng(0)
    for sod, field in (750, 300), (1800, 175), (1800, 450), (20000, 175):
        panel = drrkit.Panel(40, 40, field / 40 * (sod + 400) / sod, sdd=sod + 400)
        aims = [
            chest.centre + drrkit.Vector3D(each) for each in random.uniform(-1, 1, (30, 3)) * (100, 60, 130)
        ]
        angles = random.uniform(-1, 1, (30, 2)) * ([(180, 35), (20, 20)] * 15)
        cameras = [drrkit.CArm(panel, sod, aim).camera(*each) for aim, each in zip(aims, angles, strict=True)]
        assert max(errors(projector, cameras)) < 1e-3
    # A seam would be a step in the difference, which outlasts a blur where the noise does not.
    exact = drrkit.Projector(chest, device, "exact").render(views)
    blurred = ndimage.gaussian_filter(projector.render(views) - exact, (0, 3, 3))
    assert np.abs(blurred).max() < 1e-3 * exact.mean()


@pytest.mark.parametrize("quality", BOUNDS)
def test_sheared_stacks_hold_on_coarse_and_on_fine_voxels(device, shared, chest, quality):
    abdomen = drrkit.read_volume(shared / "data/ct/abdomen_3mm.nii.gz")
    voxels = ndimage.zoom(chest.voxels[50:90, 150:290, 100:240], list(chest.grid.spacing)[::-1], order=1)
    block = drrkit.Volume(voxels, np.eye(4), "hu")  # its faces are cut, and so sharp
    angles = ANGLES + [(primary, tilt) for primary in (4, 7, 96) for tilt in (3, 8, 82)]
    for volume, field in (abdomen, 420), (block, 140):
        plain = drrkit.Projector(volume, device, quality)
        projector = drrkit.Projector(volume, device, quality, memory=2e9)
        views = [*views_of(volume, field, angles=angles), *views_of(volume, field, 48, 1800.0, angles)]
        assert max(errors(projector, views)) < BOUNDS[quality]
        # At `standard` these two are so sharp that preparing may rightly refuse every sheared stack.
        assert samples(projector, views) <= samples(plain, views) * (0.7 if quality == "fast" else 1)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_live_volumes_copy_for_many_views_changes_no_bit(cloud, dtype):
    views = views_of(cloud, 260, angles=[(primary, 10) for primary in range(0, 360, 9)])
    poses, K = drrkit.torch.camera_tensors(views, "cuda")
    mu = drrkit.torch.attenuation(cloud, "cuda").to(dtype)
    mu, placement = torch.stack([mu, mu.flip(2)]), poses.new_tensor(cloud.world_from_index)

    def project(chosen):
        return drrkit.torch.project(mu, placement, poses[chosen], K[chosen], width=48, height=48, sdd=1150.0)

    alone = torch.cat([project(slice(n, n + 1)) for n in range(len(views))])
    torch.cuda.reset_peak_memory_stats()
    assert torch.equal(project(slice(None)), alone)
    assert torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated() >= mu.nbytes
