"""A machine's image processing, for any tensor of line integrals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._core import Display, InvalidArgument
from ._autograd import apply
from ._module import check_constant, check_tensors
from ._operator import Operator
from ._tensors import lend, stream_of, widened


@dataclass
class _Processing(Operator):
    """Its one input is the images. It keeps no record, and finds their window again in the backward pass."""

    display: Display | str
    field: Tensor | None
    settings: Mapping[str, Tensor]

    def forward(self, records: bool, /, *inputs: Any) -> tuple[Any, ...]:
        return self._run(inputs[1], None), None

    def backward(self, wanted: Sequence[bool], record: Any, /, *tensors: Any) -> tuple[Tensor | None, ...]:
        dL_dgreys, _, images = tensors
        return None, self._run(images, dL_dgreys.contiguous())

    def tangent(self, record: Any, /, *tensors: Any) -> tuple[Tensor, ...]:
        raise InvalidArgument("forward mode does not go through a display; use reverse mode")

    def _run(self, images: Tensor, dL_dgreys: Tensor | None) -> Tensor:
        images = images.contiguous()
        count, _, height, width = images.shape
        size = _core.display_workspace_bytes(count, width, height, 8 * images.itemsize)
        result = images.new_empty(images.shape)
        _core.display_arrays(
            images=lend(images),
            field=lend(self.field),
            settings={name: lend(each) for name, each in self.settings.items()},
            display=self.display,
            dL_dgreys=lend(dL_dgreys),
            result=lend(result),
            workspace=lend(images.new_empty(size, dtype=torch.uint8)),
            stream=stream_of(images),
        )
        return result


@torch.compiler.disable  # type: ignore[untyped-decorator]
def apply_display(
    images: Tensor,
    display: Display | str = "radiograph",
    field: Tensor | None = None,
    *,
    settings: Mapping[str, Tensor] | None = None,
) -> Tensor:
    """Processes line integrals into greys as an X-ray machine does, differentiably in the images.

    Args:
        images: line integrals [B, 1, H, W].
        display: a `drrkit.Display`, or the style "radiograph" or "fluoroscopy".
        field: bool [B, 1, H, W], true at the pixels that the window comes from, such as those within a
            collimator. By default it is all of them.
        settings: by name, each image's own numbers in place of the display's: [B], or [B, N] for N numbers.

    Returns:
        Greys from 0 to 1, [B, 1, H, W].
    """
    settings = settings or {}
    check_tensors(images=images, **({} if field is None else {"field": field}), **settings)
    for name, each in settings.items():
        check_constant(name, each)
    if images.ndim != 4:
        raise InvalidArgument(f"images must be [B, 1, H, W], but is {list(images.shape)}")
    processing = _Processing(display, None if field is None else field.contiguous(), settings)
    (greys,) = apply(processing, None, widened(images))
    return greys
