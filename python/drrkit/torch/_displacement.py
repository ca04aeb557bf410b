"""Displacement fields as the inputs of a render."""

from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from .. import _core
from .._core import DisplacementField, InvalidArgument
from ._module import check_constant, check_tensors
from ._operator import Operator
from ._projection import Projection
from ._tensors import lend, widened


def field_inputs(
    displacement: Tensor | DisplacementField | None,
    world_from_field: Tensor | ArrayLike | None,
    poses: Tensor,
) -> dict[str, Tensor]:
    """Both as tensors, by name; or neither."""
    if displacement is None and world_from_field is None:
        return {}
    check_tensors(world_from_camera=poses)
    if isinstance(displacement, DisplacementField) and world_from_field is None:
        world_from_field = displacement.world_from_field
        displacement = poses.new_tensor(displacement.displacement)
    if not isinstance(displacement, Tensor) or world_from_field is None:
        raise InvalidArgument(
            "give a displacement as a tensor with world_from_field, or as a DisplacementField alone"
        )
    check_tensors(displacement=displacement)
    check_constant("world_from_field", world_from_field)
    placement = (
        world_from_field.to(poses)
        if isinstance(world_from_field, Tensor)
        else poses.new_tensor(world_from_field)
    )
    return {"displacement": widened(displacement).contiguous(), "world_from_field": placement}


class DeformedProjection(Operator):
    """A Projection of a snapshot, whose inputs go on with a displacement and world_from_field."""

    def __init__(self, rigid: Projection):
        self.rigid = rigid

    def describe(self) -> Any:
        return self.rigid.describe()

    @classmethod
    def revive(cls, numbers: list[int], sdd: float, words: list[str]) -> Operator:
        rigid: Any = Projection.revive(numbers, sdd, words)
        return cls(rigid)

    def forward(self, records: bool, /, *inputs: Any) -> tuple[Any, ...]:
        outputs = self.rigid.new_outputs(None, inputs[2], records)
        self.launch("_project", inputs[1:], outputs)
        return outputs

    def reads_record(self, others: Sequence[Tensor | None]) -> bool:
        """The field's gradient marches again."""
        return any(each is not None and each.requires_grad for each in others[:3])

    def backward(self, wanted: Sequence[bool], record: Any, /, *tensors: Any) -> tuple[Tensor | None, ...]:
        by_images, _, *inputs = tensors
        by_geometry: Sequence[Tensor | None] = (None,) * 4
        if wanted[1] or wanted[2] or wanted[3]:
            by_geometry = self.rigid.backward(wanted[:4], record, *tensors[:5])
        by_displacement = inputs[3].new_empty(inputs[3].shape) if wanted[4] else None
        if wanted[4]:
            self.launch("_backward", (by_images, *inputs), (by_displacement,))
        return *by_geometry, by_displacement, None

    def tangent(self, record: Any, /, *tensors: Any) -> tuple[Tensor, ...]:
        if tensors[4] is not None or tensors[5] is not None:
            raise InvalidArgument("forward mode does not go through a displacement; use reverse mode")
        return self.rigid.tangent(record, *tensors[:4], *tensors[6:10])

    def _project(self, *tensors: Any) -> None:
        *geometry, displacement, world_from_field, images, record = tensors
        self.rigid.geometry(*geometry).project_deformed(
            lend(displacement), lend(world_from_field), lend(images), lend(record), _scratch(images, 0)
        )

    def _backward(self, by_images: Tensor, *tensors: Any) -> None:
        *geometry, displacement, world_from_field, gradient = tensors
        self.rigid.geometry(*geometry).backward_displacement(
            lend(displacement),
            lend(world_from_field),
            lend(by_images),
            lend(gradient),
            _scratch(by_images, gradient.numel()),
        )


def _scratch(images: Tensor, gradient_values: int) -> Any:
    return lend(
        images.new_empty(_core.deformation_scratch_bytes(len(images), gradient_values), dtype=torch.uint8)
    )
