"""A scene's passes as an operator."""

import itertools
import operator
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .. import _core, _simulator
from .._core import InvalidArgument, Pass
from .._simulator import ArraySpec
from ._operator import Description, Operator, is_compiling
from ._tensors import each_view, lend, stream_of, view_count, widened

INPUTS = (
    "fractions",
    "motions",
    "world_from_camera",
    "K",
    "photons",
    "paths",
    "weights",
    "spectrum",
    "samples",
    "displacement",
    "world_from_field",
    "sdd",
)
"""The operator's. The settings follow them."""
_DIFFERENTIABLE_TARGETS = "lengths", "shares", "landmarks"
_ITEM_RANKS = {"motions": 3, "world_from_camera": 2, "K": 2, "photons": 0, "paths": 3, "weights": 1}
"""Of the inputs that have a derivative for each view."""
_POSES, _DISPLACEMENT = INPUTS.index("world_from_camera"), INPUTS.index("displacement")

# torch.compile passes only tensors and numbers to an operator, so a snapshot goes by a key.
_keys = itertools.count()
_snapshots: "weakref.WeakValueDictionary[int, _simulator.Simulator]" = weakref.WeakValueDictionary()


def new_key(snapshot: _simulator.Simulator) -> int:
    key = next(_keys)
    _snapshots[key] = snapshot
    return key


def differentiable_first(specs: Mapping[str, ArraySpec], target_gradients: bool) -> tuple[list[str], int]:
    """The outputs' names in the operator's order, and how many of them have gradients."""
    first, *targets = specs
    leading = [first, *[name for name in targets if target_gradients and name in _DIFFERENTIABLE_TARGETS]]
    return [*leading, *[name for name in targets if name not in leading]], len(leading)


def _snapshot(key: int) -> _simulator.Simulator:
    if key not in _snapshots:
        raise RuntimeError("a Simulator was changed or deleted between its forward and backward passes")
    return _snapshots[key]


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def material_count(key: int) -> int:
    return len(_snapshot(key).materials)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _record_bytes(key: int, count: int, width: int, height: int, bits: int) -> int:
    return _snapshot(key)._prepared().workspace_bytes(count, width, height, Pass.recorded, bits)


@dataclass
class Simulation(Operator):
    """Its record is its workspace."""

    key: int
    width: int
    height: int
    sdd: float
    outputs: Sequence[str]
    """Fields of Radiographs, or else "paths" alone."""
    settings: Sequence[str] = ()
    seed: int = 0
    has_cameras: bool = True
    differentiable: int = 1
    specs: Sequence[ArraySpec] = ()
    """Of the outputs."""
    snapshot: _simulator.Simulator | None = None
    """Keeps it alive for an eager graph."""

    def describe(self) -> Description:
        halves = self.seed // 2**32, self.seed % 2**32
        numbers = [
            self.key,
            self.width,
            self.height,
            *halves,
            int(self.has_cameras),
            self.differentiable,
            len(self.outputs),
        ]
        return numbers, self.sdd, [*self.outputs, *self.settings]

    @classmethod
    def revive(cls, numbers: list[int], sdd: float, words: list[str]) -> Operator:
        key, width, height, high, low, has_cameras, differentiable, count = numbers
        return cls(
            key,
            width,
            height,
            sdd,
            words[:count],
            words[count:],
            high << 32 | low,
            bool(has_cameras),
            differentiable,
        )

    def forward(self, records: bool, /, *inputs: Any) -> tuple[Any, ...]:
        poses = inputs[_POSES]
        outputs = self._new_outputs(poses, self.specs)
        record = None
        if records:
            # operator.index makes torch.compile take a size for a constant.
            width, height = operator.index(self.width), operator.index(self.height)
            count, bits = view_count(poses), 8 * poses.itemsize
            # A compiled graph serves any number of views, and B views need no more than B times one.
            views, repeats = (1, count) if is_compiling() else (count, 1)
            record = poses.new_empty(
                repeats * _record_bytes(self.key, views, width, height, bits), dtype=torch.uint8
            )
        self.launch("_forward", inputs, (*outputs, record))
        return *outputs, record

    def backward(self, wanted: Sequence[bool], record: Any, /, *tensors: Any) -> tuple[Tensor | None, ...]:
        inputs = tensors[self.differentiable :]
        self._refuse_settings(wanted)
        poses = inputs[_POSES]
        gradients = []
        for name, each, is_wanted in zip(INPUTS, inputs, wanted, strict=False):
            if is_wanted and name in _ITEM_RANKS:
                gradients.append(
                    poses.new_empty(poses.shape[0], *each.shape[each.ndim - _ITEM_RANKS[name] :])
                )
            else:
                gradients.append(poses.new_empty(each.shape) if is_wanted else None)
        self.launch("_backward", (record, *tensors), gradients)
        if gradients[0] is not None:
            gradients[0] = gradients[0].to(inputs[0].dtype)
        return *gradients, *[None] * len(self.settings)

    def tangent(self, record: Any, /, *tensors: Any) -> tuple[Tensor, ...]:
        tangents, inputs = tensors[: len(tensors) // 2], tensors[len(tensors) // 2 :]
        self._refuse_settings([each is not None for each in tangents])
        poses = inputs[_POSES]
        given = {
            name: lend(
                each_view(each, len(poses), _ITEM_RANKS[name])
                if name in _ITEM_RANKS
                else widened(each).contiguous()
            )
            for name, each in zip(INPUTS, tangents, strict=False)
            if each is not None
        }
        outputs = self._new_outputs(poses, self.specs[: self.differentiable])
        self._call(inputs).tangent(
            lend(record), given, _lent(self.outputs, outputs), self._workspace(poses, Pass.backward)
        )
        return tuple(outputs)

    def _refuse_settings(self, has_derivative: Sequence[bool]) -> None:
        for name, is_wanted in zip(self.settings, has_derivative[len(INPUTS) :], strict=True):
            if is_wanted:
                raise InvalidArgument(f"{name} has no gradient; detach it")

    @staticmethod
    def _new_outputs(poses: Tensor, specs: Sequence[ArraySpec]) -> list[Tensor]:
        return [poses.new_empty(spec.shape, dtype=torch.bool if spec.is_bool else None) for spec in specs]

    def _forward(self, *tensors: Any) -> None:
        *outputs, record = tensors[len(INPUTS) + len(self.settings) :]
        kind = Pass.plain if record is None else Pass.recorded
        workspace = self._workspace(tensors[_POSES], kind) if record is None else lend(record)
        call, arrays = self._call(tensors), _lent(self.outputs, outputs)
        if "paths" in arrays:
            call.trace(arrays["paths"], workspace, kind)
        else:
            call.render(_core.SceneOutputs(**arrays), workspace, kind)

    def _backward(self, record: Tensor, *tensors: Any) -> None:
        by_outputs, inputs = tensors[: self.differentiable], tensors[self.differentiable :]
        # Only the images' gradient may be strided.
        by_outputs = tuple(
            each if each is None or name == "images" else each.contiguous()
            for name, each in zip(self.outputs, by_outputs, strict=False)
        )
        wanted = _lent(INPUTS, tensors[-len(INPUTS) :])
        self._call(inputs).backward(
            lend(record),
            _lent(self.outputs, by_outputs),
            wanted,
            self._workspace(inputs[_POSES], Pass.backward, tensors[_DISPLACEMENT - len(INPUTS)]),
        )

    def _scene(self) -> _core.PreparedScene:
        return (self.snapshot or _snapshot(self.key))._prepared()

    def _workspace(self, poses: Tensor, kind: Pass, by_displacement: Tensor | None = None) -> Any:
        size = self._scene().workspace_bytes(
            view_count(poses), self.width, self.height, kind, 8 * poses.itemsize
        )
        if by_displacement is not None:
            size += _core.deformation_scratch_bytes(0, by_displacement.numel())
        return lend(poses.new_empty(size, dtype=torch.uint8))

    def _call(self, inputs: Sequence[Any]) -> _core.Simulation:
        """`inputs` may go on with other tensors."""
        strided, dense = inputs[: _POSES + 2], inputs[_POSES + 2 : len(INPUTS)]
        return _core.Simulation(
            self._scene(),
            self.width,
            self.height,
            self.sdd,
            _lent(INPUTS, [*strided, *[None if each is None else each.contiguous() for each in dense]]),
            _lent(self.settings, inputs[len(INPUTS) :]),
            self.seed,
            self.has_cameras,
            stream_of(inputs[_POSES]),
        )


def _lent(names: Sequence[str], tensors: Sequence[Tensor | None]) -> dict[str, Any]:
    return {name: lend(each) for name, each in zip(names, tensors, strict=False) if each is not None}
