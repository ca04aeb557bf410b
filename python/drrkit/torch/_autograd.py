"""Any operator as a node of torch's graph, in reverse and forward mode and under torch.func."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function, forward_ad
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from .._core import InvalidArgument
from ._operator import Operator, Tensors, is_compiling

_is_transformed = torch._C._are_functorch_transforms_active


def may_hide_derivatives() -> bool:
    """Under torch.func or forward mode, a derivative may be wanted that requires_grad does not show."""
    return bool(_is_transformed() or forward_ad._current_level >= 0)


def _only_vmaps() -> bool:
    transforms = torch._C._functorch.get_interpreter_stack() or ()
    return forward_ad._current_level < 0 and all(each.key().name == "Vmap" for each in transforms)


def _is_mapped(*inputs: Tensor | None) -> bool:
    return any(each is not None and torch._C._functorch.is_batchedtensor(each) for each in inputs)


def _apply_transformable(operator: Operator, *inputs: Tensor | None) -> Sequence[Tensor]:
    return list(_TransformableNode.apply(operator, not _only_vmaps(), *inputs)[:-1])


# torch.compile traces no custom jvp or vmap rule, and would give zero tangents.
_apply_after_graph_break = torch.compiler.disable(_apply_transformable)


def apply(operator: Operator, first: Tensor | None, *others: Tensor | None) -> Sequence[Tensor]:
    """The operator's outputs, in the graph."""
    outputs: Sequence[Tensor]
    is_eager = not is_compiling()
    if is_eager and may_hide_derivatives():
        return _apply_transformable(operator, first, *others)
    if not is_eager and (forward_ad._current_level >= 0 or _is_mapped(first, *others)):
        return list(_apply_after_graph_break(operator, first, *others))
    by_first = by_others = False
    if torch.is_grad_enabled():
        by_first = first is not None and first.requires_grad
        for each in others:
            by_others = by_others or (each is not None and each.requires_grad)
    records = (by_others and operator.reads_record(others)) or (by_first and not operator.is_linear)
    if not (by_first or by_others):
        *outputs, _ = operator.forward(False, first, *others)
    elif is_eager:
        outputs = _apply_eager_node(operator, records, first, *others)
    else:
        *outputs, _ = _Node.apply(operator, records, first, *others)
    return outputs


def saveable(tensor: Tensor | None) -> Tensor | None:
    """Autograd cannot save what was made under inference_mode, but it can save a copy."""
    return tensor.clone() if tensor is not None and tensor.is_inference() else tensor


def _save(
    ctx: Any, operator: Operator, first: Tensor | None, record: Tensor | None, *others: Tensor | None
) -> None:
    ctx.operator, ctx.first = operator, first
    ctx.save_for_backward(record, *others)


class _EagerNode(Function):
    """The node with the least work around it, since for one view that work is most of the time."""

    @staticmethod
    def forward(ctx: Any, operator: Operator, records: bool, first: Tensor | None, *others: Any) -> Any:
        *outputs, record = operator.forward(records, first, *others)
        if operator.saves_first and records:
            record = saveable(first)
        is_needed = first is not None and (first.requires_grad or not operator.is_linear)
        _save(ctx, operator, first if is_needed else None, record, *map(saveable, others))
        if len(outputs) > 1:
            ctx.set_materialize_grads(False)
            ctx.mark_non_differentiable(*outputs[operator.differentiable :])
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *by_outputs: Tensor | None) -> Any:
        return input_gradients(ctx, by_outputs, torch.is_grad_enabled() or may_hide_derivatives())


# Function.apply wraps this in Python for the sake of torch.func, whose calls go to another node.
_apply_eager_node = super(Function, _EagerNode).apply


class _Node(Function):
    """The form that torch.compile takes, which has no jvp."""

    @staticmethod
    def forward(operator: Operator, records: bool, first: Tensor | None, *others: Any) -> tuple[Any, ...]:
        return operator.forward(records, first, *others)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        operator, _, first, *others = inputs
        _save(ctx, operator, first, first if operator.saves_first else output[-1], *others)
        ctx.mark_non_differentiable(*[each for each in output[operator.differentiable :] if each is not None])

    @staticmethod
    def backward(ctx: Any, *by_outputs: Tensor | None) -> Any:
        return input_gradients(ctx, by_outputs, needs_nodes=False)


class _TransformableNode(_Node):
    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        operator, records, first, *others = inputs
        first, others = saveable(first) if operator.saves_first else first, [*map(saveable, others)]
        _Node.setup_context(ctx, (operator, records, first, *others), output)
        ctx.save_for_forward(*ctx.to_save)
        ctx.set_materialize_grads(False)
        ctx.output_count = len(output)

    @staticmethod
    def backward(ctx: Any, *by_outputs: Tensor | None) -> Any:
        return input_gradients(ctx, by_outputs, needs_nodes=True)

    @staticmethod
    def jvp(ctx: Any, _: None, __: None, *tangents: Tensor | None) -> Any:
        if get_proxy_mode() is not None:
            raise NotImplementedError("drrkit's forward mode cannot be traced, as by linearize; use jvp")
        operator = ctx.operator
        record, *others = ctx.saved_tensors
        of_first, *of_others = tangents
        results: Sequence[Tensor] = ()
        if not operator.is_linear or any(each is not None for each in of_others):
            own = (None, *of_others) if operator.is_linear else tangents
            results = _FinalNode.apply(operator.tangent, record, *own, ctx.first, *others)
        if operator.is_linear and of_first is not None:
            (share,) = apply(operator, of_first, *others)
            # Forward mode is off within a jvp, which would hide this sum from an outer one.
            with forward_ad._set_fwd_grad_enabled(True):
                results = [share + results[0] if results else share]
        return *results, *[None] * (ctx.output_count - len(results))

    @staticmethod
    def vmap(info: Any, axes: Any, operator: Operator, records: bool, *inputs: Any) -> Any:
        axes = axes[2:]
        if not records and operator.is_linear:
            stacked = [axis is not None for axis in axes]
            moved = [
                each if axis is None else each.movedim(axis, 0)
                for each, axis in zip(inputs, axes, strict=True)
            ]
            if (output := operator.vmap(info.batch_size, stacked, *moved)) is not None:
                return (output, None), (0, None)
        if not records:
            return _one_by_one(lambda *own: (*apply(operator, *own), None), info.batch_size, axes, inputs)
        return _one_by_one(partial(_TransformableNode.apply, operator, True), info.batch_size, axes, inputs)


def _one_by_one(call: Callable[..., Tensors], count: int, axes: Sequence[int | None], inputs: Tensors) -> Any:
    """The result of a vmap rule."""
    if count == 0:
        raise InvalidArgument("this call cannot be mapped over an empty axis")
    calls = [
        call(
            *[
                each if each is None or axis is None else each.select(axis, n)
                for each, axis in zip(inputs, axes, strict=True)
            ]
        )
        for n in range(count)
    ]
    outputs = tuple(None if each[0] is None else torch.stack(each) for each in zip(*calls, strict=True))
    return outputs, tuple(None if each is None else 0 for each in outputs)


def input_gradients(ctx: Any, by_outputs: Tensors, needs_nodes: bool) -> tuple[Tensor | None, ...]:
    operator, first, wanted = ctx.operator, ctx.first, ctx.needs_input_grad[2:]
    by_outputs = by_outputs[: operator.differentiable]
    if by_outputs[0] is None and all(each is None for each in by_outputs):
        return (None,) * (2 + len(wanted))
    record, *others = ctx.saved_tensors
    if not needs_nodes:
        return None, None, *operator.backward(wanted, record, *by_outputs, first, *others)
    is_transposed = operator.is_linear and wanted[0]
    rest = [wanted[0] and not is_transposed, *wanted[1:]]
    gradients: list[Tensor | None] = [None] * len(wanted)
    if any(rest):
        gradients = [*_FinalNode.apply(partial(operator.backward, rest), record, *by_outputs, first, *others)]
    if is_transposed:
        (gradients[0],) = apply(operator.transposed(first), by_outputs[0], *others)
    return None, None, *gradients


class _FinalNode(Function):
    """A derivative that has none of its own. Differentiating it raises instead of giving zeros."""

    @staticmethod
    def forward(call: Callable[..., Tensors], *tensors: Tensor | None) -> Tensors:
        return call(*tensors)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *unused: Any) -> Any:
        raise NotImplementedError(
            "drrkit has no second derivatives, except where the first is in the volume of a projection "
            "or the images of a back projection"
        )

    jvp = backward

    @staticmethod
    def vmap(info: Any, axes: Any, call: Callable[..., Tensors], *tensors: Tensor | None) -> Any:
        return _one_by_one(partial(_FinalNode.apply, call), info.batch_size, axes[1:], tensors)
