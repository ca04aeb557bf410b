"""Registers the radius and the ulna to Autoscoper's biplane X-rays of a wrist.

python scripts/wrist.py FOLDER OUT [STARTS]

No true pose is known. So it finds the bones from anywhere, and reports how far fits from other starts lie
from that one, and how a fit to one view lies in the other. Distances are means over each bone's voxels.
"""

import sys
import warnings
from pathlib import Path

import numpy as np

import drrkit
from drrkit import Pose, Registration

STARTS = int(sys.argv[3]) if len(sys.argv) > 3 else 8

warnings.simplefilter("ignore", drrkit.FileWarning)
folder, out = map(Path, sys.argv[1:3])
bones = [
    drrkit.read_volume(
        folder / f"Models/{name}_dcm_cropped.tif", spacing=(0.39625, 0.39625, 0.625), unit="density"
    )
    for name in ("rad", "uln")
]
cameras = [drrkit.import_camera(folder / f"xr_calib_wrist_cam0{n}.txt", sdd=1400)[0] for n in (1, 2)]
xrays = [drrkit.read_xray(folder / f"cam0{n}/xr_rad_uln_cam0{n}_UND.0002.tif") for n in (1, 2)]
points = [
    bone.world_from_index @ np.insert(np.argwhere(bone.voxels > 0)[::50, ::-1], 3, 1, 1).T for bone in bones
]
registrar, random = drrkit.Registrar(bones), np.random.default_rng(0)


def moved_off(bone: drrkit.Volume, motion: Pose) -> Pose:
    """Up to 15 degrees about each axis, and 5 mm along it."""
    for axis in np.eye(3):
        motion = (
            Pose.from_axis_angle(drrkit.Vector3D(axis), random.uniform(-15, 15), motion @ bone.centre)
            @ motion
        )
    return Pose.from_translation(drrkit.Vector3D(random.uniform(-5, 5, 3))) @ motion


def compare(a: Registration, b: Registration, camera: drrkit.Camera) -> str:
    texts = []
    for name, places, first, second in zip(("radius", "ulna"), points, a.bodies, b.bodies, strict=True):
        moved = [fit.motion.matrix @ places for fit in (first, second)]
        shadows = [camera.projection_matrix @ each for each in moved]
        mm = np.linalg.norm(moved[0] - moved[1], axis=0).mean()
        pixels = np.linalg.norm(shadows[0] / shadows[0][2] - shadows[1] / shadows[1][2], axis=0).mean()
        texts.append(f"{name} {mm:.3f} mm, {pixels:.2f} pixels, stated {first.uncertainty.mm:.3f} mm")
    return "; ".join(texts)


best = registrar.solve(xrays, cameras, anywhere=True)
print(f"from anywhere: {best}, {best.seconds:.1f} s")
out.mkdir(exist_ok=True)
registrar.write_comparison(out / "both.png", xrays, cameras, best)
for _ in range(STARTS):
    start = [moved_off(bone, fit.motion) for bone, fit in zip(bones, best.bodies, strict=True)]
    result = registrar.solve(xrays, cameras, start=start, search_degrees=25, search_mm=8)
    print(f"{result}, {result.seconds:.1f} s; from the first: {compare(result, best, cameras[0])}")
for view, other in ((0, 1), (1, 0)):
    alone = registrar.solve(xrays[view], cameras[view], start=[fit.motion for fit in best.bodies], starts=1)
    print(f"view {view + 1} alone: {alone}; in the other: {compare(alone, best, cameras[other])}")
    motions = [fit.motion for fit in alone.bodies]
    registrar.write_comparison(out / f"view{view + 1}_alone.png", xrays, cameras, best, motions)
