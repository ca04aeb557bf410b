"""Scatter, against AAPM TG-195 and MC-GPU."""

import csv
import json
import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from scenes import BOX_TRIANGLES

import drrkit
import drrkit.torch as dt
import jobs
from drrkit import Body, Detector, Physics, Pose, Scene, Spectrum, Tool

PARTS = "single_compton", "single_rayleigh", "multiple"
TUBE = Spectrum.tube(90)


def monte_carlo(histories, spectrum=TUBE, **options):
    return Physics(
        spectrum,
        scatter=True,
        scatter_model="monte-carlo",
        histories=histories,
        signal="transmission",
        **options,
    )


def box(size, value=0.0, centre=(0, 0, 0)):
    placement = np.array(drrkit.Grid.centred((80, 8, 80), np.divide(size, (80, 8, 80))).world_from_index)
    placement[:3, 3] += centre
    return drrkit.Volume(np.full((80, 8, 80), value), placement)


def made_of(material, size):
    labels = drrkit.Labels.from_map(box(size, 1.0), ["", "all"])
    return Body(box(size), labels, {"all": material})


def ap(side=24, field=300, sod=700, sdd=1000):
    return drrkit.CArm(drrkit.Panel(side, side, field / side, field / side, sdd), sod).camera(0, 0)


def scatter(scene, physics, device, camera=None, **options):
    return drrkit.Simulator(scene, physics, device).render(camera or ap(), scatter=True, **options)


def rms(a, b):
    return np.sqrt(np.mean((a / b - 1) ** 2))


@pytest.fixture(scope="module")
def tg195(shared):
    """Case 2 of AAPM Report 195: its slab, and a field's figures for regions 1 to 7, over the primary."""
    rows = list(csv.DictReader((shared / "reference/scatter/tg195_case2.csv").read_text().splitlines()))
    tissue = dict(H=10.5, C=25.6, N=2.7, O=60.2, Na=0.1, P=0.2, S=0.3, Cl=0.2, K=0.2)
    slab = made_of(drrkit.Material.mixture(list(tissue.items()), 1.03), (390, 200, 390))

    def published(field, component):
        values, primary = (
            np.array([float(r["ev_per_photon"]) for r in rows if (r["field"], r["component"]) == (field, c)])
            for c in (component, "primary")
        )
        return values / primary

    return slab, published


REGIONS = np.array([(-180, -180), (0, -180), (-90, -90), (0, -90), (0, 0), (90, 90), (180, 180)])


def in_regions(image, centres, pixel):
    corners = np.rint((centres - 15) / pixel + len(image) / 2).astype(int)
    side = round(30 / pixel)
    return np.array([image[y : y + side, x : x + side].sum() for x, y in corners])


def assert_as_published(ratios, published, tolerance, device):
    """A CPU follows too few photons for each region, so there the regions count together."""
    if device == "cpu":
        ratios, published = ratios.sum(), published.sum()
    assert ratios == pytest.approx(published, rel=tolerance)


def test_tg195_full_field(device, tg195):
    slab, published = tg195
    camera, beam, detector = ap(78, 390, 1650, 1800), Spectrum([56.4], [1]), Detector(falloff=True)
    physics = monte_carlo(1e7 if device == "cpu" else 4e9, beam, detector=detector)
    result = scatter(slab, physics, device, camera)
    primary = in_regions((result.images - result.scatter)[0, 0], REGIONS, 5)
    ratios = in_regions(result.scatter[0, 0], REGIONS, 5) / primary
    assert_as_published(ratios, published("full", "scatter"), 0.03, device)
    for name, part in zip(PARTS, result.scatter_parts[0], strict=True):
        assert_as_published(in_regions(part, REGIONS, 5) / primary, published("full", name), 0.06, device)
    kernel = scatter(slab, Physics(beam, detector=detector, scatter=True), device, camera).scatter[0, 0]
    ratios = in_regions(kernel, REGIONS, 5) / primary
    assert ratios.mean() == pytest.approx(published("full", "scatter").mean(), rel=0.25)


def test_tg195_pencil_beam(device, tg195):
    slab, published = tg195
    pencil = Detector(collimation=[37 / 75] * 4)
    physics = monte_carlo(4e6 if device == "cpu" else 2e9, Spectrum([56.4], [1]), detector=pencil)
    result = scatter(slab, physics, device, ap(225, 150, 1650, 1800))
    primary = (result.images - result.scatter)[0, 0, 111:114, 111:114].sum()
    ratios = in_regions(result.scatter[0, 0], REGIONS / 3, 2 / 3) / primary
    assert_as_published(ratios, published("pencil", "scatter"), 0.03, device)
    for name, part in zip(PARTS, result.scatter_parts[0], strict=True):
        # On the axis, the reference codes' single Compton differs by 8%.
        kept = [0, 1, 2, 3, 5, 6] if name == "single_compton" else slice(None)
        ratios = in_regions(part, REGIONS / 3, 2 / 3) / primary
        assert_as_published(ratios[kept], published("pencil", name)[kept], 0.06, device)


def beside_mc_gpu(shared, chest, view, device, **options):
    folder = shared / "reference/scatter"
    tube, camera = (
        drrkit.read_spectrum(folder / "spectrum_100kVp.csv"),
        drrkit.read_camera(folder / f"chest_{view}.json"),
    )
    physics = Physics(tube, detector=Detector(falloff=True), scatter=True, **options)
    image = scatter(chest, physics, device, camera).scatter
    return image.reshape(32, 8, 32, 8).mean((1, 3)), np.load(folder / f"chest_{view}.npy")[1]


@pytest.mark.parametrize(
    ("view", "where", "histories"),
    [
        ("ap", "cpu", None),
        *(
            pytest.param(view, "cuda", 1e9, marks=pytest.mark.gpu)
            for view in ("ap", "lateral", "small_field")
        ),
    ],
)
def test_the_chest_against_mc_gpu(shared, chest, view, where, histories):
    ours, theirs = beside_mc_gpu(shared, chest, view, where, scatter_model="monte-carlo", histories=histories)
    assert ours.mean() == pytest.approx(theirs.mean(), rel=0.05)
    assert rms(ours, theirs) < 0.06


# ICRU Report 46: the density, and the mass fractions of H, C, N, O, P and Ca.
SKELETAL_TISSUES = {
    "spongiosa": (1.18, 0.085, 0.404, 0.028, 0.367, 0.034, 0.074),
    "vertebra": (1.33, 0.070, 0.287, 0.038, 0.437, 0.051, 0.111),
}


@pytest.mark.parametrize("name", SKELETAL_TISSUES)
def test_a_cts_bone_scatters_as_the_published_tissue_of_its_value(device, name):
    density, *fractions = SKELETAL_TISSUES[name]
    tissue = drrkit.Material.mixture(list(zip([*"HCNOP", "Ca"], fractions, strict=True)), density)
    hu = 1000 * (tissue.attenuation(70) / drrkit.WATER_ATTENUATION - 1)
    size, physics = (200, 60, 200), monte_carlo(1e6, Spectrum.monochromatic(50))
    ours, published = (
        scatter(body, physics, device, ap()).scatter.mean()
        for body in (box(size, hu), Scene([made_of(tissue, size)]))
    )
    assert ours == pytest.approx(published, rel=0.04)


@pytest.mark.gpu
@pytest.mark.parametrize("view", ["ap", "lateral", "small_field"])
def test_the_chest_divided_as_mc_gpus_was(shared, chest, view):
    """Its voxels were 4x4 of the CT's. With bone from 300 HU on, the primary is within 1% of MC-GPU's."""
    hu = chest.voxels.clip(-1000).reshape(133, 128, 4, 128, 4).mean((2, 4))
    placement = chest.world_from_index @ [[4, 0, 0, 1.5], [0, 4, 0, 1.5], [0, 0, 1, 0], [0, 0, 0, 1]]
    water, bone = (drrkit.Material(name).attenuation(70) for name in ("water", "bone"))
    fractions = (1 + hu / 1000) * np.stack([hu <= 300, (hu > 300) * water / bone])
    folder = shared / "reference/scatter"
    camera, (primary, theirs) = (
        drrkit.read_camera(folder / f"chest_{view}.json"),
        np.load(folder / f"chest_{view}.npy"),
    )
    physics = monte_carlo(
        4e8, drrkit.read_spectrum(folder / "spectrum_100kVp.csv"), detector=Detector(falloff=True)
    )
    scene = Scene(live=drrkit.LiveBody(drrkit.Volume(hu, placement).grid, ["water", "bone"]))
    simulator = dt.Simulator(scene, physics, width=256, height=256, sdd=camera.sdd).cuda()
    fractions = torch.tensor(fractions, dtype=torch.float32, device="cuda")
    result = simulator.render(*dt.camera_tensors(camera, "cuda"), fractions=fractions, scatter=True)
    assert (result.images - result.scatter).mean().item() == pytest.approx(primary.mean(), rel=0.01)
    ours = result.scatter.reshape(32, 8, 32, 8).mean((1, 3)).cpu().numpy()
    assert ours.mean() == pytest.approx(theirs.mean(), rel=0.03)
    assert rms(ours, theirs) < 0.04


@pytest.mark.parametrize("view", ["ap", "lateral", "small_field"])
def test_the_kernel_against_mc_gpu(shared, chest, view):
    ours, theirs = beside_mc_gpu(shared, chest, view, "cpu")
    assert ours.mean() == pytest.approx(theirs.mean(), rel=0.25)


def test_the_default_effort_is_near_convergence(device, phantom):
    camera = drrkit.CArm(drrkit.Panel(32, 32, 9.4, 9.4, 1020), 750, phantom.ct.centre).camera(0, 0)
    many = 1e7 if device == "cpu" else 1e9
    quick, converged = (
        scatter(phantom.ct, monte_carlo(n), device, camera, seed=seed).scatter
        for seed, n in enumerate((None, many))
    )
    assert rms(quick, converged) < 0.05


def test_a_sample_has_the_same_bits_in_any_batch(device, phantom):
    simulator = drrkit.Simulator(phantom.ct, monte_carlo(3e4), device)
    arm = drrkit.CArm(drrkit.Panel(20, 16, 15), 750, phantom.ct.centre)
    cameras = [arm.camera(17 * n, n) for n in range(11)]
    batch = simulator.render(cameras, seed=5).images
    np.testing.assert_array_equal(simulator.render(cameras[9], seed=5, samples=[9]).images[0], batch[9])
    assert (simulator.render(cameras[9], seed=6, samples=[9]).images[0] != batch[9]).any()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(simulator)).render(cameras, seed=5).images, batch)


def test_it_follows_bodies_and_tools_where_they_move(device):
    physics, water = monte_carlo(1e6), box((300, 150, 300))
    away = Pose.from_translation(drrkit.Vector3D(60, -100, 0))
    moved = scatter(water, physics, device, motions=[away]).scatter
    assert rms(moved, scatter(box((300, 150, 300), centre=(60, -100, 0)), physics, device).scatter) < 0.03
    whole = scatter(water, physics, device).scatter
    assert rms(moved, whole) > 0.1
    halves = Scene([box((300, 75, 300), centre=(0, y, 0)) for y in (-37.5, 37.5)])
    assert scatter(halves, physics, device).scatter.mean() == pytest.approx(whole.mean(), rel=0.04)

    corners = np.array([(x, y, z) for x in (-75, 75) for y in (-30, 30) for z in (-75, 75)], float)
    block = drrkit.Mesh(corners, BOX_TRIANGLES)
    as_tool = scatter(Scene([], [Tool("block", block, "Al")]), physics, device).scatter
    as_body = scatter(made_of("Al", (150, 60, 150)), physics, device).scatter
    assert as_tool.mean() == pytest.approx(as_body.mean(), rel=0.04)


def test_a_grid_stops_oblique_photons_across_its_strips(device):
    water, camera = box((400, 200, 400)), ap(sod=880)
    bare, weak, strong = (
        scatter(water, monte_carlo(1e6, grid_ratio=ratio), device, camera).scatter.mean()
        for ratio in (None, 6, 12)
    )
    # Makers give such grids selectivities of about 4 and 9.
    assert 2.5 < bare / weak < 5.5 and 6 < bare / strong < 13
    assert scatter(water, monte_carlo(1e6, grid_factor=0.25), device, camera).scatter.mean() == pytest.approx(
        bare / 4
    )
    # From a narrow beam, more goes along the strips than across them.
    spot = monte_carlo(1e6, grid_ratio=12, detector=Detector(collimation=[0.45] * 4))
    image = scatter(water, spot, device).scatter[0, 0]
    assert image[:6, 10:14].mean() > 2 * image[10:14, :6].mean()


@pytest.mark.parametrize(("kvp", "gap"), [(60, 40), (60, 300), (125, 40), (125, 300)])
def test_the_kernel_follows_the_air_gap_and_the_voltage(device, kvp, gap):
    water, tube, camera = box((330, 180, 330)), Spectrum.tube(kvp), ap(sod=800, sdd=890 + gap)
    expected = scatter(water, monte_carlo(1e6, tube), device, camera).scatter.mean()
    by_kernel = scatter(water, Physics(tube, scatter=True), device, camera)
    assert by_kernel.scatter.mean() == pytest.approx(expected, rel=0.25)
    assert by_kernel.scatter_parts is None


def test_in_the_backward_pass_it_is_a_constant(device, phantom):
    camera = drrkit.CArm(drrkit.Panel(20, 20, 15), 750, phantom.ct.centre).camera(10, 5)
    gradients = []
    for physics in monte_carlo(3e4), Physics(TUBE, signal="transmission"):
        simulator = dt.Simulator(phantom.ct, physics, width=20, height=20, sdd=camera.sdd).to(device)
        poses, K = dt.camera_tensors(camera, device)
        gradients += torch.autograd.grad(simulator(poses.requires_grad_(), K).sum(), poses)
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-4)


@pytest.mark.gpu
def test_a_graph_captures_it(phantom):
    arm = drrkit.CArm(drrkit.Panel(20, 20, 15), 750, phantom.ct.centre)
    simulator = dt.Simulator(phantom.ct, monte_carlo(1e5), width=20, height=20, sdd=arm.panel.sdd).cuda()
    (poses, K), (others, _) = (dt.camera_tensors(arm.camera(angle, 0), "cuda") for angle in (0, 70))
    expected, graph = simulator(others, K), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        images = simulator(poses, K)
    poses.copy_(others)
    graph.replay()
    assert torch.equal(images, expected)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"scatter_model": "monte-carlo"}, "needs scatter"),
        ({"scatter": True, "histories": 1e6}, "monte-carlo"),
        ({"scatter": True, "grid_ratio": 8}, "grid factor"),
        ({"scatter": True, "scatter_model": "exact"}, "kernel or monte-carlo"),
        ({"scatter": True, "scatter_model": "monte-carlo", "histories": 0}, "histories"),
        ({"scatter": True, "scatter_model": "monte-carlo", "histories": 1e15}, "histories"),
    ],
)
def test_wrong_settings_name_their_cause(settings, cause):
    with pytest.raises(drrkit.InvalidArgument, match=cause):
        Physics(TUBE, **settings)


def test_the_program_saves_the_scatter_and_its_parts_on_any_threads(run, inputs):
    flags = (
        "render a.nii --device cpu --size 24 --kvp 90 --scatter --scatter-model monte-carlo --histories 1e5"
    )
    for name, threads in ("x", "1"), ("y", "3"):
        done = run(*flags.split(), "--save-scatter", "--out", f"{name}.npy", env={"DRRKIT_THREADS": threads})
        assert done.returncode == 0, done.stderr
    np.testing.assert_array_equal(np.load(inputs / "x.npy"), np.load(inputs / "y.npy"))
    whole, *parts = (
        np.array(Image.open(inputs / f"x.{name}.tiff"))
        for name in ("scatter", "compton", "rayleigh", "multiple")
    )
    assert min(part.mean() for part in parts) > 0
    np.testing.assert_allclose(sum(parts), whole, rtol=1e-5)


def test_a_job_has_the_same_scatter_in_shards_and_in_training_pairs(inputs):
    physics = {"kvp": [70, 73], "scatter": True, "scatter_model": "monte-carlo", "histories": 2e4}
    job = {"volumes": ["a.nii"], "views": 4, "detector": {"width": 16}, "physics": physics}
    path = jobs.save(inputs, job | {"targets": {"scatter": True}})
    drrkit.run_batch(path, inputs / "whole", device="cpu")
    drrkit.run_batch(path, inputs / "part", device="cpu", shard=(1, 2))
    files = sorted((inputs / "part").glob("samples/*/*scatter*.npy"))
    assert len(files) == 4
    for file in files:
        assert file.read_bytes() == (inputs / "whole" / file.relative_to(inputs / "part")).read_bytes()
    batch = next(iter(dt.TrainingPairs(path, 4, "cpu")))
    first = min((inputs / "whole").glob("samples/*/*scatter.npy"))
    assert any(np.array_equal(np.load(first), each[0]) for each in batch.scatter.numpy())


def test_a_file_of_parts_that_was_cut_short_is_written_again(inputs):
    physics = {"scatter": True, "scatter_model": "monte-carlo", "histories": 2e4}
    job = jobs.save(inputs, jobs.SMALLEST | {"views": 1, "physics": physics, "targets": {"scatter": True}})
    drrkit.run_batch(job, inputs / "out", device="cpu")
    (path,) = inputs.glob("out/samples/*/*.scatter_parts.npy")
    whole = path.read_bytes()
    assert drrkit.run_batch(job, inputs / "out", device="cpu").written == 0
    path.write_bytes(whole[:-1])
    assert drrkit.run_batch(job, inputs / "out", device="cpu").written == 1
    assert path.read_bytes() == whole


def test_resuming_what_the_earlier_kernel_began_warns(run, inputs):
    job = {"volumes": ["a.nii"], "views": 2, "detector": {"width": 16}, "physics": {"scatter": True}}
    command = "batch", jobs.save(inputs, job), "--out", "set", "--device", "cpu"
    assert run(*command, "--shard", "0/2").returncode == 0
    assert "scatter kernel" not in run(*command, "--shard", "0/2").stderr
    described = inputs / "set/drrkit-job.json"
    earlier = json.loads(described.read_text())
    del earlier["scatter_kernel"]
    described.write_text(json.dumps(earlier))
    done = run(*command)
    assert done.returncode == 0 and "earlier scatter kernel" in done.stderr
