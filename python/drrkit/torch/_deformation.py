"""Displacement fields from few parameters, in torch's graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from .. import _core, _deformation
from .._core import Body, InvalidArgument, Point3D, Volume
from .._deformation import WARP_SCALE, Joint, Structures
from ._autograd import apply
from ._module import PreparedModule
from ._operator import Operator
from ._tensors import lend, stream_of, tensor_of


@dataclass
class _Fields(Operator):
    """From None, the parameters and the seeds to fields. torch.compile breaks its graph around it."""

    model: _core.PreparedDeformation

    def forward(self, records: bool, /, *inputs: Any) -> tuple[Any, ...]:
        parameters = inputs[1]
        fields = parameters.new_empty(len(parameters), 3, *self.model.grid.size[::-1])
        self._call(self.model.fill, *inputs[1:], fields)
        return fields, None

    def backward(self, wanted: Sequence[bool], record: Any, /, *tensors: Any) -> tuple[Tensor | None, ...]:
        by_fields, _, parameters, seeds = tensors
        by_parameters = torch.empty_like(parameters)
        self._call(self.model.backward, parameters, seeds, by_fields.contiguous(), by_parameters)
        return None, by_parameters, None

    def tangent(self, record: Any, /, *tensors: Any) -> tuple[Tensor, ...]:
        raise InvalidArgument("forward mode does not go through a DeformationModel; use reverse mode")

    def _call(self, step: Any, parameters: Tensor, *others: Tensor) -> None:
        scratch = parameters.new_empty(self.model.scratch_bytes(len(parameters)), dtype=torch.uint8)
        step(*map(lend, (parameters, *others, scratch)), stream_of(parameters))


class DeformationModel(PreparedModule[_deformation.DeformationModel]):
    """A `drrkit.DeformationModel` whose fields are tensors, differentiable in all parameters but the seed."""

    _placement: Tensor | None

    def __init__(
        self,
        body: Body | Volume,
        bones: Sequence[Structures] = (),
        joints: Sequence[Joint] | None = None,
        lungs: Structures = (),
        spacing: float | None = None,
        margin: float | None = None,
    ):
        super().__init__()
        self._start(_deformation.DeformationModel(body, bones, joints, lungs, spacing, margin, "cpu"))

    @property
    def world_from_field(self) -> Tensor:
        """float64 [4, 4], on the module's device: where its fields lie."""
        if self._placement is None:
            with torch.inference_mode(False):
                self._placement = torch.tensor(self._snapshot.grid.world_from_index, device=self.device)
        return self._placement

    @property
    def joints(self) -> list[Point3D]:
        return self._snapshot.joints

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(
        self,
        *,
        rotations: Tensor | ArrayLike | None = None,
        translations: Tensor | ArrayLike | None = None,
        breathing: Tensor | ArrayLike = 0.0,
        warp: Tensor | ArrayLike = 0.0,
        warp_scale: Tensor | ArrayLike = WARP_SCALE,
        stretch: Tensor | ArrayLike = 1.0,
        seed: Tensor | ArrayLike = 0,
    ) -> Tensor:
        """[3, k, j, i] for the arguments of `drrkit.DeformationModel.field`.

        Any of them may have axes more in front, which broadcast: `seed` [B] gives [B, 3, k, j, i].
        """
        bones = len(self.joints)
        given = {
            "warp": (warp, ()),
            "warp_scale": (warp_scale, ()),
            "stretch": (stretch, (3,)),
            "breathing": (breathing, ()),
            "rotations": (0.0 if rotations is None else rotations, (bones, 3)),
            "translations": (0.0 if translations is None else translations, (bones, 3)),
        }
        is_double = any(getattr(value, "dtype", None) == torch.float64 for value, _ in given.values())
        like = self._anchor.new_empty(0, dtype=torch.float64 if is_double else torch.float32)
        seeds = torch.as_tensor(seed, device=self.device)
        if seeds.is_floating_point():
            raise InvalidArgument("seed must be whole numbers")
        parts = [
            (_of_shape(name, tensor_of(value, like).to(like), item), item)
            for name, (value, item) in given.items()
        ]
        batch = torch.broadcast_shapes(
            seeds.shape, *[part.shape[: part.ndim - len(item)] for part, item in parts]
        )
        size, scale, factors, travel, turns, shifts = (part.expand((*batch, *item)) for part, item in parts)
        motions = torch.cat([turns, shifts], -1).flatten(-2)
        parameters = torch.cat([size[..., None], scale[..., None], factors, travel[..., None], motions], -1)
        flat = (
            parameters.reshape(-1, parameters.shape[-1]),
            seeds.long().expand(batch).reshape(-1).contiguous(),
        )
        (fields,) = apply(_Fields(self._snapshot._prepared()), None, *flat)
        return fields.reshape(*batch, *fields.shape[1:])

    def _adopt(self, snapshot: _deformation.DeformationModel) -> None:
        self._snapshot = snapshot
        self._placement = None

    def __getstate__(self) -> dict[str, Any]:
        return {**torch.nn.Module.__getstate__(self), "_placement": None}


def _of_shape(name: str, value: Tensor, item: tuple[int, ...]) -> Tensor:
    """One number stands for a whole item."""
    if value.ndim == 0 or not item:
        return value.expand(item) if item else value
    if value.shape[-len(item) :] != item:
        raise InvalidArgument(f"{name} must end in the axes {list(item)}, but is {list(value.shape)}")
    return value
