"""Registration metrics: how far two poses of a camera are apart, on points [N, 3] of the world."""

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ._tensors import tensor_of


def _in_camera(world_from_camera: Tensor, points: Tensor | ArrayLike) -> Tensor:
    # Written out, because autocast and TF32 would round a product of matrices.
    apart = tensor_of(points, world_from_camera) - world_from_camera[..., None, :3, 3]
    return (apart[..., None] * world_from_camera[..., None, :3, :3]).sum(-2)


def mtre(world_from_camera: Tensor, truth: Tensor, points: Tensor | ArrayLike) -> Tensor:
    """The mean target registration error between an estimated camera pose and the true one.

    Args:
        world_from_camera: the estimate, [..., 4, 4].
        truth: the true `world_from_camera`, [..., 4, 4].
        points: the targets [P, 3] or [..., P, 3], in the world (LPS, mm).

    Returns:
        [...], the mean distance in mm between the points' places in the two cameras' frames.
    """
    distances: Tensor = torch.linalg.vector_norm(
        _in_camera(world_from_camera, points) - _in_camera(truth, points), dim=-1
    )
    return distances.mean(-1)


def reprojection_error(
    world_from_camera: Tensor, truth: Tensor, K: Tensor, points: Tensor | ArrayLike
) -> Tensor:
    """The mean distance in the image between points' projections from an estimated pose and the true one.

    Args:
        world_from_camera: the estimate, [..., 4, 4].
        truth: the true `world_from_camera`, [..., 4, 4].
        K: the intrinsics of both, [3, 3] or [..., 3, 3], in pixels.
        points: [P, 3] or [..., P, 3], in the world (LPS, mm).

    Returns:
        [...], in pixels.
    """
    seen, true = (_in_camera(pose, points) for pose in (world_from_camera, truth))
    apart = seen[..., :2] / seen[..., 2:] - true[..., :2] / true[..., 2:]
    distances: Tensor = torch.linalg.vector_norm((apart[..., None, :] * K[..., None, :2, :2]).sum(-1), dim=-1)
    return distances.mean(-1)
