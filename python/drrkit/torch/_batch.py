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
    """A batch of B samples from `TrainingPairs`, as tensors on one device.

    It also has the fields of `drrkit.Radiographs`: `images` [B, 1, H, W], and the targets that the job asks
    for. What a sample does not have, such as an absent tool's pose, is NaN.

    Attributes:
        ids: int64 [B], each sample's number.
        volumes: int64 [B], each sample's CT, as an index into the job's `volume_names`.
        world_from_camera: [B, 4, 4], from the camera's frame to the world of that CT (LPS, mm).
        K: [B, 3, 3], the intrinsics in pixels.
        sdd: [B], the mm from the source to the detector.
        kvp: [B], the tube's peak voltage in kV.
        photons: [B], the dose that was used, as the mean count in the open central pixel.
        world_from_tool: [B, tools, 4, 4], from each tool's coordinates to the world, in the order of the
            job's `tool_names`.
    """

    ids: Tensor
    volumes: Tensor
    world_from_camera: Tensor
    K: Tensor
    sdd: Tensor
    kvp: Tensor
    photons: Tensor
    world_from_tool: Tensor

    def to(self, device: torch.device | str, non_blocking: bool = False) -> "Pairs":
        """The batch with all of its tensors on `device`. Lightning moves a batch with this."""
        return replace(
            self,
            **{name: each.to(device, non_blocking=non_blocking) for name, each in self._tensors().items()},
        )

    def boxes(self) -> Tensor:
        """Each mask's bounding box in pixels, as float32 [B, T, 4].

        A box is the first column, the first row, and the column and row past the last. An empty mask's is
        NaN.
        """
        masks = self._masks()
        columns, rows = masks.any(-2).int(), masks.any(-1).int()
        ends = [each.shape[-1] - each.flip(-1).argmax(-1) for each in (columns, rows)]
        corners = torch.stack([columns.argmax(-1), rows.argmax(-1), *ends], -1).float()
        return corners.where(rows.any(-1, keepdim=True), torch.nan)

    def label_image(self) -> Tensor:
        """The masks as one label map, int64 [B, H, W].

        A pixel is 1 more than the index of the first target that has it, or 0 if none does.
        """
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
