"""A projection and its transpose as operators, along cameras' rays or free ones."""

import itertools
import math
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor
from torch.fx.experimental.sym_node import DynamicInt

from .. import _core, _render
from .._volume_batch import channels_of
from ._autograd import apply
from ._operator import Description, Operator
from ._tensors import each_view, lend, stream_of

_RAY_PLANES: int = _core.RAY_DERIVATIVE_PLANES
_POSE_PLANES = 6

# torch.compile passes only tensors and numbers to an operator, so there a prepared volume goes by a key.
_LIVE = 0
_keys = itertools.count(2)
_prepared: "weakref.WeakValueDictionary[int, Projection]" = weakref.WeakValueDictionary()


@dataclass
class Detector:
    width: int
    height: int
    sdd: float


@dataclass
class _AlongRays(Operator):
    """After the first input comes the geometry: world_from_index, and two more tensors.

    With a detector they are world_from_camera and K. Without one they are starts and ends, [B, H, W, 3].
    """

    is_linear = True

    detector: Detector | None
    quality: str | None = None
    """Of a live volume."""
    shape: Sequence[int] = ()
    """Of a back projection's volume."""
    snapshot: _render.Projector | None = None
    key: int = _LIVE

    def describe(self) -> Description:
        size = self.detector or Detector(0, 0, 0.0)
        # A key stands for its sdd too, so that Projectors may differ in that.
        sdd = size.sdd if self.snapshot is None else 0.0
        return (
            [self.key, size.width, size.height, *self.shape],
            sdd,
            [] if self.quality is None else [self.quality],
        )

    @classmethod
    def revive(cls, numbers: list[int], sdd: float, words: list[str]) -> Operator:
        key, width, height, *shape = numbers
        if key == _LIVE:
            return cls(Detector(width, height, sdd) if width else None, words[0] if words else None, shape)
        if key not in _prepared:
            raise RuntimeError("a Projector was changed or deleted between its forward and backward passes")
        return _prepared[key]

    def geometry(self, placement: Tensor | None, first: Tensor, second: Tensor) -> _core.Geometry:
        prepared = None if self.snapshot is None else self.snapshot._prepared()
        size = self.detector
        return _core.Geometry(
            prepared,
            None if size is None else (size.width, size.height, size.sdd),
            self.quality,
            lend(placement),
            lend(first),
            lend(second),
            stream_of(first),
        )

    def _new_planes(self, leader: Tensor, planes: int) -> Tensor:
        if self.detector is None:
            return leader.new_empty(leader.shape[0], planes, leader.shape[1], leader.shape[2])
        width, height = self.detector.width, self.detector.height
        # No views for poses of the wrong rank, which the library then names.
        return leader.new_empty(leader.shape[0] if leader.ndim == 3 else 0, planes, height, width)

    def _new_gradients(self, wanted: Sequence[bool], leader: Tensor) -> tuple[Tensor | None, ...]:
        count = leader.shape[0]
        return (
            leader.new_empty(count, 4, 4) if wanted[0] else None,
            leader.new_empty(leader.shape) if wanted[1] else None,
            leader.new_empty(leader.shape if self.detector is None else (count, 3, 3)) if wanted[2] else None,
        )

    def _scratch(self, images: Tensor, mu: Tensor | None, splats: bool = False) -> Any:
        count, channels, height, width = images.shape
        if self.detector is None or splats:
            size = _core.ray_scratch_bytes(count * channels, width * height, 0 if mu is None else mu.numel())
        else:
            size = _core.backward_scratch_bytes(count * channels, width, height)
        return lend(images.new_empty(size // images.itemsize + 1))

    def _tangents(self, tangents: Sequence[Tensor | None], count: int) -> list[Any]:
        ranks = (2, 3, 3) if self.detector is None else (2, 2, 2)
        return [lend(each_view(each, count, rank)) for each, rank in zip(tangents, ranks, strict=True)]

    def _can_merge(self, stacked: Sequence[bool], geometry: Sequence[Any]) -> bool:
        """Not poses of the wrong rank, which a single call then names."""
        return self.detector is None or bool(geometry[1].ndim == 3 + stacked[1])

    def _merged(self, count: int, stacked: Sequence[bool], geometry: Sequence[Any]) -> tuple[int, list[Any]]:
        """The images of one call, and the geometry of `count` calls as that of one."""
        images = geometry[1].shape[stacked[1]]
        merged = []
        for each, is_stacked, rank in zip(
            geometry, stacked, (2, 3, 3) if self.detector is None else (2, 2, 2), strict=True
        ):
            if each is None or (each.ndim == rank and not is_stacked):
                merged.append(each)
            else:
                own = each[:, None] if is_stacked and each.ndim == rank + 1 else each
                merged.append(own.expand(count, images, *each.shape[-rank:]).flatten(0, 1))
        return images, merged

    def _project(self, mu: Any, placement: Any, first: Any, second: Any, *outputs: Any) -> None:
        images, record, jacobian = outputs
        geometry = self.geometry(placement, first, second)
        size = 0 if mu is None else geometry.scratch_bytes(lend(mu))
        scratch = images.new_empty(size // images.itemsize + 1) if size else None
        geometry.project(lend(mu), lend(images), lend(record), lend(jacobian), lend(scratch))

    def _backward(
        self, record: Any, by_images: Any, placement: Any, first: Any, second: Any, *outputs: Any
    ) -> None:
        by_mu, by_placement, by_first, by_second = outputs
        geometry = self.geometry(placement, first, second)
        if record is not None:
            wanted = lend(by_placement), lend(by_first), lend(by_second)
            geometry.backward(lend(record), lend(by_images), wanted, self._scratch(by_images, None))
        if by_mu is not None:
            geometry.backproject(lend(by_images), lend(by_mu), self._scratch(by_images, by_mu))


class Projection(_AlongRays):
    """From mu, or from a snapshot, to images. Its record is each ray's derivatives."""

    @staticmethod
    def of_snapshot(snapshot: _render.Projector, detector: Detector | None) -> "Projection":
        key = next(_keys)
        # torch.compile would take a plain int for a constant, and compile anew for each Projector.
        projection = _prepared[key] = Projection(detector, None, (), snapshot, DynamicInt(key))
        return projection

    def new_outputs(self, mu: Tensor | None, leader: Tensor, records: bool) -> tuple[Tensor, Tensor | None]:
        channels = channels_of(mu)
        record = self._new_planes(leader, channels * _RAY_PLANES) if records else None
        return self._new_planes(leader, channels), record

    def forward(self, records: bool, /, *inputs: Any) -> tuple[Any, ...]:
        images, record = self.new_outputs(inputs[0], inputs[2], records)
        self.launch("_project", inputs, (images, record, None))
        return images, record

    def jacobian(self, poses: Tensor, K: Tensor) -> tuple[Tensor, Tensor]:
        images, jacobian = self._new_planes(poses, 1), self._new_planes(poses, _POSE_PLANES)
        self.launch("_project", (None, None, poses, K), (images, None, jacobian))
        return images, jacobian

    def backward(self, wanted: Sequence[bool], record: Any, /, *tensors: Any) -> tuple[Tensor | None, ...]:
        by_images, mu, placement, first, second = tensors
        by_mu = first.new_empty(mu.shape) if wanted[0] else None
        by_geometry = self._new_gradients(wanted[1:], first)
        inputs = record if wanted[1] or wanted[2] or wanted[3] else None, by_images, placement, first, second
        self.launch("_backward", inputs, (by_mu, *by_geometry))
        return None if by_mu is None else by_mu.to(mu.dtype), *by_geometry

    def tangent(self, record: Any, /, *tensors: Any) -> tuple[Tensor, ...]:
        _, *tangents, mu, placement, first, second = tensors
        images = self._new_planes(first, channels_of(mu))
        self.geometry(placement, first, second).project_tangent(
            self._tangents(tangents, len(first)), lend(record), lend(images)
        )
        return (images,)

    def transposed(self, first: Tensor) -> Operator:
        return Backprojection(self.detector, self.quality, first.shape)

    def vmap(self, count: int, stacked: Sequence[bool], /, *inputs: Any) -> Tensor | None:
        mu, *geometry = inputs
        if not self._can_merge(stacked[1:], geometry) or (stacked[0] and not 4 <= mu.ndim <= 6):
            return None
        if stacked[0]:
            mu = mu.flatten(0, 1) if mu.ndim == 6 else mu[:, None] if mu.ndim == 4 else mu
        elif mu is not None and mu.ndim == 5:
            return None
        images, merged = self._merged(count, stacked[1:], geometry)
        (output,) = apply(self, mu, *merged)
        return output.reshape(count, images, *output.shape[1:])


class Backprojection(_AlongRays):
    """From images to a volume of `shape`."""

    saves_first = True

    def forward(self, records: bool, /, *inputs: Any) -> tuple[Any, ...]:
        mu = inputs[2].new_empty(self.shape)
        self.launch("_backward", (None, *inputs), (mu, None, None, None))
        return mu, None

    def backward(self, wanted: Sequence[bool], record: Any, /, *tensors: Any) -> tuple[Tensor | None, ...]:
        by_mu, _, *geometry = tensors
        projection, moves = Projection(self.detector, self.quality), wanted[1] or wanted[2] or wanted[3]
        by_images, derivatives = projection.forward(moves, by_mu, *geometry)
        by_geometry: Sequence[Tensor | None] = None, None, None
        if moves:
            by_geometry = projection.backward((False, *wanted[1:]), derivatives, record, None, *geometry)[1:]
        return by_images if wanted[0] else None, *by_geometry

    def tangent(self, record: Any, /, *tensors: Any) -> tuple[Tensor, ...]:
        _, *tangents, _, placement, first, second = tensors
        mu = first.new_empty(self.shape)
        self.geometry(placement, first, second).backproject_tangent(
            self._tangents(tangents, len(first)),
            lend(record),
            lend(mu),
            self._scratch(record, mu, splats=True),
        )
        return (mu,)

    def transposed(self, first: Tensor) -> Operator:
        return Projection(self.detector, self.quality)

    def vmap(self, count: int, stacked: Sequence[bool], /, *inputs: Any) -> Tensor | None:
        images, *geometry = inputs
        if not self._can_merge(stacked[1:], geometry):
            return None
        shape = count * math.prod(self.shape[:-4]), *(1, *self.shape)[-4:]
        merged = (
            images.expand(count, *images.shape[-4:]).flatten(0, 1),
            *self._merged(count, stacked[1:], geometry)[1],
        )
        return apply(Backprojection(self.detector, self.quality, shape), *merged)[0].reshape(
            count, *self.shape
        )
