"""drrkit.torch.Simulator: gradients of the polychromatic image."""

import copy

import numpy as np
import pytest
import scenes
import torch
from derivatives import ARM, SIZE

import drrkit
import drrkit.torch as dt
from drrkit import Detector, Physics, Scene, Spectrum, Tool

TUBES = [Spectrum.tube(70), Spectrum.tube(120)]
GRID = drrkit.Grid.centred((9, 8, 7), (4, 5, 6))


def lumpy(seed):
    return drrkit.Volume(np.random.default_rng(seed).uniform(-500, 1500, (7, 8, 9)), GRID.world_from_index)


def inputs(device, objects):
    poses, K = dt.camera_tensors([ARM.camera(21, -13), ARM.camera(-65, 8)], device, torch.float64)
    twists = torch.randn(2, objects, 6, generator=torch.Generator().manual_seed(1), dtype=torch.float64)
    return poses, K, dt.se3_exp(twists * torch.tensor([2, 2, 2, 0.2, 0.2, 0.2])).to(device)


def check(function, *tensors):
    assert torch.autograd.gradcheck(
        function, [each.requires_grad_() for each in tensors], eps=1e-6, atol=2e-6, rtol=1e-4
    )


@pytest.mark.parametrize(
    "physics",
    [
        Physics(TUBES),
        Physics(TUBES, detector=Detector(blur=0.8, supersampling=2, collimation=(0.1, 0, 0, 0.2))),
        Physics(TUBES, detector=Detector(csi=0.5), signal="transmission"),
    ],
)
@pytest.mark.parametrize("displaces", [False, True])
def test_cameras_bodies_and_tools_match_finite_differences(device, physics, displaces):
    scene = Scene([lumpy(0), lumpy(1)], [Tool("ball", drrkit.make_sphere(9, 1), "aluminium", displaces)])
    simulator = dt.Simulator(scene, physics, quality="exact", **SIZE).to(device)
    spectrum = torch.tensor([1, 0], device=device)
    check(
        lambda poses, K, motions: simulator(poses, K, motions=motions, spectrum=spectrum), *inputs(device, 3)
    )


@pytest.mark.parametrize("effects", [{}, {"bone_contrast": 2, "exposure": 500, "display": "radiograph"}])
def test_a_hook_may_move_what_the_backward_pass_reads(device, effects):
    simulator = dt.Simulator(lumpy(0), Physics(TUBES, scatter=True, **effects), **SIZE).to(device)
    poses, K, _ = inputs(device, 1)
    poses.requires_grad_()
    (expected,) = torch.autograd.grad(simulator(poses, K).sum(), poses)

    records = []

    def move(tensor):
        if tensor.dtype == torch.uint8:
            records.append(tensor)
        return tensor.clone()

    with torch.autograd.graph.saved_tensors_hooks(move, lambda tensor: tensor):
        images = simulator(poses, K)
    (record,) = records
    record.zero_()
    assert expected.any()
    torch.testing.assert_close(torch.autograd.grad(images.sum(), poses)[0], expected)


def test_scatter_and_falloff_match_finite_differences(device):
    physics = Physics(TUBES, detector=Detector(falloff=True), scatter=True)
    simulator = dt.Simulator(lumpy(0), physics, quality="exact", **SIZE).to(device)
    poses, K, motions = inputs(device, 1)
    check(lambda poses, motions: simulator(poses, K, motions=motions), poses, motions[0])
    with pytest.raises(drrkit.InvalidArgument, match="K has no gradient"):
        simulator(poses, K.requires_grad_()).sum().backward()


def test_live_materials_match_finite_differences(device):
    live = drrkit.LiveBody(drrkit.Grid.centred((4, 3, 5), (9, 11, 8)), ["water", "bone", "iodine@0.02"])
    physics = Physics(TUBES, detector=Detector(supersampling=2))
    simulator = dt.Simulator(Scene([lumpy(0)], live=live), physics, quality="exact", **SIZE).to(device)
    poses, K, motions = inputs(device, 2)
    fractions = torch.rand(5, 3, 4, 3, dtype=torch.float64, device=device).permute(3, 0, 1, 2)
    check(
        lambda poses, motions, x: simulator(poses, K, motions=motions, fractions=x), poses, motions, fractions
    )


def test_a_cts_fractions_give_its_image(device):
    poses, K, _ = inputs(device, 1)
    scene = Scene(live=drrkit.LiveBody(GRID, ["water", "bone"]))
    live = dt.Simulator(scene, Physics(TUBES), quality="exact", **SIZE).to(device)
    fixed = dt.Simulator(lumpy(0), Physics(TUBES), quality="exact", **SIZE).to(device)
    fractions = torch.tensor(drrkit.tissue_fractions(lumpy(0)), dtype=torch.float64, device=device)
    assert scenes.error(live(poses, K, fractions=fractions), fixed(poses, K)) < 1e-6


def test_prepared_and_noisy_gradients_are_near_the_exact_one(device):
    def gradient(quality, dtype, photons=None):
        simulator = dt.Simulator(scenes.bead(), Physics(TUBES, photons), quality=quality, **scenes.SIZE).to(
            device
        )
        poses, K = dt.camera_tensors(scenes.camera(), device, dtype)
        twist = torch.zeros(6, dtype=dtype, device=device, requires_grad=True)
        ramp = torch.linspace(0, 1, 20 * 24, dtype=dtype, device=device).view(20, 24)
        return torch.autograd.grad((simulator(dt.compose(poses, dt.se3_exp(twist)), K) * ramp).sum(), twist)[
            0
        ]

    exact = gradient("exact", torch.float64)
    assert scenes.error(gradient("standard", torch.float32), exact) < 0.02
    assert scenes.error(gradient("standard", torch.float32, 1e6), exact) < 0.02


def test_targets_come_with_the_images_and_have_no_gradient(device):
    tool = Tool("ball", drrkit.make_sphere(9, 2), "Ti", landmarks=[drrkit.Landmark("centre", (0, 0, 0))])
    scene, physics = Scene([scenes.bead()], [tool], ["ball"]), Physics(TUBES, 1000)
    simulator = copy.deepcopy(dt.Simulator(scene, physics, **scenes.SIZE)).to(device)
    poses, K = dt.camera_tensors(scenes.camera(), device)
    wanted = {"lengths": True, "masks": True, "shares": True, "landmarks": True, "seed": 3}
    expected = drrkit.Simulator(scene, physics, device).render(scenes.camera(), **wanted)
    for name, values in vars(simulator.render(poses, K, **wanted)).items():
        np.testing.assert_array_equal(values.cpu(), getattr(expected, name))
    result = simulator.render(poses.requires_grad_(), K, **wanted)
    assert result.images.requires_grad and not result.lengths.requires_grad
    (first,) = torch.autograd.grad(result.images.square().sum(), poses, create_graph=True)
    with pytest.raises(NotImplementedError):
        first.sum().backward()


def test_wrong_exposures_are_named():
    simulator = dt.Simulator(lumpy(0), **SIZE)
    poses, K, motions = inputs("cpu", 2)
    for keywords, cause in (
        ({"motions": motions}, r"motions must be \[1, 4, 4\]"),
        ({"motions": motions[:, :1] * 0}, "motion of object 0"),
        ({"spectrum": torch.zeros(2)}, "spectrum must be dense int64"),
        ({"fractions": torch.zeros(1, 1, 1, 1).double()}, "no live body"),
    ):
        with pytest.raises(drrkit.InvalidArgument, match=cause):
            simulator(poses, K, **keywords)


@pytest.mark.gpu
def test_a_graph_replays_a_noisy_scene_with_new_samples():
    scene = Scene([scenes.bead()], [Tool("wire", drrkit.make_wire(), "steel", True)])
    simulator = dt.Simulator(scene, Physics(TUBES, 1000, scatter=True), **scenes.SIZE).to("cuda")
    poses, K = dt.camera_tensors(scenes.camera(), "cuda")
    samples = torch.tensor([5], device="cuda")
    expected = simulator(poses, K, samples=samples + 1)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        images = simulator(poses, K, samples=samples)
    samples += 1
    graph.replay()
    assert torch.equal(images, expected)
