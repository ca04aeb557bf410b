"""Rendering through displacement fields."""

import pickle

import numpy as np
import pytest
import torch
from derivatives import ARM, GRID, SHAPE, SIZE, check, close, geometry, leaves, random
from fields import covering, dense_image, field_of, nodes_of, rigid, waves
from scenes import error

import drrkit
import drrkit.torch as dt
from drrkit import Body, DisplacementField, Grid, Landmark, Physics, Pose, Scene, Spectrum, Tool


def camera_at(volume, primary, secondary, side=40, field=420.0):
    panel = drrkit.Panel(side, side, field / side, field / side, 1200.0)
    return drrkit.CArm(panel, 800, volume.centre).camera(primary, secondary)


def test_the_chest_against_a_dense_integration(device, chest):
    """The last field ends within the patient, where it jumps to zero."""
    projector = drrkit.Projector(chest, device)
    for angles, spacing, margin in ((0, 0), 6, 30), ((50, 20), 25, 30), ((90, -10), 12, -60):
        camera, field = camera_at(chest, *angles), waves(covering(chest, spacing, margin), 20)
        reference = dense_image(chest, field, camera, device=device)
        assert error(projector.render(camera), reference) > 0.03
        assert error(projector.render(camera, displacement=field), reference) < 2e-3


def test_a_rough_field_gets_closer_knots(device, chest):
    grid = covering(chest, 40)
    field = DisplacementField(
        np.random.default_rng(0).uniform(-20, 20, (3, *grid.size[::-1])), grid.world_from_index
    )
    camera = camera_at(chest, 10, 5, side=24)
    image = drrkit.render(chest, camera, device, displacement=field)
    assert error(image, dense_image(chest, field, camera, device=device)) < 2e-3


@pytest.mark.parametrize("quality", ["exact", "standard"])
def test_a_field_that_is_finer_than_the_voxels(device, phantom, quality):
    field = waves(Grid.centred((90, 80, 70), (1.5, 2, 1), phantom.ct.centre), 3, 12)
    camera = camera_at(phantom.ct, 30, 10, field=200)
    image = drrkit.render(phantom.ct, camera, device, quality, displacement=field)
    assert error(image, dense_image(phantom.ct, field, camera)) < 2e-3


@pytest.mark.parametrize("degrees", [0, 17])
def test_a_rigid_field_gives_that_motions_image(device, phantom, degrees):
    motion = Pose.from_translation((degrees, -degrees, 0)) @ Pose.from_axis_angle(
        (1, 2, 3), degrees, phantom.ct.centre
    )
    camera, field = camera_at(phantom.ct, -25, 15), rigid(motion, Grid.centred((2, 2, 2), (900,) * 3))
    image = drrkit.render(phantom.ct, camera, device, displacement=field)
    assert error(image, drrkit.render(phantom.ct.moved(motion), camera, device, "exact")) < 1e-3


def test_a_bead_its_mask_and_its_landmark_land_together(device):
    grid, centre = Grid.centred((60, 60, 60), (1, 1, 1)), (5.5, -3.5, 8.5)
    is_bead = np.linalg.norm(nodes_of(grid) - centre, axis=-1) < 3
    ct = drrkit.Volume(1.0 * is_bead, grid.world_from_index, "density")
    labels = drrkit.Labels.from_map(ct, ["", "bead"])
    wire = Tool("wire", drrkit.make_wire(), "air", landmarks=[Landmark("tip", (0, 0, 0))])
    scene = Scene([Body(ct, labels, landmarks=[Landmark("bead", centre)])], [wire], ["bead", "wire"])
    simulator, camera = drrkit.Simulator(scene, device=device), camera_at(ct, 20, 10, 160, 110)
    wanted = {"masks": True, "lengths": True, "landmarks": True, "shares": True}
    plain = simulator.render(camera, **wanted)
    result = simulator.render(camera, displacement=waves(covering(ct, 5), 12), **wanted)
    assert np.linalg.norm(result.landmarks[0, 0] - plain.landmarks[0, 0]) > 10
    for plane in result.images, result.masks, result.lengths, result.shares:
        centroid = np.average(np.indices((160, 160))[::-1].reshape(2, -1), 1, plane[0, 0].ravel())
        assert np.linalg.norm(centroid - result.landmarks[0, 0]) < 0.2
    assert np.array_equal(result.landmarks[0, 1], plain.landmarks[0, 1])
    assert np.array_equal(result.lengths[0, 1], plain.lengths[0, 1])


def test_a_whole_scene_follows_a_rigid_field_as_it_does_a_motion(device, body):
    ct = body.volume
    rod = Tool(
        "rod", drrkit.make_wire(90, 14).moved(Pose.from_translation(tuple(ct.centre))), "titanium", True
    )
    scene = Scene([Body(ct, body.labels, {"aorta": "blood+iodine@0.02"})], [rod], ["heart"])
    physics = Physics(Spectrum.tube(90), scatter=True, scatter_model="monte-carlo", histories=1e6)
    simulator, camera = drrkit.Simulator(scene, physics, device), camera_at(ct, 10, 5, field=700)
    motion = Pose.from_translation((60, 0, -70)) @ Pose.from_axis_angle((0, 1, 0), 10, ct.centre)
    wanted = {"lengths": True, "shares": True, "scatter": True, "cut": True}
    field = rigid(motion, Grid.centred((2, 2, 2), (2000,) * 3))
    bent = simulator.render(camera, displacement=field, **wanted)
    moved, plain = (
        simulator.render(camera, motions=[motion, Pose()], **wanted),
        simulator.render(camera, **wanted),
    )
    for name, bound in ("images", 0.02), ("lengths", 0.005), ("shares", 0.005), ("scatter", 0.05):
        assert error(getattr(bent, name), getattr(moved, name)) < bound, name
        assert error(getattr(plain, name), getattr(moved, name)) > 3 * bound, name
    assert (bent.cut != moved.cut).mean() < 0.01 < (plain.cut != moved.cut).mean()


def test_a_tool_displaces_the_deformed_tissue(device, phantom):
    ct, field = phantom.ct, waves(covering(phantom.ct, 20), 15)
    ball = drrkit.make_sphere(500, 2).moved(Pose.from_translation(tuple(ct.centre)))
    simulator = drrkit.Simulator(Scene([ct], [Tool("ball", ball, "air@1e-9", True)]), device=device)
    camera = drrkit.CArm(drrkit.Panel(16, 16, 30, 30, 1500), 800, ct.centre).camera(20, 0)
    assert np.abs(simulator.render(camera, displacement=field).images).max() < 0.01


def test_lungs_keep_their_mass_if_asked(device):
    grid = Grid.centred((40, 40, 40), (2, 2, 2))
    is_lung = np.abs(nodes_of(grid)).max(-1) < 20
    ct = drrkit.Volume(0.25 * is_lung, grid.world_from_index, "density")
    labels = drrkit.Labels.from_map(drrkit.Volume(1.0 * is_lung, grid.world_from_index), ["", "lung"])
    field = field_of(lambda x: x / (1.1, 1.2, 1.3) - x, Grid.centred((9, 9, 9), (20, 20, 20)))
    camera = drrkit.CArm(drrkit.Panel(100, 100, 1, 1, 10100), 10000).camera(0, 0)

    def mass(displacement, **options):
        simulator = drrkit.Simulator(Body(ct, labels, **options), device=device)
        return simulator.render(camera, displacement=displacement).images.sum()

    plain = mass(None)
    assert mass(None, keep_mass="lung") == plain
    assert mass(field) == pytest.approx(plain * 1.1 * 1.2 * 1.3, rel=3e-3)
    assert mass(field, keep_mass="lung") == pytest.approx(plain, rel=3e-3)
    assert mass(field, keep_mass="lung", densities={"lung": 2}) == pytest.approx(2 * plain, rel=3e-3)


def test_each_view_has_its_own_field_and_the_same_bits_in_any_batch(device, phantom):
    grid = covering(phantom.ct, 30)
    fields = [waves(grid, mm) for mm in (5, -12, 0)]
    cameras = [camera_at(phantom.ct, 40 * n, 0, 20) for n in range(3)]
    projector = dt.Projector(phantom.ct, width=20, height=20, sdd=1200.0).to(device)
    u = torch.tensor(np.stack([each.displacement for each in fields]), device=device)
    poses, K = dt.camera_tensors(cameras, device)
    images = projector(poses, K, displacement=u, world_from_field=grid.world_from_index)
    on_host = drrkit.Simulator(phantom.ct, device=device).render(cameras, displacement=fields).images
    assert error(images, on_host) < 1e-5
    for n, field in enumerate(fields):
        assert torch.equal(images[n], projector(poses[n : n + 1], K[n], displacement=field)[0])
    arrays = [each.cpu().numpy() for each in (poses, K, u)]
    in_numpy = drrkit.Projector(phantom.ct, "cpu").project(
        *arrays[:2],
        width=20,
        height=20,
        sdd=1200.0,
        displacement=arrays[2],
        world_from_field=np.float32(grid.world_from_index),
    )
    assert error(in_numpy, on_host) < 2e-3


def small_case(device, views=2, spacing=13.0):
    """The field ends within the volume along one axis."""
    volume = drrkit.Volume(0.05 * random(*SHAPE).numpy(), GRID.world_from_index, "attenuation")
    placement, poses, K = geometry(device, views)
    turned = (
        Pose.from_axis_angle((1, 1, 0), 20).matrix
        @ Grid.centred((4, 2, 3), (spacing, 11, 14)).world_from_index
    )
    return (
        volume,
        placement,
        poses,
        K,
        4 * random(views, 3, 3, 2, 4, device=device) - 2,
        poses.new_tensor(turned),
    )


@pytest.mark.parametrize("is_shared", [True, False])
def test_a_projectors_gradients_are_its_finite_differences(device, is_shared):
    volume, placement, poses, K, u, world_from_field = small_case(device)
    projector = dt.Projector(volume, **SIZE, quality="exact").to(device)

    def render(poses, K, placement, u):
        return projector(poses, K, placement, displacement=u, world_from_field=world_from_field)

    u = u[0] if is_shared else u
    check(render, poses, K, placement, u, forward=False)
    check(lambda poses: render(poses, K, placement, u), poses)


def test_a_scenes_gradients_are_its_finite_differences(device):
    volume, _, poses, K, u, world_from_field = small_case(device)
    labels = drrkit.Labels.from_map(
        drrkit.Volume(1.0 * (random(*SHAPE) > 0.5), GRID.world_from_index), ["", "half"]
    )
    body = Body(volume, labels, landmarks=[Landmark("a", (2, -1, 3))], keep_mass="half")
    scene = Scene([body], [Tool("ball", drrkit.make_sphere(8, 1), "titanium", True)], ["half"])
    simulator = dt.Simulator(scene, Physics(Spectrum.tube(90)), **SIZE, quality="exact").to(device)

    def render(poses, motions, u):
        result = simulator.render(
            poses,
            K,
            motions=motions,
            displacement=u,
            world_from_field=world_from_field,
            lengths=True,
            landmarks=True,
            target_gradients=True,
        )
        return result.images, result.lengths, result.landmarks

    check(render, poses, dt.se3_exp(0.1 * random(2, 6, device=device)), u, forward=False)


@pytest.mark.parametrize("physics", [None, Physics(Spectrum.tube(90))])
def test_the_standard_qualitys_gradients_are_true_and_repeat(device, phantom, physics):
    """With sides that leave a block of threads partly empty, and a field with several samples to a knot."""
    size = {"width": 45, "height": 45, "sdd": 1200.0}
    module = (dt.Simulator(phantom.ct, physics, **size) if physics else dt.Projector(phantom.ct, **size)).to(
        device
    )
    field = waves(covering(phantom.ct, 60), 10, 400)
    pose, K = dt.camera_tensors([camera_at(phantom.ct, angle, 12, 45) for angle in (15, 70)], device)
    with torch.no_grad():
        target = module(pose, K)

    def loss(twist, u):
        moved = dt.compose(pose, dt.se3_exp(twist * twist.new_tensor([1, 1, 1, 1e-3, 1e-3, 1e-3])))
        images = module(moved, K, displacement=u, world_from_field=field.world_from_field)
        return (images - target).double().square().sum()

    inputs = leaves(pose.new_zeros(2, 6), pose.new_tensor(field.displacement))
    gradients = torch.autograd.grad(loss(*inputs), inputs)
    assert all(map(torch.equal, gradients, torch.autograd.grad(loss(*inputs), inputs)))
    for n, gradient in enumerate(gradients):
        step = 0.1 * gradient / gradient.abs().max()
        ends = [
            loss(*[each + sign * step if m == n else each for m, each in enumerate(inputs)])
            for sign in (1, -1)
        ]
        assert (ends[0] - ends[1]).item() / 2 == pytest.approx((gradient * step).sum().item(), rel=0.01)


def test_it_compiles_whole(device):
    volume, _, poses, K, u, world_from_field = small_case(device)
    for kind in dt.Projector, dt.Simulator:
        module = kind(volume, **SIZE).to(device)

        def loss(poses, u, module=module):
            return module(poses, K, displacement=u, world_from_field=world_from_field).square().sum()

        inputs = leaves(poses, u)
        compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
        for pair in zip(
            *(torch.autograd.grad(each(*inputs), inputs) for each in (compiled, loss)), strict=True
        ):
            close(*pair)


@pytest.mark.gpu
def test_a_graph_captures_both_passes():
    volume, _, poses, K, u, world_from_field = small_case("cuda")
    projector = dt.Projector(volume, **SIZE).cuda()

    def render(u):
        return projector(poses, K, displacement=u, world_from_field=world_from_field)

    graphed = torch.cuda.make_graphed_callables(render, tuple(leaves(0 * u)))
    (u,) = leaves(u)
    assert torch.equal(*(torch.autograd.grad(each(u).square().sum(), u)[0] for each in (graphed, render)))


def test_a_field_that_is_not_valid_gives_no_image(device):
    volume, _, poses, K, u, world_from_field = small_case(device)
    projector = dt.Projector(volume, **SIZE).to(device)
    u[1, 2, 0, 0, 0] = torch.nan
    if device == "cpu":
        with pytest.raises(drrkit.InvalidArgument, match="view 1: the displacement is not finite"):
            projector(poses, K, displacement=u, world_from_field=world_from_field)
    else:
        images = projector(poses, K, displacement=u, world_from_field=world_from_field)
        assert images[0].isfinite().all() and images[1].isnan().all()


def test_mistakes_are_named():
    volume, _, poses, K, u, world_from_field = small_case("cpu")
    projector = dt.Projector(volume, **SIZE)
    for cause, displacement, placement in [
        (r"must be \[3, k, j, i\]", u.movedim(-1, 1), world_from_field),
        (r"must be \[3, k, j, i\]", u.repeat(2, 1, 1, 1, 1), world_from_field),
        ("with world_from_field", u, None),
        ("singular", u, 0 * world_from_field),
        ("has no gradient", u, leaves(world_from_field)[0]),
        ("float32 or all float64", u.float(), world_from_field),
    ]:
        with pytest.raises(drrkit.InvalidArgument, match=cause):
            projector(poses, K, displacement=displacement, world_from_field=placement)
    with pytest.raises(drrkit.InvalidArgument, match="NaN or infinite"):
        DisplacementField(np.full((3, 2, 2, 2), np.inf), np.eye(4))
    field = pickle.loads(pickle.dumps(DisplacementField(u[0], world_from_field)))
    with pytest.raises(drrkit.InvalidArgument, match="one for each of the 1 cameras"):
        drrkit.render(volume, ARM.camera(), displacement=[field, field])
