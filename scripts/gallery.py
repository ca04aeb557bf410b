"""Makes the docs' pictures of the presets, the stages and scatter.

python scripts/gallery.py CT LABELS NAMES [--out FOLDER]        # needs matplotlib
"""

from typing import NamedTuple

from drawing import Tile, parse_arguments, save

import drrkit
from drrkit import Body, Camera, Detector, Display, Physics, Pose, Preset, Scene, Tool

SIDE = 400


class Example(NamedTuple):
    title: str
    scene: Scene | Body
    physics: Physics
    camera: Camera
    masks: bool = False
    cut: bool = False

    def tile(self) -> Tile:
        result = drrkit.Simulator(self.scene, self.physics).render(
            self.camera, masks=self.masks, cut=self.cut
        )
        outlines = [mask for masks in (result.masks, result.cut) if masks is not None for mask in masks[0]]
        return Tile(self.title, result.images[0, 0], (0, 1) if self.physics.display else None, outlines)


def smaller(camera: Camera) -> Camera:
    """The middle square of its image, in fewer pixels."""
    side = min(camera.width, camera.height)
    return camera.cropped((camera.width - side) // 2, (camera.height - side) // 2, side, side).resized(
        SIDE, SIDE
    )


def draw(name: str, examples: list[Example], rows: int = 1) -> None:
    save(call.out / name, [example.tile() for example in examples], (3.3, 3.55), rows, dpi=110)


call = parse_arguments(__doc__)
ct = drrkit.read_volume(call.ct)
labels = drrkit.read_labels(call.labels, ct, names=call.names)
chest, c_arm = Preset("chest"), Preset("c-arm")
patient = chest.body(ct, labels)
cleared, film, frame = patient.volume, chest.physics, c_arm.physics
pa, oblique = smaller(chest.camera(ct)), smaller(c_arm.camera(ct, -25, 10))
lateral = smaller(chest.camera(ct, view="lateral"))
tilted = smaller(drrkit.CArm(drrkit.Panel(512, 512, 1.1), isocentre=ct.centre).camera(75, 20))
place = Pose.from_translation(ct.centre - drrkit.Point3D(-10, 30, 40))
wire = Tool(
    "wire",
    drrkit.make_wire(160, 0.36).moved(place @ Pose.from_axis_angle(drrkit.Vector3D(0, 1, 0), 25)),
    "Pt",
)
wired = Scene([c_arm.body(ct)], [wire])

draw(
    "chest.jpg",
    [
        Example("--preset chest", patient, film, pa),
        Example("--preset c-arm, with a guide wire", wired, frame, oblique),
        Example("Masks", Scene([patient], targets=["lung*", "heart"]), film, lateral, masks=True),
    ],
)

bare = Physics(film.spectra, detector=film.detector.replace(electronic_noise=0))
coarse, sharp = oblique.cropped(262, 120, 72, 72).resized(48, 48), frame.replace(focal_spot=None)
blades = Detector(collimation=(0.2, 0.1, 0.2, 0.1), blade_angle=25, round_field=1, vignetting=0.4)
draw(
    "gallery.jpg",
    [
        Example("The line integral at 70 keV", Body(ct), Physics(), pa),
        Example("120 kVp, scatter, no grid", patient, bare.replace(scatter=True), pa),
        Example("A grid, and bone contrast", patient, film.replace(display=None), pa),
        Example("The display", patient, film, pa),
        Example(
            "The display, without detail and edges",
            patient,
            film.replace(display=Display(detail=0, edges=0)),
            pa,
        ),
        Example("An exposure of 200", patient, frame.replace(exposure=200), oblique),
        Example(
            "Turned blades and a 3 mm focal spot",
            patient,
            frame.replace(detector=blades, focal_spot=3),
            oblique,
        ),
        Example(
            "Twice the left lung's density",
            Body(cleared, labels, densities={"lung*left": 2}, extend_ends=40),
            film,
            pa,
        ),
        Example("The table, and the cut ends' mask", Body(ct), film, tilted, cut=True),
        Example("No table, and extended ends", Body(cleared, extend_ends=200), film, tilted),
        Example("A 0.36 mm wire, by rays", wired, sharp, coarse),
        Example(
            "The same, by area", wired, sharp.replace(detector=frame.detector.replace(antialias=True)), coarse
        ),
    ],
    rows=3,
)

followed = bare.replace(scatter=True, scatter_model="monte-carlo", histories=1e7)
draw(
    "scatter.jpg",
    [
        Example("The primary beam", patient, bare, pa),
        Example("With Monte Carlo scatter", patient, followed, pa),
        Example("Behind a grid of ratio 12", patient, followed.replace(grid_ratio=12), pa),
    ],
)
