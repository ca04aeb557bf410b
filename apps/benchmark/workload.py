"""The cameras that are timed, and the converged images that errors are measured against."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

import drrkit
from drrkit import Point3D, Pose, Vector3D
from drrkit.torch import attenuation, camera_tensors

SOD, SDD, FIELD = 750.0, 1020.0, 300.0
LARGE_BUDGET = 4e9
STILL = Pose()


@dataclass
class Data:
    ct: drrkit.Volume
    path: Path
    labels: Path | None
    cases: int
    device: str
    names: Path | None = None
    pelvis: drrkit.Body | None = None
    xrays: Path | None = None


@dataclass
class Row:
    """One workload's result. Times are microseconds."""

    workload: str
    time: float
    error: float | None = None
    peer: str = ""
    peer_time: float | None = None
    peer_error: float | None = None
    note: str = ""
    target: float | None = None  # how many times as fast as the peer drrkit is to be

    def __str__(self) -> str:
        def entry(time: float, error: float | None) -> str:
            return f"{time:10,.1f} us " + ("" if error is None else f"{error:.1e}").ljust(7)

        text = f"{self.workload:46} {entry(self.time, self.error)}"
        if self.peer_time is not None:
            text += f" | {self.peer:28} {entry(self.peer_time, self.peer_error)}"
            text += f" | {self.peer_time / self.time:5.1f} times"
        if self.target is not None:
            text += f" (target {self.target:g})"
        return f"{text} {self.note}".rstrip()


def arm(ct: drrkit.Volume, side: int) -> drrkit.CArm:
    return drrkit.CArm(drrkit.Panel(side, side, FIELD / side, sdd=SDD), SOD, ct.centre)


def random_motion(
    random: np.random.Generator,
    centre: Point3D,
    degrees: ArrayLike,
    mm: float,
    start: Pose = STILL,
    tilt: float = 0,
) -> Pose:
    """`start`, turned up to `degrees` about each axis (about x, around `tilt`) and shifted up to `mm`."""
    for axis, middle, reach in zip(np.eye(3), (tilt, 0, 0), np.broadcast_to(degrees, 3), strict=True):
        start = Pose.from_axis_angle(Vector3D(axis), middle + random.uniform(-reach, reach), centre) @ start
    return Pose.from_translation(Vector3D(random.uniform(-mm, mm, 3))) @ start


def pixel_grid(view: drrkit.Camera, like: Tensor, stride: int = 1) -> Tensor:
    """[H, W, 3]: (column, row, 1), at every `stride`-th row and column."""
    sides = (torch.arange(0, side, stride).to(like) for side in (view.height, view.width))
    row, column = torch.meshgrid(*sides, indexing="ij")
    return torch.stack([column, row, torch.ones_like(row)], -1)


def cameras(
    ct: drrkit.Volume, count: int = 64, side: int = 256, turn: float = 30, tilt: float = 0
) -> list[drrkit.Camera]:
    """From AP: up to 30 degrees about x (around `tilt`) and y, `turn` about z, and 30 mm along each."""
    random, ap = np.random.default_rng(0), arm(ct, side).view("ap")
    poses = [random_motion(random, ct.centre, (30, 30, turn), 30, ap.pose, tilt) for _ in range(count)]
    return [ap.with_pose(pose) for pose in poses]


class Reference:
    """The trilinear volume's line integrals at every `stride`-th row and column.

    They come from torch's own interpolation, in float64, at six samples a voxel along the longest diagonal.
    """

    def __init__(self, ct: drrkit.Volume, views: Sequence[drrkit.Camera], device: str, stride: int = 1):
        mu = attenuation(ct, device).double()[None, None]
        size = mu.new_tensor(ct.grid.size)
        index_from_world = mu.new_tensor(ct.world_from_index).inverse()
        samples = int(6 * size.norm())
        places = (torch.arange(samples, device=device, dtype=mu.dtype)[:, None] + 0.5) / samples
        pixels = pixel_grid(views[0], mu, stride).flatten(0, 1)

        integrals = []
        for pose, K, view in zip(*camera_tensors(views, device, mu.dtype), views, strict=True):
            world = view.sdd * pixels @ (pose[:3, :3] @ K.inverse()).T
            source = (index_from_world @ pose[:, 3])[:3]
            for rays in world.split(8192 if mu.is_cuda else 256):
                run = rays @ index_from_world[:3, :3].T
                ends = torch.stack([(-1 - source) / run, (size - source) / run]).nan_to_num(0)
                enter = ends.amin(0).amax(1).clamp(0, 1)
                span = (ends.amax(0).amin(1).clamp(0, 1) - enter).clamp(min=0)
                points = source + (enter + places * span)[..., None] * run
                grid = ((2 * points + 1) / size - 1)[None, None]
                values = torch.nn.functional.grid_sample(mu, grid, align_corners=False)[0, 0, 0]
                integrals.append(values.mean(0) * span * rays.norm(dim=1))
        self._images = torch.cat(integrals)
        self._stride = stride

    def error(self, images: Tensor) -> float:
        kept = images.detach()[..., :: self._stride, :: self._stride].flatten()
        return float((kept - self._images).norm() / self._images.norm())
