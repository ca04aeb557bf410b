"""A Projector's commonest call, with the fewest steps of Python around the library's.

For one view those steps take longer than the kernels do. It gives what `apply` gives for a Projection, and
leaves to that whatever is traced, mapped or differentiated twice.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.utils.dlpack import to_dlpack  # type: ignore[attr-defined]

from .._core import RAY_DERIVATIVE_PLANES, backward_scratch_bytes
from ._autograd import input_gradients, may_hide_derivatives, saveable
from ._operator import is_traced
from ._projection import Projection
from ._tensors import lend


def is_plain_call() -> bool:
    return not (is_traced() or may_hide_derivatives())


def render(projection: Projection, poses: Tensor, K: Tensor) -> Tensor:
    """Of a snapshot where its own grid has it, from poses [B, 4, 4], in a plain call."""
    if torch.is_grad_enabled() and (poses.requires_grad or K.requires_grad):
        images: Tensor = _apply_node(projection, True, None, None, poses, K)
        return images
    return _project(projection, poses, K, records=False)[0]


def _project(projection: Any, poses: Tensor, K: Tensor, records: bool) -> tuple[Tensor, Tensor | None]:
    count, width, height = poses.shape[0], projection.detector.width, projection.detector.height
    images = poses.new_empty(count, 1, height, width)
    record = poses.new_empty(count, RAY_DERIVATIVE_PLANES, height, width) if records else None
    projection.geometry(None, poses, K).project(
        None, to_dlpack(images), None if record is None else to_dlpack(record), None, None
    )
    return images, record


class _Node(Function):
    """It takes and saves what the general node does, so that either's backward step serves."""

    @staticmethod
    def forward(
        ctx: Any, projection: Projection, records: bool, mu: None, placement: None, poses: Tensor, K: Tensor
    ) -> Tensor:
        images, record = _project(projection, poses, K, records)
        ctx.operator, ctx.first = projection, mu
        ctx.save_for_backward(record, placement, saveable(poses), saveable(K))
        return images

    @staticmethod
    def backward(ctx: Any, by_images: Tensor) -> Any:
        if torch.is_grad_enabled() or not is_plain_call():
            return input_gradients(ctx, (by_images,), torch.is_grad_enabled() or may_hide_derivatives())
        record, _, poses, K = ctx.saved_tensors
        projection, wanted, count = ctx.operator, ctx.needs_input_grad, poses.shape[0]
        width, height = projection.detector.width, projection.detector.height
        by_poses = poses.new_empty(count, 4, 4) if wanted[4] else None
        by_K = poses.new_empty(count, 3, 3) if wanted[5] else None
        scratch = poses.new_empty(backward_scratch_bytes(count, width, height) // poses.itemsize)
        projection.geometry(None, poses, K).backward(
            to_dlpack(record), lend(by_images), (None, lend(by_poses), lend(by_K)), to_dlpack(scratch)
        )
        return None, None, None, None, by_poses, by_K


_apply_node = super(Function, _Node).apply
