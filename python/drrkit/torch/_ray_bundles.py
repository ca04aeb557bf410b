"""The rays of imaging systems, for `project_rays`.

Each takes poses [..., 4, 4], and gives starts and ends [..., H, W, 3] that are differentiable in them.
"""

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from .. import _core
from .._core import Camera, InvalidArgument, Panel
from ._cameras import transform_points
from ._module import check_constant
from ._operator import is_compiling
from ._pose import _checked
from ._tensors import tensor_of

Rays = tuple[Tensor, Tensor]


def camera_rays(
    world_from_camera: Tensor,
    K: Tensor,
    *,
    sdd: float,
    width: int | None = None,
    height: int | None = None,
    pixels: Tensor | ArrayLike | None = None,
) -> Rays:
    """The rays of a pinhole camera, for `project_rays`. They are differentiable in all three tensors.

    Args:
        world_from_camera: [..., 4, 4], from each camera's frame to the world.
        K: the intrinsics [3, 3] or [..., 3, 3], in pixels.
        sdd: the mm from the source to the detector, where the rays end.
        width, height: of the image, in pixels.
        pixels: in place of a width and a height, [P, 2] or [..., P, 2] as (column, row).

    Returns:
        The starts and the ends in the world (LPS, mm), each [..., H, W, 3], or [..., P, 3] with `pixels`.
    """
    poses, K = _checked("world_from_camera", world_from_camera, 4, 4), _checked("K", K, 3, 3)[..., None, :, :]
    if not is_compiling():
        _core.check_detector(1 if width is None else width, 1 if height is None else height, sdd)
    check_constant("sdd", sdd)
    size: tuple[int, ...] = ()
    if pixels is not None:
        columns, rows = _checked("pixels", tensor_of(pixels, poses), 2).to(poses).unbind(-1)
    elif width is None or height is None:
        raise InvalidArgument("camera_rays needs a width and a height, or pixels")
    else:
        size, index = (height, width), torch.arange(width * height, device=poses.device)
        columns, rows = (index % width).to(poses), (index // width).to(poses)
    y = (rows - K[..., 1, 2]) / K[..., 1, 1]
    x = (columns - K[..., 0, 2] - K[..., 0, 1] * y) / K[..., 0, 0]
    ends = transform_points(poses, sdd * torch.stack([x, y, torch.ones_like(x)], -1))
    starts = poses[..., None, :3, 3].expand_as(ends)
    return (starts.unflatten(-2, size), ends.unflatten(-2, size)) if size else (starts, ends)


def _placed(world_from_camera: Tensor, bundles: NDArray[np.float64]) -> Rays:
    """`bundles` is [..., 2, H, W, 3], in the camera's frame."""
    poses = _checked("world_from_camera", world_from_camera, 4, 4)
    starts, ends = transform_points(poses[..., None, None, :, :], poses.new_tensor(bundles)).unbind(-4)
    return starts, ends


def parallel_rays(world_from_camera: Tensor, panel: Panel) -> Rays:
    """The rays of a parallel beam, from the plane z = 0 of the camera's frame to the panel.

    Args:
        world_from_camera: [..., 4, 4], from each camera's frame to the world. The rays are differentiable in
            it.
        panel: the detector, at z = sdd.

    Returns:
        The starts and the ends in the world (LPS, mm), each [..., H, W, 3], for `project_rays`.
    """
    return _placed(world_from_camera, _core.parallel_rays(panel))


def curved_rays(world_from_camera: Tensor, panel: Panel) -> Rays:
    """The rays from one source to a detector whose rows are arcs about it, as in a CT scanner.

    Args:
        world_from_camera: [..., 4, 4], from each camera's frame to the world. The rays are differentiable in
            it.
        panel: the detector. Its sdd is the arcs' radius, and a pixel's width is measured along its arc.

    Returns:
        The starts and the ends in the world (LPS, mm), each [..., H, W, 3], for `project_rays`.
    """
    return _placed(world_from_camera, _core.curved_rays(panel))


def slot_scan_rays(world_from_camera: Tensor, panel: Panel, *, curved: bool = False) -> Rays:
    """The rays of a slot scanner, such as an EOS system or a CT's scout.

    Each row is a fan, whose source travels with it along the camera's y.

    Args:
        world_from_camera: [..., 4, 4], from each camera's frame to the world. The rays are differentiable in
            it.
        panel: the detector, at z = sdd.
        curved: whether each row is an arc about its source.

    Returns:
        The starts and the ends in the world (LPS, mm), each [..., H, W, 3], for `project_rays`.
    """
    return _placed(world_from_camera, _core.slot_scan_rays(panel, curved))


def distorted_rays(
    world_from_camera: Tensor, K: Tensor, coefficients: ArrayLike, *, width: int, height: int, sdd: float
) -> Rays:
    """The rays of a camera whose image has a distortion in OpenCV's model.

    They are differentiable in the poses. They are found on the host, so K and the coefficients have no
    gradient.

    Args:
        world_from_camera: [..., 4, 4], from each camera's frame to the world.
        K: the intrinsics [3, 3] or [..., 3, 3], in pixels.
        coefficients: the first 4, 5, 8, 12 or 14 of k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tau_x and
            tau_y. Those that fold the image are refused.
        width, height: of the image, in pixels.
        sdd: the mm from the source to the detector.

    Returns:
        The starts and the ends in the world (LPS, mm), each [..., H, W, 3], for `project_rays`.
    """
    check_constant("K", K)
    check_constant("the distortion", coefficients)
    numbers = torch.as_tensor(coefficients, dtype=torch.float64).flatten().tolist()
    cameras = [
        Camera(width, height, sdd, each, np.eye(4))
        for each in _checked("K", K, 3, 3).reshape(-1, 3, 3).tolist()
    ]
    bundles = np.array([_core.distorted_rays(camera, numbers) for camera in cameras])
    return _placed(world_from_camera, bundles.reshape(*K.shape[:-2], 2, height, width, 3))
