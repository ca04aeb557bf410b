"""A batch of a job's samples."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.utils import _pytree

from .._core import InvalidArgument
from .._simulator import Radiographs


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Pairs(Radiographs[Tensor]):
    """A batch of samples, all on one device. What a sample does not have is NaN."""

    ids: Tensor
    """int64 [B]: each sample's number."""
    volumes: Tensor
    """int64 [B], among the job's volume_names."""
    world_from_camera: Tensor
    """[B, 4, 4]"""
    K: Tensor
    """[B, 3, 3]"""
    sdd: Tensor
    kvp: Tensor
    photons: Tensor
    world_from_tool: Tensor
    """[B, tools, 4, 4]"""

    def to(self, device: torch.device | str, non_blocking: bool = False) -> "Pairs":
        """The batch on `device`. Lightning moves a batch with this."""
        return replace(
            self,
            **{name: each.to(device, non_blocking=non_blocking) for name, each in self._tensors().items()},
        )

    def boxes(self) -> Tensor:
        """[B, T, 4]: each mask's first column and row, and those past its last; NaN for an empty one."""
        masks = self._masks()
        columns, rows = masks.any(-2).int(), masks.any(-1).int()
        ends = [each.shape[-1] - each.flip(-1).argmax(-1) for each in (columns, rows)]
        corners = torch.stack([columns.argmax(-1), rows.argmax(-1), *ends], -1).float()
        return corners.where(rows.any(-1, keepdim=True), torch.nan)

    def label_image(self) -> Tensor:
        """int64 [B, H, W]: 1 more than the number of the first target that has each pixel, or 0."""
        masks = self._masks()
        return (masks.byte().argmax(1) + 1) * masks.any(1)

    def _masks(self) -> Tensor:
        if self.masks is None:
            raise InvalidArgument("the batch has no masks; list targets.structures in the job")
        return self.masks

    def _tensors(self) -> dict[str, Tensor]:
        return {name: each for name, each in vars(self).items() if each is not None}


def _from_leaves(leaves: Iterable[Tensor], names: list[str]) -> Pairs:
    return Pairs(**dict(zip(names, leaves, strict=True)))


_pytree.register_pytree_node(
    Pairs,
    lambda pairs: (list(pairs._tensors().values()), list(pairs._tensors())),
    _from_leaves,
    serialized_type_name="drrkit.torch.Pairs",
)
