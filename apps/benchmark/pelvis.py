"""Seeded cases of deformable registration: both femurs and both hip bones, each out of its place.

Their X-rays come from a resampled CT, under another blend than the fit's: Gaussian weights of the distances
to the moved bones, in one step.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import conv3d, grid_sample

import drrkit
from drrkit import Camera, Point3D, Pose, Vector3D

BONES = ("femur_left", "femur_right", "hip_left", "hip_right")
BLEND_MM = 12.0
RIGID_WEIGHT = 1000  # within a bone, so that its own motion outweighs all others


@dataclass
class PelvisCase:
    xrays: NDArray[np.float32]
    motions: list[Pose]


class PelvisCases:
    def __init__(self, body: drrkit.Body, device: str):
        assert body.labels is not None
        ct, self._device = body.volume, device
        self._ct = ct
        index = np.stack([*np.indices(ct.voxels.shape)[::-1], np.ones(ct.voxels.shape)], -1)
        self._points = torch.tensor(index @ ct.world_from_index.T, dtype=torch.float32, device=device)
        masks = [body.labels.mask(name) for name in BONES]
        self._bones = [index[mask] @ ct.world_from_index.T for mask in masks]
        at_rest = (ct.voxels > 200) & ~np.any(masks, 0)
        self._weights = [self._weight(mask) for mask in masks]
        self._rest = self._weight(at_rest, is_rigid=False) + 1e-6
        centre = Point3D(np.concatenate(self._bones)[:, :3].mean(0))
        arm = drrkit.CArm(drrkit.Panel(256, 256, 2.0, sdd=1200.0), 850, centre)
        self.cameras: list[Camera] = [arm.camera(primary, 0) for primary in (-15, 15)]
        detector = drrkit.Detector(csi=0.6, blur=0.5)
        self._physics = drrkit.Physics(
            drrkit.Spectrum.tube(90, "Al:3"), 1e6, detector, scatter=True, grid_factor=0.2
        )

    def _weight(self, mask: NDArray[np.bool_], is_rigid: bool = True) -> torch.Tensor:
        inside = torch.tensor(mask, dtype=torch.float32, device=self._device)[None, None]
        blurred = inside
        for axis, mm in enumerate(list(self._ct.grid.spacing)[::-1]):
            reach = round(4 * BLEND_MM / mm)
            taps = torch.exp(-0.5 * (torch.arange(-reach, reach + 1).to(inside) * mm / BLEND_MM) ** 2)
            shape = [1, 1, *(-1 if n == axis else 1 for n in range(3))]
            blurred = conv3d(blurred, (taps / taps.sum()).view(shape), padding="same")
        return blurred + RIGID_WEIGHT * inside if is_rigid else blurred

    def _sample(self, values: torch.Tensor, points: torch.Tensor, padding: str) -> torch.Tensor:
        index = (points @ points.new_tensor(np.linalg.inv(self._ct.world_from_index)).T)[..., :3]
        places = (2 * index + 1) / points.new_tensor(self._ct.grid.size) - 1
        return grid_sample(values, places[None], padding_mode=padding, align_corners=False)[0, 0]

    def make(self, seed: int, degrees: float = 10, mm: float = 5) -> PelvisCase:
        random = np.random.default_rng(seed)
        motions, total = [], self._rest[0, 0]
        sources = total[..., None] * self._points
        for bone, weights in zip(self._bones, self._weights, strict=True):
            axis, direction = (Vector3D(each / np.linalg.norm(each)) for each in random.normal(size=(2, 3)))
            turn = Pose.from_axis_angle(axis, random.uniform(0, degrees), Point3D(bone[:, :3].mean(0)))
            motions.append(Pose.from_translation(direction * random.uniform(0, mm)) @ turn)
            back = self._points @ self._points.new_tensor(motions[-1].inverse().matrix).T
            weight = self._sample(weights, back, "zeros")
            sources, total = sources + weight[..., None] * back, total + weight
        values = self._points.new_tensor(self._ct.voxels)[None, None]
        moved = self._sample(values, sources / total[..., None], "border").cpu()
        ct = drrkit.Volume(moved, self._ct.world_from_index, "hu")
        return PelvisCase(
            drrkit.render(ct, self.cameras, self._device, physics=self._physics, seed=seed), motions
        )

    def errors(self, result: drrkit.Registration, case: PelvisCase) -> list[float]:
        """For each bone, the mean distance of its voxels from where they should be."""
        return [
            float(np.linalg.norm(bone @ (fit.motion.matrix - truth.matrix).T, axis=1).mean())
            for bone, fit, truth in zip(self._bones, result.bodies, case.motions, strict=True)
        ]
