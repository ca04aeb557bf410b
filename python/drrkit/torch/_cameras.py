"""Cameras in batches, as differentiable tensors."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from .._cameras import camera_list
from .._core import Camera, CArm
from ._pose import Triple, _checked, _cross, _pose, _triple, _turn, invert
from ._tensors import tensor_of


def camera_tensors(
    camera: Camera | Sequence[Camera],
    device: torch.device | str | None = None,
    dtype: torch.dtype = torch.float32,
) -> tuple[Tensor, Tensor]:
    """Turns one camera or B cameras into the tensors that the projections take.

    Returns:
        `world_from_camera` [B, 4, 4], to the world (LPS, mm), and `K` [B, 3, 3], in pixels. B is 1 for one
        camera.
    """
    cameras = camera_list(camera)
    poses = np.array([each.world_from_camera for each in cameras]).reshape(-1, 4, 4)
    K = np.array([each.K for each in cameras]).reshape(-1, 3, 3)
    return torch.tensor(poses, dtype=dtype, device=device), torch.tensor(K, dtype=dtype, device=device)


def _like(*values: object) -> Tensor:
    """The first tensor among them, in at least float32; without one, a tensor of torch's defaults."""
    tensor = next((each for each in values if isinstance(each, Tensor)), torch.empty(0))
    return tensor.new_empty(0, dtype=torch.promote_types(tensor.dtype, torch.float32))


def _pose_along_beam(columns: Tensor, beam: Tensor, source: Tensor) -> Tensor:
    return _pose(torch.stack(torch.broadcast_tensors(columns, _cross(beam, columns), beam), -1), source, None)


def carm_tensors(
    arm: CArm,
    primary: Tensor | ArrayLike = 0.0,
    secondary: Tensor | ArrayLike = 0.0,
    roll: Tensor | ArrayLike = 0.0,
    *,
    isocentre: Triple | None = None,
    sod: Tensor | ArrayLike | None = None,
) -> tuple[Tensor, Tensor]:
    """The cameras of a C-arm at many angles, as `CArm.camera` gives them, and differentiably.

    The five arguments after `arm` broadcast to a shape [...], and the poses are differentiable in them.

    Args:
        arm: it gives the detector, and the default isocentre and sod.
        primary: degrees [...], positive with the detector towards the patient's left (LAO).
        secondary: degrees [...], positive with the detector towards the head (cranial).
        roll: degrees [...] by which the detector turns about the beam, from its x towards its y.
        isocentre: [..., 3], in the world (LPS, mm).
        sod: [...], the mm from the source to the isocentre.

    Returns:
        `world_from_camera` [..., 4, 4], which is [1, 4, 4] for plain numbers, and `K` [3, 3] in pixels.
    """
    like = _like(primary, secondary, roll, isocentre, sod)
    a, b, c = torch.broadcast_tensors(
        *[torch.atleast_1d(tensor_of(each, like).to(like)).deg2rad() for each in (primary, secondary, roll)]
    )
    beam = torch.stack([a.sin() * b.cos(), -a.cos() * b.cos(), b.sin()], -1)
    level = torch.stack([-a.cos(), -a.sin(), torch.zeros_like(a)], -1)
    columns = c.cos()[..., None] * level + c.sin()[..., None] * _cross(beam, level)
    centre = _triple("isocentre", arm.isocentre if isocentre is None else isocentre, like)
    source = centre - tensor_of(arm.sod if sod is None else sod, like)[..., None] * beam
    return _pose_along_beam(columns, beam, source), like.new_tensor(arm.camera().K)


def look_at(source: Triple, target: Triple, up: Triple = (0, 0, 1)) -> Tensor:
    """The poses of cameras that are aimed at points, as in `Camera.look_at`, and differentiably.

    Args:
        source: [..., 3], in the world (LPS, mm).
        target: [..., 3], a point of the world on the central ray.
        up: [..., 3], the direction that is up in the image.

    Returns:
        `world_from_camera` [..., 4, 4], with NaN where `up` is along the beam.
    """
    like = _like(source, target, up)
    start = _triple("source", source, like)
    beam = _unit(_triple("target", target, like) - start)
    return _pose_along_beam(_unit(_cross(beam, _triple("up", up, like))), beam, start)


def _unit(vectors: Tensor) -> Tensor:
    return vectors / vectors.square().sum(-1, keepdim=True).sqrt()


def transform_points(pose: Tensor, points: Tensor | ArrayLike) -> Tensor:
    """Moves points by poses, in full precision also under autocast.

    Args:
        pose: [..., 4, 4].
        points: [P, 3] or [..., P, 3], in mm.

    Returns:
        The moved points, [..., P, 3].
    """
    pose = _checked("pose", pose, 4, 4)[..., None, :3, :]
    return _turn(pose[..., :3], _checked("points", tensor_of(points, pose), 3)) + pose[..., 3]


def project_points(world_from_camera: Tensor, K: Tensor, points: Tensor | ArrayLike) -> Tensor:
    """Projects points of the world into cameras' images, differentiably.

    Args:
        world_from_camera: [..., 4, 4], from each camera's frame to the world.
        K: the intrinsics [3, 3] or [..., 3, 3], in pixels.
        points: [P, 3] or [..., P, 3], in the world (LPS, mm).

    Returns:
        [..., P, 2] as (column, row), or NaN for a point that is not in front of the source.
    """
    seen = _turn(_checked("K", K, 3, 3)[..., None, :, :], transform_points(invert(world_from_camera), points))
    is_in_front = seen[..., 2:] > 0
    return (seen[..., :2] / seen[..., 2:].where(is_in_front, 1)).where(is_in_front, torch.nan)
