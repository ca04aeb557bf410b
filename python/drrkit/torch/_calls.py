"""The library's calls on tensors: each allocates its results, and enqueues on torch's current stream."""

import itertools
import weakref
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack  # type: ignore[attr-defined]

from .. import _core, _render

RAY_PLANES: int = _core.RAY_DERIVATIVE_PLANES
POSE_PLANES = 6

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
    images = poses.new_empty(count, 1, height, width)
    return [images, poses.new_empty(count, planes, height, width)] if planes else [images]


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
    """The images; then, as `planes` says, the ray derivatives, the pose Jacobian or nothing (0)."""
    results = allocate_forward(key, width, height, sdd, planes, mu, placement, poses, K)
    derivatives = to_dlpack(results[1]) if planes else None
    _core.forward(
        prepared_of(key),
        (width, height, sdd),
        lend(mu),
        lend(placement),
        lend(poses),
        lend(K),
        to_dlpack(results[0]),
        None if planes == POSE_PLANES else derivatives,
        derivatives if planes == POSE_PLANES else None,
        stream_of(poses),
    )
    return results


def allocate_gradients(wanted: Sequence[bool], mu_shape: Sequence[int], poses: Tensor) -> list[Tensor | None]:
    """Of mu, and of each view's placement, pose and K."""
    count = poses.shape[0]
    return [
        poses.new_empty(mu_shape) if wanted[0] else None,
        poses.new_empty(count, 4, 4) if wanted[1] else None,
        poses.new_empty(count, 4, 4) if wanted[2] else None,
        poses.new_empty(count, 3, 3) if wanted[3] else None,
    ]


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
) -> list[Tensor | None]:
    results = allocate_gradients(wanted, mu_shape, poses)
    count, _, height, width = gradient.shape
    scratch = poses.new_empty(_core.backward_scratch_bytes(count, width, height) // poses.itemsize + 1)
    _core.backward(
        prepared_of(key),
        (width, height, sdd),
        lend(placement),
        lend(poses),
        lend(K),
        lend(rays),
        lend(gradient),
        [None if each is None else to_dlpack(each) for each in results],
        to_dlpack(scratch),
        stream_of(poses),
    )
    return results


def _present(results: list[Tensor | None]) -> list[Tensor]:
    return [each for each in results if each is not None]


# The same calls as operators, for torch.compile. Eager calls skip the dispatcher, which costs more than a
# small render does.
torch.library.custom_op("drrkit::forward", forward, mutates_args=()).register_fake(allocate_forward)
torch.library.custom_op(
    "drrkit::backward",
    lambda *arguments: _present(backward(*arguments)),
    mutates_args=(),
    schema="(SymInt key, float sdd, bool[] wanted, SymInt[] mu_shape, Tensor? placement,"
    " Tensor poses, Tensor K, Tensor? rays, Tensor gradient) -> Tensor[]",
).register_fake(
    lambda key, sdd, wanted, mu_shape, placement, poses, *rest: _present(
        allocate_gradients(wanted, mu_shape, poses)
    )
)
