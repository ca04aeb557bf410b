"""Values and gradients in drrkit.torch."""

import copy
import io

import numpy as np
import pytest
import scenes
import torch
from torch._dynamo.testing import CompileCounterWithBackend

import drrkit
from drrkit.torch import (
    Projector,
    Simulator,
    attenuation,
    camera_tensors,
    compose,
    mtre,
    pose_from_euler,
    project,
    se3_exp,
)

SMALL = {"width": 6, "height": 5, "sdd": 90.0}


def small_inputs(device, dtype=torch.float64):
    """mu, world_from_index, world_from_camera and K: random up to the border, oblique and anisotropic."""
    mu = torch.rand(4, 5, 6, generator=torch.Generator().manual_seed(0), dtype=dtype)
    placement = torch.tensor(
        [[2, 0.2, 0, -5], [-0.1, 1.5, 0.6, -4], [0.3, 0, -3, 4], [0, 0, 0, 1]], dtype=dtype
    )
    arm = drrkit.CArm(drrkit.Panel(6, 5, 3.1, 3.7, 90), 60)
    poses, K = camera_tensors([arm.camera(23, 11), arm.camera(-100, 57)], dtype=dtype)
    return [x.to(device).requires_grad_() for x in (mu, placement, poses, K[0].clone())]


def small_project(*inputs):
    return project(*inputs, **SMALL)


@pytest.fixture(scope="module")
def bead():
    return scenes.bead()


def test_both_kinds_of_volume_give_the_closed_form(bead, device):
    poses, K = camera_tensors(scenes.camera(), device)
    prepared = Projector(bead, **scenes.SIZE).to(device)(poses, K[0])
    live = project(attenuation(bead, device), bead.world_from_index, poses, K, **scenes.SIZE)
    for images in prepared, live:
        assert (images.shape, images.dtype, images.device) == ((1, 1, 20, 24), torch.float32, poses.device)
        assert scenes.error(images, scenes.bead_image(scenes.camera())) < 2e-3


def test_gradcheck_of_every_input(device):
    mu, placement, poses, K = small_inputs(device)
    assert torch.autograd.gradcheck(small_project, (mu, placement, poses, K))
    each = [x.detach().expand(2, -1, -1).clone().requires_grad_() for x in (placement, K)]
    assert torch.autograd.gradcheck(small_project, (mu.detach(), each[0], poses, each[1]))

    volume = drrkit.Volume(mu.detach().cpu(), placement.detach().cpu(), "attenuation")
    exact = Projector(volume, quality="exact", **SMALL).to(device)
    assert torch.autograd.gradcheck(exact, (poses, K))
    assert torch.autograd.gradcheck(exact, (poses, K, placement))


def test_a_projectors_short_path_and_its_general_one_agree(device):
    mu, placement, poses, K = small_inputs(device)
    projector = Projector(
        drrkit.Volume(mu.detach().cpu(), placement.detach().cpu(), "attenuation"), **SMALL
    ).to(device)
    weights = torch.rand(2, 1, 5, 6, dtype=poses.dtype, device=device)

    def results(images, **options):
        return images, *torch.autograd.grad(images, (poses, K), weights, **options)

    general = results(projector(poses[None], K)[0])
    torch.testing.assert_close(results(projector(poses, K)), general, rtol=0, atol=0)
    with_graph = results(projector(poses, K), create_graph=True)
    torch.testing.assert_close(with_graph, general, rtol=0, atol=0)
    with pytest.raises(NotImplementedError, match="second derivatives"):
        with_graph[1].sum().backward()
    images = projector(moved := poses.clone(), K)
    moved += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        images.sum().backward()


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-12), (torch.float32, 1e-5)])
def test_the_adjoint_identity_holds_and_repeats_in_deterministic_mode(device, dtype, tolerance):
    x, *geometry = small_inputs(device, dtype)
    torch.use_deterministic_algorithms(True)
    try:
        images = small_project(x, *geometry)
        y = torch.rand_like(images)
        first, second = (torch.autograd.grad(images, [x, *geometry], y, retain_graph=True) for _ in range(2))
    finally:
        torch.use_deterministic_algorithms(False)
    assert (x * first[0]).sum().item() == pytest.approx((images * y).sum().item(), rel=tolerance)
    assert all(map(torch.equal, first, second))


def test_the_prepared_pose_gradient_is_within_2_percent_on_the_chest(chest, device):
    size = {"width": 256, "height": 256, "sdd": 1020.0}
    arm = drrkit.CArm(drrkit.Panel(256, 256, 300 / 256), 750, chest.centre)
    poses, K = camera_tensors(
        [arm.camera(*a) for a in ((180, 0), (25, 15), (90, -5), (-50, 25))], device, torch.float64
    )
    mu = attenuation(chest, device).double()
    offset = se3_exp(poses.new_tensor([4, -3, 5, 0.02, -0.03, 0.04]), chest.centre)
    target = project(mu, chest.world_from_index, compose(offset, poses), K, **size)

    def gradient(render, dtype):
        twist = torch.zeros(4, 6, dtype=dtype, device=device, requires_grad=True)
        images = render(compose(se3_exp(twist, chest.centre), poses.to(dtype)), K.to(dtype))
        return torch.autograd.grad((images - target).square().sum(), twist)[0].reshape(8, 3)

    exact = gradient(lambda *camera: project(mu, chest.world_from_index, *camera, **size), torch.float64)
    prepared = gradient(Projector(chest, **size).to(device), torch.float32)
    assert ((prepared - exact).norm(dim=1) / exact.norm(dim=1)).max() < 0.02


def test_the_jacobian_is_the_gradient_of_each_pixel(bead, device):
    projector = Projector(bead, **scenes.SIZE).to(device)
    poses, K = camera_tensors([scenes.camera(), scenes.camera(70, 30)], device)
    images, jacobian = projector.jacobian(poses, K)
    twist = torch.zeros(2, 6, device=device, requires_grad=True)
    weights = torch.rand_like(images)
    (projector(compose(poses, se3_exp(twist)), K) * weights).sum().backward()
    torch.testing.assert_close((jacobian * weights).sum((2, 3)), twist.grad, rtol=1e-3, atol=1e-3)


def test_strides_and_inference_mode_change_nothing(device):
    plain = small_inputs(device)
    images = small_project(*plain)
    weights = torch.rand(6, 5, dtype=images.dtype, device=device).T.expand_as(images)
    expected = torch.autograd.grad(images, plain, weights.contiguous())

    def scattered(x):
        spaced = torch.stack([x.detach().transpose(0, -1).contiguous()] * 2, -1)
        return spaced[..., 1].transpose(0, -1).requires_grad_()

    strided = [scattered(x) for x in plain]
    assert not any(x.is_contiguous() for x in strided)
    again = small_project(*strided[:3], strided[3].expand(2, 3, 3))
    assert torch.equal(again, images)
    torch.testing.assert_close(torch.autograd.grad(again, strided, weights), expected)

    with torch.inference_mode():
        frozen = [x.clone() for x in plain]
        assert torch.equal(small_project(*frozen), images)
    (gradient,) = torch.autograd.grad(
        small_project(frozen[0], frozen[1], plain[2], frozen[3]), plain[2], weights
    )
    assert torch.equal(gradient, expected[2])


def test_a_live_volume_shows_a_fused_update_and_a_snapshot_does_not(device):
    mu, *geometry = small_inputs(device, torch.float32)
    snapshot = Projector(
        drrkit.Volume(mu.detach().cpu(), geometry[0].detach().cpu(), "attenuation"), **SMALL
    ).to(device)
    before, true_before = small_project(mu, *geometry), project(mu, *geometry, **SMALL, quality="exact")
    before.sum().backward()
    torch.optim.Adam([mu], lr=0.1, fused=True).step()
    after = small_project(mu, *geometry)
    assert after.sum() < 0.9 * before.sum()
    assert torch.equal(after, small_project(mu.clone(), *geometry))
    assert scenes.error(snapshot(*geometry[1:]), true_before) < 2e-3


def test_an_image_may_be_changed_in_place_and_a_batch_may_be_empty(device):
    inputs = small_inputs(device)
    expected = torch.autograd.grad(3 * small_project(*inputs).sum(), inputs)
    torch.testing.assert_close(torch.autograd.grad(small_project(*inputs).mul_(3).sum(), inputs), expected)
    empty = small_project(*inputs[:2], inputs[2][:0], inputs[3])
    assert empty.shape == (0, 1, 5, 6)
    assert not any(gradient.any() for gradient in torch.autograd.grad(empty.sum(), inputs))


def test_second_derivatives_in_the_pose_raise(device):
    mu, placement, poses, K = inputs = small_inputs(device)
    (first,) = torch.autograd.grad(small_project(*inputs).sum(), poses, create_graph=True)
    for other in mu, poses:
        with pytest.raises(NotImplementedError, match="second derivatives"):
            torch.autograd.grad(first.square().sum() + other.sum(), other)

    def of_pose(pose):
        return small_project(mu.detach(), placement.detach(), pose, K.detach()).sum()

    with pytest.raises(NotImplementedError):
        torch.func.grad(lambda pose: torch.func.grad(of_pose)(pose).sum())(poses.detach())
    assert torch.equal(
        torch.func.grad(of_pose)(poses.detach()), torch.autograd.grad(of_pose(poses), poses)[0]
    )


def test_compile_takes_the_whole_graph(bead, device):
    projector = Projector(bead, **scenes.SIZE).to(device)
    inputs = [*small_inputs(device, torch.float32), torch.zeros(1, 6, device=device, requires_grad=True)]
    poses, K = camera_tensors(scenes.camera(), device)

    def loss(mu, placement, small_poses, small_K, twist):
        moved = projector(compose(se3_exp(twist), poses), K)
        return moved[..., :9, :13].sum() + small_project(mu, placement, small_poses, small_K).square().mean()

    # Inductor's C++ takes half a minute to compile; the tracing, which is what could break, is the same.
    compiled = torch.compile(loss, fullgraph=True, backend="inductor" if device == "cuda" else "aot_eager")
    for _ in range(2):
        expected = torch.autograd.grad(loss(*inputs), inputs)
        torch.testing.assert_close(
            torch.autograd.grad(compiled(*inputs), inputs), expected, rtol=1e-3, atol=1e-3
        )
        with torch.no_grad():
            inputs[-1] += 0.01
            torch.testing.assert_close(compiled(*inputs), loss(*inputs), rtol=1e-4, atol=0)


def test_one_compiled_step_serves_twelve_projectors(device):
    mu, placement, poses, K = (x.detach() for x in small_inputs(device, torch.float32))
    volumes = [drrkit.Volume(n * mu.cpu(), placement.cpu(), "attenuation") for n in range(1, 13)]
    # Each detector cuts the volume at another depth.
    projectors = [Projector(v, width=6, height=5, sdd=55 + n).to(device) for n, v in enumerate(volumes)]
    counter = CompileCounterWithBackend("inductor" if device == "cuda" else "aot_eager")

    def step(projector, poses):
        return projector(poses, K).square().sum() + projector.jacobian(poses, K)[1].sum()

    def check(projector):
        results = [(loss := f(projector, poses), *torch.autograd.grad(loss, poses)) for f in (compiled, step)]
        torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)

    compiled, poses = torch.compile(step, fullgraph=True, backend=counter), poses.requires_grad_()
    for projector in projectors:
        check(projector)
    projectors[0].sdd = 90.0
    check(projectors[0])
    assert torch.equal(projectors[0](poses, K), Projector(volumes[0], **SMALL).to(device)(poses, K))
    assert counter.frame_count == 1


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_volume_from_a_network_under_autocast_is_projected_in_float32(device, dtype):
    seed, placement, poses, K = small_inputs(device, torch.float32)
    network = torch.nn.Linear(6, 6).to(device)
    grid = drrkit.Grid((6, 5, 4), placement.detach().cpu())
    simulator = Simulator(drrkit.Scene(live=drrkit.LiveBody(grid, ["water"])), **SMALL).to(device)
    for render in (
        lambda mu: small_project(mu, grid.world_from_index, poses, K),
        lambda mu: simulator(poses, K, fractions=mu[None]),
    ):
        with torch.autocast(device, dtype):
            mu = network(seed).relu()
            images = render(mu)
        exact = mu.detach().float().requires_grad_()
        assert mu.dtype == dtype and images.dtype == torch.float32 and torch.equal(images, render(exact))
        (expected,) = torch.autograd.grad(render(exact).sum(), exact)
        by_mu, by_weight = torch.autograd.grad(images.sum(), [mu, network.weight])
        assert torch.equal(by_mu, expected.to(dtype)) and by_weight.any()


def test_a_number_that_wants_a_gradient_gets_it_or_an_error(bead):
    inputs, sdd = small_inputs("cpu"), torch.nn.Parameter(torch.tensor(90.0))
    for call in (
        lambda: project(*inputs, width=6, height=5, sdd=sdd),
        lambda: Projector(bead, width=6, height=5, sdd=2 * sdd),
        lambda: Simulator(bead, width=6, height=5, sdd=sdd),
        lambda: setattr(Projector(bead, **SMALL), "sdd", sdd),
    ):
        with pytest.raises(drrkit.InvalidArgument, match="sdd has no gradient"):
            call()
    assert torch.equal(project(*inputs, width=6, height=5, sdd=sdd.detach()), small_project(*inputs))

    # A quarter turn about z takes (x, 0, 0) to (0, x, 0), which is x * sqrt(2) away.
    turn = pose_from_euler(torch.tensor([0.0, 0, 90]), translation=(0, 0, 2 * sdd), centre=[sdd, 0, 0])
    assert [torch.autograd.grad(x, sdd, retain_graph=True)[0] for x in turn[:3, 3]] == pytest.approx(
        [1, -1, 2], abs=1e-6
    )
    distance = mtre(pose_from_euler(torch.tensor([0.0, 0, 90])), torch.eye(4), [[sdd, 0, 0]])
    assert torch.autograd.grad(distance, sdd)[0] == pytest.approx(2**0.5)


def test_autocast_leaves_the_geometry_unharmed(bead, device):
    projector = Projector(bead, **scenes.SIZE).to(device)
    poses, K = camera_tensors(scenes.camera(), device)
    twist = torch.tensor([1, 2, 3, 0.5, 0.25, 0.125], device=device)
    expected = projector(compose(se3_exp(twist), poses), K)
    with torch.autocast(device, torch.bfloat16):
        assert torch.equal(projector(compose(se3_exp(twist.bfloat16()), poses), K), expected)
        with pytest.raises(ValueError, match="world_from_camera is bfloat16"):
            projector(se3_exp(twist) @ poses, K)


def test_a_projector_follows_to_and_copies_as_data(bead, device):
    model = torch.nn.ModuleDict({"drr": Projector(bead, **scenes.SIZE)}).to(device).half()
    camera = camera_tensors(scenes.camera(), device)
    images = model.drr(*camera)
    saved = io.BytesIO()
    torch.save(model, saved)
    assert torch.equal(copy.deepcopy(model).drr(*camera), images)
    saved.seek(0)
    on_cpu = camera_tensors(scenes.camera())
    loaded = torch.load(saved, map_location="cpu", weights_only=False).drr(*on_cpu)
    assert torch.equal(loaded, model.cpu().drr(*on_cpu))
    assert scenes.error(loaded, images) < 1e-3


def test_wrong_inputs_are_named(bead, device):
    mu, placement, poses, K = small_inputs(device)
    here = poses.device
    for inputs, words in [
        (
            (mu, placement, poses[0], K),
            rf"must be \[B, 4, 4\].*world_from_camera is float64 \[4, 4\] on {here}",
        ),
        ((mu[0], placement, poses, K), r"mu must be \[k, j, i\].*mu is float64 \[5, 6\]"),
        ((mu, placement, poses, K.expand(3, 3, 3)), r"K must be.*K is float64 \[3, 3, 3\]"),
        ((mu.detach().short(), placement, poses, K.float()), "mu is int16.*K is float32"),
        ((mu, placement, poses, np.eye(3)), "K is a ndarray"),
        ((mu.to("meta"), placement, poses, K), "mu is a tensor on meta"),
    ]:
        with pytest.raises(ValueError, match=words):
            small_project(*inputs)
    with pytest.raises(ValueError, match="0x5"):
        Projector(bead, width=0, height=5, sdd=1000)
    with pytest.raises(ValueError, match="exact, standard or fast"):
        Projector(bead, quality="best", **SMALL)


def test_rocm_is_refused_by_name(bead, monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "7.1")
    with pytest.raises(RuntimeError, match="ROCm"):
        Projector(bead, **SMALL)
    with pytest.raises(RuntimeError, match="ROCm"):
        small_project(*small_inputs("cpu"))


def test_backward_keeps_28_bytes_a_pixel_however_long_the_rays(device):
    _, placement, poses, K = small_inputs(device, torch.float32)
    for side in 4, 64:
        kept = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda x, kept=kept: kept.append(x.nbytes) or x, lambda x: x
        ):
            images = small_project(torch.ones(side, side, side, device=device), placement, poses, K)
        assert max(kept) == 28 * images.numel()
        assert sum(kept) - max(kept) < 256


def test_a_live_quality_integrates_a_thin_plate_exactly_with_its_gradients(device):
    mu = torch.zeros(41, 3, 41, dtype=torch.float64, device=device)
    mu[:, 1] = 1
    placement = drrkit.Grid.centred((41, 3, 41), (1, 1, 1)).world_from_index
    camera = drrkit.CArm(drrkit.Panel(9, 1, 0.5)).camera(55, 0)
    poses, K = camera_tensors(camera, device, torch.float64)
    size = {"width": 9, "height": 1, "sdd": camera.sdd}
    pixels = np.stack([np.arange(9), np.zeros(9), np.ones(9)])
    rays = camera.world_from_camera[:3, :3] @ np.linalg.inv(camera.K) @ pixels
    chords = np.linalg.norm(rays, axis=0) / np.abs(rays[1])

    affine = torch.tensor(placement, device=device)

    def exact(mu, poses):
        return project(mu, affine, poses, K, **size, quality="standard")

    for render in exact, torch.compile(exact, fullgraph=True, backend="aot_eager"):
        np.testing.assert_allclose(render(mu, poses).flatten().cpu(), chords, rtol=1e-9)
    assert np.abs(project(mu, placement, poses, K, **size).flatten().cpu().numpy() / chords - 1).max() > 0.02
    arrays = (x.cpu().numpy() for x in (poses, K))
    in_numpy = drrkit.project(mu.cpu().numpy(), placement, *arrays, **size, quality="fast")
    np.testing.assert_allclose(in_numpy.ravel(), chords, rtol=1e-9)
    assert torch.autograd.gradcheck(
        lambda *inputs: project(*inputs, **SMALL, quality="exact"), small_inputs(device), fast_mode=True
    )
    with pytest.raises(drrkit.InvalidArgument, match="exact, standard or fast"):
        project(mu, placement, poses, K, **size, quality="best")
