"""The projection as a node of torch's graph."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function, forward_ad

from . import _calls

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
    def forward(mu: Tensor | None, *arguments: Any) -> tuple[Tensor | None, ...]:
        return tuple(_calls.backward(*arguments))


def saveable(tensor: Tensor | None) -> Any:
    """Autograd cannot save what was made under inference_mode, but it can save a copy."""
    return tensor.clone() if tensor is not None and tensor.is_inference() else tensor


def _pull_back(ctx: Any, gradient: Tensor, needs_node: bool) -> Any:
    placement, poses, K, rays = ctx.saved_tensors
    key, _, _, sdd, _ = ctx.settings
    wanted = ctx.needs_input_grad[1:]
    arguments = key, sdd, wanted, ctx.mu.shape if wanted[0] else (), placement, poses, K, rays, gradient
    results: Sequence[Tensor | None]
    if _is_compiling():
        each = iter(torch.ops.drrkit.backward(*arguments))
        results = [next(each) if needed else None for needed in wanted]
    else:
        results = _Gradients.apply(ctx.mu, *arguments) if needs_node else _calls.backward(*arguments)
    by_mu, by_placement, by_poses, by_K = results
    return (
        None,
        by_mu,
        None if by_placement is None else by_placement.sum_to_size(placement.shape),
        by_poses,
        None if by_K is None else by_K.sum_to_size(K.shape),
    )


class _Projection(Function):
    """The form that torch.func and torch.compile need. It defines no jvp, so forward mode raises."""

    @staticmethod
    def forward(
        settings: Settings, mu: Tensor | None, placement: Tensor | None, poses: Tensor, K: Tensor
    ) -> tuple[Tensor, ...]:
        return tuple(run_forward(*settings, mu, placement, poses, K))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.settings, mu, *matrices = inputs
        rays = output[1] if len(output) > 1 else None
        if not _is_compiling():
            matrices = [saveable(each) for each in matrices]
            ctx.set_materialize_grads(False)
            ctx.projector = _calls.projector_of(ctx.settings[0])  # kept until the backward pass
        ctx.save_for_backward(*matrices, rays)
        # No derivative reads mu again, so it may change before the backward pass.
        ctx.mu = mu if mu is not None and mu.requires_grad else None
        if rays is not None:
            ctx.mark_non_differentiable(rays)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None, *unused: Any) -> Any:
        if gradient is None:
            return (None,) * 5
        return _pull_back(ctx, gradient, needs_node=True)


class _EagerProjection(Function):
    """The same node with the least work around it, since for one view that work is most of the time."""

    @staticmethod
    def forward(
        ctx: Any, settings: Settings, mu: Tensor | None, placement: Tensor | None, poses: Tensor, K: Tensor
    ) -> Tensor:
        results = _calls.forward(*settings, mu, placement, poses, K)
        rays = results[1] if len(results) > 1 else None
        ctx.save_for_backward(saveable(placement), saveable(poses), saveable(K), rays)
        ctx.settings, ctx.projector = settings, _calls.projector_of(settings[0])
        ctx.mu = mu if mu is not None and mu.requires_grad else None
        return results[0]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        return _pull_back(ctx, gradients[0], needs_node=torch.is_grad_enabled())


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
    settings = key, width, height, sdd, _calls.RAY_PLANES if in_geometry else 0
    is_eager = not _is_compiling()
    images: Tensor
    if is_eager and is_under_transform():
        images = _Projection.apply((*settings[:4], _calls.RAY_PLANES), mu, placement, poses, K)[0]
    elif not (in_geometry or in_volume):
        images = run_forward(*settings, mu, placement, poses, K)[0]
    elif is_eager:
        images = _EagerProjection.apply(settings, mu, placement, poses, K)
    else:
        images = _Projection.apply(settings, mu, placement, poses, K)[0]
    return images
