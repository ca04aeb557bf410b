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


class Projector(SnapshotModule[_render.Projector]):
    """A snapshot of a volume, prepared once for the device that the module is on.

    Its images are line integrals at 70 keV, differentiable in the pose, in K, in the volume's placement and
    in a displacement. `quality` and `memory` are as for drrkit.Projector.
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
        """[B, 4, 4] and [3, 3] or [B, 3, 3] -> [B, 1, H, W].

        `world_from_index`, [4, 4] or [B, 4, 4], places the volume elsewhere than its own grid does.

        `displacement`, [3, k, j, i] or [B, 3, k, j, i], first deforms it where that grid has it: it then has
        at x what it had at x + u(x), in LPS mm. `world_from_field` takes a node's (i, j, k, 1) to the world.
        """
        geometry = world_from_index, world_from_camera, K
        try:
            batch = volume_batch(None, world_from_camera, torch.broadcast_to)
            flat = batch.geometry(*geometry) if batch else geometry
            if displacement is None and world_from_field is None:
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
        """Points of the world, [..., 3] -> [...], as `drrkit.torch.project_rays`."""
        check_tensors(starts=starts, ends=ends, **given(world_from_index=world_from_index))
        return along_rays(self._ray_projection, None, world_from_index, starts, ends)

    def jacobian(self, world_from_camera: Tensor, K: Tensor) -> tuple[Tensor, Tensor]:
        """The images and, from the same march, their derivatives [B, 6, H, W].

        These are in `t`, at zero, for the pose `compose(world_from_camera, se3_exp(t))`. Neither result is
        part of the autograd graph.
        """
        check_tensors(world_from_camera=world_from_camera, K=K)
        return self._projection.jacobian(world_from_camera.detach(), K.detach())

    def _adopt(self, snapshot: _render.Projector) -> None:
        self._snapshot = snapshot
        self._projection = Projection.of_snapshot(snapshot, Detector(self.width, self.height, self.sdd))
        self._ray_projection = Projection.of_snapshot(snapshot, None)

    def __getstate__(self) -> dict[str, Any]:
        return {**torch.nn.Module.__getstate__(self), "_projection": None, "_ray_projection": None}
