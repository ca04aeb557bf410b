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
    """A module that makes displacement fields from few parameters, differentiably.

    It is a `drrkit.DeformationModel` whose fields are tensors on the module's device. Give them to a
    `Projector` or a `Simulator` as `displacement`, along with `world_from_field`.

    Args:
        body: the CT. Bones and lungs need a Body with labels.
        bones: for each bone that moves, its structures. Near a joint, the earlier bone stays rigid.
        joints: for each bone, the point of the world (LPS, mm) that it turns about, or None for its centre.
        lungs: their structures, such as `"lung*"`, which breathing needs.
        spacing: of the fields' grid, in mm. By default a 48th of the volume's diagonal; with bones a 200th.
        margin: the mm by which that grid goes beyond the volume, by default a 12th of the diagonal.
    """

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
        """The float64 [4, 4] from a node's (i, j, k, 1) to the world (LPS, mm), on the module's device."""
        if self._placement is None:
            with torch.inference_mode(False):
                self._placement = torch.tensor(self._snapshot.grid.world_from_index, device=self.device)
        return self._placement

    @property
    def joints(self) -> list[Point3D]:
        """For each bone, the point of the world (LPS, mm) that it turns about."""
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
        """Makes the field of a posture, which is differentiable in all arguments but the seed.

        Any argument may have more axes in front, which broadcast: `seed` [B] gives B fields.

        Args:
            rotations: [bones, 3], each about its joint, as an axis in LPS whose length is the degrees.
            translations: [bones, 3], in mm along L, P and S.
            breathing: the mm by which the diaphragm descends, or rises if negative.
            warp: the rms length of a random smooth displacement, in mm.
            warp_scale: about the width of the warp's bulges, in mm.
            stretch: one factor about the volume's centre, or [3] along L, P and S.
            seed: a whole number that decides the warp's shape.

        Returns:
            The displacement [..., 3, k, j, i], in mm along L, P and S.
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
