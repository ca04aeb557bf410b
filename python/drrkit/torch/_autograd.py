"""The projection as a node of torch's graph."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function, forward_ad

from .. import _core
from . import _calls

_RAY_PLANES: int = _core.RAY_DERIVATIVE_PLANES
_is_compiling = torch.compiler.is_compiling
_is_transformed = torch._C._are_functorch_transforms_active

Settings = tuple[int, int, int, float, int]  # key, width, height, sdd, planes


def run_forward(*arguments: Any) -> list[Tensor]:
    results: list[Tensor] = (torch.ops.drrkit.forward if _is_compiling() else _calls.forward)(*arguments)
    return results


def is_under_transform() -> bool:
    """Under torch.func or forward mode, a derivative may be wanted that requires_grad does not show."""
    return _is_transformed() or forward_ad._current_level >= 0


class NoSecondDerivative(Function):
    """A backward pass as a node of its own, so that differentiating it raises instead of giving zeros."""

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        raise NotImplementedError("drrkit's projections have no second derivatives")


class _Gradients(NoSecondDerivative):
    """Its first argument, mu, only ties the node to the volume."""

    @staticmethod
    def forward(mu: Tensor | None, *arguments: Any) -> tuple[Tensor, ...]:
        return tuple(_calls.backward(*arguments))


class _Projection(Function):
    """It defines no jvp, so forward mode raises."""

    @staticmethod
    def forward(
        settings: Settings, mu: Tensor | None, placement: Tensor | None, poses: Tensor, K: Tensor
    ) -> tuple[Tensor, ...]:
        return tuple(run_forward(*settings, mu, placement, poses, K))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.settings, mu, placement, poses, K = inputs
        rays = output[1] if len(output) > 1 else None
        matrices: tuple[Any, ...] = placement, poses, K
        if not _is_compiling():
            # Autograd cannot save what was made under inference_mode, but it can save a copy.
            matrices = tuple(m.clone() if m is not None and m.is_inference() else m for m in matrices)
        ctx.save_for_backward(*matrices, rays)
        # No derivative reads mu again, so it may change before the backward pass.
        ctx.mu = mu if mu is not None and mu.requires_grad else None
        if rays is not None:
            ctx.mark_non_differentiable(rays)
        if not _is_compiling():
            ctx.set_materialize_grads(False)
            ctx.projector = _calls.projector_of(ctx.settings[0])  # kept until the backward pass

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None, *unused: Any) -> Any:
        if gradient is None:
            return (None,) * 5
        placement, poses, K, rays = ctx.saved_tensors
        wanted = list(ctx.needs_input_grad[1:])
        mu_shape = list(ctx.mu.shape) if wanted[0] else []
        arguments = ctx.settings[0], ctx.settings[3], wanted, mu_shape, placement, poses, K, rays, gradient
        if _is_compiling():
            results = list(torch.ops.drrkit.backward(*arguments))
        elif torch.is_grad_enabled() or not isinstance(ctx, _PlainProjection._backward_cls):
            results = list(_Gradients.apply(ctx.mu, *arguments))
        else:
            results = _calls.backward(*arguments)
        gradients = [results.pop(0) if needed else None for needed in wanted]
        for index, matrix in ((1, placement), (3, K)):
            each_view = gradients[index]
            if each_view is not None:
                gradients[index] = each_view.sum_to_size(matrix.shape)
        return (None, *gradients)


class _PlainProjection(Function):
    """The same node in the form that torch.func cannot use, but that torch applies several times faster."""

    @staticmethod
    def forward(
        ctx: Any, settings: Settings, mu: Tensor | None, placement: Tensor | None, poses: Tensor, K: Tensor
    ) -> tuple[Tensor, ...]:
        output = _Projection.forward(settings, mu, placement, poses, K)
        _Projection.setup_context(ctx, (settings, mu, placement, poses, K), output)
        return output

    backward = staticmethod(_Projection.backward)


def project(
    key: int,
    width: int,
    height: int,
    sdd: float,
    mu: Tensor | None,
    placement: Tensor | None,
    poses: Tensor,
    K: Tensor,
) -> Tensor:
    recording = torch.is_grad_enabled()
    in_geometry = recording and (
        poses.requires_grad or K.requires_grad or (placement is not None and placement.requires_grad)
    )
    in_volume = recording and mu is not None and mu.requires_grad
    images: Tensor
    if not _is_compiling() and is_under_transform():
        images = _Projection.apply((key, width, height, sdd, _RAY_PLANES), mu, placement, poses, K)[0]
    elif in_geometry or in_volume:
        settings = key, width, height, sdd, _RAY_PLANES if in_geometry else 0
        images = _PlainProjection.apply(settings, mu, placement, poses, K)[0]
    else:
        images = run_forward(key, width, height, sdd, 0, mu, placement, poses, K)[0]
    return images
