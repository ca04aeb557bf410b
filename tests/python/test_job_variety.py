"""What a job can draw."""

import json

import numpy as np
import pytest
from fields import nodes_of
from scenes import error

import drrkit
import jobs

ENTRY = {"ct": "a.nii", "labels": "labels/a.nii", "label_names": "names.csv"}
BASE = jobs.SMALLEST | {"volumes": [ENTRY], "camera": {"view": "ap", "primary": 0, "shift": 0}}
FINE = {"width": 64, "pixel": 7}
NOISY = {"kvp": 80, "photons": 1e5}

pytestmark = pytest.mark.usefixtures("in_inputs")


@pytest.fixture
def write(inputs):
    def call(device="cpu", **keys):
        folder = inputs / f"out{len(list(inputs.glob('out*')))}"
        drrkit.run_batch(BASE | keys, folder, device=device)
        return jobs.manifest(folder)

    return call


@pytest.fixture
def body():
    ct = drrkit.read_volume("a.nii")
    return drrkit.Body(ct, drrkit.read_labels("labels/a.nii", ct, names="names.csv"))


def images_of(count, device="cpu", **keys):
    return drrkit.render_samples(BASE | keys, range(count), device).images[:, 0]


def distances(points, body, name):
    inside = nodes_of(body.volume.grid)[body.labels.mask(name)]
    return np.linalg.norm(np.reshape(points, (-1, 1, 3)) - inside, axis=-1).min(1)


def within_ct(path, body):
    """Past the CT's lower end a catheter goes straight on."""
    return np.array([point for point in path if point[2] > nodes_of(body.volume.grid)[..., 2].min() + 30])


def test_draws_follow_their_distributions(write):
    lines = write(
        views=800,
        detector={"width": 4, "pixel": 60, "cx": {"choice": [1, 2], "weights": [1, 3]}, "falloff": 0.2},
        camera={"primary": {"mean": 5, "sd": 3}, "secondary": {"mean": 0, "sd": 10, "within": [0, 50]}},
        physics={"kvp": {"choice": [60, 120]}, "scatter": 0.7, "filters": [{"Al": [2, 4]}]},
    )
    primary, secondary = np.transpose([(line["arm"]["primary"], line["arm"]["secondary"]) for line in lines])
    assert (primary.mean(), primary.std()) == pytest.approx((5, 3), abs=0.3)
    assert secondary.min() >= 0
    assert secondary.mean() == pytest.approx(10 * np.sqrt(2 / np.pi), abs=0.6)
    assert np.mean([line["camera"]["K"][0][2] for line in lines]) == pytest.approx(1.75, abs=0.05)
    physics = [line["physics"] for line in lines]
    assert {each["kvp"] for each in physics} == {60, 120}
    assert np.mean([each["scatter"] for each in physics]) == pytest.approx(0.7, abs=0.05)
    assert np.mean([each["detector"]["falloff"] for each in physics]) == pytest.approx(0.2, abs=0.05)
    thickness = [float(each["filters"][0].split(":")[1]) for each in physics]
    assert (np.mean(thickness), np.std(thickness)) == pytest.approx((3, 1 / np.sqrt(3)), abs=0.08)


def test_a_new_key_changes_no_other_draw(write):
    old = {"camera": {"primary": [-30, 30]}, "physics": {"kvp": [70, 90], "photons": [1e3, 1e5]}}
    screw = {"mesh": "screw", "probability": 0.5}
    before = write(**old, tools=[screw])
    old["physics"] = old["physics"] | {"filters": [{"Al": [2, 4]}], "scatter": 0.5}
    after = write(**old, tools=[screw | {"length": [20, 60], "count": 2}], patient={"stretch": [0.9, 1.1]})
    for a, b in zip(before, after, strict=True):
        assert a["camera"] == b["camera"]
        assert [a["physics"][key] for key in ("kvp", "photons")] == [
            b["physics"][key] for key in ("kvp", "photons")
        ]
        assert a["world_from_tool"]["screw"] == b["world_from_tool"]["screw"]


def test_the_manifest_has_all_that_was_drawn(write, device, body):
    keys = {
        "detector": FINE | {"csi": [0.3, 0.8], "falloff": 0.5, "photon_counting": 0.5},
        "physics": {"kvp": [60, 100], "filters": [{"Cu": [0, 0.3]}], "scatter": 0.5, "grid_factor": [0.2, 1]},
        "patient": {"warp": [3, 9], "stretch": [0.9, 1.1], "breathing": [-10, 20]},
    }
    lines = write(device, **keys)
    model = drrkit.DeformationModel(body, lungs="lung*", device=device, **lines[0]["field"])
    for line, image in zip(lines, images_of(len(lines), device, **keys), strict=True):
        p, d = line["physics"], line["physics"]["detector"]
        physics = drrkit.Physics(
            drrkit.Spectrum.tube(p["kvp"], p["filters"]),
            None,
            drrkit.Detector(csi=d["csi"], falloff=d["falloff"], photon_counting=d["photon_counting"]),
            scatter=p["scatter"],
            **({"grid_factor": p["grid_factor"]} if p["scatter"] else {}),
        )
        field = model.field(**line["patient"])
        again = drrkit.render(body.volume, jobs.camera_of(line), device, physics=physics, displacement=field)
        assert error(image, again) < 1e-4
        assert np.array_equal(image, drrkit.read_xray(f"out0/{line['image']}").image)


def test_contrast_adds_its_own_attenuation(write, device):
    keys = {"detector": FINE, "quality": "exact", "targets": {"structures": ["aorta"], "lengths": True}}
    plain = drrkit.render_samples(BASE | keys, 0, device)
    keys["contrast"] = {"aorta": {"iodine": [0.01, 0.03]}}
    density = write(**keys)[0]["contrast"]["aorta"]["iodine"]
    # NIST has 5.0 cm²/g for iodine at 70 keV.
    added = images_of(1, device, **keys)[0] - plain.images[0, 0]
    assert added.sum() == pytest.approx(0.50 * density * plain.lengths.sum(), rel=0.03)


def test_tools_lie_where_they_are_asked_to(write, body):
    tools = [
        {"mesh": "catheter", "along": "aorta"},
        {"mesh": "nodule", "inside": "lung_left", "count": [0, 3], "diameter": [8, 20]},
        {"mesh": "guide_wire", "inside": "heart", "length": [100, 200]},
    ]
    lines, voxel = write(views=40, tools=tools), 8 * np.sqrt(3) / 2
    counts = []
    for line in lines:
        assert distances(within_ct(line["tools"]["catheter"]["path"], body), body, "aorta").max() < voxel
        nodules = [
            np.array(m)[:3, 3] for name, m in line["world_from_tool"].items() if m and "nodule" in name
        ]
        counts.append(len(nodules))
        assert distances(nodules, body, "lung_left").max(initial=0) < voxel
        wire = line["tools"]["guide_wire"]
        steps = np.diff(wire["path"], axis=0)
        lengths = np.linalg.norm(steps, axis=1)
        assert distances(wire["path"][0], body, "heart") < voxel
        assert lengths.sum() == pytest.approx(wire["length"], rel=0.01)
        assert np.linalg.norm(steps.sum(0)) < 0.9999 * lengths.sum()
        assert ((steps[1:] * steps[:-1]).sum(1) > 0.98 * lengths[1:] * lengths[:-1]).all()
    assert set(counts) == {0, 1, 2, 3}


def test_a_curved_tool_shows_along_its_path_with_its_volume(write, device):
    keys = {
        "detector": {"width": 256, "pixel": 2, "sdd": 1e5},
        "camera": BASE["camera"] | {"sod": 99_000},
        "tools": [{"mesh": "catheter", "length": 150, "diameter": [7, 10], "bend": 60}],
        "targets": {"structures": ["catheter"], "lengths": True, "masks": True, "landmarks": ["catheter"]},
        "views": 3,
    }
    result = drrkit.render_samples(BASE | keys, range(3), device)
    for n, line in enumerate(write(**keys)):
        tool, camera = line["tools"]["catheter"], jobs.camera_of(line)
        pixels = np.array([camera.project(point) for point in tool["path"]])
        np.testing.assert_allclose(result.landmarks[n, 0], pixels[0], atol=0.02)
        assert result.masks[n, 0][tuple(pixels[1:-1].round().astype(int).T[::-1])].all()
        volume = result.lengths[n].sum() * (2 * 0.99) ** 2
        straight = drrkit.make_wire(150, tool["diameter"])
        assert volume == pytest.approx(
            np.linalg.det(straight.vertices[straight.triangles]).sum() / 6, rel=0.03
        )


def test_a_catheter_stays_in_a_deformed_vessel(write, body):
    lines = write(patient={"warp": 15, "stretch": 1.2}, tools=[{"mesh": "catheter", "along": "aorta"}])
    model = drrkit.DeformationModel(body, device="cpu")
    for line in lines:
        moved = model.field(**line["patient"]).deform(body.labels)
        path = within_ct(line["tools"]["catheter"]["path"], body)
        assert distances(path, drrkit.Body(body.volume, moved), "aorta").max() < 8


def test_companions_show_one_scene_with_noise_of_their_own(write, device):
    companions = {
        "again": {},
        "clean": {"noise": False},
        "soft": {"bone": False, "noise": False},
        "high": {"kvp": 140, "noise": False},
        "side": {"primary": 90},
    }
    keys = {"detector": FINE, "physics": NOISY, "companions": companions, "views": 1}
    first, again, clean, soft, high, _ = images_of(6, device, **keys)
    assert error(clean, images_of(1, device, detector=FINE, physics={"kvp": 80})[0]) < 1e-5
    assert abs(np.corrcoef((first - clean).ravel(), (again - clean).ravel())[0, 1]) < 0.1
    assert (first - clean).std() == pytest.approx((again - clean).std(), rel=0.15)
    assert error(high, images_of(1, device, detector=FINE, physics={"kvp": 140})[0]) < 1e-5
    ct = drrkit.read_volume("a.nii")
    boneless = {"ct": drrkit.Volume(np.minimum(ct.voxels, 100), ct.world_from_index, "hu")}
    expected = images_of(1, device, volumes=[boneless], detector=FINE, physics={"kvp": 80})[0]
    assert error(soft, expected) < error(clean, expected) / 5
    lines = write(**keys)
    assert [line["companion"] for line in lines] == [None, *companions]
    beams = [jobs.camera_of(lines[n]).world_from_camera[:3, 2] for n in (0, 5)]
    assert abs(np.dot(*beams)) < 1e-9


def test_two_jobs_can_share_their_scenes_and_not_their_noise():
    clean, *noisy = (
        images_of(1, detector=FINE, **keys)[0]
        for keys in ({"physics": {"kvp": 80}}, {"physics": NOISY}, {"physics": NOISY, "noise_seed": 1})
    )
    assert abs(np.corrcoef(*((each - clean).ravel() for each in noisy))[0, 1]) < 0.1


def test_a_sequence_carries_its_scene_over(write):
    lines = write(
        views=2,
        physics={"kvp": [70, 90], "photons": [1e3, 1e5]},
        patient={"warp": [2, 9], "breathing": [10, 20]},
        tools=[{"mesh": "guide_wire", "length": 100}],
        sequence={"frames": 4, "primary": 2, "advance": 5, "breath": 4},
    )
    assert [(line["scene"], line["frame"]) for line in lines] == [(s, f) for s in range(2) for f in range(4)]
    for frames in lines[:4], lines[4:]:
        assert len({json.dumps([each["physics"], each["patient"]["seed"]]) for each in frames}) == 1
        assert np.ptp([each["patient"]["breathing"] for each in frames]) > 3
        np.testing.assert_allclose(np.diff([each["arm"]["primary"] for each in frames]), 2)
        tips = [each["tools"]["guide_wire"]["path"][0] for each in frames]
        np.testing.assert_allclose(np.linalg.norm(np.diff(tips, axis=0), axis=1), 5, rtol=0.01)
    assert lines[0]["physics"] != lines[4]["physics"]


def test_a_mask_leaves_out_what_is_hidden(device):
    detector = FINE | {"collimation": [0.35, 0, 0, 0]}
    cover = {"cover": ["heart", "liver"]}
    whole = {"structures": ["lung_left", "lung_right", cover], "lengths": True}
    lengths = drrkit.render_samples(BASE | {"detector": detector, "targets": whole}, 0, device).lengths[0]
    rule = {"least_mm": 30, "not_behind": cover["cover"], "most_mm": 12}
    targets = {"each": ["lung*"], "visible": {"lung*": rule}, "in_field": True}
    job = drrkit.Job(BASE | {"detector": detector, "targets": targets})
    assert job.target_names == ["lung_left", "lung_right"]
    expected = (lengths[:2] > 30) & (lengths[2] <= 12) & (np.arange(64) >= 22)
    assert 50 < expected.sum() < 0.6 * (lengths[:2] > 1).sum()
    assert (drrkit.render_samples(job, 0, device).masks[0] != expected).sum() <= 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("patient: {wrap: 3}", "wrap.*warp"),
        ("patient: {warp: [0, 50]}", "would fold"),
        ("patient: {stretch: [1.2, 0.8]}", "stretch"),
        ("physics: {scatter: 1.5}", "scatter"),
        ("physics: {kvp: {mean: 80}}", "sd"),
        ("physics: {kvp: {choice: [60, 80], weights: [1]}}", "weights"),
        ("physics: {kvp: {choice: []}}", "nothing to choose"),
        ("camera: {view: [ap, top]}", "view"),
        ("tools: [{mesh: screw, along: aorta}]", "along"),
        ("tools: [{mesh: wire, count: [0.5, 2]}]", "whole"),
        ("companions: {low: {photons: 100}}", "physics"),
        ("sequence: {frames: 3, breath: 10}", "breathing"),
        ("targets: {each: [kidney*]}", "kidney"),
        ("targets: {structures: [heart], visible: {lungs: {least_mm: 3}}}", "no target"),
        ("output: {format: coco}", "masks"),
    ],
)
def test_a_mistake_names_its_line(text, cause):
    with pytest.raises(drrkit.Error, match=rf"line 3\b.*{cause}"):
        drrkit.Job(f"volumes: [{json.dumps(ENTRY)}]\nviews: 2\n{text}\n")
