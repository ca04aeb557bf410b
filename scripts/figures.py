"""Makes the docs' pictures of views, polarity, frames, targets and deformation.

python scripts/figures.py CT LABELS NAMES [--out FOLDER]        # needs matplotlib
"""

import numpy as np
from drawing import Plane, Tile, along_lps, parse_arguments, save

import drrkit
from drrkit import Camera, Labels, Point3D, Pose, Vector3D, Volume

TILE_INCHES = 3, 3.3
# The coronal slice of the deformed CTs, and its rows from the head down. They suit LIDC-IDRI-0001.
CORONAL_SLICE, CORONAL_ROWS = 270, slice(4, 120)


def arm_about(ct: Volume) -> drrkit.CArm:
    return drrkit.CArm(drrkit.Panel(300, 300, 1.35), isocentre=ct.centre)


def radiograph(title: str, ct: Volume, camera: Camera, *corners: str) -> Tile:
    return Tile(title, drrkit.apply_display(drrkit.render(ct, camera), "radiograph"), (0, 1), corners=corners)


def mirrored_views(ct: Volume) -> list[Tile]:
    arm = arm_about(ct)
    return [
        radiograph('arm.view("ap")', ct, arm.view("ap"), "right", "left"),
        radiograph("arm.camera(primary=180)", ct, arm.camera(primary=180), "left", "right"),
        radiograph('arm.view("lateral")', ct, arm.view("lateral"), "back", "front"),
        radiograph("arm.camera(primary=90)", ct, arm.camera(primary=90), "front", "back"),
    ]


def polarities(ct: Volume) -> list[Tile]:
    integral = drrkit.render(ct, arm_about(ct).view("ap"))
    intensity = np.exp(-integral)
    return [
        Tile("Intensity: bone is dark", intensity, (0, float(np.quantile(intensity, 0.9)))),
        Tile("Line integral: bone is bright", integral, (0, integral.max())),
    ]


def right_and_wrong_frame(ct: Volume) -> list[Tile]:
    # About the origin, so that both cameras see the patient.
    centred = ct.moved(Pose.from_translation(Point3D() - ct.centre))
    right = drrkit.camera_to("deepdrr", arm_about(centred).view("ap"))
    key = "anatomical_coordinate_system"
    wrong = {**right, key: "LPS" if right.get(key, "RAS") == "RAS" else "RAS"}
    return [
        radiograph("The right frame", centred, drrkit.camera_from("deepdrr", right)),
        radiograph("The wrong frame", centred, drrkit.camera_from("deepdrr", wrong)),
    ]


def targets(ct: Volume, labels: Labels) -> list[Tile]:
    place = Pose.from_translation(ct.centre - Point3D(70, 0, -40)) @ Pose.from_axis_angle(
        Vector3D(0, 1, 0), 60
    )
    tool = drrkit.Tool("screw", drrkit.make_screw(70, 8).moved(place), "titanium", displaces=True)
    scene = drrkit.Scene([drrkit.Body(ct, labels)], [tool], targets=["lung*", "rib*", "screw"])
    simulator = drrkit.Simulator(scene, drrkit.Physics(drrkit.Spectrum.tube(90), photons=50_000))
    result = simulator.render(arm_about(ct).view("ap"), masks=True, lengths=True, shares=True)
    assert result.masks is not None and result.lengths is not None and result.shares is not None
    lungs, ribs, screw = result.masks[0]
    return [
        Tile("Lungs and screw, outlined", result.images[0, 0], outlines=[lungs, screw]),
        Tile('The mask of "rib*"', ribs, (0, 1)),
        Tile('The lengths of "lung*"', result.lengths[0, 0], (0, result.lengths[0, 0].max())),
        Tile('The share of "rib*"', result.shares[0, 1]),
    ]


def deformations(ct: Volume, labels: Labels) -> list[Tile]:
    """A row of X-rays, and a row of slices with the outline of the lungs as they were scanned."""
    preset = drrkit.Preset("chest")
    body = preset.body(ct, labels)
    model, simulator = drrkit.DeformationModel(body, lungs="lung*"), drrkit.Simulator(body, preset.physics)
    arm = drrkit.CArm(drrkit.Panel(320, 260, 1.3, sdd=1800), 1550, ct.centre + Vector3D(0, 0, 12))
    fields = {
        "As scanned": None,
        "breathing=-35": model.field(breathing=-35),
        "warp=15": model.field(warp=15, seed=3),
        "stretch=(0.8, 1, 1.1)": model.field(stretch=(0.8, 1, 1.1)),
    }

    def coronal(voxels: Plane) -> Plane:
        return along_lps(voxels, ct)[::-1, CORONAL_SLICE][CORONAL_ROWS]

    lungs, aspect = coronal(labels.mask("lung*")), ct.grid.spacing.z / ct.grid.spacing.x
    xrays, slices = [], []
    for title, field in fields.items():
        xrays.append(Tile(title, simulator.render(arm.view("pa"), displacement=field).images[0, 0], (0, 1)))
        hu = coronal((ct if field is None else field.deform(ct)).voxels)
        slices.append(Tile("", hu, (-1000, 600), [lungs], first_colour=1, aspect=aspect))
    return xrays + slices


def main() -> None:
    call = parse_arguments(__doc__)
    ct = drrkit.read_volume(call.ct)
    labels = drrkit.read_labels(call.labels, ct, names=call.names)
    without_table = drrkit.remove_table(ct)
    save(call.out / "geometry-views.jpg", mirrored_views(without_table), TILE_INCHES)
    save(call.out / "files-xray.jpg", polarities(without_table), TILE_INCHES)
    save(call.out / "other-tools-frame.jpg", right_and_wrong_frame(without_table), TILE_INCHES)
    save(call.out / "physics-targets.jpg", targets(without_table, labels), TILE_INCHES)
    save(call.out / "deformation.jpg", deformations(ct, labels), (2.6, 2.2), rows=2)


if __name__ == "__main__":
    main()
