"""Live volumes: read from a tensor at every call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .. import _core
from .._core import InvalidArgument, Volume
from .._volume_batch import volume_batch
from ._autograd import apply
from ._free_rays import along_rays
from ._module import check_constant, check_tensors, refuse_rocm
from ._operator import is_compiling
from ._projection import Backprojection, Detector, Projection
from ._tensors import widened

Placement = Tensor | NDArray[np.floating[Any]]


def _detector(width: int, height: int, sdd: float) -> Detector:
    refuse_rocm()
    check_constant("sdd", sdd)
    if not is_compiling():
        _core.check_detector(width, height, sdd)
    return Detector(width, height, float(sdd))


def _placement(world_from_index: Placement, like: Tensor) -> Tensor:
    if isinstance(world_from_index, np.ndarray) and isinstance(like, Tensor):
        return torch.tensor(
            world_from_index, dtype=torch.promote_types(like.dtype, torch.float32), device=like.device
        )
    return world_from_index


def project(
    mu: Tensor,
    world_from_index: Placement,
    world_from_camera: Tensor,
    K: Tensor,
    *,
    width: int,
    height: int,
    sdd: float,
    quality: str | None = None,
) -> Tensor:
    """Renders line integrals of a tensor of attenuation, which is read at every call.

    The images are differentiable in all four tensors, which share one device and are all float32 or all
    float64. A half-precision `mu` counts as float32.

    Args:
        mu: per mm, as [k, j, i], as C channels [C, k, j, i], or as N volumes [N, C, k, j, i].
        world_from_index: [4, 4], from a voxel's (i, j, k, 1) to the world (LPS, mm); or one for each view or
            volume. It may also be a NumPy array.
        world_from_camera: [B, 4, 4], from each camera's frame to the world. N volumes may have [N, B, 4, 4].
        K: the intrinsics [3, 3] or [B, 3, 3], in pixels.
        width, height: of the images, in pixels.
        sdd: the mm from the source to the detector, where the rays end.
        quality: without one, a ray takes one sample from each voxel plane, which on a sharp volume may be
            several percent off. With any of "exact", "standard" and "fast" it integrates each cell exactly.

    Returns:
        [B, 1, H, W], [B, C, H, W] or [N, B, C, H, W], for those three shapes of `mu`.

    Example:
        >>> import drrkit
        >>> from drrkit.torch import attenuation, camera_tensors, project
        >>> ct = drrkit.make_phantom(8).ct
        >>> mu = attenuation(ct).requires_grad_()
        >>> poses, K = camera_tensors(drrkit.CArm(drrkit.Panel(32, 32, 16.0)).view("ap"))
        >>> images = project(mu, ct.world_from_index, poses, K, width=32, height=32, sdd=1020)
        >>> images.sum().backward()
        >>> images.shape, mu.grad.shape == mu.shape
        (torch.Size([1, 1, 32, 32]), True)
    """
    projection = Projection(_detector(width, height, sdd), quality)
    geometry = _placement(world_from_index, mu), world_from_camera, K
    try:
        batch = volume_batch(mu, world_from_camera, torch.broadcast_to)
        (images,) = apply(projection, mu, *(batch.geometry(*geometry) if batch else geometry))
    except Exception:
        check_tensors(mu=mu, world_from_index=geometry[0], world_from_camera=world_from_camera, K=K)
        raise
    return batch.unflat(images) if batch else images


def backproject(
    images: Tensor,
    world_from_index: Placement,
    world_from_camera: Tensor,
    K: Tensor,
    *,
    shape: Sequence[int],
    sdd: float,
    quality: str | None = None,
) -> Tensor:
    """Spreads images back into a volume, as the exact transpose of `project`. It does not filter.

    The result is differentiable in all four tensors.

    Args:
        images: [B, C, H, W], or [N, B, C, H, W] for N volumes.
        world_from_index: [4, 4], from a voxel's (i, j, k, 1) to the world (LPS, mm); or one for each view or
            volume.
        world_from_camera: [B, 4, 4], from each camera's frame to the world. N volumes may have [N, B, 4, 4].
        K: the intrinsics [3, 3] or [B, 3, 3], in pixels.
        shape: the volume's, as (k, j, i).
        sdd: the mm from the source to the detector.
        quality: that of the `project` whose transpose this is.

    Returns:
        [C, k, j, i] or [N, C, k, j, i], summed over the views, in the images' unit times mm.
    """
    geometry = _placement(world_from_index, images), world_from_camera, K
    check_tensors(images=images, world_from_index=geometry[0], world_from_camera=world_from_camera, K=K)
    if images.ndim != 5 and (images.ndim != 4 or world_from_camera.ndim == 4):
        raise InvalidArgument(
            "images must be [B, C, H, W] for poses [B, 4, 4], or else [N, B, C, H, W], "
            f"but they are {list(images.shape)} for poses {list(world_from_camera.shape)}"
        )
    if len(shape) != 3 or min(shape) < 1:
        raise InvalidArgument(f"shape must be three positive sizes, (k, j, i), but is {tuple(shape)}")
    channels, height, width = images.shape[-3:]
    volume_shape = channels, *shape
    if batch := volume_batch(images, world_from_camera, torch.broadcast_to):
        geometry, images, volume_shape = (
            batch.geometry(*geometry),
            batch.flat("images", images, 3),
            (batch.volumes, *volume_shape),
        )
    return apply(
        Backprojection(_detector(width, height, sdd), quality, volume_shape), widened(images), *geometry
    )[0]


def project_rays(
    mu: Tensor, world_from_index: Placement, starts: Tensor, ends: Tensor, *, quality: str | None = None
) -> Tensor:
    """Integrates a tensor of attenuation along any rays, differentiably in all four tensors.

    Rays are quickest if neighbours in the tensor are neighbours in space.

    Args:
        mu: per mm, as [k, j, i], as C channels [C, k, j, i], or as N volumes [N, C, k, j, i].
        world_from_index: [4, 4], from a voxel's (i, j, k, 1) to the world; or one for each along the rays'
            first axis.
        starts, ends: points [..., 3] of the world (LPS, mm), which broadcast against each other. N volumes
            take [N, ..., 3].
        quality: without one, a ray takes one sample from each voxel plane. With any of "exact", "standard"
            and "fast" it integrates each cell exactly.

    Returns:
        Line integrals [...], [C, ...] or [N, C, ...], for those three shapes of `mu`.
    """
    refuse_rocm()
    placement = _placement(world_from_index, mu)
    check_tensors(mu=mu, world_from_index=placement, starts=starts, ends=ends)
    return along_rays(Projection(None, quality), widened(mu), placement, starts, ends)


def attenuation(volume: Volume, device: torch.device | str | None = None) -> Tensor:
    """A volume's attenuation per mm at 70 keV, as the float32 [k, j, i] that `project` takes."""
    return torch.as_tensor(_core.attenuation(volume), device=device)
