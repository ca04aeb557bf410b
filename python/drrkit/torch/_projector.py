"""Prepared volumes."""

from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from .. import _render
from .._core import DisplacementField, Volume
from .._snapshot import Memory
from .._volume_batch import volume_batch
from ._autograd import apply
from ._displacement import DeformedProjection, field_inputs
from ._free_rays import along_rays
from ._module import SnapshotModule, check_tensors, given
from ._projection import Detector, Projection
from ._short_path import is_plain_call, render


class Projector(SnapshotModule[_render.Projector]):
    """A module that renders line integrals at 70 keV of a fixed volume, differentiably.

    It prepares a snapshot of the volume once for the device that the module is on. Its images are
    differentiable in the pose, in K, in the volume's placement and in a displacement. For a gradient in the
    voxels, use `project`.

    Args:
        volume: the CT.
        width, height: of the images, in pixels.
        sdd: the mm from the source to the detector, where the rays end.
        quality: "exact", "standard" or "fast", as for `drrkit.Projector`.
        memory: the most bytes that the snapshot may take, as a number or as text such as "4 GB".

    Attributes:
        width: the images' number of columns, which may be set.
        height: their number of rows, which may be set.
        sdd: the mm from the source to the detector, which may be set.

    Example:
        >>> import drrkit
        >>> from drrkit.torch import Projector, camera_tensors
        >>> projector = Projector(drrkit.make_phantom(8).ct, width=32, height=32, sdd=1020)
        >>> poses, K = camera_tensors(drrkit.CArm(drrkit.Panel(32, 32, 16.0)).view("ap"))
        >>> images = projector(poses.requires_grad_(), K)
        >>> images.sum().backward()
        >>> images.shape, poses.grad.shape
        (torch.Size([1, 1, 32, 32]), torch.Size([1, 4, 4]))
    """

    def __init__(
        self,
        volume: Volume,
        *,
        width: int,
        height: int,
        sdd: float,
        quality: str = "standard",
        memory: Memory = None,
    ):
        super().__init__(_render.Projector(volume, "cpu", quality, None, memory), width, height, sdd)

    @property
    def volume(self) -> Volume:
        """The volume that it renders."""
        return self._snapshot.volume

    def forward(
        self,
        world_from_camera: Tensor,
        K: Tensor,
        world_from_index: Tensor | None = None,
        *,
        displacement: Tensor | DisplacementField | None = None,
        world_from_field: Tensor | ArrayLike | None = None,
    ) -> Tensor:
        """Renders line integrals at 70 keV. The tensors are on the module's device.

        Args:
            world_from_camera: [B, 4, 4] or [N, B, 4, 4], from each camera's frame to the world (LPS, mm).
            K: the intrinsics [3, 3] or [B, 3, 3], in pixels.
            world_from_index: [4, 4] or [B, 4, 4], which places the volume elsewhere than its own grid does.
            displacement: a DisplacementField, or [3, k, j, i] or [B, 3, k, j, i] in mm along L, P and S. It
                first deforms the volume where its own grid has it, which then has at x what it had at x +
                u(x).
            world_from_field: with a tensor as the displacement, [4, 4] or [B, 4, 4] from a node's (i, j, k,
                1) to the world.

        Returns:
            The images, [B, 1, H, W] or [N, B, 1, H, W].
        """
        geometry = world_from_index, world_from_camera, K
        try:
            is_rigid = displacement is None and world_from_field is None
            if is_rigid and world_from_index is None and world_from_camera.ndim == 3 and is_plain_call():
                return render(self._projection, world_from_camera, K)
            batch = volume_batch(None, world_from_camera, torch.broadcast_to)
            flat = batch.geometry(*geometry) if batch else geometry
            if is_rigid:
                (images,) = apply(self._projection, None, *flat)
            else:
                u, placement = field_inputs(displacement, world_from_field, world_from_camera).values()
                if batch:
                    u, placement = (
                        batch.flat("displacement", u, 4).contiguous(),
                        batch.flat("world_from_field", placement, 2),
                    )
                (images,) = apply(DeformedProjection(self._projection), None, *flat, u, placement)
        except Exception:
            check_tensors(
                world_from_camera=world_from_camera, K=K, **given(world_from_index=world_from_index)
            )
            raise
        return batch.unflat(images) if batch else images

    def project_rays(self, starts: Tensor, ends: Tensor, world_from_index: Tensor | None = None) -> Tensor:
        """Integrates the volume's attenuation at 70 keV along any rays, differentiably.

        Args:
            starts, ends: points [..., 3] of the world (LPS, mm), which broadcast against each other.
            world_from_index: [4, 4], or one for each along the rays' first axis, which places the volume
                elsewhere than its own grid does.

        Returns:
            The line integrals, [...].
        """
        check_tensors(starts=starts, ends=ends, **given(world_from_index=world_from_index))
        return along_rays(self._ray_projection, None, world_from_index, starts, ends)

    def jacobian(self, world_from_camera: Tensor, K: Tensor) -> tuple[Tensor, Tensor]:
        """Renders images and, from the same march, each pixel's derivatives in the pose.

        Args:
            world_from_camera: [B, 4, 4], from each camera's frame to the world (LPS, mm).
            K: the intrinsics [3, 3] or [B, 3, 3], in pixels.

        Returns:
            The images [B, 1, H, W], and their derivatives [B, 6, H, W] in the twist `t`, at zero, of the pose
            `compose(world_from_camera, se3_exp(t))`. So three are per mm along the camera's axes, and three
            per radian about them. Neither result is part of the autograd graph.
        """
        check_tensors(world_from_camera=world_from_camera, K=K)
        return self._projection.jacobian(world_from_camera.detach(), K.detach())

    def _adopt(self, snapshot: _render.Projector) -> None:
        self._snapshot = snapshot
        self._projection = Projection.of_snapshot(snapshot, Detector(self.width, self.height, self.sdd))
        self._ray_projection = Projection.of_snapshot(snapshot, None)

    def __getstate__(self) -> dict[str, Any]:
        return {**torch.nn.Module.__getstate__(self), "_projection": None, "_ray_projection": None}
