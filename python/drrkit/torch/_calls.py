"""The library's calls on tensors: each allocates its results, and enqueues on torch's current stream."""

import itertools
import weakref
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack  # type: ignore[attr-defined]

from .. import _core, _render

# torch.compile passes only tensors and numbers to an operator, so a prepared volume goes by a key.
LIVE = 0
_keys = itertools.count(2)
_projectors: weakref.WeakValueDictionary[int, _render.Projector] = weakref.WeakValueDictionary()

_raw_stream: Callable[[int], int] = getattr(
    torch._C, "_cuda_getCurrentRawStream", lambda index: torch.cuda.current_stream(index).cuda_stream
)


def register(projector: _render.Projector) -> int:
    key = next(_keys)
    _projectors[key] = projector
    return key


def projector_of(key: int) -> _render.Projector | None:
    if key == LIVE:
        return None
    try:
        return _projectors[key]
    except KeyError:
        raise RuntimeError(
            "a Projector was moved or deleted between its forward and backward passes"
        ) from None


def prepared_of(key: int) -> _core.Prepared | None:
    projector = projector_of(key)
    return None if projector is None else projector._prepared()


def stream_of(tensor: Tensor) -> int:
    return _raw_stream(tensor.get_device()) if tensor.is_cuda else 0


def lend(tensor: Tensor | None) -> object:
    # A lazily negated tensor's memory holds the values without their sign.
    return None if tensor is None else to_dlpack(tensor.resolve_neg() if tensor.is_neg() else tensor)


def allocate_forward(
    key: int,
    width: int,
    height: int,
    sdd: float,
    planes: int,
    mu: Tensor | None,
    placement: Tensor | None,
    poses: Tensor,
    K: Tensor,
) -> list[Tensor]:
    count = poses.shape[0] if poses.ndim == 3 else 0
    images = poses.new_empty((count, 1, height, width))
    return [images, poses.new_empty((count, planes, height, width))] if planes else [images]


def forward(
    key: int,
    width: int,
    height: int,
    sdd: float,
    planes: int,
    mu: Tensor | None,
    placement: Tensor | None,
    poses: Tensor,
    K: Tensor,
) -> list[Tensor]:
    """The images; then, as `planes` says, the ray derivatives, the pose Jacobian (6) or nothing (0)."""
    results = allocate_forward(key, width, height, sdd, planes, mu, placement, poses, K)
    rays = to_dlpack(results[1]) if planes == _core.RAY_DERIVATIVE_PLANES else None
    jacobian = to_dlpack(results[1]) if planes == 6 else None
    inputs = lend(mu), lend(placement), lend(poses), lend(K)
    size = width, height, sdd
    _core.forward(prepared_of(key), size, *inputs, to_dlpack(results[0]), rays, jacobian, stream_of(poses))
    return results


def allocate_backward(
    key: int,
    sdd: float,
    wanted: Sequence[bool],
    mu_shape: Sequence[int],
    placement: Tensor | None,
    poses: Tensor,
    K: Tensor,
    rays: Tensor | None,
    gradient: Tensor,
) -> list[Tensor]:
    count = poses.shape[0]
    shapes = mu_shape, (count, 4, 4), (count, 4, 4), (count, 3, 3)
    return [poses.new_empty(shape) for shape, needed in zip(shapes, wanted, strict=True) if needed]


def backward(
    key: int,
    sdd: float,
    wanted: Sequence[bool],
    mu_shape: Sequence[int],
    placement: Tensor | None,
    poses: Tensor,
    K: Tensor,
    rays: Tensor | None,
    gradient: Tensor,
) -> list[Tensor]:
    """The wanted ones among the gradients of mu, and of each view's placement, pose and K."""
    results = allocate_backward(key, sdd, wanted, mu_shape, placement, poses, K, rays, gradient)
    count, _, height, width = gradient.shape
    scratch = poses.new_empty(_core.backward_scratch_bytes(count, width, height), dtype=torch.uint8)
    each = iter(results)
    targets = [to_dlpack(next(each)) if needed else None for needed in wanted]
    inputs = lend(placement), lend(poses), lend(K), lend(rays), lend(gradient)
    _core.backward(prepared_of(key), (width, height, sdd), *inputs, targets, lend(scratch), stream_of(poses))
    return results


# The same calls as operators, for torch.compile. Eager calls skip the dispatcher, which costs more than a
# small render does.
torch.library.custom_op("drrkit::forward", forward, mutates_args=()).register_fake(allocate_forward)
torch.library.custom_op("drrkit::backward", backward, mutates_args=()).register_fake(allocate_backward)
