"""Real X-rays with reference poses. docs/reference/registration-method.md describes each set."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from scipy import ndimage

import drrkit
from drrkit import Camera, Point3D, Pose, Registration, Vector3D

BIPLANE_FRAMES = ("000", "052", "104", "156", "208", "260")
CYLINDER_VIEWS = ("007", "067", "127", "187", "247", "307")


@dataclass
class RealCase:
    """The reference cameras see the body where it lies, so a right fit from them has no motion."""

    xrays: list[NDArray[np.float32]]
    cameras: list[Camera]
    centre: Point3D

    def start(self, seed: int, degrees: float, mm: float) -> list[Pose]:
        """Just that far off, in random directions."""
        axis, direction = (
            Vector3D(v / np.linalg.norm(v)) for v in np.random.default_rng(seed).normal(size=(2, 3))
        )
        return [Pose.from_translation(direction * mm) @ Pose.from_axis_angle(axis, degrees, self.centre)]

    def solve(self, registrar: drrkit.Registrar, views: slice = slice(None), **options: Any) -> Registration:
        return registrar.solve(self.xrays[views], self.cameras[views], **options)

    def mm_off(self, result: Registration) -> float:
        return float(np.linalg.norm(list(result.bodies[0].motion @ self.centre - self.centre)))

    def depth(self, result: Registration, view: int) -> float:
        return (self.cameras[view].pose.inverse() @ (result.bodies[0].motion @ self.centre)).z


def degrees_off(result: Registration) -> float:
    return float(np.degrees(np.linalg.norm(result.bodies[0].motion.log()[3:])))


def quietly(read: Any, path: Path, **options: Any) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", drrkit.FileWarning)
        return read(path, **options)


def case_of(pictures: list[Path], cameras: list[Path], centre: Point3D) -> RealCase:
    images = [quietly(drrkit.read_xray, each).image for each in pictures]
    return RealCase(images, [drrkit.read_camera(each) for each in cameras], centre)


def implant(path: Path) -> tuple[drrkit.Mesh, Point3D]:
    mesh = quietly(drrkit.read_mesh, path)
    return mesh, Point3D(mesh.vertices.mean(0))


def knee_biplane(folder: Path) -> tuple[drrkit.Mesh, list[RealCase]]:
    mesh, centre = implant(folder / "knee_biplane/fem.stl")

    def files(frame: str, ending: str) -> list[Path]:
        return [folder / f"knee_biplane/{frame}.cam{n}.{ending}" for n in (1, 2)]

    return mesh, [case_of(files(frame, "png"), files(frame, "json"), centre) for frame in BIPLANE_FRAMES]


def knee_single(folder: Path, part: str) -> tuple[drrkit.Mesh, list[RealCase]]:
    mesh, centre = implant(folder / f"knee_single/{part}.stl")
    pictures = sorted((folder / "knee_single").glob("*.png"))
    return mesh, [case_of([each], [each.with_suffix(f".{part}.json")], centre) for each in pictures]


def cylinder(folder: Path) -> tuple[drrkit.Volume, list[RealCase]]:
    """Each view with the next, 60 degrees on."""
    ct = drrkit.read_volume(folder / "cylinder/ct.nii.gz", unit="attenuation")
    pairs = [
        [folder / "cylinder" / name for name in pair]
        for pair in zip(CYLINDER_VIEWS, np.roll(CYLINDER_VIEWS, -1), strict=True)
    ]
    return ct, [
        case_of(
            [each.with_suffix(".png") for each in pair],
            [each.with_suffix(".json") for each in pair],
            ct.centre,
        )
        for pair in pairs
    ]


def head_scout(folder: Path) -> tuple[drrkit.Volume, list[RealCase]]:
    """The scout is a fan across the table: a cone beam's image of a CT that is stretched along it."""
    ct = drrkit.read_volume(folder / "head_scout/ct.nii.gz")
    image = pydicom.dcmread(folder / "head_scout/scout.dcm").pixel_array.astype(np.float32)
    # In mm: the source's x and y, a pixel's size at x = 0, and the z of the first row.
    distance, source_y, pitch, top = 570, 125.2, 0.9883, 918.0
    points = np.tensordot(
        ct.world_from_index, [*np.indices(ct.voxels.shape)[::-1], np.ones(ct.voxels.shape)], 1
    )
    points[2] = ct.centre.z + (points[2] - ct.centre.z) * distance / (distance - points[0])
    index = np.tensordot(np.linalg.inv(ct.world_from_index), points, 1)[2::-1]
    stretched = drrkit.Volume(
        ndimage.map_coordinates(ct.voxels, index, order=1, cval=-1024), ct.world_from_index
    )
    focal = distance / pitch
    K = np.array([[focal, 0, 256], [0, focal, (top - ct.centre.z) / pitch], [0, 0, 1]])
    pose = np.array([[0, 0, -1, distance], [1, 0, 0, source_y], [0, -1, 0, ct.centre.z], [0, 0, 0, 1]])
    return stretched, [
        RealCase([image], [Camera(image.shape[1], image.shape[0], 2 * distance, K, pose)], ct.centre)
    ]
