"""Bodies, tools and targets."""

import copy
import json
import struct

import numpy as np
import pytest
import scenes
from scenes import BOX_QUADS, BOX_TRIANGLES, directions

import drrkit
from drrkit import Body, Physics, Pose, Scene, Spectrum, Tool

TUBE = Physics(Spectrum.tube(80))
CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)


def cube(half):
    return drrkit.Mesh(CORNERS * half, BOX_TRIANGLES)


def whole_view(primary=25.0):
    return drrkit.CArm(drrkit.Panel(90, 80, 5.0, 5.0, 1000.0), 700).camera(primary, 10)


def lengths_of(mesh, camera, device, **options):
    simulator = drrkit.Simulator(Scene(tools=[Tool("t", mesh, "steel")], targets=["t"]), device=device)
    return simulator.render(camera, lengths=True, **options).lengths[0, 0]


@pytest.fixture(scope="module")
def torso(phantom):
    return scenes.body_of(phantom, landmarks=phantom.landmarks)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_meshed_sphere_gives_its_chords(device, mirrored):
    camera, centre = scenes.camera().mirrored() if mirrored else scenes.camera(), np.array([3.0, -8.0, 5.0])
    lengths = lengths_of(drrkit.make_sphere(20, 6), camera, device, motions=[Pose.from_translation(centre)])
    miss = np.linalg.norm(np.cross(directions(camera), centre - camera.world_from_camera[:3, 3]), axis=-1)
    away_from_the_rim = abs(miss - 20) > 0.3
    np.testing.assert_allclose(
        lengths[away_from_the_rim], 2 * np.sqrt(np.maximum(400 - miss**2, 0))[away_from_the_rim], atol=0.02
    )


def test_rays_through_edges_and_ends_inside_a_mesh(device):
    camera = drrkit.CArm(drrkit.Panel(9, 9, 1.0, 1.0, 1000.0), 700).camera(0, 0)
    secant = 1 / abs(directions(camera)[..., 1])
    np.testing.assert_allclose(lengths_of(cube(10), camera, device), 20 * secant, atol=1e-3)
    for y, inside in ((700, 50), (-300, 50), (800, 0), (-400, 0)):
        moved = lengths_of(cube(50), camera, device, motions=[Pose.from_translation((0, y, 0))])
        np.testing.assert_allclose(moved, inside * secant, atol=1e-3)


def test_the_wire_and_the_screw_have_their_size(device):
    assert drrkit.make_wire(100, 2).volume == pytest.approx(100 * np.pi, rel=0.04)
    screw = drrkit.make_screw(50, 6.5)
    assert np.ptp(screw.vertices[:, 2]) == pytest.approx(50)
    far = drrkit.Camera.look_at(drrkit.Panel(200, 600, 0.1, 0.1, 5050.0), (0, -5000, 25), (0, 0, 25))
    assert lengths_of(screw, far, device).sum() * (0.1 * 5000 / 5050) ** 2 == pytest.approx(
        screw.volume, rel=5e-3
    )


@pytest.mark.parametrize("displaces", [False, True])
def test_a_tool_adds_to_tissue_or_displaces_it(device, displaces):
    grid = drrkit.Grid.centred((30, 30, 30), (2, 2, 2))
    water = drrkit.Volume(np.zeros((30, 30, 30)), grid.world_from_index)
    tool = Tool("t", drrkit.make_sphere(12, 3), "titanium", displaces)
    result = drrkit.Simulator(Scene([water], [tool], ["t"]), device=device).render(
        scenes.camera(), lengths=True
    )
    extra = drrkit.Material("titanium").attenuation(70) - displaces * 0.019288
    expected = drrkit.render(water, scenes.camera(), device) + extra * result.lengths[0, 0]
    assert result.lengths.max() > 23
    np.testing.assert_allclose(result.images[0, 0], expected, atol=1e-3)


def test_each_body_has_its_own_motion_in_each_view(device):
    cameras = [scenes.camera(), scenes.camera(-40)]
    moves = [
        [
            Pose.from_axis_angle((1, 2, 3), 20 * (v + b + 1)) @ Pose.from_translation((b, 5 * v, -4))
            for b in (0, 1)
        ]
        for v in (0, 1)
    ]
    images = drrkit.Simulator(Scene([scenes.bead()] * 2), device=device).render(cameras, motions=moves).images
    for camera, motions, image in zip(cameras, moves, images, strict=True):
        seen = [camera.with_pose(motion.inverse() @ Pose(camera.world_from_camera)) for motion in motions]
        assert scenes.error(image, sum(map(scenes.bead_image, seen))) < 2e-3


@pytest.mark.parametrize(("quality", "bound"), [("exact", 2e-6), ("standard", 1e-3)])
def test_bodies_that_have_not_moved_give_the_unsplit_image(device, torso, quality, bound):
    bodies = torso.split(["rib*", ["heart", "lung*"]])
    parts, whole = (
        drrkit.Simulator(Scene(each, targets=["heart"]), TUBE, device, quality).render(
            whole_view(), lengths=True
        )
        for each in (bodies, [torso])
    )
    assert scenes.error(parts.images, whole.images) < bound
    assert scenes.error(parts.lengths, whole.lengths) < 5 * bound
    assert sorted(mark.name for body in bodies for mark in body.landmarks) == sorted(
        mark.name for mark in torso.landmarks
    )


def test_shares_add_up_to_the_image(device, phantom):
    thirds = np.digitize(phantom.ct.voxels, [-300, 150]) + 1
    labels = drrkit.Labels.from_map(
        drrkit.Volume(thirds, phantom.ct.world_from_index), ["", "air", "soft", "hard"]
    )
    tool = Tool("ball", drrkit.make_sphere(30, 3), "PMMA", displaces=True)
    scene = Scene([Body(phantom.ct, labels, {"hard": "aluminium"})], [tool], ["air", "soft", "hard", "ball"])
    for quality, bound in (("exact", 1e-5), ("standard", 1e-3)):
        result = drrkit.Simulator(scene, TUBE, device, quality).render(whole_view(), shares=True)
        assert scenes.error(result.shares.sum(1), result.images) < bound


def test_a_structures_length_and_mask(device):
    grid = drrkit.Grid.centred((60, 60, 60), (1, 1, 1))
    radius = np.linalg.norm(np.indices((60, 60, 60)) - 29.5, axis=0)
    ball = drrkit.Volume(radius < 20, grid.world_from_index)
    body = Body(ball, drrkit.Labels.from_map(ball, ["", "ball"]))
    camera = scenes.camera()
    result = drrkit.Simulator(Scene([body], targets=["ball"]), device=device).render(
        camera, lengths=True, masks=True
    )
    miss = np.linalg.norm(np.cross(directions(camera), camera.world_from_camera[:3, 3]), axis=-1)
    assert scenes.error(result.lengths, 2 * np.sqrt(np.maximum(400 - miss**2, 0))) < 0.03
    assert result.masks[0, 0][miss < 19.5].all() and not result.masks[0, 0][miss > 20.7].any()


def test_the_chests_flipped_labels_lie_on_their_organs(device, shared, chest):
    labels = drrkit.read_labels(
        shared / "data/ct/chest_labels.nii.gz", names=shared / "data/ct/chest_labels.csv"
    )
    scene = Scene([Body(chest, labels)], targets=["lung*", "vertebrae*", "heart*"])
    camera = drrkit.CArm.around(chest.grid).camera(90, 0).resized(96, 96)
    result = drrkit.Simulator(scene, device=device).render(camera, lengths=True, shares=True)
    lung, spine, heart = 1000 * (result.shares.sum((0, 2, 3)) / result.lengths.sum((0, 2, 3)) / 0.019288 - 1)
    assert -900 < lung < -700 and 200 < spine < 500 and 100 < heart < 400  # its blood has contrast


def test_landmarks_follow_their_objects(device):
    marks = [
        drrkit.Landmark(name, place)
        for name, place in (("in", (1, 2, 3)), ("beside", (90, 0, 0)), ("behind", (0, 2000, 0)))
    ]
    tool = Tool("wire", drrkit.make_wire(), "steel", landmarks=[drrkit.Landmark("tip", (0, 0, 0))])
    simulator = drrkit.Simulator(Scene([Body(scenes.bead(), landmarks=marks)], [tool]), device=device)
    camera, shift = scenes.camera(), Pose.from_translation((4, 5, -6))
    result = simulator.render(camera, motions=[Pose(), shift], landmarks=True)
    assert simulator.landmark_names == ["in", "beside", "behind", "tip"]
    expected = [camera.project(place) for place in ((1, 2, 3), (90, 0, 0), (0, 2000, 0), (4, 5, -6))]
    np.testing.assert_allclose(result.landmarks[0], expected, atol=1e-3)
    assert result.in_view.tolist() == [[True, False, False, True]]


def test_scenes_copy_as_data(torso):
    body = Body(torso.volume, torso.labels, {"heart": "iodine@0.1"}, torso.landmarks)
    simulator = drrkit.Simulator(
        Scene([body], [Tool("w", drrkit.make_wire(), "steel", True)], ["w"]), TUBE, "cpu"
    )
    np.testing.assert_array_equal(
        copy.deepcopy(simulator).render(scenes.camera()).images, simulator.render(scenes.camera()).images
    )


def binary_stl(triangles, header=b"solid, but binary"):
    records = (
        struct.pack("<12fH", 0, 0, 0, *(CORNERS[list(each)] + (5, 0, 0)).ravel(), 0) for each in triangles
    )
    return header.ljust(80) + struct.pack("<I", len(triangles)) + b"".join(records)


def text_stl():
    loops = (
        "".join("vertex {} {} {}\r\n".format(*corner) for corner in CORNERS[list(each)] + (5, 0, 0))
        for each in BOX_TRIANGLES
    )
    return (
        "solid c\r\n"
        + "".join(f"facet normal 0 0 0\r\nouter loop\r\n{loop}endloop\r\nendfacet\r\n" for loop in loops)
        + "endsolid"
    ).encode()


def obj():
    vertices = "".join("v {} {} {}\n".format(*corner) for corner in CORNERS + np.array([5, 0, 0]))
    return (
        "\ufeff# cube\n"
        + vertices
        + "".join(f"f {a + 1}/1/1 {b + 1}//2 {c + 1} {d - 8}\n" for a, b, c, d in BOX_QUADS)
    ).encode()


@pytest.mark.parametrize(
    ("name", "content", "x"),
    [
        ("a.stl", binary_stl(BOX_TRIANGLES), 5),
        ("a.STL", text_stl(), 5),
        ("a.obj", obj(), 5),
        (
            "turned.stl",
            binary_stl([each[::-1] if n % 3 else each for n, each in enumerate(BOX_TRIANGLES)]),
            5,
        ),
        ("slicer.stl", binary_stl(BOX_TRIANGLES, b"3D Slicer output. SPACE=RAS"), -5),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mesh_files(tmp_path, name, content, x):
    (tmp_path / name).write_bytes(content)
    mesh = drrkit.read_mesh(tmp_path / name)
    assert (mesh.volume, *mesh.vertices.mean(0)) == pytest.approx((8, x, 0, 0))
    for size in range(0, len(content) - 3, 7):
        (tmp_path / name).write_bytes(content[:size])
        with pytest.raises(drrkit.FileError, match=name):
            drrkit.read_mesh(tmp_path / name)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda body: drrkit.Mesh(CORNERS, BOX_TRIANGLES[1:]), "not closed"),
        (lambda body: drrkit.Simulator(Scene([body], targets=["haert"])).nbytes, "heart"),
        (lambda body: drrkit.Simulator(Scene([body.volume], targets=["heart"])).nbytes, "no labels"),
        (lambda body: drrkit.Simulator(Body(body.volume, body.labels, {"x": "Ti"})).nbytes, "'x'"),
        (lambda body: drrkit.Simulator(Scene()).nbytes, "empty"),
        (lambda body: drrkit.Simulator(body).render(whole_view(), motions=[Pose()] * 2), "2 motions"),
        (lambda body: body.split(["femur"]), "femur"),
    ],
)
def test_bad_scenes_are_refused(torso, make, cause):
    with pytest.raises(drrkit.InvalidArgument, match=cause):
        make(torso)


def test_the_program_renders_tools_and_targets(run, tmp_path):
    assert run("phantom", "--out", ".", "--spacing", 4).returncode == 0
    (tmp_path / "block.obj").write_bytes(obj())
    flags = "--labels labels.nii.gz --label-names labels.csv --material heart=Ti  --tool block.obj=Pb"
    flags += " --target heart --target block --landmarks landmarks.csv"
    flags += " --size 301 --pixel 1 --save-camera c.json"
    done = run("render", "ct.nii.gz", "--out", "x.npy", *flags.split())
    assert done.returncode == 0, done.stderr
    length, share, block = (
        drrkit.read_xray(tmp_path / f"x.{name}.tiff").image for name in ("0.length", "0.share", "1.length")
    )
    assert scenes.error(share, length * drrkit.Material("Ti").attenuation(70)) < 1e-3
    assert block.max() == pytest.approx(2, rel=1e-3)
    mark, camera = (
        json.loads((tmp_path / "x.landmarks.json").read_text())["landmarks"][0],
        drrkit.read_camera(tmp_path / "c.json"),
    )
    position = drrkit.read_landmarks(tmp_path / "landmarks.csv")[0].position
    assert (mark["column"], mark["row"]) == pytest.approx(camera.project(position), abs=1e-3)
